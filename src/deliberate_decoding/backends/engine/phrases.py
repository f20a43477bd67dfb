"""Keeps a text from saying a phrase again. Only a word's start is penalised, so no word is misspelt."""

from collections.abc import Sequence

import numpy as np

_FREE_WORDS, _MOST_WORDS = 2, 7


def repeating(context: list[int], spellings: Sequence[bytes]) -> dict[int, float]:
    """The tokens that would add a word to a repeated phrase. Each word of it doubles their weight."""
    tokens, weights = np.array(context), dict[int, float]()
    follows, words = np.arange(len(tokens)), 0  # the places just after each earlier match
    for length, token in enumerate(reversed(context)):
        follows = follows[follows > length]
        follows = follows[tokens[follows - length - 1] == token]
        if not len(follows) or words == _MOST_WORDS:
            break
        words += spellings[token][:1].isspace() or b"\n" in spellings[token]
        if words >= _FREE_WORDS:
            nexts = (one for one in set(tokens[follows].tolist()) if _opens_a_word(spellings[one]))
            weights |= dict.fromkeys(nexts, 2.0 ** (words - _FREE_WORDS))
    return weights


def _opens_a_word(spelling: bytes) -> bool:
    """Figures may be repeated, and must be."""
    return spelling[:1] == b" " and (spelling[1:2].isalpha() or not spelling[1:2].isascii())
