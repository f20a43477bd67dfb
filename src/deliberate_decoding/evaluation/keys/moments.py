"""Dates and times of day, as English and Russian spell them."""

import re

from babel.dates import get_month_names

from deliberate_decoding.core.numbers import without_tex

# The one spelling of each that `respelled` leaves. A date that names no year has none here either.
DATE = re.compile(r"(?:\d{4}|-)-\d\d-\d\d")
TIME = re.compile(r"(?<![\d:])(?<!UTC[-+])(?<!GMT[-+])\d\d:\d\d")

_MONTHS = {"sept": 9} | {
    name.casefold().rstrip("."): number
    for locale in ("en", "ru")
    for width in ("wide", "abbreviated")
    for context in ("format", "stand-alone")
    for number, name in get_month_names(width, context, locale).items()
}
_MONTH = rf"(?P<month>{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\b(?:\.(?= \d))?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|-?го|-?е)?\b"
_YEAR = r"(?:,? (?:of )?(?P<year>\d{4})\b)?"
_DATES = [
    re.compile(spelling, re.IGNORECASE)
    for spelling in (
        rf"(?<![\w:-]){_DAY}(?: of)?[ -]{_MONTH}{_YEAR}",
        rf"\b{_MONTH} (?:the )?{_DAY}(?![:-]\d){_YEAR}",
        r"\b(?P<year>\d{4})([./])(?P<month>\d\d?)\2(?P<day>\d\d?)\b",
        r"(?<![\d./-])(?P<day>\d\d?)(?P<mark>[./-])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)\b",
    )
]
_HALF = (
    r"(?P<am>a\.?m\b\.?|in the morning|утра)|(?P<pm>p\.?m\b\.?|in the (?:afternoon|evening)|дня|вечера)"
    r"|(?P<night>at night|ночи)"
)
_HOUR = r"(?<![\d.:+])(?P<hour>[01]?\d|2[0-4])"
_TIMES = [
    re.compile(spelling, re.IGNORECASE)
    for spelling in (
        rf"{_HOUR}(?:[:h](?P<minute>[0-5]\d))(?::\d\d)?(?!\d)(?:(?P<bold>\**)\s*(?:{_HALF}))?",
        rf"{_HOUR}(?:\.(?P<minute>[0-5]\d)| o'clock| час\w*)?\s*(?!(?<=\d )дня)(?:{_HALF})",
        rf"(?:(?<=\bв )|(?<=\bat )){_HOUR}(?:[.-]| ?ч\w*\.? )(?P<minute>[0-5]?\d)\b"
        rf"(?: мин\w*)?(?: (?:{_HALF}))?",
    )
]
_NAMED_TIMES = {
    "12:00": r"(?i)(?<!\d )\b(?:noon|midday|полдень)\b",
    "00:00": r"(?i)(?<!\d )(?<!after )(?<!past )\b(?:midnight|полночь)\b",
}


def respelled(text: str) -> str:
    """The text with each date as 2024-03-04, or as --03-04 without its year, and each time as 17:05."""
    text = re.sub(r"[ \u00a0\u202f]+", " ", without_tex(text))
    for spelling in _DATES:
        text = spelling.sub(_date, text)
    for spelling in _TIMES:
        text = spelling.sub(_time, text)
    for clock, name in _NAMED_TIMES.items():
        text = re.sub(name, clock, text)
    return text


def _date(found: re.Match[str]) -> str:
    day, month = int(found["day"]), _MONTHS.get(found["month"].casefold()) or int(found["month"])
    # English puts the month first between slashes, wherever that makes a date.
    month_first = found.groupdict().get("mark") in ("/", "-") and not re.search("[а-я]", found.string)
    if month > 12 or (month_first and day <= 12):
        day, month = month, day
    year = found["year"] or "-"
    return f"{'20' * (len(year) == 2)}{year}-{month:02}-{day:02}"


def _time(found: re.Match[str]) -> str:
    hour = int(found["hour"]) % 24
    if hour <= 12 and (found["am"] or found["pm"] or found["night"]):
        hour %= 12
        hour += 12 * bool(found["pm"] or (found["night"] and hour > 6))
    return f"{hour:02}:{int(found['minute'] or 0):02}{found.groupdict().get('bold') or ''}"
