"""Work that is saved row by row, so that a run can be killed, resumed, extended or judged again."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, place, to_line
from deliberate_decoding.core.progress import with_progress
from deliberate_decoding.core.saving import check_resumable, digest

FORMAT = 1

T = TypeVar("T")


class RowLog:
    """A JSON Lines file: the format and the settings, then each finished row under the key of its input."""

    def __init__(self, path: Path, settings: Row) -> None:
        self.path = path
        self._header = {"format": FORMAT, "settings": settings}
        self._rows: dict[str, Row] = {}
        if path.exists() and path.stat().st_size:
            self._resume()

    def fill(
        self,
        label: str,
        items: Sequence[T],
        key: Callable[[T], object],
        work: Callable[[list[T]], Iterable[tuple[int, Row]]],
    ) -> list[Row]:
        """A row for each item.

        `work` is given only those that the log lacks, if there are any, and yields their rows by position.
        """
        keys = _keys(label, items, key)
        missing = {name: item for name, item in zip(keys, items, strict=True) if name not in self._rows}
        if missing:
            names = list(missing)
            for number, row in with_progress(work(list(missing.values())), label, len(missing)):
                self._append(names[number], row)
        return [self._rows[name] for name in keys]

    def all_of(self, label: str, items: Sequence[T], key: Callable[[T], object]) -> list[Row]:
        """A row for each item, or none at all if the log lacks one."""
        keys = _keys(label, items, key)
        return [self._rows[name] for name in keys] if set(keys) <= self._rows.keys() else []

    def _append(self, key: str, row: Row) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(("" if file.tell() else to_line(self._header)) + to_line({"key": key, "row": row}))
        self._rows[key] = row

    def _resume(self) -> None:
        data = self.path.read_bytes()
        *lines, torn = data.split(b"\n")
        header = self._entry(lines[0] if lines else b"", 1, "settings")
        check_resumable(self.path, header, self._header)
        for number, line in enumerate(lines[1:], 2):
            if line.strip():
                entry = self._entry(line, number, "row")
                self._rows[str(entry.get("key"))] = entry["row"]
        os.truncate(self.path, len(data) - len(torn))  # a kill may have cut the last line short

    def _entry(self, line: bytes, number: int, needed: str) -> Row:
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        if not (isinstance(entry, dict) and isinstance(entry.get(needed), dict)):
            raise InvalidInputError(f"{place(self.path, number)}: this is not a line of a run's log")
        return entry


def rows_of_log(records: list[Record]) -> list[Record] | None:
    """The rows that a log's lines hold, or None if these are the lines of some other file."""
    if records[0].fields.keys() != {"format", "settings"}:
        return None
    return [Record(row, line.where) for line in records[1:] if isinstance(row := line.get("row"), dict)]


def _keys(label: str, items: Sequence[T], key: Callable[[T], object]) -> list[str]:
    return [digest(label, key(item)) for item in items]
