"""Reads prompts one at a time, so that memory stays flat however long the file is."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import TextIO

from deliberate_decoding.batch.fields import InputRow, input_row
from deliberate_decoding.batch.layout import Layout, is_filler, lines_of
from deliberate_decoding.batch.tables import holds_table, table
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.files import EXACT_JSON, MAX_FILE_BYTES, check_is_text, json_values

_TABLES, _JSON_LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_SPREAD_JSON = re.compile(r"\[?\s*\{?")
_LIST_OF_OBJECTS = re.compile(r'\[\s*\{\s*"')


def read_rows(path: Path, layout: Layout) -> Iterator[InputRow]:
    """The file's ending names its format. Under any other ending its first lines do."""
    kind = path.suffix.lower()
    with path.open("rb") as data:
        check_is_text(path, data.read(16))
    try:
        with path.open(encoding=layout.encoding) as file:
            if "\0" in file.readline():  # UTF-16 without its mark can pass for UTF-8
                raise UnicodeError
            if all(map(is_filler, lines_of(file))):
                return
            if kind not in (*_TABLES, ".json") and not layout.by_line:
                kind = _kind_of_text(file, layout, kind)
            if kind in _TABLES:
                yield from table(file, path, layout)
            elif kind == ".json":
                yield from _json_file(file, path, layout)
            else:
                read = _json_line if kind in _JSON_LINES else _text_line
                for line, text in enumerate(lines_of(file), 1):
                    if not is_filler(text):
                        yield read(text.strip(), line, layout)
    except UnicodeError:
        raise InvalidInputError(
            f"{path} is not {layout.encoding.upper()} text; name its encoding with --encoding, "
            "such as cp1252, cp1251 or utf-16"
        ) from None


def _kind_of_text(file: TextIO, layout: Layout, ending: str) -> str:
    """Excel saves a table as .txt, and Notepad adds .txt to any name."""
    first = next(filterfalse(is_filler, lines_of(file)), "").strip()
    if _SPREAD_JSON.fullmatch(first):
        return ".json"
    if _LIST_OF_OBJECTS.match(first):
        is_conversation = first.endswith("]") and '"role"' in first and '"messages"' not in first
        return ".jsonl" if is_conversation else ".json"
    if ending in _JSON_LINES or (first.startswith("{") and not _json_line(first, 1, layout).problem):
        return ".jsonl"
    return ".csv" if holds_table(file, layout) else ".txt"


def _json_file(file: TextIO, path: Path, layout: Layout) -> Iterator[InputRow]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InvalidInputError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes; use .jsonl")
    text = "".join("\n" if is_filler(line) else line for line in lines_of(file))
    return (input_row(value, line, layout.fields) for line, value in json_values(text, path, EXACT_JSON))


def _text_line(text: str, line: int, _layout: Layout) -> InputRow:
    return InputRow({"prompt": text}, line, text)


def _json_line(text: str, line: int, layout: Layout) -> InputRow:
    try:
        return input_row(EXACT_JSON.decode(text.removesuffix(",")), line, layout.fields)
    except (ValueError, RecursionError) as error:
        return InputRow({"text": text}, line, problem=f"not valid JSON: {first_line(error)}")
