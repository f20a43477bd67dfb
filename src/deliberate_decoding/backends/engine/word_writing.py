"""Writing under a rule on words, where the mask may refuse a word but should not bend one.

A mask acts a token at a time. When it stops a word halfway, the model finishes another from the same start,
or writes the rest after a space. So the word is taken back, and the model picks another first token.
"""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import regex

from deliberate_decoding.backends.engine.healing import Way
from deliberate_decoding.backends.engine.jobs import ONE_TOKEN
from deliberate_decoding.backends.engine.masking import Mask, MaskedWriting, likeliest
from deliberate_decoding.backends.engine.runner import Logits
from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.core.requests import Chunk
from deliberate_decoding.core.results import Usage

# After this many other starts in one place, the mask has its way.
MOST_RESTARTS = 8
# U+FFFD is a part of a character. Where a script has no spaces, nothing tells where a word began.
_LETTER = rf"(?:(?![{UNSPACED}])[\w\ufffd])"
_GOES_ON = regex.compile(rf"['’-]?{_LETTER}")
_ENDS_IN_A_WORD = regex.compile(rf"{_LETTER}\Z")


@dataclass(frozen=True)
class _Picked:
    token: int
    valid: bool  # whether the text may end after it


class WordWriting(MaskedWriting):
    """A word is given out once it has ended and the text is valid, so no limit leaves a broken rule."""

    def __init__(self, mask: Future[Mask], *writing: Any, rewinds: bool) -> None:
        super().__init__(mask, *writing)
        self._most_restarts = MOST_RESTARTS if rewinds else 0
        self._restarts = 0
        self._word: list[_Picked] = []
        self._other_starts: Logits = np.empty(
            0, np.float32
        )  # the logits at the word's start, less those tried
        self._held = ""  # text that is not valid as it stands

    def accept(self, logits: Logits) -> Chunk:
        mask = self._mask.result()
        masked = mask.apply(logits)
        restarted = False
        if self._word and (wanted := _refused(mask, logits, masked)) is not None:
            if self._word[-1].valid and not _GOES_ON.match(wanted):
                _end_word(mask, masked)
            elif restarted := self._restarts < self._most_restarts and self._other_starts.max() > -np.inf:
                self._take_back_word(mask)
                masked = self._other_starts
        token = self._sampler.pick(masked)
        if token in self._endings:
            self.done = True
            return self._release() + Chunk(finish="stop")
        chunk = Chunk() if _GOES_ON.match(mask.text_of(token)) else self._release()
        if not self._word:
            self._restarts = self._restarts + 1 if restarted else 0
            self._other_starts = masked
            self._other_starts[token] = -np.inf
        mask.add(token)
        self.context.append(token)
        self._word.append(_Picked(token, mask.matcher.is_accepting()))
        self._left -= 1
        self.done = self._left == 0
        if self.done or not _ENDS_IN_A_WORD.search(mask.text_of(*mask.tokens[-len(self._word) :])):
            chunk += self._release()
        return replace(chunk, finish="length" if self.done else None)

    def _may_follow(self, way: Way, onward: Logits | None) -> bool:
        mask = self._mask.result()
        if mask.matcher.try_consume_tokens(list(way)) == len(way) and (
            onward is None or mask.apply(onward).max() > -np.inf
        ):
            return True
        mask.matcher.reset()  # the prefix need not keep the rule, which then holds from its end on
        return False

    def _take_back_word(self, mask: Mask) -> None:
        self._take_back(mask, len(self._word))
        self._word = []

    def _release(self) -> Chunk:
        chunk = Chunk(usage=self._report(Usage()))
        for picked in self._word:
            text = self._held + self._text.add(picked.token)
            text, self._held = (text, "") if picked.valid else ("", text)
            chunk += Chunk(text, ONE_TOKEN)
        self._word = []
        return chunk


def _refused(mask: Mask, logits: Logits, masked: Logits) -> str | None:
    """The token that the model would have written, unless the mask allows it in some letter case."""
    wanted, allowed = (mask.text_of(int(row.argmax())) for row in (logits, masked))
    return None if wanted.casefold() == allowed.casefold() else wanted


def _end_word(mask: Mask, masked: Logits) -> None:
    """Kept from the next word, a model would write it without its space, as a part of this one."""
    joining = [token for token in likeliest(masked) if _GOES_ON.match(mask.text_of(token))]
    if np.delete(masked, joining).max() > -np.inf:
        masked[joining] = -np.inf
