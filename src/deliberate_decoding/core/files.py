"""Reads the files that users bring, and keeps each row's place for its errors."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import simplejson

from deliberate_decoding.core.errors import InvalidInputError

MAX_FILE_BYTES = 100_000_000
STANDARD_INPUT = Path("-")
SEPARATORS = "\t;,"

Row = dict[str, Any]

_JSON = json.JSONDecoder()
_ENCODER = simplejson.JSONEncoder(ensure_ascii=False, ignore_nan=True, namedtuple_as_object=False)
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_LIST_OPENING = re.compile(r"\s*\[")
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook (.xlsx) or another ZIP archive; save it as CSV UTF-8 or plain text",
    b"\xd0\xcf\x11\xe0\xa1\xb1": "an Excel (.xls) or Word (.doc) file; save it as CSV UTF-8 or plain text",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"PAR1\x15": "a Parquet file; export it as JSON Lines",
    b"%PDF-": "a PDF; save it as plain text",
    b"{\\rtf": "rich text (RTF); save it as plain text",
}


@dataclass(frozen=True)
class Record:
    """One row. Field names match in any letter case, and the first of several names that is there is used."""

    fields: Row
    where: str

    def get(self, *names: str) -> Any:
        folded = {name.strip().casefold(): value for name, value in self.fields.items()}
        return next((folded[name] for name in names if folded.get(name) is not None), None)

    def text(self, *names: str, may_be_empty: bool = False) -> str:
        value = self.get(*names)
        if value is None:
            raise self.error(f"there is no {names[0]!r}")
        if not isinstance(value, str):
            raise self.error(f"{names[0]!r} must be text, not {type(value).__name__}")
        if not (may_be_empty or value.strip()):
            raise self.error(f"{names[0]!r} is empty")
        return value

    def number(self, name: str) -> float:
        value = self.get(name)
        try:
            if not isinstance(value, bool) and math.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise self.error(f"{name!r} must be a number, not {str(value)[:40]!r}")

    def error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self.where}: {problem}")


def read_text(path: Path) -> str:
    """A file's text, or that of standard input for `-`, with every line ending as a line feed."""
    if path == STANDARD_INPUT:
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    elif path.is_dir():
        raise InvalidInputError(f"{path} is a folder; name a file in it")
    else:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
    check_is_text(path, data)
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text; save it again as UTF-8") from None


def check_is_text(path: Path, start: bytes) -> None:
    """Refuses a workbook or the like as what it is, since no choice of encoding would help."""
    for signature, what in _NOT_TEXT.items():
        if start.startswith(signature):
            raise InvalidInputError(f"{path} is {what}")


def read_records(path: Path, text_field: str | None = None) -> list[Record]:
    """The objects of a JSON Lines file or a JSON list. With `text_field`, a bare string is that field."""
    records = []
    for line, value in json_values(read_text(path), path):
        fields = {text_field: value} if text_field and isinstance(value, str) else value
        record = Record(fields, place(path, line))
        if not isinstance(fields, dict):
            raise record.error("a row must be a JSON object")
        try:
            to_line(fields).encode()
        except UnicodeEncodeError:
            raise record.error("the row is not valid Unicode text") from None
        records.append(record)
    if not records:
        raise InvalidInputError(f"{path} has no rows")
    return records


def _exact_number(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise ValueError("a number is too large") from None


EXACT_JSON = json.JSONDecoder(parse_float=_exact_number)  # for values that are written out again


def json_values(text: str, path: Path, decoder: json.JSONDecoder = _JSON) -> Iterator[tuple[int, Any]]:
    """Decoded one at a time, which keeps each one's line even inside a list."""
    position, counted, line = 0, 0, 1
    if opening := _LIST_OPENING.match(text):
        if not text.rstrip().endswith("]"):
            raise InvalidInputError(f"{path} opens a JSON list that is never closed")
        text, position = text.rstrip()[:-1], opening.end()
    while (gap := _BETWEEN_ROWS.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        try:
            value, position = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "too large or too deep")
            raise InvalidInputError(f"{place(path, line)}: not valid JSON ({reason})") from None
        yield line, value


def table_rows(text: str, separator: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and the trimmed cells of each row that has any."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield place(path, line), cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(f"{place(path, line)}: {error}") from None


def place(path: Path, line: int) -> str:
    return f"{path}, line {line}"


def to_json(value: object) -> str:
    """A `Decimal` keeps its digits. NaN and infinity, which JSON lacks, become null."""
    return _ENCODER.encode(value)


def to_line(row: Row) -> str:
    return to_json(row) + "\n"
