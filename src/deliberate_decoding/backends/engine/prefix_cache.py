"""Finds the memory that already holds the start of a context."""

from collections.abc import Collection, Iterable
from typing import Generic

from deliberate_decoding.backends.engine.runner import M, Runner
from deliberate_decoding.backends.engine.space import Space
from deliberate_decoding.core.prefixes import shared_length

MAX_IDLE = 64
# A tail this short is an abandoned guess or a rejected sentence, and not worth a copy.
DISPOSABLE_TAIL = 12


class PrefixCache(Generic[M]):
    def __init__(self, runner: Runner[M], space: Space[M]) -> None:
        self._runner, self._space = runner, space
        self._idle: list[M] = []  # the least recently used comes first

    def held(self, context: list[int]) -> int:
        """How many of the context's first tokens an idle memory holds."""
        return max((shared_length(memory.tokens, context) for memory in self._idle), default=0)

    def take(self, context: list[int], busy: Iterable[M]) -> M:
        """A memory for the caller alone. The context's last token is left unread, for its logits."""
        wanted = context[:-1]
        matches = [(shared_length(memory.tokens, wanted), memory) for memory in (*self._idle, *busy)]
        if not matches:
            return self._runner.new_memory()
        length, best = max(matches, key=lambda match: (match[0], -len(match[1].tokens)))
        if best in self._idle:
            self._idle.remove(best)
            if len(best.tokens) - length <= DISPOSABLE_TAIL:
                best.truncate(length)
                return best
            self._idle.append(best)
        return best.fork(length)

    def give_back(self, memory: M) -> None:
        self._idle.append(memory)
        if len(self._idle) > MAX_IDLE:
            self._drop_oldest()

    def make_room(self, tokens: int, busy: Collection[M]) -> None:
        """Drop idle memories until that many more tokens fit beside the busy ones."""
        while self._idle and self._space.free([*self._idle, *busy]) < tokens:
            self._drop_oldest()

    def clear(self) -> None:
        while self._idle:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._idle.pop(0).truncate(0)
