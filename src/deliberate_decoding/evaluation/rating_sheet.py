"""Blind sheets for people to rate answers on, and what the filled sheets say."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, Record, Row, read_text, table_rows
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.row_log import digest
from deliberate_decoding.evaluation.statistics import krippendorff_alpha, mean

logger = logging.getLogger(__name__)

SCALES = ("coherence", "structure")
LOWEST, HIGHEST = 1, 5

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_RATING = re.compile(rf"(\d+(?:[.,]\d+)?)(?:\s*/\s*{HIGHEST})?")

Ratings = dict[str, dict[str, float]]  # by scale, then by answer


def answer_id(row: Row, method: str) -> str:
    """It hides the method, needs no key file, and stops matching if the answer changes."""
    return f"id{digest(row['prompt'], row[method])[:10]}"


def write_sheet(path: Path, results: Results, methods: Sequence[str], random: Random) -> int:
    """Every distinct answer once, in a random order. Returns their number."""
    answers = {
        answer_id(row, method): (row["prompt"], row[method])
        for row in results.rows
        for method in methods
        if row.get(method)
    }
    # The mark at the start makes Excel read the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["id", "prompt", "answer", *(f"{scale} ({LOWEST}-{HIGHEST})" for scale in SCALES)])
        for name in random.sample(sorted(answers), len(answers)):
            sheet.writerow([name, *map(_as_text, answers[name]), *("" for _ in SCALES)])
    return len(answers)


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def read_sheet(path: Path, results: Results) -> Ratings:
    """One rater's ratings. An empty cell is no rating."""
    known = {answer_id(row, method) for row in results.rows for method in row["runs"]}
    ratings: Ratings = {scale: {} for scale in SCALES}
    for record in _records(path):
        name = (record.get("id") or "").casefold()
        if not name:
            logger.warning("%s: skipped, as it has no id", record.where)
            continue
        if name not in known:
            raise record.error(f"{results.path} has no answer with the id {name[:40]!r}")
        for scale in SCALES:
            if cell := record.get(scale):
                rating = _rating(cell, scale, record)
                if ratings[scale].setdefault(name, rating) != rating:
                    raise record.error(f"an earlier row gives {name} another {scale}")
    if not any(ratings.values()):
        raise InvalidInputError(f"{path} has no ratings yet")
    return ratings


def _records(path: Path) -> Iterator[Record]:
    """The rows under the header, whose cells also tell which separator the spreadsheet chose."""
    text = read_text(path)
    for separator in SEPARATORS:
        rows = table_rows(text, separator, path)
        for where, cells in rows:
            header = [cell.partition("(")[0].strip().casefold() for cell in cells]
            if {"id", SCALES[0]} <= set(header):
                if any(header.count(name) > 1 for name in ("id", *SCALES)):
                    raise InvalidInputError(f"{where}: a column is named twice; give each rater a sheet")
                return (_record(header, *row) for row in rows if row[1] != cells)
    raise InvalidInputError(f"{path} has no header with the columns 'id' and {SCALES[0]!r}; save it as CSV")


def _record(header: list[str], where: str, cells: list[str]) -> Record:
    if any(cells[len(header) :]):
        raise InvalidInputError(f"{where}: the row has more cells than the header")
    return Record(dict(zip(header, cells, strict=False)), where)


def _rating(cell: str, scale: str, record: Record) -> float:
    if (found := _RATING.fullmatch(cell)) and LOWEST <= (
        rating := float(found[1].replace(",", "."))
    ) <= HIGHEST:
        return rating
    raise record.error(f"{scale} must be a number from {LOWEST} to {HIGHEST} or empty, not {cell[:40]!r}")


def summarise(results: Results, sheets: Sequence[Ratings]) -> Row:
    """Each method's mean over prompts, on the judge's scale of 0 to 1, and the raters' agreement."""
    summary: Row = {"benchmark": "ratings", "raters": len(sheets), "agreement": {}}
    for scale in SCALES:
        given: dict[str, list[float]] = {}
        for sheet in sheets:
            for name, rating in sheet[scale].items():
                given.setdefault(name, []).append((rating - LOWEST) / (HIGHEST - LOWEST))
        summary["agreement"][scale] = krippendorff_alpha(given.values())
        for method in results.methods:
            names = [answer_id(row, method) for row in results.rows if method in row["runs"]]
            if means := [fmean(given[name]) for name in names if name in given]:
                summary.setdefault(method, {}).update(mean(means).named(scale))
    return summary
