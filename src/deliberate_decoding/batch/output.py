"""The output file, which is also the record of how far a run has come."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, check_resumable, write_whole

FORMAT = 1


@contextmanager
def resumed(path: Path, settings: Row) -> Iterator[tuple[TextIO, int]]:
    """The file, open for appending, and the number of rows that it already has."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path}.lock").acquire(blocking=False)
    except Timeout:
        raise InvalidInputError(f"another run is writing {path}") from None
    with lock:
        record, current = Path(f"{path}.settings.json"), {"format": FORMAT, "settings": settings}
        if path.exists() and path.stat().st_size:
            check_resumable(path, _saved(record, path), current)
            done = _whole_lines(path)
        else:
            write_whole(record, json.dumps(current, indent=1))
            done = 0
        # A lone surrogate from a row's own JSON goes back out as the escape that it came in as.
        with path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n", buffering=1) as file:
            yield file, done


def _saved(record: Path, path: Path) -> Row:
    try:
        saved: Row = json.loads(record.read_bytes())
        dict(saved["settings"])
    except (OSError, ValueError, LookupError, TypeError):
        raise InvalidInputError(f"{path} exists without a readable {record.name}; use another file") from None
    return saved


def _whole_lines(path: Path) -> int:
    """A last line that a kill cut short is removed."""
    lines = size = 0
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):
                lines, size = lines + bool(line.strip()), size + len(line)
                if line.strip() and _row_number(line) != lines:
                    raise InvalidInputError(f"{path} lacks row {lines}; only rows at its end may be removed")
    os.truncate(path, size)
    return lines


def _row_number(line: bytes) -> object:
    try:
        return json.loads(line)["row"]
    except (ValueError, LookupError, TypeError):
        return None
