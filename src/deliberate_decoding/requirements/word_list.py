"""Reads a word list: one word a line, words with any separator, or a spreadsheet's column."""

import re
from itertools import dropwhile
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, read_text, table_rows

_HEADER = re.compile(r"(?i)words?|terms?|vocabulary|слов[оа]")
_TITLE = re.compile(r" |\Asep=|\A```")
_ITEM_NUMBER = re.compile(r"(?m)^\d+[.)] +")
# A lone "#" before a separator is a column's name, and a spreadsheet quotes a comment that holds a comma.
_COMMENT = re.compile(r'(?m)^[ \t]*"?(?:#(?!"?[,;\t])|//).*|[ \t](?:#|//) *\w.*')
_LONGEST_ENTRY = 2


def read_word_list(path: Path) -> list[str]:
    text = _ITEM_NUMBER.sub("", _COMMENT.sub("", read_text(path)))
    rows = [cells for _, cells in table_rows(text, max(SEPARATORS, key=text.count), path)]
    words = _named_column(rows, is_sheet=path.suffix.lower() in (".csv", ".tsv"))
    if words is None:
        if sum(len(cell.split()) > _LONGEST_ENTRY for row in rows for cell in row[1:]) > 1:
            raise InvalidInputError(f"{path} has sentences beside its words; name the words' column 'word'")
        # Figures beside words are counts or levels.
        words = [cell for row in rows for cell in row if len(row) == 1 or any(map(str.isalpha, cell))]
    if not words:
        raise InvalidInputError(f"the word list {path} is empty")
    return words


def _named_column(rows: list[list[str]], is_sheet: bool) -> list[str] | None:
    """A header stands first under any title, or right above figures. Anywhere else, "word" is a word."""
    body = list(dropwhile(lambda row: _TITLE.search(row[0]) and not any(row[1:]), rows))
    if not body or (len(body[0]) > 1 and not is_sheet):
        return None
    figures = next((number for number, row in enumerate(body) if any(map(str.isdigit, row))), 0)
    for header in (0, max(0, figures - 1)):
        for column, cell in enumerate(body[header]):
            if _HEADER.fullmatch(cell):
                return [row[column] for row in body[header + 1 :] if len(row) > column]
    return None
