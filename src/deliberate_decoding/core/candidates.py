"""A text that may become the answer, and what is found in it."""

from dataclasses import dataclass
from typing import Literal

# The model ended it, its tokens or time ran out, or it went round in a loop.
Ending = Literal["stop", "length", "loop"]


@dataclass(frozen=True)
class Candidate:
    """`text` is the whole answer as it would stand. Without an `ending`, it is only the start of one."""

    text: str
    ending: Ending | None = None
    logprob: float = 0.0
    tokens: float = 0.0


@dataclass(frozen=True)
class Finding:
    """A doubt about `text[start:end]`."""

    start: int
    end: int
    reason: str
    confidence: float = 1.0
