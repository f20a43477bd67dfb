"""The output file, which is also the record of how far a run has come."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, to_line
from deliberate_decoding.core.saving import check_resumable, replacing, write_whole

FORMAT = 1


@dataclass
class Written:
    """The whole rows of an output."""

    rows: int = 0
    size: int = 0  # in bytes
    last: Row = field(default_factory=dict)
    failed: set[int] = field(default_factory=set)
    first_error: str | None = None


@contextmanager
def resumed(path: Path, settings: Row) -> Iterator[Written]:
    """Holds the file for one run."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path.resolve()}.lock").acquire(blocking=False)
    except Timeout:
        raise InvalidInputError(f"another run is writing {path}") from None
    with lock:
        current = {"format": FORMAT, "settings": settings, "tables_in_text": True}
        if _is_begun(path):
            check_resumable(path, _saved(path), current)
            _take_in_retried(path)
        else:
            _retried(path).unlink(missing_ok=True)
            write_whole(settings_file(path), json.dumps(current, indent=1))
            path.touch()
        written = survey(path)
        os.truncate(path, written.size)  # a kill may have cut the last line short
        yield written


def reads_text_by_line(path: Path) -> bool:
    """A run that began by counting each line of a text file as a row must go on counting so."""
    return _is_begun(path) and not _saved(path).get("tables_in_text")


def survey(path: Path) -> Written:
    written = Written()
    for line in _whole_lines(path):
        written.size += len(line)
        if line.strip():
            written.rows, written.last = number, row = written.rows + 1, _parsed(line)
            if row.get("row") != number:
                raise InvalidInputError(f"{path} lacks row {number}; only rows at its end may be removed")
            if row.get("error"):
                written.failed.add(number)
                written.first_error = written.first_error or row["error"]
    return written


def append_rows(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    # A lone surrogate from a row's own JSON goes back out as the escape that it came in as.
    with path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n", buffering=1) as file:
        for row in rows:
            file.write(to_line(row))
            yield row


def replace_rows(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """They gather in a file beside the output, so that a kill loses neither the old rows nor the new."""
    _retried(path).touch(path.stat().st_mode & 0o777)
    try:
        yield from append_rows(_retried(path), rows)
    finally:
        _take_in_retried(path)


def _take_in_retried(path: Path) -> None:
    if not _retried(path).exists():
        return
    with replacing(path) as unfinished, unfinished.open("wb") as merged:
        retried = ((_parsed(line).get("row"), line) for line in _whole_lines(_retried(path)))
        number, new = next(retried, (0, b""))
        for old in _whole_lines(path):
            if new and _parsed(old).get("row") == number:
                merged.write(new)
                number, new = next(retried, (0, b""))
            else:
                merged.write(old)
    _retried(path).unlink()


def _is_begun(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def settings_file(path: Path) -> Path:
    return Path(f"{path}.settings.json")


def _retried(path: Path) -> Path:
    return Path(f"{path}.retried")


def _saved(path: Path) -> Row:
    record = settings_file(path)
    try:
        saved: Row = json.loads(record.read_bytes())
        dict(saved["settings"])
    except (OSError, ValueError, LookupError, TypeError):
        raise InvalidInputError(f"{path} exists without a readable {record.name}; use another file") from None
    return saved


def _whole_lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for line in file if line.endswith(b"\n"))


def _parsed(line: bytes) -> Row:
    try:
        row = json.loads(line)
    except ValueError:
        return {}
    return row if isinstance(row, dict) else {}
