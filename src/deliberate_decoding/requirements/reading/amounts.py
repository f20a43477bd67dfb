"""The numbers in an English or Russian sentence, each with what it counts and how it bounds that."""

from dataclasses import dataclass
from functools import lru_cache

import regex

from deliberate_decoding.requirements.reading.cues import holds, pattern

# What a number may count. It belongs to the first of these that follows it.
_PARTS = ("paragraphs", "bullets", "sections")
SIZES = ("words", "sentences", "lines", *_PARTS)
_NOUNS = (*SIZES, "times", "letters", "versions")
_NOUN_WITHIN = 4
_NO_AMOUNT = "ends_in_a_place|ends_in_not"

_SMALL = "|".join(f"(?P<is_{number}>{pattern(str(number))})" for number in range(1, 11))
_FIGURES = r"(?<!\d)\d{1,3}(?:,\d{3}| \d{3}(?!-))(?!\d)|(?<!\d)\d{1,5}(?!\d)"
_LARGE = rf"(?:\w+[ -](?={pattern('hundreds')}))?{pattern('large_number')}(?:[ -](?:{_SMALL})\b)?"
_NUMBER = regex.compile(rf"(?i)(?P<figures>{_FIGURES})|\b(?:(?P<large>{_LARGE})|{_SMALL})\b")
_DIVIDER = regex.compile(rf"(?i) {pattern('dividers')}")
_DESCRIBED = regex.compile(rf"(?i) {pattern('describing_words')} ")
# In "6 two-line poems", 6 counts poems, and two is the size of each.
_SIZE_OF_EACH = regex.compile(rf"(?i) {pattern('number')}+-\p{{L}}+")
_ENDS_IN_A_COUNT = regex.compile(rf"(?i){pattern('number')}(?<!\b{pattern('1')}|\b1|\d{{3}}) \Z")
_CLAUSE_END = regex.compile(rf"(?i)[,;:.(—]|\b{pattern('joining')}\b")

_BEFORE = {
    "least": ">=",
    "most": "<=",
    "over": ">",
    "under": "<",
    "exactly": "==",
    "roughly": "~",
}
_AFTER = {"or_more": ">=", "or_fewer": "<="}
_NEGATED = {">": "<=", "<": ">="}


@dataclass(frozen=True)
class Amount:
    number: int | None  # None for a large one in words, which a model is trusted to read
    relation: str  # empty if no word beside the number sets one
    unit: str | None
    of_a_part: bool = False  # it is not said of the whole answer


@lru_cache(maxsize=64)  # each test of a sentence asks again
def amounts_in(sentence: str) -> tuple[Amount, ...]:
    """There is none in "paragraph 2" or "not one word"."""
    found = [one for one in _NUMBER.finditer(sentence) if not holds(sentence[: one.start()], _NO_AMOUNT)]
    edges = [0, *(edge for place in found for edge in place.span()), len(sentence)]
    gaps = [sentence[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    amounts = []
    for index, place in enumerate(found):
        before, after = gaps[index : index + 2]
        if index + 1 < len(found) and _is_range(before, after):
            relation = ">="
        elif index and _is_range(gaps[index - 1], before):
            relation = "<="
        else:
            relation = _relation(sentence[: place.start()], after)
        unit = "times" if holds(place[0], "times") else _first_noun(sentence[place.end() :])
        of_a_part = _is_of_a_part(sentence[: place.start()], after, unit)
        amounts.append(Amount(_value(place), relation, unit, of_a_part))
    return tuple(amounts)


def _is_of_a_part(before: str, after: str, unit: str | None) -> bool:
    """In "4 paragraphs each set apart", the number is still of the whole."""
    if unit in (*_PARTS, "versions", None):
        return holds(before, "ends_in_each_has")
    if is_said_of_each(before + _CLAUSE_END.split(after)[0]) or (unit == "words" and _DESCRIBED.match(after)):
        return True
    if after.startswith("-") and _ENDS_IN_A_COUNT.search(before):
        return True
    near = " ".join([before, *after.split()[:_NOUN_WITHIN]])
    return holds(before, "step_of_a_task|named_part|ends_in_several") and not holds(near, "whole")


def is_said_of_each(text: str) -> bool:
    return holds(text, "each") and not holds(text, "on_a_subject")


def _value(place: regex.Match[str]) -> int | None:
    if place["large"]:
        return None
    if place["figures"]:
        return int(regex.sub(r"\D", "", place["figures"]))
    return next(number for number in range(1, 11) if place[f"is_{number}"])


def _is_range(before: str, between: str) -> bool:
    joined = "range_to|range_and" if _ends_with(before, "between") else "range_to"
    return any(regex.fullmatch(rf"(?i) ?{pattern(term)} ?", between) for term in joined.split("|"))


def _relation(before: str, after: str) -> str:
    """A negation in the clause turns it: "never use more than 5" is "at most 5"."""
    for term, relation in _BEFORE.items():
        if said := _ends_with(before, term):
            opening, rest = _CLAUSE_END.split(before[: said.start()])[-1], _CLAUSE_END.split(after)[0]
            turned = holds(opening, "negation") or holds(rest, "refused")
            return _NEGATED.get(relation, relation) if turned else relation
    after_the_noun = r"(?i)(?: [\w-]+){0,3}?,? ?"
    return next(
        (sign for term, sign in _AFTER.items() if regex.match(after_the_noun + pattern(term), after)), ""
    )


def _ends_with(text: str, term: str) -> regex.Match[str] | None:
    return regex.search(rf"(?i)(?<!\w){pattern(term)}(?: {pattern('filler')}){{0,2}} ?\Z", text)


def _first_noun(text: str) -> str | None:
    if size := _SIZE_OF_EACH.match(text):
        return _first_noun(text[size.end() :]) or "things"
    following = regex.split(pattern("definite"), text)[0].split()[:_NOUN_WITHIN]
    if _DIVIDER.match(text):
        return "dividers"
    return next((noun for word in following for noun in _NOUNS if holds(word, noun)), None)
