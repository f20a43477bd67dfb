"""The bound on what running and cached requests hold together."""

import math
import os
import sys
from collections.abc import Collection
from typing import Protocol, TypeVar

from deliberate_decoding.backends.engine.runner import Memory
from deliberate_decoding.core.errors import InvalidInputError

CACHE_VARIABLE = "DELIBERATE_CACHE_GB"
DEFAULT_CACHE_BYTES = 2 * 10**9

Held = TypeVar("Held", bound=Memory, contravariant=True)


class Space(Protocol[Held]):
    def free(self, memories: Collection[Held]) -> int:
        """How many more tokens would fit if these were all. It is negative when they are too many."""


class ByteBudget:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        # Learnt from the longest memory so far, in which spare capacity counts least.
        self._longest = self._token_bytes = 0

    def free(self, memories: Collection[Memory]) -> int:
        for memory in memories:
            if len(memory.tokens) > self._longest:
                self._longest = len(memory.tokens)
                self._token_bytes = memory.nbytes // self._longest
        left = self._limit - sum(memory.nbytes for memory in memories)
        return left // self._token_bytes if self._token_bytes else sys.maxsize


def cache_bytes(default: int) -> int:
    """The user's bound, or else `default`."""
    if not (given := os.environ.get(CACHE_VARIABLE)):
        return default
    try:
        size = float(given) * 10**9
    except ValueError:
        size = math.nan
    if not 0 < size < sys.maxsize:
        raise InvalidInputError(f"{CACHE_VARIABLE} must be a number of gigabytes above 0, not {given!r}")
    return int(size)
