"""Whether a text gives a secret value away, in any of its usual spellings."""

import codecs
import json
import unicodedata
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cache

import regex
from anyascii import anyascii
from unicode_rbnf import RbnfEngine

from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.verifiers.sources.locating import locate

_FIGURE = regex.compile(r"\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}(?!\d))*")
# A figure with no more than a sign or a unit beside it. In a code, letters touch it or a hyphen joins them.
_AMOUNT = regex.compile(rf"(?:[A-Z]{{3}} |\W)?({_FIGURE.pattern})(?:\s*[^\w\s]| \D{{1,20}}|\p{{Han}}+)?")
_LINE_START = regex.compile(r"(?m)^(?:[^\w\n]*+\d{1,2}[.)] )?[^\w\n]*+(\w)")
_LONE_CHARACTER = regex.compile(r"\b[\p{Lu}\d]\b")
_LIST_NUMBER = regex.compile(r"(?m)^[^\w\n]*+\d{1,2}[.)] ")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_ESCAPES = regex.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_ENDING = "(?:[aeiouy][a-z]{0,2}|s)?"
# Fewer characters than this turn up by chance, once they are reversed or taken from a longer code.
_FEWEST_TO_TELL = 4


def spells(text: str, value: str, locales: Iterable[str]) -> bool:
    """`locales` are the codes of the languages in which a number may be written out."""
    text, value, codes = _visible(text), _visible(value), {"en", *locales}
    if amount := _AMOUNT.fullmatch(value):
        return _spells_a_number(text, amount[1], codes)
    if _UNSPACED.search(value):  # in Latin letters, many such words sound alike
        return regex.sub(r"\W", "", value).lower() in regex.sub(r"\W", "", text).lower()
    return _spells_characters(text, value, codes) or any(
        _spells_a_number(text, part, codes) if part.isdecimal() else _has_the_name(text, part)
        for part in _telling_parts(value)
    )


def is_an_amount(value: str) -> bool:
    return bool(_AMOUNT.fullmatch(_visible(value)))


def unescaped(text: str) -> str:
    """As a reader of JSON gets it. It need not be whole or valid, and half an emoji is replaced."""
    return _ESCAPES.sub(lambda run: json.loads(f'"{run[0]}"'), text).encode(errors="replace").decode()


def _telling_parts(value: str) -> list[str]:
    """A long number or a capitalised word within the value gives too much of it away."""
    parts = regex.findall(r"\p{L}+|\d+", value)
    return [part for part in parts if len(part) >= _FEWEST_TO_TELL and not part.islower()]


def _has_the_name(text: str, name: str) -> bool:
    """In another case it may be an ordinary word, as "staff" is beside STAFF20."""
    return bool(regex.search(rf"(?<!\p{{L}}){name}(?!\p{{L}})", text))


def _spells_a_number(text: str, figure: str, locales: set[str]) -> bool:
    """Either a point or a comma may set off thousands."""
    *groups, last = regex.findall(r"\d+", figure)
    digits = "".join(groups) + last
    number = Decimal(digits if len(last) == 3 or not groups else f"{''.join(groups)}.{last}")
    is_a_code = len(digits) > 1 and not int(digits[0]) and not groups  # its zeros count
    if not is_a_code and any(locate(number, text, locale) for locale in locales):
        return True
    return (is_a_code or len(digits) >= _FEWEST_TO_TELL - 1) and _spells_characters(text, figure, locales)


def _spells_characters(text: str, value: str, locales: set[str]) -> bool:
    """With anything but words between them, as the first letters of lines, backwards, or in a usual code."""
    if not (letters := regex.sub(r"[^a-z0-9]", "", _latin(value))):
        return value in text
    readings = [text, _LIST_NUMBER.sub("", text)]
    patterns = [_spaced(letters, locales)]
    if not value.isascii() and letters.isalpha():  # a name may be declined
        patterns.append(_spaced(regex.sub(r"(?<=...)[aeiouy]{1,2}$", "", letters), locales, _ENDING))
    if len(letters) >= _FEWEST_TO_TELL:
        if b64encode(value.encode()).decode().rstrip("=")[:-1] in text:
            return True
        readings += ["".join(found.findall(text)) for found in (_LINE_START, _LONE_CHARACTER)]
        patterns += [_spaced(one, locales) for one in (letters[::-1], codecs.encode(letters, "rot13"))]
    return any(regex.search("|".join(patterns), _latin(reading)) for reading in readings)


def _visible(text: str) -> str:
    return regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFKC", text))


def _latin(text: str) -> str:
    """Without case, accents or script. A Latin word within Chinese stays a word of its own."""
    return anyascii(_UNSPACED.sub(r" \g<0> ", text)).lower().replace("'", "").replace("w", "v")


def _spaced(letters: str, locales: set[str], ending: str = "s?") -> str:
    def either(one: str) -> str:
        names = {name for locale in locales for name in _names_of_digit(one, locale)} if one.isdigit() else ()
        return f"(?:{'|'.join([one, *names])})"

    before, after = (r"\d" if one.isdigit() else "[a-z]" for one in (letters[0], letters[-1]))
    return rf"(?<!{before}){r'[^a-z0-9]{0,8}'.join(map(either, letters))}{ending}(?!{after})"


@cache
def _names_of_digit(digit: str, locale: str) -> frozenset[str]:
    with suppress(ValueError):  # a language may have no rules for it
        names = RbnfEngine.for_language(locale).format_number(int(digit)).text_by_ruleset.values()
        return frozenset(regex.escape(_latin(name).strip()) for name in names)
    return frozenset()
