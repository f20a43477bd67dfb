"""One answer's way to the model, with its running cost in tokens and time."""

import math
import re
import time
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import (
    Abilities,
    Choose,
    Chunk,
    Generate,
    ModelRequest,
    More,
    Odds,
    Sampling,
)
from deliberate_decoding.core.results import Usage
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.options import Options

T = TypeVar("T")
Work = Generator[ModelRequest | More | Event, Any, T]

# Reading cues and reviews takes time too, so a deadline counts on only this share of the writing speed.
_USABLE_SPEED = 0.7
_LINE_END = re.compile(r"\S[ \t]*\n")


class Turn:
    def __init__(
        self,
        messages: Messages,
        options: Options,
        abilities: Abilities,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.messages = messages
        self.options = options
        self.abilities = abilities
        self.rules = options.rules
        self.request = messages[-1].content
        self.language = Language.of(self.request)
        self.beyond_speaker = False  # the request speaks of what its character cannot know
        self.is_last_try = False  # the answer has been written again as often as it may be
        self.usage = Usage()
        self._clock = clock
        self._started = clock()
        self._generations = 0
        self._writing_seconds = 0.0
        self._timed_tokens = 0

    def generate(
        self, messages: Messages, max_tokens: int, prefix: str = "", constraint: Constraint | None = None
    ) -> Work[Chunk]:
        """Open a generation, and return its first chunk."""
        options = self.options
        # A seed of its own for each request, or every step would start from the same random draws.
        seed = None if options.seed is None else options.seed + 1_000_003 * self._generations
        self._generations += 1
        sampling = Sampling(options.temperature or 0.0, options.top_p or 1.0, seed)
        chunk: Chunk = yield Generate(messages, max_tokens, prefix, sampling, constraint)
        self.usage += chunk.usage
        return chunk

    def more(self) -> Work[Chunk]:
        asked = self._clock()
        chunk: Chunk = yield More()
        self.usage += chunk.usage
        if chunk.text:
            self._writing_seconds += self._clock() - asked
            self._timed_tokens += chunk.usage.completion_tokens
        return chunk

    def read_line(
        self, messages: Messages, max_tokens: int, prefix: str = "", enough: re.Pattern[str] = _LINE_END
    ) -> Work[str]:
        """A line that states a finding, which no temperature should blur."""
        chunk: Chunk = yield Generate(messages, max_tokens, prefix)
        self.usage += chunk.usage
        text = chunk.text
        while not (chunk.finish or _LINE_END.search(text) or enough.search(text)) and self.time_used < 1:
            chunk = yield from self.more()
            text += chunk.text
        return text.strip().partition("\n")[0]

    def next_example(self, examples: str, line: str) -> tuple[Messages, str]:
        """The messages and prefix that continue a list of examples. Those stay cached from line to line."""
        asked = (Message("user", examples),)
        if self.abilities.continues:
            return asked, line + wording.ARROW
        return with_note(asked, wording.label_this(line + wording.ARROW)), ""

    def label(self, examples: str, line: str, labels: tuple[str, ...]) -> Work[float | None]:
        """The odds of the first label, or None if a server's reply named none."""
        asked, prefix = self.next_example(examples, line)
        options = tuple(" " * self.abilities.scores * bool(prefix) + label for label in labels)
        return (yield from self.choose(asked, options, prefix)).shares.get(options[0])

    def choose(self, messages: Messages, options: tuple[str, ...], prefix: str = "") -> Work[Odds]:
        odds: Odds = yield Choose(messages, options, prefix)
        self.usage += odds.usage
        return odds

    @property
    def seconds(self) -> float:
        return self._clock() - self._started

    @property
    def time_used(self) -> float:
        """The share of the deadline that has gone: always 0 without one."""
        return self.seconds / (self.options.deadline or math.inf)

    @property
    def tokens_in_time(self) -> float:
        """How many more tokens can be written before the deadline, at the speed seen so far."""
        if self.options.deadline is None or not (self._timed_tokens and self._writing_seconds):
            return math.inf
        speed = self._timed_tokens / self._writing_seconds
        return (self.options.deadline - self.seconds) * speed * _USABLE_SPEED
