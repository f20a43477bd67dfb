"""Reads prompts one at a time, so that memory stays flat however long the file is."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import SEPARATORS, Record, Row, expecting_utf8, json_values, read_text

PROMPT_FIELDS = ("prompt", "messages", "question", "instruction")
MAX_CELL_CHARACTERS = 10_000_000
_HEADER_ROWS = 20


@dataclass(frozen=True)
class InputRow:
    fields: Row
    line: int
    prompt: Any = None
    problem: str | None = None


def read_rows(path: Path, field: str | None = None) -> Iterator[InputRow]:
    """The file's ending names its format. Any but JSON and tables is a prompt on each line."""
    names = (field.strip().casefold(),) if field else PROMPT_FIELDS
    kind = path.suffix.lower()
    try:
        with expecting_utf8(path), path.open(encoding="utf-8-sig") as file:
            if kind in (".csv", ".tsv"):
                yield from _table(file, path, names)
            elif kind == ".json":
                yield from (_row(value, line, names) for line, value in json_values(read_text(path), path))
            else:
                read = _json_line if kind in (".jsonl", ".ndjson") else _text_line
                yield from (
                    read(text.strip(), line, names) for line, text in enumerate(file, 1) if text.strip()
                )
    except csv.Error as error:
        raise InvalidInputError(f"{path} cannot be read as a table; check its quotes: {error}") from None


def _text_line(text: str, line: int, _names: tuple[str, ...]) -> InputRow:
    return InputRow({"prompt": text}, line, text)


def _json_line(text: str, line: int, names: tuple[str, ...]) -> InputRow:
    try:
        return _row(json.loads(text), line, names)
    except (ValueError, RecursionError) as error:
        return InputRow({"text": text}, line, problem=f"not valid JSON: {first_line(error)}")


def _row(value: Any, line: int, names: tuple[str, ...]) -> InputRow:
    if not isinstance(value, dict):
        return InputRow({"prompt": value}, line, value)
    record = Record(value, "")
    prompt = record.get(*names)
    if isinstance(prompt, str) and prompt is record.get("instruction") and record.get("input"):
        prompt = f"{prompt}\n\n{record.get('input')}"
    return InputRow(value, line, prompt, f"there is no {names[0]!r}" if prompt is None else None)


def _table(file: TextIO, path: Path, names: tuple[str, ...]) -> Iterator[InputRow]:
    """The header names the prompt's column, and it shows the separator too. Only titles may stand over it."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    places = {separator: _first_table_row(file, separator, names) for separator in SEPARATORS}
    # A lone column fits every separator. The first is a tab, which leaves commas in a prompt alone.
    separator = min(places, key=places.__getitem__)
    titles, unnamed = places[separator]
    if unnamed:
        raise InvalidInputError(f"{path} has no column named {' or '.join(names)}; name one with --field")
    file.seek(0)
    reader = csv.reader(file, delimiter=separator)
    header = [cell.strip() for cell in next(islice(reader, titles, None))]
    named = [name.casefold() for name in header if name]
    if len(set(named)) < len(named):
        raise InvalidInputError(f"{path} names a column twice")
    # Strict from here on: a quote that is never closed would swallow the rows after it.
    rows = csv.reader(file, delimiter=separator, strict=True)
    for row in rows:
        if "".join(row).strip():
            yield _table_row(header, row, reader.line_num + rows.line_num, names)


def _first_table_row(file: TextIO, separator: str, names: tuple[str, ...]) -> tuple[int, bool]:
    """How many rows of titles stand over it, and whether it lacks the prompt's column."""
    file.seek(0)
    for titles, cells in enumerate(islice(csv.reader(file, delimiter=separator), _HEADER_ROWS)):
        named = [cell.strip().casefold() for cell in cells if cell.strip()]
        if set(named) & set(names):
            return titles, False
        if len(named) > 1 and not any(cell.startswith(" ") for cell in cells):  # a title may hold ", "
            return titles, True
    return _HEADER_ROWS, True


def _table_row(header: list[str], cells: list[str], line: int, names: tuple[str, ...]) -> InputRow:
    titles = header + [""] * (len(cells) - len(header))
    pairs = enumerate(zip(titles, cells, strict=False), 1)
    fields = {
        title or f"column_{place}": cell.strip() for place, (title, cell) in pairs if title or cell.strip()
    }
    if "".join(cells[len(header) :]).strip():
        return InputRow(fields, line, problem="the row has more cells than the header; quote its text")
    return _row(fields, line, names)
