"""The answer as it grows: what the reader has been given, and what the model sees."""

import math
import re

from deliberate_decoding.core.events import Text
from deliberate_decoding.decoding.turn import Work

_BYTES_IN_A_TOKEN = 3  # at the least, in a word


def tokens_at_most(text: str) -> int:
    """For text that code writes, and no tokenizer has counted."""
    pieces = re.findall(r"[^\W\d]+|\n+|\S| (?![^\W\d])", text)
    return sum(
        1 if piece.isspace() else math.ceil(len(piece.encode()) / _BYTES_IN_A_TOKEN) for piece in pieces
    )


class Draft:
    def __init__(self, stops: tuple[str, ...], *, held: bool = False) -> None:
        self.text = ""
        self.context = ""  # the assistant's turn: the text as the model wrote it, and the cues between
        self.steps: list[str] = []
        self.tokens = 0.0  # in `text`; a fraction where a token lies across two sentences
        self.stopped = False
        self._stops, self._held = stops, held
        self._step_start = 0
        self._released = 0

    @property
    def whole_tokens(self) -> int:
        return math.ceil(self.tokens - 1e-6)

    def add(self, text: str, tokens: float) -> Work[None]:
        """Add to the answer, holding back only trailing space and what may be the start of a stop text."""
        if self.stopped:
            return
        self.text += text if self.text else text.lstrip()
        self.tokens += tokens
        hits = [at for stop in self._stops if (at := self.text.find(stop, self._released)) >= 0]
        if hits:
            self.text, self.stopped = self.text[: min(hits)], True
        held = max((self._partly_seen(stop) for stop in self._stops if not self.stopped), default=0)
        yield from self._release(len(self.text) - held)

    def _partly_seen(self, stop: str) -> int:
        return next((size for size in range(len(stop) - 1, 0, -1) if self.text.endswith(stop[:size])), 0)

    def _release(self, end: int) -> Work[None]:
        piece = self.text[self._released : end].rstrip()
        if piece and not self._held:
            self._released += len(piece)
            yield Text(piece, len(self.steps) + 1)

    def end_step(self) -> None:
        if step := self.text[self._step_start :].strip():
            self.steps.append(step)
        self._step_start = len(self.text)

    def close(self) -> Work[str]:
        self.text = self.text.rstrip()
        yield from self._release(len(self.text))
        self.end_step()
        return self.text


class Pending:
    """Generated text that has not been judged yet, with what each character cost."""

    def __init__(self) -> None:
        self.text = ""
        self._costs: list[float] = []
        self._owed = 0.0  # for tokens that have not made a whole character yet

    @property
    def tokens(self) -> float:
        return sum(self._costs) + self._owed

    def add(self, text: str, tokens: float) -> None:
        self._owed += tokens
        if text:
            self.text += text
            self._costs += [self._owed / len(text)] * len(text)
            self._owed = 0.0

    def take(self, length: int) -> tuple[str, float]:
        taken = self.text[:length], sum(self._costs[:length])
        self.text, self._costs = self.text[length:], self._costs[length:]
        return taken

    def truncate(self, length: int = 0) -> None:
        self.text, self._costs, self._owed = self.text[:length], self._costs[:length], 0.0
