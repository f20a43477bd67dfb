"""How far two texts, or two lists of tokens, begin alike."""

from bisect import bisect_left
from collections.abc import Sequence


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
