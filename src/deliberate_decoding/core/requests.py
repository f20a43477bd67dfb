"""What a deliberation asks of a model, and what it is sent back. A request names its whole context."""

from dataclasses import dataclass, field
from typing import Literal

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.results import Usage


@dataclass(frozen=True)
class Abilities:
    """What a backend can do beyond replying to messages."""

    continues: bool = False  # takes up an assistant turn from a given prefix
    scores: bool = False  # answers a Choose with real odds, at the price of one cached pass
    masks: bool = False  # keeps a Constraint without fail
    plans: bool = True  # is strong enough to write a plan
    window: int | None = None  # in tokens, where it is known


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | None = None


@dataclass(frozen=True)
class Generate:
    """Write the assistant's turn on from `prefix`. The reply is the first Chunk."""

    messages: Messages
    max_tokens: int
    prefix: str = ""
    sampling: Sampling = Sampling()
    constraint: Constraint | None = None  # one on words also covers the word that the prefix ends in


@dataclass(frozen=True)
class More:
    """Ask for the next Chunk of the open Generate. Any other request abandons it."""


@dataclass(frozen=True)
class Choose:
    """Weigh the ways in which the assistant's turn may go on. The options must start differently."""

    messages: Messages
    options: tuple[str, ...]
    prefix: str = ""


@dataclass(frozen=True)
class Chunk:
    """A piece of generated text, with what it added to the cost. It is empty while the model is busy."""

    text: str = ""
    usage: Usage = field(default_factory=Usage)
    finish: Literal["stop", "length"] | None = None


@dataclass(frozen=True)
class Odds:
    """Each option's share, summing to 1. It is empty when a server's reply named none of them."""

    shares: dict[str, float]
    usage: Usage = field(default_factory=Usage)

    @property
    def best(self) -> str | None:
        return max(self.shares, key=self.shares.__getitem__, default=None)


ModelRequest = Generate | Choose
Reply = Chunk | Odds
