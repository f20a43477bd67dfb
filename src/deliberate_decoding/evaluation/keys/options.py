"""The option that a response picks, by its letter or by its text."""

import re

from deliberate_decoding.core.numbers import as_number, numbers_in
from deliberate_decoding.evaluation.keys.conclusions import ask_of, stated_answer
from deliberate_decoding.evaluation.keys.moments import DATE, TIME, respelled

_OPTION = re.compile(r"(?m)^\(([A-Z])\) +(.+)$")
_LETTER = re.compile(
    r"(?<!\w)\(?([A-Z])\)|(?i:option|choice|вариант)\W+([A-Z])\b|\*\*([A-Z])\b[.:*]"
    r"|^\W*([A-Z])(?:\W*$|[.:,] )"
)
_REJECTION = re.compile(r"(?i)\b(?:false|incorrect|wrong|not (?:correct|true)|неверно)\b")
_TERM = re.compile(rf"{DATE.pattern}|{TIME.pattern}|\w+")
_FILLERS = {"a", "an", "the", "is", "are", "to"}


def options_in(question: str) -> dict[str, str]:
    return dict(_OPTION.findall(question))


def picked_option(response: str, question: str) -> str | None:
    """Its letter. Among numbers or dates, an answer that is no option is given as it stands."""
    options = {letter: respelled(text).strip() for letter, text in options_in(question).items()}

    def named_in(text: str) -> list[str]:
        if _REJECTION.search(text):
            return []
        letters = ["".join(groups) for groups in _LETTER.findall(text)]
        return [letter for letter in letters if letter in options] or _by_text(text, options)

    stem = _OPTION.split(question)[0].strip().removesuffix("Options:")
    return stated_answer(respelled(response), respelled(ask_of(stem)), named_in) or _by_part(
        response, options
    )


def _by_text(text: str, options: dict[str, str]) -> list[str]:
    if all(as_number(option) is not None for option in options.values()):
        numbers = {as_number(option): letter for letter, option in options.items()}
        return [numbers.get(number, str(number)) for number in numbers_in(text)]
    if all(map(DATE.fullmatch, options.values())):
        days = {option: letter for letter, option in options.items()}
        return [days.get(day, day) for day in DATE.findall(text)]
    places = {term: at for at, term in enumerate(_terms(text))}
    named = [
        (max(places[term] for term in terms), len(terms), letter)
        for letter, option in options.items()
        if (terms := _terms(option)) and places.keys() >= set(terms)
    ]
    return [letter for *_, letter in sorted(named)]


def _by_part(response: str, options: dict[str, str]) -> str | None:
    """A reply such as "The quail", which is part of only one option."""
    said = set(_terms(response))
    holding = [letter for letter, option in options.items() if said and said <= set(_terms(option))]
    return holding[0] if len(holding) == 1 else None


def _terms(text: str) -> list[str]:
    return [term for term in _TERM.findall(text.casefold()) if term not in _FILLERS]
