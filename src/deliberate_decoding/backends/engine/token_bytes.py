"""Finds tokens by their bytes."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection

from llguidance import LLTokenizer


class TokenBytes:
    """Of ordinary tokens alone. Those that are `special` have no bytes here, and are never found."""

    def __init__(self, vocabulary: LLTokenizer, size: int, special: Collection[int]) -> None:
        self.of = [b""] * size
        for token in range(size):
            if token not in special and not vocabulary.is_special_token(token):
                self.of[token] = vocabulary.decode_bytes([token])
        self.longest = max(map(len, self.of))
        self._tokens = sorted(range(size), key=self.of.__getitem__)
        self._texts = sorted(self.of)

    def beyond(self, text: bytes) -> list[int]:
        """The tokens that begin with the text and are longer."""
        end = bisect_right(self._texts, text, key=lambda own: own[: len(text)])
        return self._tokens[bisect_right(self._texts, text) : end]

    def within(self, text: bytes) -> list[int]:
        """The tokens that the text begins with."""
        starts = (text[: last + 1] for last in range(min(len(text), self.longest)))
        spans = (slice(bisect_left(self._texts, start), bisect_right(self._texts, start)) for start in starts)
        return [token for span in spans for token in self._tokens[span]]
