"""Standard input, read as UTF-8 whatever the locale, with every line ending as a line feed."""

import io
import select
import sys

from deliberate_decoding.core.errors import InvalidInputError

MAX_BYTES = 10_000_000


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def stays_silent(seconds: float) -> bool:
    """Whether it neither sends anything nor closes in this time."""
    try:
        return not select.select([sys.stdin], [], [], seconds)[0]
    except (OSError, ValueError, TypeError):  # closed, not a file, or Windows, where pipes cannot be polled
        return True


def read_all() -> str:
    return _decoded(sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b"")


def read_line() -> str | None:
    """None at the end of the input."""
    line = sys.stdin.buffer.readline(MAX_BYTES + 1) if sys.stdin else b""
    return _decoded(line) if line else None


def _decoded(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InvalidInputError(f"standard input has more than {MAX_BYTES:,} bytes")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read().strip()
    except UnicodeDecodeError:
        raise InvalidInputError("standard input is not UTF-8 text") from None
