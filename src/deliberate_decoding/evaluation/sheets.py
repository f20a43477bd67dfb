"""Blind CSV sheets for people to fill in, written for spreadsheets and read as they save them."""

import csv
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, Record, read_text, table_rows
from deliberate_decoding.core.saving import digest

logger = logging.getLogger(__name__)

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")

Ratings = dict[str, dict[str, float]]  # by scale, then by item


def item_id(*texts: str) -> str:
    """It hides the method, needs no key file, and stops matching if the answer changes."""
    return f"id{digest(*texts)[:10]}"


@dataclass(frozen=True)
class Scale:
    """A column to be filled in. `read_cell` gives None for a cell that is not `expected`."""

    name: str
    hint: str
    expected: str
    read_cell: Callable[[str], float | None]


@dataclass(frozen=True)
class Form:
    """`shown` names the texts of an item. A sheet may lack any scale's column but the first one's."""

    shown: tuple[str, ...]
    scales: tuple[Scale, ...]

    def write(self, path: Path, items: Mapping[str, Sequence[str]], random: Random) -> None:
        # The mark at the start makes Excel read the file as UTF-8.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            sheet = csv.writer(file)
            sheet.writerow(["id", *self.shown, *(f"{scale.name} ({scale.hint})" for scale in self.scales)])
            for name in random.sample(sorted(items), len(items)):
                sheet.writerow([name, *map(_as_text, items[name]), *("" for _ in self.scales)])

    def read(self, path: Path, items: Mapping[str, object], source: Path) -> Ratings:
        """One rater's ratings. An empty cell is no rating."""
        ratings: Ratings = {scale.name: {} for scale in self.scales}
        for record in self._records(path):
            name = (record.get("id") or "").casefold()
            if not name:
                logger.warning("%s: skipped, as it has no id", record.where)
                continue
            if name not in items:
                raise record.error(f"{source} has no answer with the id {name[:40]!r}")
            for scale in (scale for scale in self.scales if record.get(scale.name)):
                if (rating := scale.read_cell(cell := record.get(scale.name))) is None:
                    raise record.error(f"{scale.name} must be {scale.expected} or empty, not {cell[:40]!r}")
                if ratings[scale.name].setdefault(name, rating) != rating:
                    raise record.error(f"an earlier row gives {name} another {scale.name}")
        if not any(ratings.values()):
            raise InvalidInputError(f"{path} has no ratings yet")
        return ratings

    def _records(self, path: Path) -> Iterator[Record]:
        """The rows under the header, whose cells also tell which separator the spreadsheet chose."""
        text, names = read_text(path), [scale.name for scale in self.scales]
        for separator in SEPARATORS:
            rows = table_rows(text, separator, path)
            for where, cells in rows:
                header = [cell.partition("(")[0].strip().casefold() for cell in cells]
                if {"id", names[0]} <= set(header):
                    if any(header.count(name) > 1 for name in ("id", *names)):
                        raise InvalidInputError(f"{where}: a column is named twice; give each rater a sheet")
                    return (_record(header, *row) for row in rows if row[1] != cells)
        raise InvalidInputError(
            f"{path} has no header with the columns 'id' and {names[0]!r}; save it as CSV"
        )


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def _record(header: list[str], where: str, cells: list[str]) -> Record:
    if any(cells[len(header) :]):
        raise InvalidInputError(f"{where}: the row has more cells than the header")
    return Record(dict(zip(header, cells, strict=False)), where)
