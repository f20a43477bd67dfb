"""Where a number, a date, a time or a name stands in a text, in any of its usual spellings."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache

import regex
from babel import Locale
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.core.numbers import as_number, numbers_in
from deliberate_decoding.verifiers.calculation.values import gives

Locatable = str | int | float | Decimal | date | time
Offsets = tuple[int, int]

_LONGEST_TEXT, _LARGEST_IN_WORDS, _MOST_DIGITS = 2000, 10**12, 60
_FIGURE = regex.compile(r"\d+(?:[.,'’/]\d+|[ \u00a0\u202f]\d{3}(?!\d))*")
_GROUPED = regex.compile(r"\d{1,3}(?:\D\d{2,3})*\D\d{3}")
_UNIT = regex.compile(r"\s?(%|\p{L}+)")
_TIME = regex.compile(r"(?i)(?<![\d:])\d\d?(?::\d\d(?:\s*[ap]\.?m\b)?|\s*[ap]\.?m\b)")
_ISO = regex.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d\d:\d\d(?::.*)?")
_YEAR = regex.compile(r"\d{4}")
_LETTER = rf"[^\W\d_{UNSPACED}]"
_FEWEST_TO_INFLECT, _LONGEST_ENDING = 4, 3


def locate(value: Locatable, source: str, locale: str) -> Offsets | None:
    """The first place of the value. `locale` is the code of the source's language."""
    return next(places(value, source, locale), None)


def places(value: Locatable, source: str, locale: str) -> Iterator[Offsets]:
    """Those in the value's own spelling come first."""
    match value:
        case str():
            yield from _of_text(value.strip(), source, locale)
        case datetime():
            yield from _of_date(value.date(), source, locale)
        case date():
            yield from _of_date(value, source, locale)
        case time():
            yield from (one.span() for one in _TIME.finditer(source) if gives(one[0], value, locale))
        case int() | float() | Decimal() if not isinstance(value, bool) and Decimal(value).is_finite():
            yield from _of_number(Decimal(str(value)).copy_abs(), source, locale)


def _of_text(text: str, source: str, locale: str) -> Iterator[Offsets]:
    if len(text) > _LONGEST_TEXT:
        yield from [(source.index(text), source.index(text) + len(text))] if text in source else []
    elif (meant := _meant(text)) is not None:
        yield from places(meant, source, locale)
        yield from _of_words(text, source) if isinstance(meant, Decimal) else ()
    else:
        yield from _of_words(text, source)
        yield from _of_words(text, source, inflected=True) if locale != "en" else ()


def _meant(text: str) -> Decimal | date | time | None:
    """The number, date or time that a string holds."""
    with suppress(ValueError):
        if _ISO.fullmatch(text):
            return time.fromisoformat(text) if text[2] == ":" else datetime.fromisoformat(text)
    return None if len(text) > _MOST_DIGITS else as_number(text)


def _of_words(text: str, source: str, *, inflected: bool = False) -> Iterator[Offsets]:
    """Letter case and punctuation may differ, and so may the grouping of digits, as in a phone number."""
    if not (parts := regex.findall(rf"{_LETTER}+|[\d{UNSPACED}]", text)):
        return
    body = r"[\W_]{0,4}".join(_with_any_ending(part) if inflected else part for part in parts)
    before, after = (r"\d" if part.isdigit() else _LETTER for part in (parts[0], parts[-1]))
    for found in regex.finditer(rf"(?i)(?<!{before}){body}(?!{after})", source):
        start, end = found.span()
        lead = text.find(parts[0])  # such as the plus before a phone number
        is_verbatim = start >= lead and source.startswith(text, start - lead)
        yield (start - lead, start - lead + len(text)) if is_verbatim else (start, end)


def _with_any_ending(word: str) -> str:
    if len(word) < _FEWEST_TO_INFLECT:
        return word
    return f"{word[: max(_FEWEST_TO_INFLECT - 1, len(word) - 2)]}{_LETTER}{{0,{_LONGEST_ENDING + 1}}}"


def _of_number(number: Decimal, source: str, locale: str) -> Iterator[Offsets]:
    for figure in _FIGURE.finditer(source):
        unit = _UNIT.match(source, figure.end())
        readings = _readings(figure[0]) if len(figure[0]) <= _MOST_DIGITS else set()
        if unit and number in {one * _scales(locale).get(unit[1].lower(), 1) for one in readings} - readings:
            yield figure.start(), unit.end()
        elif number in readings:
            yield figure.span()
    if number < _LARGEST_IN_WORDS and number == int(number):
        for spelling in _in_words(int(number), locale):
            yield from _of_words(spelling, source)


def _readings(figure: str) -> set[Decimal]:
    """Either a point or a comma may set off thousands, and figures such as 1,2,3 or 3/4 may be a list."""
    parts = regex.findall(r"\d+", figure)
    if _GROUPED.fullmatch(figure):
        return {Decimal("".join(parts)), *([Decimal(".".join(parts))] if len(parts) == 2 else [])}
    written = numbers_in(figure)
    return {*written, *(map(Decimal, parts) if len(written) > 1 or "/" in figure else ())}


@cache
def _scales(locale: str) -> dict[str, Decimal]:
    """The words and signs that multiply the figure before them, such as k, million and тыс."""
    scales = {"%": Decimal("0.01")}
    for code in ("en", locale):
        for forms in Locale(code).compact_decimal_formats.values():
            for size, form in (one for sizes in forms.values() for one in sizes.items()):
                if unit := regex.fullmatch(r"0\s?(\p{L}+)\W*", form.pattern):
                    scales[unit[1].lower()] = Decimal(size)
    return scales


def _in_words(number: int, locale: str) -> list[str]:
    """In each gender and case, the longest first."""
    spellings: set[str] = set()
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
        with suppress(ValueError, RbnfError):  # a language may have no rules for it
            spellings |= set(_speller(locale).format_number(number, purpose).text_by_ruleset.values())
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))


@cache
def _speller(locale: str) -> RbnfEngine:
    return RbnfEngine.for_language(locale)


def _of_date(day: date, source: str, locale: str) -> Iterator[Offsets]:
    """The year may be left out, but not be another."""
    figure, year = rf"(?<!\d)0?{day.day}(?!\d)", r"(?:(?:,| de)? \d{4}\b)?"
    for spelling in (
        rf"\b(?:\d{{4}}[-/])?(?:\d\d?[-./]{figure}|{figure}[-./]\d\d?)(?:[-./]\d{{4}}|[-./]\d\d)?(?!\d)",
        rf"{figure}\S{{0,3}} (?:of |de )?\p{{L}}+{year}",
        rf"\b\p{{L}}+\.? {figure}\p{{L}}{{0,2}}{year}",
    ):
        for found in regex.finditer(spelling, source):
            if gives(found[0], day, locale) and _YEAR.findall(found[0]) in ([], [str(day.year)]):
                yield found.span()
