"""What an English or Russian sentence speaks of, by the terms in `cues.toml`."""

import tomllib
from functools import cache
from pathlib import Path

import regex

# What a number may count. It belongs to the first of these that follows it.
SIZES = ("words", "sentences", "lines", "paragraphs", "bullets", "sections")
_NOUNS = (*SIZES, "times", "letters")
_NOUN_WITHIN = 4

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def _pattern(term: str) -> str:
    return regex.sub(r"<(\w+)>", lambda inner: _pattern(inner[1]), f"(?:{'|'.join(_TABLES['terms'][term])})")


def holds(sentence: str, terms: str) -> bool:
    """Whether it holds any of the terms, which are joined by `|`."""
    return any(regex.search(_pattern(term), sentence, regex.IGNORECASE) for term in terms.split("|"))


def kinds_spoken_of(sentence: str) -> set[str]:
    return {kind for kind, needed in _TABLES["kinds"].items() if all(holds(sentence, one) for one in needed)}


def units_of_number(sentence: str, number: int) -> set[str | None]:
    """What the number counts wherever it stands, or None. A large number in words is taken on trust."""
    figures = f"{number:,}".replace(",", "[, ]?")
    term = str(number) if str(number) in _TABLES["terms"] else "large_number" if number else "negation"
    spelled = _pattern(term) + "|an?" * (number == 1)
    places = regex.finditer(rf"(?i)(?<!\d){figures}(?!\d)|\b(?:{spelled})\b", sentence)
    return {_first_noun(sentence[place.end() :].split()[:_NOUN_WITHIN]) for place in places}


def _first_noun(following: list[str]) -> str | None:
    return next((noun for word in following for noun in _NOUNS if holds(word, noun)), None)
