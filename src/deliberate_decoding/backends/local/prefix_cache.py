"""Finds the memory that already holds the start of a context."""

from collections.abc import Iterable, Sequence
from typing import Generic

from deliberate_decoding.backends.local.runner import M, Runner

IDLE_BYTES = 1 << 30
# An answer and the reviews forked from it stay cached whatever their size.
ALWAYS_KEPT = 3
MAX_IDLE = 64
# A tail this short is an abandoned guess or a rejected sentence, and not worth a copy.
DISPOSABLE_TAIL = 12


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


class PrefixCache(Generic[M]):
    def __init__(self, runner: Runner[M]) -> None:
        self._runner = runner
        self._idle: list[M] = []  # the least recently used comes first

    def held(self, context: Sequence[int]) -> int:
        """How many of the context's first tokens an idle memory holds."""
        return max((shared_length(memory.tokens, context) for memory in self._idle), default=0)

    def take(self, context: Sequence[int], busy: Iterable[M]) -> M:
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
        while len(self._idle) > MAX_IDLE or (
            len(self._idle) > ALWAYS_KEPT and sum(kept.nbytes for kept in self._idle) > IDLE_BYTES
        ):
            del self._idle[0]

    def clear(self) -> None:
        self._idle.clear()
