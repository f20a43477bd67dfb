"""Text that knows what it cost, so that it can be cut anywhere and still be held to a budget."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

_BYTES_IN_A_TOKEN = 3  # at the least, in a word
ROUNDING = 1e-6


def tokens_at_most(text: str) -> int:
    """For text that code writes, and no tokenizer has counted."""
    pieces = re.findall(r"[^\W\d]+|\n+|\S| (?![^\W\d])", text)
    return sum(
        1 if piece.isspace() else math.ceil(len(piece.encode()) / _BYTES_IN_A_TOKEN) for piece in pieces
    )


@dataclass(frozen=True)
class Span:
    text: str = ""
    costs: tuple[float, ...] = ()  # each character's share of its token

    @classmethod
    def of(cls, text: str, tokens: float | None = None) -> "Span":
        tokens = tokens_at_most(text) if tokens is None else tokens
        return cls(text, (tokens / len(text),) * len(text) if text else ())

    @property
    def tokens(self) -> float:
        return sum(self.costs)

    def __add__(self, other: "Span") -> "Span":
        return Span(self.text + other.text, self.costs + other.costs)

    def __getitem__(self, part: slice) -> "Span":
        return Span(self.text[part], self.costs[part])

    def within(self, tokens: float) -> "Span":
        """Its longest start of at most that cost, in whole words if it has any. It is never empty."""
        length = bisect_right(list(accumulate(self.costs)), tokens + ROUNDING)
        if length == len(self.text):
            return self
        whole_words = re.match(r"(?s).*\S(?=\s)", self.text[: length + 1])
        return self[: whole_words.end() if whole_words else max(1, length)]
