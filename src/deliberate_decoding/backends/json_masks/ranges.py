"""Sets of characters or whole numbers, as sorted ranges that include both ends."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache

import regex

Ranges = tuple[tuple[int, int], ...]

EVERY_CHARACTER: Ranges = ((0, sys.maxunicode),)


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return tuple(result)


def of(characters: str) -> Ranges:
    return merged((ord(character), ord(character)) for character in characters)


def between(ranges: Ranges, low: int, high: int) -> Ranges:
    return tuple(
        (max(first, low), min(last, high)) for first, last in ranges if first <= high and last >= low
    )


def all_but(ranges: Ranges) -> Ranges:
    starts = [0, *(last + 1 for _, last in ranges)]
    ends = [*(first - 1 for first, _ in ranges), sys.maxunicode]
    return tuple((start, end) for start, end in zip(starts, ends, strict=True) if start <= end)


def holds(ranges: Ranges, character: str) -> bool:
    return any(first <= ord(character) <= last for first, last in ranges)


def as_class(ranges: Ranges) -> str:
    """In a syntax that Python and Rust share."""
    spans = "".join(rf"\U{first:08x}" + rf"-\U{last:08x}" * (last > first) for first, last in ranges)
    return f"[{spans}]" if spans else r"[^\x00-\U0010ffff]"


@cache
def _unicode() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))


@lru_cache(maxsize=256)
def matching(expression: str) -> Ranges:
    """The characters that one class of the `regex` library takes."""
    return tuple((run.start(), run.end() - 1) for run in regex.finditer(f"{expression}+", _unicode()))


@cache
def _cased() -> str:
    return "".join(regex.findall(r"\p{Cased}", _unicode()))


@lru_cache(maxsize=256)
def in_any_case(ranges: Ranges) -> Ranges:
    return merged(ranges + of("".join(regex.findall(f"(?i){as_class(ranges)}", _cased()))))


def by_remainder(ranges: Ranges, divisor: int) -> dict[Ranges, Ranges]:
    """Each set of remainders, with the quotients that have just those."""
    remainders = defaultdict(list)
    for first, last in ranges:
        for quotient in range(first // divisor, last // divisor + 1):
            start = quotient * divisor
            remainders[quotient].append((max(first - start, 0), min(last - start, divisor - 1)))
    quotients = defaultdict(list)
    for quotient, own in remainders.items():
        quotients[tuple(own)].append((quotient, quotient))
    return {own: merged(sharing) for own, sharing in quotients.items()}


def in_digits(ranges: Ranges, width: int, base: int) -> str:
    """A pattern for these numbers, padded with zeros, with their letters in either case."""
    if not width:
        return ""
    ways = []
    for rest, leads in by_remainder(ranges, base ** (width - 1)).items():
        digits = "".join(f"{digit:x}" for first, last in leads for digit in range(first, last + 1))
        ways.append(f"[{digits}{digits.lstrip('0123456789').upper()}]{in_digits(rest, width - 1, base)}")
    return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"
