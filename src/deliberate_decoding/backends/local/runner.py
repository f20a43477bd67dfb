"""The seam between the engine and a model's forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

import torch

# Parts an encoder's tokens from its decoder's, so that one list can name the whole context.
END_OF_SOURCE = -1


class Memory(Protocol):
    """What a model has kept of the tokens that it has read."""

    tokens: list[int]

    @property
    def nbytes(self) -> int: ...

    def truncate(self, length: int) -> None:
        """Keep at most the first `length` tokens."""

    def fork(self, length: int) -> Self:
        """A copy of at most the first `length` tokens."""


M = TypeVar("M", bound=Memory)


@dataclass(frozen=True)
class Feed(Generic[M]):
    """Tokens to add to a memory. Logits are wanted for the last `keep` of them."""

    memory: M
    tokens: list[int]
    keep: int


class Runner(Protocol[M]):
    # Whether truncating a memory is cheap, which guessing ahead depends on.
    rewinds: bool

    def new_memory(self) -> M: ...

    def forward(self, feeds: Sequence[Feed[M]]) -> list[torch.Tensor]:
        """Extend each memory, and return its logits as [keep, vocabulary]."""
