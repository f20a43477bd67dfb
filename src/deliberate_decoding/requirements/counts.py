"""Rules on how many of something an answer has."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import regex

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.language import SURE_ENDS, WORD_START, words
from deliberate_decoding.core.sentences import ABBREVIATIONS
from deliberate_decoding.requirements.base import Requirement

# A longer answer is steered to its length as it is written. A shorter one is cheap to write again.
_FEWEST_STEERED_WORDS = 150
_ABOVE_A_FLOOR, _BELOW_A_CEILING = 1.15, 0.8
_SENTENCE_END = regex.compile(
    rf"(?<!\b(?:[A-ZА-Я]|Jr|{ABBREVIATIONS}))(?<!\b\w\.\w)(?<!^\d{{1,3}})[.!?…]+[\"'»”’)*]*\s+(?=\S)"
    f"|[{SURE_ENDS}]",
    regex.MULTILINE,
)
DIVIDER = r"^[ \t]*([^\w\s`~])\1{2,}[ \t]*$"


@dataclass(frozen=True)
class Bounds:
    least: int = 0
    most: float = math.inf
    is_rough: bool = False  # the request names a length to aim at, and the limits around it are ours

    def __contains__(self, number: int) -> bool:
        return self.least <= number <= self.most

    def __and__(self, other: "Bounds") -> "Bounds":
        """A rough length stays rough, unless the floor that binds is one that the user set."""
        floor = max(self, other, key=lambda bounds: (bounds.least, not bounds.is_rough))
        return Bounds(floor.least, min(self.most, other.most), floor.is_rough)

    def __str__(self) -> str:
        if self.least == self.most:
            return f"exactly {self.least}"
        if self.most == math.inf:
            return f"at least {self.least}"
        return f"{self.least} to {self.most}" if self.least else f"at most {self.most}"

    @property
    def aim(self) -> float:
        """Far enough inside that a miss by a sentence still keeps the rule."""
        if self.most == math.inf:
            return self.least * _ABOVE_A_FLOOR
        return (self.least + self.most) / 2 if self.least else self.most * _BELOW_A_CEILING


@dataclass(frozen=True)
class Unit:
    """A `size` grows with the answer, so that its ceiling ends the answer."""

    noun: str
    count: Callable[[str], int]
    size: bool = False


def _matches(pattern: str) -> Callable[[str], int]:
    return lambda text: len(regex.findall(pattern, text))


def _pieces(divider: regex.Pattern[str]) -> Callable[[str], int]:
    return lambda text: sum(bool(words(piece)) for piece in divider.split(text) if piece)


def _outer_bullets(text: str) -> int:
    indents = [len(indent.expandtabs()) for indent in re.findall(r"(?m)^([ \t]*)[-*•] ", text)]
    return sum(indent < min(indents) + 2 for indent in indents)


UNITS = {
    "words": Unit("words", lambda text: len(words(text)), size=True),
    "sentences": Unit("sentences", _pieces(_SENTENCE_END), size=True),
    "lines": Unit("lines", _pieces(regex.compile("\n")), size=True),
    "paragraphs": Unit("paragraphs", _pieces(regex.compile(r"\n\s*\n"))),
    "bullets": Unit("bullet points", _outer_bullets),
    "sections": Unit("sections", _matches(r"(?m)^\W*(?:#+ |\*\*[^*\n]+\*\*:?$|[^\W\d]+ \d\d?\b)")),
    "answers": Unit("different answers", _pieces(regex.compile(DIVIDER, regex.MULTILINE))),
    "placeholders": Unit("placeholders in square brackets, like [name]", _matches(r"\[[^\[\]\n]+\]")),
    "highlights": Unit("phrases highlighted with asterisks, like *this*", _matches(r"\*[^\s*][^*\n]*\*")),
    "capital_words": Unit(
        "words in capital letters", lambda text: sum(map(str.isupper, regex.findall(r"\w+", text)))
    ),
}

# Those that divide an answer into parts, the largest first.
DIVISIONS = ("answers", "sections", "paragraphs", "bullets")


class Count(Requirement):
    def __init__(self, name: str, bounds: Bounds, unit: Unit | None = None) -> None:
        self.name, self.bounds, self.unit = name, bounds, unit or UNITS[name]
        self.text = f"Write {bounds} {self.unit.noun}"
        if (bounds.most if bounds.most < math.inf else bounds.least) == 1:
            self.text = re.sub(r"s\b", "", self.text, count=1)
        self.steered = name == "words" and bounds.least < bounds.most and bounds.aim >= _FEWEST_STEERED_WORDS

    def within(self, bounds: Bounds) -> "Count":
        return Count(self.name, bounds)

    def is_met(self, answer: str) -> bool:
        return self.unit.count(answer) in self.bounds

    def complaint(self, answer: str) -> str:
        return f"{self.text}, not {self.unit.count(answer)}"

    def is_passed(self, unfinished: str) -> bool:
        """Whether no way of going on could keep the rule."""
        return self.unit.count(unfinished) > self.bounds.most

    def missing(self, unfinished: str) -> int:
        return max(0, self.bounds.least - self.unit.count(unfinished))

    def is_owed_more(self, ended: str) -> bool:
        """More text after an ending reads badly, so it is worth it only for a floor that the user set."""
        return bool(self.missing(ended)) and not self.bounds.is_rough

    def reminder(self, unfinished: str) -> str:
        missing = 0 if self.unit.size or self.name in DIVISIONS else self.missing(unfinished)
        return f"Include {missing} {self.unit.noun}" if missing else ""


class Mentions(Count):
    """How often something comes up: `anywhere`, or as a word, with or without a short ending."""

    def __init__(self, what: str, bounds: Bounds, anywhere: bool = False) -> None:
        ending = r"\w{0,3}" * (len(what) > 2)
        pattern = re.escape(what) if anywhere else rf"{WORD_START}{re.escape(what)}{ending}(?!\w)"
        unit = Unit(f'"{what}"', _matches(f"(?i){pattern}"))
        super().__init__(unit.noun.lower(), bounds, unit)
        self.text = f"Use {unit.noun}" + ("" if bounds == Bounds(1) else f" {bounds} times")
        self.what, self.anywhere = what, anywhere

    def within(self, bounds: Bounds) -> "Mentions":
        return Mentions(self.what, bounds, self.anywhere)

    def reminder(self, unfinished: str) -> str:
        missing = self.missing(unfinished)
        return f"Use {self.unit.noun}" + f" {missing} times" * (missing > 1) if missing else ""


class Avoids(Requirement):
    """A word or phrase is barred as a whole, and a letter, a mark or unspaced text `anywhere`."""

    def __init__(self, what: str, anywhere: bool) -> None:
        self.text = "Use no commas" if what == "," else f'Do not use "{what}"'
        if anywhere and len(what) == 1:
            banned = ",，、،" if what == "," else what.lower() + what.upper()[0]
            in_class = "".join(rf"\x{{{ord(letter):x}}}" for letter in banned)
            self.constraint = Constraint((f"[^{in_class}]*",), whole=False)
            self._found = regex.compile(f"[{re.escape(banned)}]")
        elif anywhere:  # a mask bars only whole words, so this is left to a check
            self._found = regex.compile(f"(?i){re.escape(what)}")
        else:
            self.constraint = Constraint(barred=(what,), whole=False)
            self._found = regex.compile(rf"(?i){WORD_START}{re.escape(what)}(?!\w)")

    def is_met(self, answer: str) -> bool:
        return not self._found.search(answer)
