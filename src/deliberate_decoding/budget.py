"""How long an answer should be."""

import re
from dataclasses import dataclass
from itertools import islice

from deliberate_decoding.core.language import Language
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.reading.amounts import amounts_in
from deliberate_decoding.requirements.rules import Rules

# With no cap, an answer may take this many steps.
OPEN_ENDED_STEPS = 12
_USUAL_WORDS, _LONG_WORDS = 400, 300
_LENGTH = re.compile(
    r"(?i)(?P<floor>at least|more than|не менее|не меньше|минимум|至少)? ?"
    r"(?<![\d.])(?P<number>\d{1,3}(?:,\d{3}| \d{3}(?!-))|\d{2,5})\+?[ -]?"
    r"(?:words?\b|слов\b|слова\b|字|wörter|mots|palabras)"
)
_CEILING = re.compile(
    r"(?i)(?:at most|(?:no|not) (?:more|longer) than|(?:less|fewer) than|under|within|up to|maximum(?: of)?"
    r"|не более|не больше|максимум|до|不超过)\s*\Z"
)
_MOST_LENGTHS, _NEARBY = 5, 100
_SENTENCE_END = re.compile(r"[.!?] |\n")
_ABOUT_ANOTHER_TEXT = re.compile(r"(?i)\b(?:this|my|following|these|has|have)\s*\Z")


@dataclass(frozen=True)
class Budget:
    limit: int  # tokens that the answer may not pass
    words: int | None = None  # the length that the request asks for

    @property
    def is_long(self) -> bool:
        """Left to itself, a model stops well short of such a length."""
        return (self.words or 0) >= _LONG_WORDS


def requested_words(request: str) -> int | None:
    """The length to aim at, if the request states one. Of a range, it is the upper end."""
    for found in islice(_LENGTH.finditer(request), _MOST_LENGTHS):
        before = request[: found.start("number")]
        number = int(re.sub(r"\D", "", found["number"]))
        if _ABOUT_ANOTHER_TEXT.search(before[-40:]) or _is_of_a_part(number, before, request[len(before) :]):
            continue
        if _CEILING.search(before[-40:]):
            return round(number * 0.8)
        return round(number * 1.15) if found["floor"] else number or None
    return None


def _is_of_a_part(number: int, before: str, rest: str) -> bool:
    sentence = _SENTENCE_END.split(before[-_NEARBY:])[-1] + _SENTENCE_END.split(rest[:_NEARBY])[0]
    return any(amount.of_a_part for amount in amounts_in(sentence) if amount.number == number)


def _words_to_aim_at(rules: Rules, text: str, language: Language) -> int | None:
    words, sentences = rules.count("words"), rules.count("sentences")
    if not (length := words or sentences):
        return requested_words(text)
    aim = length.bounds.aim * (1 if words else language.tokens_per_sentence / language.tokens_per_word)
    return round(aim) if length.bounds.least or aim < _USUAL_WORDS else None  # a far ceiling is no aim


def size_up(instructions: str, rules: Rules, language: Language, options: Options) -> Budget:
    words = _words_to_aim_at(rules, instructions, language)
    asked = round(2 * (words or 0) * language.tokens_per_word)
    return Budget(options.max_tokens or max(OPEN_ENDED_STEPS * options.step_max_tokens, asked), words)
