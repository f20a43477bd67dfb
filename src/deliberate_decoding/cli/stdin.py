"""Standard input, read as UTF-8 whatever the locale, with every line ending as a line feed."""

import io
import select
import sys
import threading

import click

from deliberate_decoding.core.errors import InvalidInputError

MAX_BYTES = 10_000_000
_UNREMARKED_SECONDS = 1.0


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_all(patience: float | None = None) -> str | None:
    """None if it neither sends anything nor closes within `patience` seconds."""
    waiting = "Waiting for standard input. If none is to come, close it, as with < /dev/null."
    remark = threading.Timer(_UNREMARKED_SECONDS, click.echo, [waiting], {"err": True})
    if not is_terminal():
        remark.start()
    try:
        if _stays_silent(patience):
            return None
        return _decoded(sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b"")
    finally:
        remark.cancel()


def has_come() -> bool:
    return not _stays_silent(0) and bool(sys.stdin.buffer.read(1))


def read_line() -> str | None:
    """None at the end of the input."""
    line = sys.stdin.buffer.readline(MAX_BYTES + 1) if sys.stdin else b""
    return _decoded(line) if line else None


def _stays_silent(seconds: float | None) -> bool:
    try:
        return not select.select([sys.stdin], [], [], seconds)[0]
    except (OSError, ValueError, TypeError):  # what cannot be polled, as on Windows, is read to its end
        return False


def _decoded(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise InvalidInputError(f"standard input has more than {MAX_BYTES:,} bytes")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read().strip()
    except UnicodeDecodeError:
        raise InvalidInputError("standard input is not UTF-8 text") from None
