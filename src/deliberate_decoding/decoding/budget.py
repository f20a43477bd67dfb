"""How long an answer should be, and in how many parts."""

import math
import re
from dataclasses import dataclass
from itertools import islice

from deliberate_decoding.core.language import Language
from deliberate_decoding.decoding.layout import division_of
from deliberate_decoding.decoding.turn import Turn
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.stated.amounts import amounts_in
from deliberate_decoding.requirements.stated.counts import DIVISIONS

USUAL_POINTS = (3, 6)
MOST_SECTIONS = 10
# A problem, a program or a plain answer cannot be cut to size. Left open, it may take this many steps.
OPEN_ENDED_STEPS = 12
_USUAL_WORDS, _LONG_WORDS = 400, 300
_TOKENS_PER_POINT = 75
_TOKENS_PER_SECTION = 300
_LENGTH = re.compile(
    r"(?i)(?P<floor>at least|more than|не менее|не меньше|минимум|至少)? ?"
    r"(?<![\d.])(?P<number>\d{1,3}(?:,\d{3}| \d{3}(?!-))|\d{2,5})\+?[ -]?"
    r"(?:words?\b|слов\b|слова\b|字|wörter|mots|palabras)"
)
_CEILING = re.compile(
    r"(?i)(?:at most|(?:no|not) (?:more|longer) than|(?:less|fewer) than|under|within|up to|maximum(?: of)?"
    r"|не более|не больше|максимум|до|不超过)\s*\Z"
)
_SHAPE = re.compile(
    r"(?i)\b(?:\d+|a single|one|two|three|four|five|six|seven|ten|одн\w+|дв\w+|тр[иеё]\w*|четыр\w+"
    r"|пят\w+)[ -](?:\w+ )?(?:sentence|paragraph|line|item|section|предложени|абзац|строк|пункт|раздел)"
    r"|bullet|numbered list|markdown|\bin json|as json|\ba table|headings|\ba heading|briefly|concise"
    r"|подзаголов|списком|таблиц|кратко|коротко"
)
_MOST_LENGTHS, _NEARBY = 5, 100
_SENTENCE_END = re.compile(r"[.!?] |\n")
_ABOUT_ANOTHER_TEXT = re.compile(r"(?i)\b(?:this|my|following|these|has|have)\s*\Z")


@dataclass(frozen=True)
class Budget:
    limit: int | None  # tokens that the answer may not pass
    words: int | None  # the length that the request asks for
    fewest_points: int
    most_points: int
    shaped: bool  # the request sets a form of its own, which paragraphs of ours would break
    parts: int = 0  # how many a rule asks for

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


def size_up(turn: Turn) -> Budget:
    language, options, rules = turn.language, turn.options, turn.rules
    text = "\n".join([turn.request, *(said.content for said in turn.messages if said.role == "system")])
    asked = _words_to_aim_at(rules, text, language)
    wanted = asked * language.tokens_per_word if asked else math.inf
    tokens = min(options.max_tokens or math.inf, wanted)
    fewest, most = USUAL_POINTS
    if asked and tokens > most * _TOKENS_PER_SECTION:
        fewest, most = most, min(MOST_SECTIONS, round(tokens / _TOKENS_PER_SECTION))
    elif tokens < math.inf:
        most = max(1, min(most, round(tokens / _TOKENS_PER_POINT)))
        fewest = min(most, max(fewest + 1, most - 1))
    if turn.abilities.continues and (division := division_of(rules)):
        parts = division.bounds.least
        return Budget(options.max_tokens, asked, parts, parts, division.name != "paragraphs", parts)
    counted = any(rules.count(name) for name in (*DIVISIONS, "lines", "sentences"))
    return Budget(options.max_tokens, asked, fewest, most, counted or bool(_SHAPE.search(text)))
