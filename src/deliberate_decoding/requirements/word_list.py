"""Reads a word list: one word a line, words with any separator, or a spreadsheet's column."""

import re
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, read_text, table_rows

_HEADER = re.compile(r"(?i)words?|vocabulary|слов[оа]")
_HEADER_ROWS = 5


def read_word_list(path: Path) -> list[str]:
    text = read_text(path)
    separator = max(SEPARATORS, key=text.count)
    rows = [cells for _, cells in table_rows(text, separator, path)]
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        columns = [place for place, cell in enumerate(row) if _HEADER.fullmatch(cell)]
        below = rows[number + 1 :]
        # Lower down a single column, "word" is one of the words, unless a title stands over it.
        heads = len(row) > 1 or all(" " in "".join(above) for above in rows[:number])
        if columns and below and heads and all(len(cells) <= len(row) for cells in below):
            return [cells[columns[0]] for cells in below if len(cells) > columns[0]]
    # Figures beside words are counts or levels.
    words = [cell for row in rows for cell in row if len(row) == 1 or any(map(str.isalpha, cell))]
    if not words:
        raise InvalidInputError(f"the word list {path} is empty")
    return words
