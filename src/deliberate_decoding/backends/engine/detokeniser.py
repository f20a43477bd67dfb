"""Tokens in, text out, as soon as it is sure."""

from collections.abc import Iterable

from deliberate_decoding.backends.engine.model import Tokenizer
from deliberate_decoding.backends.engine.runner import END_OF_SOURCE

_UNFINISHED = "\ufffd"  # what a tokenizer makes of a part of a character


class Detokeniser:
    """Decodes each token beside those before it, which settle its leading space, in whole characters."""

    def __init__(self, tokenizer: Tokenizer, context: list[int], markers: Iterable[str] = ()) -> None:
        self._decode = tokenizer.decode
        self._shown = {tokenizer.spellings[text]: text for text in markers if text in tokenizer.spellings}
        self._skipped = 0
        tails = [context[-length:] for length in range(1, 5) if END_OF_SOURCE not in context[-length:]]
        self._restart(next((tail for tail in tails if _UNFINISHED not in self._decode(tail)), []))

    def skip(self, tokens: Iterable[int]) -> None:
        """Leave out the text of these first tokens, by whichever tokens it then comes."""
        before = self._before
        self._skipped = len("".join(map(self.add, tokens)))
        self._restart(before)

    def add(self, token: int) -> str:
        if token in self._shown:
            return self._shown[token]
        self._recent.append(token)
        text = self._decode(self._before + self._recent)
        fresh = text.rstrip(_UNFINISHED)[self._given :]
        self._given += len(fresh)
        if fresh and not text.endswith(_UNFINISHED):
            self._restart(self._recent)
        fresh, self._skipped = fresh[self._skipped :], max(self._skipped - len(fresh), 0)
        return fresh

    def _restart(self, before: list[int]) -> None:
        self._before = before
        self._recent: list[int] = []
        self._given = len(self._decode(before))
