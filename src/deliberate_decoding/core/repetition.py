"""Notices a text that goes round in a loop, or says again what it has said."""

import re
from dataclasses import dataclass

from deliberate_decoding.core.language import words

# A list that repeats its items goes on counting them, so all item numbers are alike.
_WORD = re.compile(r"(?m)(?P<item>^[ \t]*\d+[.)](?= |\Z))|\w{1,12}|\S")
_LONGEST_PERIOD = 250  # in words
# Refrains, tables and code repeat themselves too, but a model that means them soon moves on.
_ENDLESS_TURNS, _ENDLESS_CHARACTERS = 4, 1500
_TURNS_AT_THE_LIMIT, _CHARACTERS_AT_THE_LIMIT = 3, 200
_LOOKED_AT = 8000  # characters at the end
_QUOTED = re.compile(r'["«“]([^"»”]+)')
_PHRASE = 4  # words
_MOSTLY = 0.4


@dataclass(frozen=True)
class Repetition:
    """A text ends in `turns` of `unit`. The first of them ends `length` characters before the text does."""

    unit: str
    turns: int
    length: int

    def is_loop(self, *, out_of_tokens: bool) -> bool:
        if out_of_tokens:
            return self.turns >= _TURNS_AT_THE_LIMIT and self.length >= _CHARACTERS_AT_THE_LIMIT
        is_data = not any(map(str.isalpha, self.unit))  # such as a grid of zeros
        return not is_data and self.turns >= _ENDLESS_TURNS and self.length >= _ENDLESS_CHARACTERS


def repetition(text: str, request: str = "") -> Repetition | None:
    """The longest one that the text ends in, unless the request asks for it."""
    tail = text[-_LOOKED_AT:]
    found = list(_WORD.finditer(tail))[:-1]  # the last word may be unfinished
    keys = ["#" if word["item"] else word[0] for word in found]
    best_run, best_period = 0, 0
    for period in range(1, min(_LONGEST_PERIOD, len(keys) // 2) + 1):
        run = 0
        while run + period < len(keys) and keys[-1 - run] == keys[-1 - run - period]:
            run += 1
        if run >= period and run > best_run:
            best_run, best_period = run, period
    if not best_run:
        return None
    first_turn = found[-best_run - best_period : -best_run]
    unit = tail[first_turn[0].start() : first_turn[-1].end()]
    repeated = Repetition(unit, 1 + best_run // best_period, len(tail) - first_turn[-1].end())
    return None if _is_asked_for(repeated, request) else repeated


def _is_asked_for(repeated: Repetition, request: str) -> bool:
    """Whether the request quotes its words, or holds them and a number that could be their count."""
    may_count = any(int(number) >= repeated.turns for number in re.findall(r"\d{1,6}", request))
    given = request if may_count else " ".join(_QUOTED.findall(request))
    return set() < set(words(repeated.unit)) <= set(words(given))


def repeated_share(text: str, earlier: str = "") -> float:
    """The share of the text's phrases that came up before, in it or in `earlier`."""
    seen, phrases = set(_phrases(earlier)), _phrases(text)
    if not phrases:
        return float(bool(earlier) and text.strip() in earlier)
    return 1 - len(set(phrases) - seen) / len(phrases)


def is_restated(text: str, earlier: str) -> bool:
    """Whether a text that should go on from `earlier` says nothing, or mostly says that again."""
    return not words(text) or repeated_share(text, earlier) > _MOSTLY


def _phrases(text: str) -> list[tuple[str, ...]]:
    said = words(text)
    return [tuple(said[at : at + _PHRASE]) for at in range(len(said) - _PHRASE + 1)]
