"""Writing JSON under a mask that admits every spelling, some of which a model begins by mistake."""

from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from deliberate_decoding.backends.engine.masking import Mask, MaskedWriting
from deliberate_decoding.backends.engine.runner import Logits
from deliberate_decoding.backends.engine.schema_echo import starts_in_place_of_an_echo
from deliberate_decoding.core.requests import Chunk

# After this many other starts in one number, the mask has its way.
MOST_RESTARTS = 16
_ENDS_OF_A_VALUE = (",", "}", "]", '"', " ")


class JsonWriting(MaskedWriting):
    def __init__(self, mask: Future[Mask], *writing: Any, rewinds: bool) -> None:
        super().__init__(mask, *writing)
        self._most_restarts = MOST_RESTARTS if rewinds else 0
        self._restarts = 0
        self._doubtful = 0  # how many of the last tokens left the number without a valid end
        self._other_starts: Logits = np.empty(0, np.float32)  # the logits before those, less the tokens tried

    def accept(self, logits: Logits) -> Chunk:
        chunk = super().accept(logits)
        return replace(chunk, text=chunk.text.strip())

    def _allowed(self, mask: Mask, logits: Logits) -> Logits:
        masked, wanted = mask.apply(logits), int(logits.argmax())
        if starts := starts_in_place_of_an_echo(mask, int(masked.argmax())):
            masked[np.setdiff1d(np.arange(len(masked)), starts)] = -np.inf
        if masked[wanted] == -np.inf and (start := _start_that_closes(mask, wanted)) is not None:
            masked[start] = logits[wanted]
        return self._without_forced_exponent(mask, masked, wanted)

    def _without_forced_exponent(self, mask: Mask, masked: Logits, wanted: int) -> Logits:
        """If a whole number is due, the mask lets 2.5 by as the start of 2.5e1.

        A model that meant to end there would have to make 25 of it. So the token that called for an exponent
        is taken back, and the model picks another.
        """
        if not _is_in_an_unfinished_number(mask):
            self._doubtful = self._restarts = 0
        elif masked[wanted] == -np.inf and mask.allows("e") and self._restarts < self._most_restarts:
            self._other_starts[mask.tokens[-self._doubtful]] = -np.inf
            if self._other_starts.max() > -np.inf:
                self._take_back(mask, self._doubtful)
                masked, self._doubtful, self._restarts = self._other_starts, 0, self._restarts + 1
        if not self._doubtful:
            self._other_starts = masked
        self._doubtful += 1
        return masked.copy()

    def _is_over(self, mask: Mask) -> bool:
        """Only white space could follow a whole value, unless it is a number."""
        return mask.matcher.is_accepting() and not mask.text_of(*mask.tokens[-1:])[-1:].isdigit()


def _start_that_closes(mask: Mask, token: int) -> int | None:
    """One token may end a call's arguments and the call. Kept from it, a model might write more digits."""
    text = mask.text_of(token)
    starts = (text[: at + 1] for at, character in enumerate(text) if character in "}]")
    return next((mask.tokens_of(start)[0] for start in starts if mask.allows(start)), None)


def _is_in_an_unfinished_number(mask: Mask) -> bool:
    last = mask.text_of(*mask.tokens[-1:])
    # In a string, an escape could follow.
    return last.endswith(tuple("0123456789.")) and not any(map(mask.allows, (*_ENDS_OF_A_VALUE, "\\")))
