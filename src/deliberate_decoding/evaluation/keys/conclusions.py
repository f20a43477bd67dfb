"""Which of the values in a response is its answer, found without knowing the right one."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value", bound=Hashable)

_ANNOUNCEMENT = re.compile(
    r"(?im)^#### (?=\S+$)|final answer|^[#* ]*(?:answer|ответ)[* ]*$"
    r"|\b(?:answer|ответ|(?:correct|right) (?:option|choice|statement))\**\s*(?::|is\b|[—–=])"
)
_BOX = re.compile(r"\\boxed\s*\{((?:[^{}]|\{[^{}]*\})*)")
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_EQUALS = re.compile(r"[=≈]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-zа-яё(])|\n")
_NUMBERING = re.compile(r"(?im)^[#* ]*(?:(?:step|шаг) \d+[.:]?|\d{1,2}[.)](?= +\S))")
_ROUNDING = r"\bround|\bокругл"
_CONCLUDING = re.compile(
    r"(?i)^\W*(?:so|thus|therefore|hence|итак|итого|значит|поэтому|следовательно|таким образом)\b"
    rf"|{_ROUNDING}"
)
_EXPLAINING = re.compile(
    r"(?i)^\W*(?:here|because|explanation|working|breakdown|this is|that is|that's"
    r"|вот|это|потому|реш|расч|поясн)"
)
_REMARK = re.compile(r"(?i)^\W*(?:note|check|to check|примечание|проверка)\b")
# What a sentence adds once it has given its value. Rounding and a percentage do not add: they restate.
_ADDITION = re.compile(
    rf"(?i)(?<=\s)\((?![^()]*(?:{_ROUNDING}))[^()]*\)(?!\s*[-+*/×=])|, (?:or|или) [^%]*$"
    r"|\b(?:because|since|including|which includes|of which|out of"
    r"|потому что|так как|включая|из них|из которых)\b"
    r"(?:(?!, (?:so|поэтому)\b).)*$"
)
_STEM = re.compile(r"\b[^\W\d]{3,5}")
_CLOSING_SENTENCES = 3


def stated_answer(response: str, question: str, values_in: Callable[[str], Sequence[Value]]) -> Value | None:
    """The value that a response announces, or else the one that it opens or closes with.

    `values_in` reads every value of the kind that is sought, such as numbers or dates, in order.
    """
    reader = _Reader(values_in, set(values_in(question)), _stems(ask_of(question)))
    text = _NUMBERING.sub("", response)
    text = text if values_in(text) else response
    announced = [(box.start(), box[1]) for box in _BOX.finditer(text)]
    announced += [(found.start(), text[found.end() :]) for found in _ANNOUNCEMENT.finditer(text)]
    for _, rest in sorted(announced, reverse=True):
        if sentence := next(filter(values_in, _sentences(rest)), None):
            return reader.result_of(sentence)
    sentence = reader.main_sentence(_sentences(text))
    return None if sentence is None else reader.result_of(sentence)


def ask_of(question: str) -> str:
    """The sentence that says what is wanted."""
    sentences = _sentences(question) or [""]
    return next((sentence for sentence in reversed(sentences) if "?" in sentence), sentences[-1])


@dataclass(frozen=True)
class _Reader(Generic[Value]):
    values_in: Callable[[str], Sequence[Value]]
    given: set[Value]
    asked: set[str]

    def result_of(self, sentence: str) -> Value:
        """What it stresses or works out. In "she earns $300 in 4 weeks", the 4 came from the question."""
        bare = _ADDITION.sub("", sentence)
        claim = bare if self._has_news(bare) else sentence
        worked_out = _EQUALS.split(claim)[-1]
        values = next(filter(None, map(self.values_in, (_stressed(worked_out), worked_out, claim))))
        news = [value for value in values if value not in self.given]
        return news[-1] if news else values[-1] if worked_out == claim else values[0]

    def main_sentence(self, sentences: list[str]) -> str | None:
        """Of the opening and the closing sentences, the last with the most signs of being the answer."""
        valued = list(filter(self.values_in, sentences))
        valued = [sentence for sentence in valued if not _REMARK.match(sentence)] or valued
        worked = max((at for at, sentence in enumerate(valued) if _EQUALS.search(sentence)), default=0)
        closing = valued[worked:][-_CLOSING_SENTENCES:]
        if not closing:
            return None
        opening = self._opening(sentences, closing)
        echo = max(len(_stems(sentence) & self.asked) for sentence in [*opening, *closing])

        def signs(sentence: str) -> int:
            return (
                self._has_news(sentence)
                + (not _EQUALS.search(sentence))
                + bool(self.values_in(_stressed(sentence)))
                + bool(_CONCLUDING.search(sentence) or sentence in opening)
                + (len(_stems(sentence) & self.asked) == echo)
            )

        return max(reversed([*opening, *closing]), key=signs)

    def _opening(self, sentences: list[str], closing: list[str]) -> list[str]:
        """The first sentence, if the rest accounts for its value instead of building on it."""
        first, *rest = sentences
        claim = _ADDITION.sub("", first)
        if not rest or _EQUALS.search(claim) or len(set(self.values_in(claim)) - self.given) != 1:
            return []
        value = self.result_of(first)
        if again := [sentence for sentence in rest if value in self.values_in(sentence)]:
            return [first] if self.result_of(again[-1]) == value else []
        if any(_CONCLUDING.match(sentence) and self._has_news(sentence) for sentence in closing):
            return []  # a guess, which the working then overturned
        echoes = [len(_stems(sentence) & self.asked) for sentence in (first, closing[-1])]
        stands_out = self.values_in(_stressed(first)) or len(first.split()) <= 2 or echoes[0] > echoes[1]
        return [first] if stands_out or _EXPLAINING.match(rest[0]) else []

    def _has_news(self, text: str) -> bool:
        return not self.given.issuperset(self.values_in(text))


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _stressed(text: str) -> str:
    return " ; ".join(_BOLD.findall(text))


def _stems(text: str) -> set[str]:
    """The beginnings of words, which outlast most endings."""
    return {stem.removesuffix("s")[:4] for stem in _STEM.findall(text.casefold())} - {"the", "and"}
