"""Reads a table of prompts. Its header names the prompt's column, and shows the separator too."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from typing import TextIO

from deliberate_decoding.batch.fields import PROMPT_FIELDS, InputRow, folded, input_row
from deliberate_decoding.batch.layout import Layout, is_filler, lines_of
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, place

MAX_CELL_CHARACTERS = 10_000_000
_HEADER_ROWS = 20
_COLUMN_NAME = re.compile(r'"?(?:[\w#-]+(?: [\w#-]+)?)?"?')
_BLANK_LINES = re.compile(r"\A\s*\n")
_AS_TEXT = "--quotes literal reads quotes as text"


@dataclass(frozen=True)
class _Header:
    separator: str
    last_line: int
    cells: list[str]
    titles: list[str]  # what stands over it
    has_prompt: bool
    is_padded: bool  # a space follows a separator
    is_over_cells: bool  # it has several columns, and so has the next line


def holds_table(file: TextIO, layout: Layout) -> bool:
    """Whether a text file does. A line of prose may happen to hold a column's name."""
    header = _header(file, layout)
    if not header:
        return False
    are_names = all(map(_COLUMN_NAME.fullmatch, header.cells))
    are_tabbed = header.is_over_cells and header.separator == "\t"
    if not header.has_prompt:  # its column is then asked for
        return are_names and are_tabbed and not header.titles
    if are_names:
        return header.is_over_cells or not (header.titles or header.is_padded)
    is_labelled_prompt = len(header.cells) == 2 and _is_sentence(header.cells[1])
    return are_tabbed and not is_labelled_prompt


def _is_sentence(text: str) -> bool:
    return text.endswith(tuple("。？！")) or (" " in text and text.endswith(tuple(".?!")))


def table(file: TextIO, path: Path, layout: Layout) -> Iterator[InputRow]:
    header = _checked(_header(file, layout), path, layout)
    line, has_joined = header.last_line + 1, False
    body = islice(lines_of(file), header.last_line, None)
    try:
        # Strict, because a quote that is never closed would swallow the rows after it.
        for lines, cells in _records(body, header.separator, layout, header.is_padded, strict=True):
            if len(lines) > 1 and not layout.quotes:
                joined = f"{place(path, line)}: quotes make one row of this line and {len(lines) - 1} more"
                if _hides_rows(lines, header.separator):
                    raise InvalidInputError(
                        f"{joined}, though each looks like a row; {_AS_TEXT}, and --quotes enclose joins them"
                    )
                if len(header.cells) == 1 and not has_joined:  # no other column shows where a row ends
                    layout.remark(f"{joined}; {_AS_TEXT}.")
                has_joined = True
            # Files that were joined repeat their header.
            if not is_filler("".join(cells)) and list(map(str.strip, cells)) != header.cells:
                yield _row(header.cells, cells, line, layout)
            line += len(lines)
    except csv.Error as error:
        raise InvalidInputError(
            f"{place(path, line)}: the row cannot be read ({error}); check its quotes, or {_AS_TEXT}"
        ) from None


def _records(
    lines: Iterator[str], separator: str, layout: Layout, is_padded: bool, strict: bool
) -> Iterator[tuple[list[str], list[str]]]:
    """The lines that each row takes up, and its cells."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    quote = None if layout.quotes == "literal" else '"'
    rows = csv.reader(
        taking(), delimiter=separator, quotechar=quote, skipinitialspace=is_padded, strict=strict
    )
    for cells in rows:
        yield taken.copy(), cells
        taken.clear()


def _hides_rows(lines: list[str], separator: str) -> bool:
    """Whether the lines of one quoted row look like rows themselves, which two stray quotes have joined."""
    bare = re.compile(f"{re.escape(separator)}(?! )")  # prose puts a space after it
    first, *others = (bare.split(line.strip("\n")) for line in lines if line.strip())
    if len(first) < 2 or not others or not all(1 < len(cells) <= len(first) and cells[0] for cells in others):
        return False
    # Text seldom holds tabs, but often commas. So the column beside it must look alike too, as ids do.
    beside = -1 if first[0].startswith('"') else 0
    return separator == "\t" or len({_shape(cells[beside]) for cells in (first, *others)}) == 1


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def _header(file: TextIO, layout: Layout) -> _Header | None:
    """A lone column fits every separator. The first is a tab, which leaves commas in a prompt alone."""
    found = filter(None, (_first_table_row(file, separator, layout) for separator in SEPARATORS))
    return min(found, key=lambda header: (header.last_line, not header.has_prompt), default=None)


def _first_table_row(file: TextIO, separator: str, layout: Layout) -> _Header | None:
    names = set(map(folded, layout.fields or PROMPT_FIELDS))
    rest, titles, last_line = lines_of(file), list[str](), 0
    with suppress(csv.Error):  # under the wrong separator, a quote may swallow the file
        for lines, row in islice(_records(rest, separator, layout, True, strict=False), _HEADER_ROWS):
            cells, last_line = [cell.strip() for cell in row], last_line + len(lines)
            filled = list(filterfalse(is_filler, cells))
            has_prompt, is_padded = bool(names & set(map(folded, filled))), f"{separator} " in lines[0]
            if has_prompt or (len(filled) > 1 and not is_padded):  # a title may hold ", "
                is_over_cells = len(cells) > 1 and separator in next(filterfalse(is_filler, rest), "")
                return _Header(separator, last_line, cells, titles, has_prompt, is_padded, is_over_cells)
            titles += filled
    return None


def _checked(header: _Header | None, path: Path, layout: Layout) -> _Header:
    lack = f"no column named {' or '.join(layout.fields or PROMPT_FIELDS)}; name one with --field"
    if not header:
        raise InvalidInputError(f"{path} has {lack}")
    where = place(path, header.last_line)
    if not header.has_prompt:
        shown = ", ".join(filter(None, header.cells))[:200]
        raise InvalidInputError(f"{where} ({shown}) has {lack}, or remove the line if it is not the header")
    named = [name.casefold() for name in header.cells if name]
    if len(set(named)) < len(named):
        raise InvalidInputError(f"{where} names a column twice")
    if not header.is_over_cells and any(map(_is_sentence, header.titles)):
        raise InvalidInputError(
            f"{where} looks like a header, but the text over it looks like prompts; put the header first"
        )
    if header.titles:
        layout.remark(f"{where} is the header, and the text over it is not answered.")
    return header


def _row(header: list[str], cells: list[str], line: int, layout: Layout) -> InputRow:
    titles = header + [""] * (len(cells) - len(header))
    pairs = enumerate(zip(titles, cells, strict=False), 1)
    fields = {
        title or f"column_{place}": _trimmed(cell) for place, (title, cell) in pairs if title or cell.strip()
    }
    if "".join(cells[len(header) :]).strip():
        return InputRow(fields, line, problem="the row has more cells than the header; quote its text")
    return input_row(fields, line, layout.fields)


def _trimmed(cell: str) -> str:
    """Space before one line is padding. Before the first of several, it is an indent."""
    return _BLANK_LINES.sub("", cell).rstrip() if "\n" in cell.strip() else cell.strip()
