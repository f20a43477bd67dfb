"""How much of its documents the model is given to read at once."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from deliberate_decoding.core.requests import Abilities
from deliberate_decoding.options import Options

# A CPU reads some 200 tokens a second, and ever slower in a long text. So a local model reads less than fits.
WHOLE_FOR_A_QUESTION, WHOLE_FOR_A_SUMMARY = 4000, 16_000
_PASSAGES, _PASSAGES_AT_LEISURE = 1200, 6000
# For a server that refuses a text, and does not say what it would take.
SMALL_WINDOW = 4096
_FOR_THE_ANSWER, _FOR_OUR_NOTES = 1200, 400
_SAMPLE, _BYTES_A_TOKEN = 6000, 3.3


def tokens_in(text: str, abilities: Abilities) -> int:
    """Roughly, by a sample from its middle."""
    sample = text[max(0, len(text) - _SAMPLE) // 2 :][:_SAMPLE]
    tokens = (
        abilities.count_tokens(sample) if abilities.count_tokens else len(sample.encode()) / _BYTES_A_TOKEN
    )
    return math.ceil(tokens * len(text) / max(1, len(sample)))


@dataclass(frozen=True)
class Room:
    """In tokens."""

    most: float  # that the window leaves
    is_slow: bool

    @classmethod
    def beside(cls, others: Iterable[str], window: float, options: Options, abilities: Abilities) -> "Room":
        taken = sum(tokens_in(text, abilities) for text in others)
        kept_free = min((options.max_tokens or _FOR_THE_ANSWER) + _FOR_OUR_NOTES, window / 3)
        is_local = abilities.count_tokens is not None
        return cls(window - taken - kept_free, is_slow=is_local and options.effort != "high")

    def whole(self, *, may_search: bool) -> float:
        """Documents of up to this size are read as they are."""
        usual = WHOLE_FOR_A_QUESTION if may_search else WHOLE_FOR_A_SUMMARY
        return min(self.most, usual) if self.is_slow else self.most

    def passages(self, *, at_leisure: bool) -> float:
        return min(self.most, _PASSAGES if self.is_slow and not at_leisure else _PASSAGES_AT_LEISURE)

    @property
    def part(self) -> float:
        """Of a document that is summed up in parts."""
        return min(self.most, _PASSAGES_AT_LEISURE / (2 if self.is_slow else 1))
