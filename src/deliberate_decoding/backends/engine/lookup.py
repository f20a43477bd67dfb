"""Guesses the next tokens from the context, to be checked in the same pass.

A guessed token is kept only if the sampler picks it anyway, so guessing never changes what is written.
"""

import numpy as np
from numpy.typing import NDArray

# A shorter match is mostly chance, and its guess would cost more rows than it saves passes. In a long
# context, chance finds more, and each row costs more attention.
SHORTEST_MATCH, _TOKENS_FOR_ONE_MORE = 3, 1024
# After a match of this length, the model is copying.
SURE_MATCH, LONGEST_MATCH = 8, 16
_SEARCHED_TOKENS = 8192
_LONGEST_CHANGE = 6  # tokens, after which a copy may still be taken up again

Tokens = NDArray[np.int_]


def look_up(context: list[int]) -> list[int]:
    """What followed the context's last tokens when they last came up. A longer match earns a longer guess."""
    tokens = np.array(context[-_SEARCHED_TOKENS:])
    place, match = _last_match(tokens)
    if match < SURE_MATCH and (resumed := _after_a_change(tokens)):
        place, match = resumed
    needed = min(SHORTEST_MATCH + len(context) // _TOKENS_FOR_ONE_MORE, SURE_MATCH)
    guess: list[int] = tokens[place:][:match].tolist() if match >= needed else []
    return guess


def _last_match(tokens: Tokens) -> tuple[int, int]:
    """The place just after the longest earlier match of the last tokens, and that match's length."""
    follows, match = np.arange(len(tokens)), 0
    while match < min(LONGEST_MATCH, len(tokens)):
        longer = follows[follows > match]
        longer = longer[tokens[longer - match - 1] == tokens[-match - 1]]
        if not len(longer):
            break
        follows, match = longer, match + 1
    return int(follows[-1]) if match else 0, match


def _after_a_change(tokens: Tokens) -> tuple[int, int] | None:
    """An edit changes a word and copies on, so its last token is sought just past where the copy ended."""
    for changed in range(1, min(_LONGEST_CHANGE + 1, len(tokens))):
        place, match = _last_match(tokens[:-changed])
        if match >= SURE_MATCH:
            ahead = tokens[place : min(place + _LONGEST_CHANGE, len(tokens) - changed)]
            found = np.flatnonzero(ahead == tokens[-1])
            return (place + int(found[0]) + 1, match) if len(found) else None
    return None
