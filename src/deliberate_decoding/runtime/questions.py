"""Narrow questions to the model, whose replies are no part of the answer."""

import hashlib
import re
import textwrap
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from deliberate_decoding.core.messages import Fixed, Message, Messages, with_note
from deliberate_decoding.core.requests import Abilities, Choose, Chunk, Generate, More, Odds, T, Work
from deliberate_decoding.prompts.teaching import ARROW, LABEL_THIS, Dialogue
from deliberate_decoding.runtime.clock import Clock

YES_OR_NO = ("Yes", "No")
LINE_END = re.compile(r"\S[ \t]*\n")
# No one reply may take more than this share of a deadline.
_DEADLINE_SHARE = 0.35
_CHARACTERS_AT_EACH_END, _PIECES_AT_EACH_END = 600, 4


def shortened(text: str, kept: int = _CHARACTERS_AT_EACH_END) -> str:
    """The middle of a long text is material, and is left out."""
    return text if len(text) <= 2 * kept else f"{text[:kept]} … {text[-kept:]}"


def one_line(text: str) -> str:
    """As it goes into a list of examples."""
    return shortened(" ".join(text.split()))


def pieces_of(text: str) -> list[str]:
    """Lines short enough to ask about. Of a very long text, they are those at its ends."""
    reach = _PIECES_AT_EACH_END * _CHARACTERS_AT_EACH_END
    ends = text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}"
    return textwrap.wrap(" ".join(ends.split()), _CHARACTERS_AT_EACH_END, break_on_hyphens=False)


def key_of(question: Callable[..., object], *about: object) -> bytes:
    """A digest, so that no one's text is kept."""
    return hashlib.sha256(repr((question.__module__, question.__name__, about)).encode()).digest()


@dataclass(frozen=True)
class Questions:
    abilities: Abilities
    clock: Clock
    known: MutableMapping[bytes, Any] = field(default_factory=dict, compare=False, repr=False)  # by `key_of`

    @property
    def _latest_end(self) -> float:
        """For a reply that begins now, as a share of the deadline."""
        return min(1, self.clock.used + _DEADLINE_SHARE)

    def once(self, question: Callable[..., Work[T]], *about: object) -> Work[T]:
        """What `question(self, *about)` gives. It is remembered, unless it is None or may be cut short."""
        key = key_of(question, *about)
        found: T | None = self.known.get(key)
        if found is not None:
            return found
        must_end = self._latest_end
        reply = yield from question(self, *about)
        if reply is not None and self.clock.used <= must_end:
            self.known[key] = reply
        return reply

    def choose(self, messages: Messages, options: tuple[str, ...], prefix: str = "") -> Work[Odds]:
        return Odds((yield from self.once(Questions._shares, messages, options, prefix)) or {})

    def _shares(
        self, messages: Messages, options: tuple[str, ...], prefix: str
    ) -> Work[dict[str, float] | None]:
        odds: Odds = yield Choose(messages, options, prefix, patience=self.clock.seconds_for(_DEADLINE_SHARE))
        return odds.shares or None

    def odds_of_yes(self, messages: Messages) -> Work[float | None]:
        """None if a server's reply was neither yes nor no."""
        return (yield from self.choose(messages, YES_OR_NO)).shares.get(YES_OR_NO[0])

    def reply(
        self, request: Generate, is_whole: Callable[[str], object] = lambda text: False
    ) -> Work[tuple[str, bool]]:
        """The reply's text, and whether it was cut off."""

        def look(text: str) -> Work[bool]:
            yield from ()
            return bool(is_whole(text))

        return self.followed(request, look)

    def followed(self, request: Generate, look: Callable[[str], Work[bool]]) -> Work[tuple[str, bool]]:
        """`reply`, with a look at the text after each chunk, which says whether it is whole."""
        must_end = self._latest_end
        chunk: Chunk = yield request
        text = chunk.text
        while not ((yield from look(text)) or chunk.finish):
            if self.clock.used > must_end:
                return text, True
            chunk = yield More()
            text += chunk.text
        return text, chunk.finish == "length"

    def next_example(self, examples: str, line: str) -> tuple[Messages, str]:
        """The messages and prefix that continue a list of examples. Those stay cached from line to line."""
        asked = (Message("user", examples),)
        if self.abilities.continues:
            return asked, line + ARROW
        return with_note(asked, LABEL_THIS.format(line + ARROW)), ""

    def line(self, examples: str, line: str, max_tokens: int) -> Work[str]:
        """What the model writes for one more of the examples. It would go on with examples of its own."""
        asked, prefix = self.next_example(examples, line)
        request = Generate(asked, max_tokens, prefix, unread_after=("\n",))
        reply, _ = yield from self.reply(request, LINE_END.search)
        return reply.strip().partition("\n")[0]

    def label(self, examples: str, line: str, labels: tuple[str, ...]) -> Work[float | None]:
        """The odds of the first label, or None if a server's reply named none."""
        return (yield from self.label_shares(examples, line, labels)).get(labels[0])

    def label_shares(self, examples: str, line: str, labels: tuple[str, ...]) -> Work[dict[str, float]]:
        asked, prefix = self.next_example(examples, line)
        options = tuple(" " * self.abilities.scores * bool(prefix) + label for label in labels)
        shares = (yield from self.choose(asked, options, prefix)).shares
        return {label: shares[one] for label, one in zip(labels, options, strict=True) if one in shares}

    def next_turn(self, dialogue: Dialogue, text: str) -> tuple[Messages, str]:
        """The messages and prefix that go on with a dialogue. Its turns stay cached from text to text."""
        lead = dialogue.lead * self.abilities.continues
        messages = [Message("system", Fixed(dialogue.job))]
        for made, turns in ((Fixed, dialogue.turns), (str, dialogue.since)):
            for said, reply in turns:
                messages += [
                    Message("user", made(said)),
                    Message("assistant", made(f"{lead} {reply}".lstrip())),
                ]
        return (*messages, Message("user", text)), lead

    def after(
        self, dialogue: Dialogue, text: str, max_tokens: int, *, start: str = "", ends: str = "\n"
    ) -> Work[str]:
        """The first line of the next reply, up to `ends`. It begins with `start`, where a turn can be led."""
        messages, lead = self.next_turn(dialogue, text)
        start *= bool(lead)
        request = Generate(messages, max_tokens, f"{lead} {start}".strip(), unread_after=(ends, "\n"))
        reply, _ = yield from self.reply(request, lambda so_far: ends in so_far or LINE_END.search(so_far))
        return (start + reply).strip().partition("\n")[0].partition(ends)[0]
