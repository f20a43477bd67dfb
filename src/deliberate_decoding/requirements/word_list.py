"""Reads a word list: one word a line, words with any separator, or a table's column."""

import logging
import re
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, read_text, table_rows

logger = logging.getLogger(__name__)

Rows = list[list[str]]

_HEADER = re.compile(r"(?i)(?:head)?words?|lemmas?|terms?|vocabulary|слов[оа]")
_ITEM_NUMBER = re.compile(r"(?m)^\d+[.)] +")
# A lone "#" before a separator is a column's name, and a spreadsheet quotes a comment that holds a comma.
_COMMENT = re.compile(r'(?m)^[ \t]*"?(?:#(?!"?[,;\t])|//|```|sep=).*|[ \t](?:#|//) *\w.*')
_TYPED_SEPARATOR = re.compile(r"(?m)^([^\n,;\t|]+?)(?: +[-–—=] +|: +| +(?=\())")
_FIGURE = re.compile(r"(?i)\W*\d[\W\d]*(?:e[+-]?\d+)?")
_LONGEST_ENTRY = 2


def read_word_list(path: Path) -> list[str]:
    text = _ITEM_NUMBER.sub("", _COMMENT.sub("", read_text(path)))
    text, separator = _separated(text)
    rows = []
    for where, cells in table_rows(text, separator, path):
        if any(re.search(f"\n[^\n]*{re.escape(separator)}(?! )", cell) for cell in cells):
            raise InvalidInputError(f"{where}: a quote makes one row of several; remove it")
        rows.append(cells)
    is_typed = separator in ",;" and f"{separator} " in text
    words = _named_column(rows, path.suffix.lower() in (".csv", ".tsv") or _is_table(rows, is_typed))
    if words is None:
        rows = _under_title(rows, text, path)
        if _is_table(rows, is_typed):
            widest = max(map(_wordy, rows), key=len)
            raise InvalidInputError(
                f"{path} has columns, as in {', '.join(widest)[:80]!r}; "
                "name the words' column 'word' in a first row, or put each word on its own line"
            )
        words = [cell for row in rows for cell in (row if len(row) == 1 else _wordy(row))]
    if not words:
        raise InvalidInputError(f"the word list {path} is empty")
    return words


def _separated(text: str) -> tuple[str, str]:
    """The separator is the mark on most lines. One that is typed, as in "run - verb", becomes a tab."""
    lines = [line for line in text.split("\n") if line.strip()]
    counts = {mark: sum(mark in line for line in lines) for mark in f"{SEPARATORS}|"}
    separator = max(counts, key=counts.__getitem__)
    tabbed, typed = _TYPED_SEPARATOR.subn("\\1\t", text)
    return (tabbed, "\t") if typed > max(counts[separator], len(lines) / 2, 1) else (text, separator)


def _wordy(row: list[str]) -> list[str]:
    """Figures beside words are counts or levels."""
    return [cell for cell in row if any(map(str.isalpha, cell)) and not _FIGURE.fullmatch(cell)]


def _has_figures(row: list[str]) -> bool:
    return len(row) > 1 and any(map(_FIGURE.fullmatch, row))


def _is_table(rows: Rows, is_typed: bool) -> bool:
    """Whether words stand beside what may be no words: names of columns, tags or translations."""
    wide = [cells for cells in map(_wordy, rows) if len(cells) > 1]
    if wide and len(rows) > 1 and any(map(_has_figures, rows)):
        return True
    is_ruled = len(wide) > 1 and not is_typed and len({len(row) for row in rows if len(row) > 1}) == 1
    repeats = any(len(set(column)) < len(column) for column in zip(*wide, strict=False))
    sentences = sum(len(cell.split()) > _LONGEST_ENTRY for cells in wide for cell in cells[1:])
    return is_ruled or repeats or sentences > 1


def _named_column(rows: Rows, has_columns: bool) -> list[str] | None:
    """A header stands first under any title, or right above figures. Anywhere else, "word" is a word."""
    width = min(map(len, rows[1:]), default=0)
    first = next((at for at, row in enumerate(rows) if not _is_title(row, width)), 0)
    figures = next((at for at, row in enumerate(rows) if _has_figures(row)), 0)
    for header in (first, figures - 1):
        if 0 <= header < len(rows) and (has_columns or len(rows[header]) == 1):
            for column, cell in enumerate(rows[header]):
                if _HEADER.fullmatch(cell):
                    return [row[column] for row in rows[header + 1 :] if len(row) > column]
    return None


def _is_title(row: list[str], width: int) -> bool:
    """`width` is the least number of cells in the rows under the first."""
    return len(row) < width or (" " in row[0] and not any(row[1:]))


def _under_title(rows: Rows, text: str, path: Path) -> Rows:
    """Only an empty row tells a title from a phrase, and only over single words."""
    is_set_off = len(rows) > 1 and not any(rows[0][1:]) and re.match(r"\s*\S.*\n[^\w\n]*\n", text)
    if is_set_off and " " in rows[0][0] and not any(" " in cell for row in rows[1:] for cell in _wordy(row)):
        logger.warning("%s: %r is taken for a title, and left out of the vocabulary.", path, rows[0][0][:80])
        return rows[1:]
    return rows
