"""Reads prompts one at a time, so that memory stays flat however long the file is."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from deliberate_decoding.batch.fields import PROMPT_FIELDS, InputRow, input_row
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import MAX_FILE_BYTES, SEPARATORS, check_is_text, json_values

MAX_CELL_CHARACTERS = 10_000_000
_HEADER_ROWS = 20
_TABLES, _JSON_LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_COLUMN_NAME = re.compile(r'"?(?:[\w#-]+(?: [\w#-]+)?)?"?')
_BLANK_LINES = re.compile(r"\A\s*\n")


def read_rows(
    path: Path, field: str | None = None, encoding: str = "utf-8", by_line: bool = False
) -> Iterator[InputRow]:
    """The file's ending names its format. Under any other ending its first lines do, unless `by_line`."""
    names = (field.strip().casefold(),) if field else PROMPT_FIELDS
    kind = path.suffix.lower()
    with path.open("rb") as data:
        check_is_text(path, data.read(16))
    try:
        with path.open(encoding=encoding) as file:
            if "\0" in file.readline():  # UTF-16 without its mark can pass for UTF-8
                raise UnicodeError
            if kind not in (*_TABLES, ".json") and not by_line:
                kind = _kind_of_text(file, names, kind)
            if kind in _TABLES:
                yield from _table(file, path, names)
            elif kind == ".json":
                if path.stat().st_size > MAX_FILE_BYTES:
                    raise InvalidInputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes; use .jsonl")
                values = json_values("".join(_lines(file)), path)
                yield from (input_row(value, line, names) for line, value in values)
            else:
                read = _json_line if kind in _JSON_LINES else _text_line
                lines = enumerate(_lines(file), 1)
                yield from (read(text.strip(), line, names) for line, text in lines if text.strip())
    except csv.Error as error:
        raise InvalidInputError(f"{path} cannot be read as a table; check its quotes: {error}") from None
    except UnicodeError:
        raise InvalidInputError(
            f"{path} is not {encoding.upper()} text; name its encoding with --encoding, "
            "such as cp1252, cp1251 or utf-16"
        ) from None


def _lines(file: TextIO) -> Iterator[str]:
    """From the start, without a byte order mark."""
    file.seek(0)
    yield file.readline().removeprefix("\ufeff")
    yield from iter(file.readline, "")


def _kind_of_text(file: TextIO, names: tuple[str, ...], ending: str) -> str:
    """Excel saves a table as .txt, and Notepad adds .txt to any name."""
    head = [line.rstrip("\n") for line in islice(filter(str.strip, _lines(file)), _HEADER_ROWS)] or [""]
    if head[0].strip() in ("[", "[{"):
        return ".json"
    is_row = head[0].lstrip().startswith("{") and not _json_line(head[0], 1, names).problem
    if is_row or ending in _JSON_LINES:
        return ".jsonl"
    for separator in SEPARATORS:
        cells = head[0].split(separator)
        # Names over cells make a table even without the prompt's column, which is then asked for.
        over_cells = separator == "\t" and len(cells) > 1 and "\t" in "".join(head[1:2])
        if all(map(_COLUMN_NAME.fullmatch, cells)) and (over_cells or _has_column(cells, names)):
            return ".csv"
    return ".tsv" if any("\t" in line and _has_column(line.split("\t"), names) for line in head) else ".txt"


def _has_column(cells: list[str], names: tuple[str, ...]) -> bool:
    return any(cell.strip(' "').casefold() in names for cell in cells)


def _text_line(text: str, line: int, _names: tuple[str, ...]) -> InputRow:
    return InputRow({"prompt": text}, line, text)


def _json_line(text: str, line: int, names: tuple[str, ...]) -> InputRow:
    try:
        return input_row(json.loads(text), line, names)
    except (ValueError, RecursionError) as error:
        return InputRow({"text": text}, line, problem=f"not valid JSON: {first_line(error)}")


def _table(file: TextIO, path: Path, names: tuple[str, ...]) -> Iterator[InputRow]:
    """The header names the prompt's column, and it shows the separator too. Only titles may stand over it."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    places = {separator: _first_table_row(file, separator, names) for separator in SEPARATORS}
    # A lone column fits every separator. The first is a tab, which leaves commas in a prompt alone.
    separator = min(places, key=places.__getitem__)
    titles, unnamed = places[separator]
    if unnamed:
        raise InvalidInputError(f"{path} has no column named {' or '.join(names)}; name one with --field")
    lines = _lines(file)
    reader = csv.reader(lines, delimiter=separator)
    header = [cell.strip() for cell in next(islice(reader, titles, None))]
    named = [name.casefold() for name in header if name]
    if len(set(named)) < len(named):
        raise InvalidInputError(f"{path} names a column twice")
    # Strict from here on: a quote that is never closed would swallow the rows after it.
    rows = csv.reader(lines, delimiter=separator, strict=True)
    for row in rows:
        if "".join(row).strip():
            yield _table_row(header, row, reader.line_num + rows.line_num, names)


def _first_table_row(file: TextIO, separator: str, names: tuple[str, ...]) -> tuple[int, bool]:
    """How many rows of titles stand over it, and whether it lacks the prompt's column."""
    for titles, cells in enumerate(islice(csv.reader(_lines(file), delimiter=separator), _HEADER_ROWS)):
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
        title or f"column_{place}": _trimmed(cell) for place, (title, cell) in pairs if title or cell.strip()
    }
    if "".join(cells[len(header) :]).strip():
        return InputRow(fields, line, problem="the row has more cells than the header; quote its text")
    return input_row(fields, line, names)


def _trimmed(cell: str) -> str:
    """Space before one line is padding. Before the first of several, it is an indent."""
    return _BLANK_LINES.sub("", cell).rstrip() if "\n" in cell.strip() else cell.strip()
