"""The numbers in a text."""

import re
import unicodedata
from decimal import Decimal

_SIGN = r"(?P<sign>(?<![\d)%] )(?<![\w)%])[-−][$€£]?)?"
# A comma or a space before exactly three digits groups thousands. Any other comma is a decimal one.
# Points group thousands only before a decimal comma, as in 1.234,50.
_DIGITS = (
    r"(?P<whole>[1-9]\d{0,2}(?:(?:[, \u00a0\u202f]\d{3}(?!\d))+|(?:\.\d{3})+(?=,\d))|\d+)"
    r"(?:[.,](?P<places>\d+))?(?:[eE](?P<power>[-+]?\d{1,2})\b)?"
)
# A slash makes no fraction in a date (3/4/2024, 03/04, 3/2024), or beside a number that has decimals.
_FRACTION = (
    r"(?<![\d/])(?:(?P<units>\d+)[ \u00a0])?(?P<above>[1-9]\d*)[/⁄](?!(?:19|20)\d\d\b)(?P<below>[1-9]\d*)"
    r"(?!\d|[/.,]\d)"
)
_NUMBER = re.compile(rf"{_SIGN}(?:{_FRACTION}|{_DIGITS})")
_TEX_FRACTION = re.compile(r"\\[dt]?frac\s*(?:\{\s*(-?\d[\d., ]*)\}|(\d))\s*(?:\{\s*(\d[\d., ]*)\}|(\d))")
_FRACTION_SIGN = re.compile(r" ?[¼-¾⅐-⅞]")
_TEX = (
    (re.compile(r"\{([,.:])\}"), r"\1"),
    (re.compile(r"\\[,; ]|\\[()\[\]]"), " "),
    (re.compile(r"\\!|\\(?=[$%])"), ""),
    (re.compile(r"\\(?:text|math)bf\{([^{}]*)\}"), r"**\1**"),
    (re.compile(r"\\(?:text|mathrm)\{([^{}]*)\}"), r"\1"),
    (re.compile(r"\\approx"), "≈"),
    (re.compile(r"(?<=\d) ?(?:\\times|\\cdot|[×·*]) ?10\^\{?(-?\d{1,2})\}?(?!\d)"), r"e\1"),
)
_LENGTH = re.compile(
    r"(?i)(?<![\d.])(\d{1,3}(?:[, ]\d{3})|\d{3,5})\+?[ -]?(?:words?\b|слов|字|wörter|mots|palabras)"
)


def numbers_in(text: str) -> list[Decimal]:
    """Every number in order, each with the places that it was written with. A fraction is its value."""
    text = _FRACTION_SIGN.sub(lambda sign: " " + unicodedata.normalize("NFKC", sign[0].strip()), text)
    text = _TEX_FRACTION.sub(_slashed, without_tex(text))
    return [value for found in _NUMBER.finditer(text) for value in _values(found)]


def as_number(text: str) -> Decimal | None:
    """The value of a text that is one number and nothing else."""
    found = _NUMBER.fullmatch(text)
    return _values(found)[-1] if found else None


def without_tex(text: str) -> str:
    """Plain spellings for TeX's spaces, fonts and signs."""
    for spelling, plain in _TEX:
        text = spelling.sub(plain, text)
    return text


def _slashed(fraction: re.Match[str]) -> str:
    """A TeX fraction as `_NUMBER` reads it. One of whole numbers may follow its units, as in 1 1/2."""
    above, below = ((fraction[at] or fraction[at + 1]).strip() for at in (1, 3))
    top, bottom = as_number(above), as_number(below)
    if top is None or not bottom:
        return fraction[0]
    gap = " " if fraction.string[: fraction.start()][-1:].isdigit() else ""
    written = f"{above}/{below}"
    return gap + (written if as_number(written) is not None else f"{top / bottom:f}")


def _values(found: re.Match[str]) -> list[Decimal]:
    """One value, or two for what only looks like a mixed number, such as 2 10/5."""
    sign = -1 if found["sign"] else 1
    if found["above"]:
        fraction, units = Decimal(found["above"]) / Decimal(found["below"]), Decimal(found["units"] or 0)
        return [sign * units, fraction] if found["units"] and fraction >= 1 else [sign * (units + fraction)]
    whole = re.sub(r"\D", "", found["whole"])
    value = Decimal(f"{whole}.{found['places'] or ''}e{found['power'] or 0}")
    return [value.copy_negate() if found["sign"] else value]


def lengths_in(text: str) -> list[int]:
    """Those of a hundred words or more that it mentions."""
    return [int(re.sub(r"\D", "", number)) for number in _LENGTH.findall(text)]
