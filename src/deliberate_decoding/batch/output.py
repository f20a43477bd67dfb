"""The output file, which is also the record of how far a run has come."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, to_line
from deliberate_decoding.core.saving import check_resumable, replacing, write_whole

FORMAT = 1


@contextmanager
def resumed(path: Path, settings: Row) -> Iterator[tuple[int, set[int]]]:
    """Holds the file for one run. Gives the number of rows that it has, and which of them failed."""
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
            write_whole(_record(path), json.dumps(current, indent=1))
            path.touch()
        done, failed, size = survey(path)
        os.truncate(path, size)  # a kill may have cut the last line short
        yield done, failed


def reads_text_by_line(path: Path) -> bool:
    """A run that began by counting each line of a text file as a row must go on counting so."""
    return _is_begun(path) and not _saved(path).get("tables_in_text")


def survey(path: Path) -> tuple[int, set[int], int]:
    """The number of whole rows, those that hold an error, and their size in bytes."""
    done, failed, size = 0, set(), 0
    for line in _whole_lines(path):
        size += len(line)
        if line.strip():
            done, row = done + 1, _parsed(line)
            if row.get("row") != done:
                raise InvalidInputError(f"{path} lacks row {done}; only rows at its end may be removed")
            if row.get("error"):
                failed.add(done)
    return done, failed, size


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


def _record(path: Path) -> Path:
    return Path(f"{path}.settings.json")


def _retried(path: Path) -> Path:
    return Path(f"{path}.retried")


def _saved(path: Path) -> Row:
    record = _record(path)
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
