"""The values that a program gives, and whether a text gives them too, in any of their usual spellings."""

import math
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import regex
from babel.dates import get_day_names, get_month_names
from babel.units import get_unit_name

from deliberate_decoding.core.language import words
from deliberate_decoding.core.numbers import as_number, numbers_in

Value = Decimal | str | date | time | timedelta

_LARGEST, _MOST_ITEMS, _LONGEST_TEXT = 10**60, 200, 2000
_DIGITS = 13  # beyond them, a float holds only noise
_MOST_PLACES = 4
_FEWEST_DIGITS = 2  # of a rounded value
_ALIKE = Decimal("1e-4")  # programs differ by this share in their constants, such as the metres in a mile
_TIME = re.compile(r"(?i)(?<![\d:])(\d{1,2})(?::(\d\d)|(?=\s*[ap]\.?m\b))(?:\s*([ap])\.?m\b)?")
_DAY_AND_MONTH = re.compile(r"(?<!\d)(\d\d?)(?:[/-]|\.(?=\d\d\.\d|\d\d\b))(\d\d?)(?!\d)")
_DATE_WITH_YEAR = re.compile(
    r"\b\d{4}(?:-\d\d?){2}|\b(?:(?:\d\d?[./-]){2}"
    r"|(?:\d\d?\w{0,2} (?:of |de )?[^\W\d]+|[^\W\d]+\.? \d\d?(?:[^\W\d]{2})?),? (?:de )?)\d{4}\b"
)
_SPANS = ("day", "hour", "minute", "second")
NUMBERING = re.compile(r"(?m)^\W*\d+[.)] ")
WEEKDAYS = {name: day for day, name in get_day_names("wide", locale="en").items()}


def as_value(raw: object) -> Value | None:
    """None for what an answer could not state."""
    match raw:
        case bool():
            return None
        case int() | float() | Decimal():
            is_sound = (isinstance(raw, int) or math.isfinite(raw)) and -_LARGEST < raw < _LARGEST
            return Decimal(f"{raw:.{_DIGITS}g}" if isinstance(raw, float) else raw) if is_sound else None
        case list() | tuple() if len(raw) <= _MOST_ITEMS:
            items = [item for item in map(as_value, raw) if item is not None]
            return as_value(", ".join(map(shown, items))) if len(items) == len(raw) else None
        case str() if 0 < len(raw.strip()) <= _LONGEST_TEXT:
            number = as_number(raw.strip())
            return raw.strip() if number is None else number
        case datetime() if raw.time() == time():
            return raw.date()
        case date() | time() | timedelta():
            return raw
    return None


def shown(value: Value, places: int = 2) -> str:
    match value:
        case Decimal():
            # A value just past a whole number must not look whole, since it may be rounded up next.
            past_whole = min(-(value - round(value)).adjusted(), _MOST_PLACES)
            places = max(places, places - value.adjusted(), past_whole * (abs(value) < 1000))
            return f"{value:.{places}f}".rstrip("0").rstrip(".")
        case datetime():
            return f"{shown(value.date())}, {value:%H:%M}"
        case date():
            return f"{value.day} {value:%B %Y}"
        case time():
            return f"{value:%H:%M}"
        case timedelta():
            if timedelta() < abs(value) < timedelta(minutes=1):
                return f"{shown(Decimal(value.total_seconds()))} seconds"
            hours, minutes = divmod(round(value / timedelta(minutes=1)), 60)
            return f"{hours} h {minutes} min" if value.seconds else f"{value.days} days"
    return value


def gives(text: str, value: Value, locale: str) -> bool:
    match value:
        case Decimal():
            # "1,382" is a little over one in much of the world.
            written = [*numbers_in(text), *numbers_in(re.sub(r"(?<=\d),(?=\d)", ".", text))]
            return any(
                _rounds_to(one, said) for said in written for one in (value, *[value * 100] * ("%" in text))
            )
        case datetime():
            return gives(text, value.time(), locale) and (
                gives(text, value.date(), locale) or not days_in(text, locale)
            )
        case date():
            this_year = _DATE_WITH_YEAR.sub(lambda found: found[0] * (str(value.year) in found[0]), text)
            return (value.day, value.month) in days_in(this_year, locale)
        case time():
            return (value.hour, value.minute) in _times_in(text)
        case timedelta():
            return _gives_span(text, value, locale)
    if value in WEEKDAYS:
        return _gives_weekday(text, value, locale)
    if len(value) == 1:  # "A" is no article
        return bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))
    if times := _times_in(value):
        return set(times) <= set(_times_in(text))
    wanted, said = words(value), words(NUMBERING.sub("", text))
    return any(said[at : at + len(wanted)] == wanted for at in range(len(said)))


def are_alike(one: Value, other: Value) -> bool:
    """One program may round, or spell a value otherwise."""
    if isinstance(one, Decimal) and isinstance(other, Decimal):
        is_near = abs(one - other) <= min(_ALIKE * abs(one), Decimal("0.005"))
        return is_near or shown(one) == shown(other)
    return gives(shown(one), other, "en") or gives(shown(other), one, "en")


def _gives_span(text: str, span: timedelta, locale: str) -> bool:
    """In one unit, or in hours and minutes. A number that stands before another unit does not count."""

    def has(amount: float, unit: str) -> bool:
        names = (
            get_unit_name(f"duration-{other}", locale=code)
            for other in _SPANS
            if other != unit
            for code in ("en", locale)
        )
        others = "|".join(name[:2] for name in names if name)
        return gives(re.sub(rf"(?i)[\d.,]+\s*(?:{others})", "", text), Decimal(amount), locale)

    hours, minutes = divmod(round(span / timedelta(minutes=1)), 60)
    parts = [has(amount, unit) for amount, unit in ((hours, "hour"), (minutes, "minute")) if amount]
    return (bool(parts) and all(parts)) or any(
        has(span / timedelta(**{f"{unit}s": 1}), unit) for unit in _SPANS
    )


def _rounds_to(value: Decimal, written: Decimal) -> bool:
    _, digits, exponent = written.as_tuple()
    is_near = abs(value - written) <= Decimal(10) ** int(exponent) / 2
    return value == written or (is_near and len(digits) >= _FEWEST_DIGITS)


def _gives_weekday(text: str, name: str, locale: str) -> bool:
    """It may take another ending. Cut short, it is an ordinary word unless it has its English capital."""
    own = get_day_names("wide", locale=locale)[WEEKDAYS[name]]
    return bool(regex.search(rf"\b(?:{name[:3]}|(?i:{name}|{own}|{own[:-1]}\p{{Ll}}{{1,2}}))\b", text))


def days_in(text: str, locale: str) -> list[tuple[int, int]]:
    """Each day with its month. A date in figures may have them in either order."""
    pairs = [(int(one), int(other)) for one, other in _DAY_AND_MONTH.findall(text)]
    days = [*pairs, *(pair[::-1] for pair in pairs)]
    for month, name in (
        one for code in {"en", locale} for one in get_month_names("wide", locale=code).items()
    ):
        named = rf"(?i:\b(?:{name}|{name[:3]})\b)"  # Babel gives it the ending that it has beside a day
        found = regex.findall(rf"\b(\d\d?)\S{{0,3}} (?:of |de )?{named}|{named}\.? (\d\d?)(?!\d)", text)
        days += [(int(before or after), month) for before, after in found]
    return days


def _times_in(text: str) -> list[tuple[int, int]]:
    return [
        (int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour) % 24, int(minute or 0))
        for hour, minute, half in _TIME.findall(text)
    ]
