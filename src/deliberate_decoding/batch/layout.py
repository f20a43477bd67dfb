"""What is known of a file of prompts before it is read."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TextIO

Quotes = Literal["enclose", "literal"]

_FENCE = re.compile(r"\s*```\w*\s*")


@dataclass(frozen=True)
class Layout:
    fields: tuple[str, ...] = ()  # those that make up the prompt, if not the usual ones
    encoding: str = "utf-8"
    quotes: Quotes | None = None  # unless it is said, a quote that could be meant either way is refused
    by_line: bool = False  # a text file is never a table
    remark: Callable[[str], object] = lambda _text: None  # told of each guess that affects the rows


def lines_of(file: TextIO) -> Iterator[str]:
    """From the start. Files that were joined have a byte order mark at the start of each."""
    file.seek(0)
    return (line.removeprefix("\ufeff") for line in iter(file.readline, ""))


def is_filler(line: str) -> bool:
    """Blank, or the code fence that came along from a chat or a web page."""
    return not line.strip() or bool(_FENCE.fullmatch(line))
