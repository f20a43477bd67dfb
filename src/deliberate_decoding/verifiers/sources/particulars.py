"""The numbers, dates and names of a sentence that its source does not have."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations

import regex

from deliberate_decoding.core.language import script_of
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.verifiers.calculation.values import days_in, gives
from deliberate_decoding.verifiers.sources.locating import locate

_FIGURE = regex.compile(r"(?<![\w.,:])(?:\d\d?:\d\d|\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}(?!\d))*)")
_DAY = regex.compile(r"\b\d\d?\p{L}{0,2} (?:of |de )?\p{L}{3,}|\b\p{L}{3,}\.? \d\d?(?![.,:]?\d)")
_CAPITALISED = regex.compile(r"\b\p{Lu}\p{L}+")
_MOST_OPERANDS = 20
_NEAR = 24  # characters


def stray_figures(sentence: str, source: str, locale: str) -> list[str]:
    figures = [one for one in _FIGURE.findall(sentence) if not _has_figure(source, one, locale)]
    days = [one[0] for one in _DAY.finditer(sentence, overlapped=True) if _lacks_day(source, one[0], locale)]
    return list(
        dict.fromkeys(figures + [day for day in days if not set(_FIGURE.findall(day)) & set(figures)])
    )


def stray_capitals(sentence: str, source: str, locale: str) -> list[str]:
    """Any of them may be a name. One in another script than the source's cannot be looked for."""
    script = script_of(source[:2000])
    capitals = (word for word in dict.fromkeys(_CAPITALISED.findall(sentence)) if script_of(word) == script)
    return [word for word in capitals if not locate(word, source, locale)]


def is_worked_out(figure: str, operands: str, locale: str) -> bool:
    """Whether one step of arithmetic leads to it from two numbers in that text."""
    numbers = list(dict.fromkeys(map(abs, numbers_in(operands))))[:_MOST_OPERANDS]
    return any(gives(figure, value, locale) for pair in permutations(numbers, 2) for value in _results(*pair))


def _results(one: Decimal, other: Decimal) -> Iterator[Decimal]:
    yield from (one + other, one - other, one * other, one * other / 100)
    yield from (one / other, 100 * one / other, 100 * abs(one - other) / other) if other else ()


def _has_figure(source: str, figure: str, locale: str) -> bool:
    """A figure such as 3.2.1 is no number, and is looked for as it is written."""
    spellings = (
        (figure.zfill(5), figure.removesuffix(":00")) if ":" in figure else (figure, figure.replace(",", "."))
    )
    return any(locate(spelling, source, locale) for spelling in dict.fromkeys(spellings))


def _lacks_day(source: str, written: str, locale: str) -> bool:
    """Days may share their month, as in "9 to 12 May", so it is enough that the day stands near it."""
    # In English a model gives a month its capital, though a source may not.
    if (locale == "en" and written.islower()) or not (days := days_in(written, locale)):
        return False
    day, month = days[0]
    places = regex.finditer(rf"(?<!\d)0?{day}(?!\d)", source)
    near = (source[max(0, place.start() - _NEAR) : place.end() + _NEAR] for place in places)
    return not any(month == other for text in near for _, other in days_in(text, locale))
