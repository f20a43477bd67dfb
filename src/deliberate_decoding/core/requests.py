"""What a deliberation asks of a model, and what it is sent back. A request names its whole context."""

import math
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.results import Usage
from deliberate_decoding.core.tools import Toolbox, ToolCall, ToolHabits

T = TypeVar("T")
UNLIMITED = sys.maxsize  # as max_tokens: whatever the window or the server allows


@dataclass(frozen=True)
class Abilities:
    """What a backend can do beyond replying to messages."""

    continues: bool = False  # takes up an assistant turn from a given prefix
    scores: bool = False  # answers a Choose with real odds, at the price of one cached pass
    masks: bool = False  # keeps a Constraint without fail
    plans: bool = True  # is strong enough to write a plan
    thinks: bool = False  # has a thinking mode, whose thought can be written, read and closed
    batches: bool = False  # writes beside a question for next to nothing
    window: int | None = None  # in tokens, where it is known
    tools: ToolHabits | None = None  # of a local model's template; a server finds calls itself
    count_tokens: Callable[[str], int] | None = field(default=None, compare=False)  # safe from any thread


@dataclass(frozen=True)
class Sampling:
    """None changes nothing in a local model, and leaves a server its own default.

    Penalties and biases apply to greedy decoding too.
    """

    temperature: float = 0.0
    top_p: float | None = None
    seed: int | None = None
    top_k: int | None = None
    min_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repetition_penalty: float | None = None
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    avoids_repeats: bool = False  # of the context's phrases; ours alone, so no server is told of it


GREEDY = Sampling()


@dataclass(frozen=True)
class Thought:
    """Turns on a model's thinking mode. What is generated goes on with an `open` thought, until it ends."""

    text: str = ""
    open: bool = False


@dataclass(frozen=True)
class Generate:
    """Write the assistant's turn on from `prefix`. The reply is the first Chunk."""

    messages: Messages
    max_tokens: int
    prefix: str = ""
    sampling: Sampling = GREEDY
    constraint: Constraint | None = None  # one on words also covers the word that the prefix ends in
    thought: Thought | None = None
    template_variables: Mapping[str, Any] = field(default_factory=dict)  # for the chat template
    # Special tokens that are shown in the reply, and read as tokens in `prefix` and the assistant's turns.
    markers: tuple[str, ...] = ()
    tools: Toolbox | None = None  # for a server; a local model has them in its template's variables
    effort: str | None = None  # of text for the answer: how long a model that always reasons may do so
    ends_anywhere: bool = False  # the prefix is a caller's, and may stop within a word
    unread_after: tuple[str, ...] = ()  # the asker reads no further than any of these, so it may end there


@dataclass(frozen=True)
class More:
    """Ask for the next Chunk of the open Generate. Another Generate or a Choose abandons it."""


@dataclass(frozen=True)
class Ahead:
    """Start a Generate that will probably be wanted, with no wait for it. An equal one then takes it over."""

    request: Generate


@dataclass(frozen=True)
class Choose:
    """Weigh the ways in which the assistant's turn may go on. Options are told by how they start."""

    messages: Messages
    options: tuple[str, ...]
    prefix: str = ""
    patience: float = field(default=math.inf, compare=False)  # seconds that a server is given for its odds


@dataclass(frozen=True)
class Gather:
    """Run works side by side. Once the values so far are `enough`, the rest are dropped.

    The first takes over the caller's open Generate, and may ask for More of it, unless the caller `keeps` it.
    Their events go out as the caller's own, and the first error ends them all.
    """

    works: Sequence["Work[Any]"]
    enough: Callable[[list[Any]], bool] = lambda values: False
    keeps: bool = False


@dataclass(frozen=True)
class Aside:
    """Call a function on another thread, so that the model goes on for the others. The reply is Gathered."""

    function: Callable[[], Any]
    due: float = math.inf  # by `time.monotonic`; it is not waited for after that


@dataclass(frozen=True)
class Chunk:
    """A piece of generated text, with what it added to the cost. It is empty while the model is busy."""

    text: str = ""
    usage: Usage = field(default_factory=Usage)
    finish: Literal["stop", "length"] | None = None
    calls: tuple[ToolCall, ...] = ()  # that a server reports, with its last chunk

    def __add__(self, later: "Chunk") -> "Chunk":
        return Chunk(self.text + later.text, self.usage + later.usage, later.finish, self.calls + later.calls)


@dataclass(frozen=True)
class Odds:
    """Each option's share, summing to 1. It is empty when a server's reply named none, or came too late."""

    shares: dict[str, float]
    usage: Usage = field(default_factory=Usage)

    @property
    def best(self) -> str | None:
        return max(self.shares, key=self.shares.__getitem__, default=None)


@dataclass(frozen=True)
class Gathered:
    """The values of the works that ended, in the works' own order. `usage` counts the dropped ones too."""

    values: list[Any]
    usage: Usage


ModelRequest = Generate | Choose
Reply = Chunk | Odds
Work = Generator[ModelRequest | More | Ahead | Gather | Aside | Event, Any, T]
