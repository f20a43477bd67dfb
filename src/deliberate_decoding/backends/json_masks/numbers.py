"""Terminals for JSON numbers within bounds: plain, with trailing zeros, or with an exponent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction
from math import gcd

from deliberate_decoding.backends.json_masks import ranges
from deliberate_decoding.backends.json_masks.terminals import Terminals

# Those of a float.
_LEAST_EXPONENT, _GREATEST_EXPONENT, _MANTISSA_PLACES = -324, 308, 16
_WHOLE, _FRACTION = "(?:0|[1-9][0-9]*)", r"(?:\.[0-9]+)?"
_MANTISSA = rf"[1-9](?:\.[0-9]{{1,{_MANTISSA_PLACES}}})?"
# Whether a number is a multiple of one of its divisors shows in its last digits.
_THOUSAND = 1000
_EXACT = Context(prec=10_000)
_ZERO = Decimal(0)


@dataclass(frozen=True)
class Span:
    """The multiples of `step` from `low` to `high`, but for those ends that are `excluded`."""

    low: Decimal | None = None
    high: Decimal | None = None
    excluded: frozenset[Decimal] = frozenset()
    step: Decimal | None = None

    def __contains__(self, number: Decimal) -> bool:
        return (
            (self.low is None or self.low <= number)
            and (self.high is None or number <= self.high)
            and number not in self.excluded
            and not (self.step and Fraction(number) % Fraction(self.step))
        )

    def times(self, factor: Decimal) -> "Span":
        low, high, step = (
            None if number is None else _EXACT.multiply(number, factor)
            for number in (self.low, self.high, self.step)
        )
        excluded = frozenset(_EXACT.multiply(end, factor) for end in self.excluded)
        return Span(*((low, high) if factor > 0 else (high, low)), excluded, step and step.copy_abs())

    @property
    def shows_in_last_digits(self) -> bool:
        """Otherwise its terminal allows more than the multiples of its step."""
        return not self.step or _THOUSAND % _significand(self.step)[0] == 0


class Numbers:
    def __init__(self, terminals: Terminals) -> None:
        self._terminals = terminals

    def within(self, span: Span, *, digits_only: bool = False) -> str:
        """With `digits_only`, a number has neither a point nor an exponent."""
        ways = []
        if span.high is None or span.high >= 0:
            ways.append(self._unsigned(span))
        if span.low is None or span.low < 0:
            ways.append(f'"-" {self._unsigned(span.times(Decimal(-1)))}')
        return self._spelled(self._terminals.any_of(ways), digits_only)

    def one_of(self, numbers: list[Decimal], *, digits_only: bool = False) -> str:
        ways = []
        for number in numbers:
            size, sign, power = number.copy_abs(), "-" * (number < 0), number.adjusted() if number else 0
            scientific = _equal(size.scaleb(-power, _EXACT)) + _exponent(power, power)
            ways.append(self._terminals.pattern(f"{sign}(?:{_equal(size)}|{scientific})"))
        return self._spelled(self._terminals.any_of(ways), digits_only)

    def _spelled(self, name: str, digits_only: bool) -> str:
        return self._terminals.all_of([name, "/-?[0-9]+/"]) if digits_only else name

    def _unsigned(self, span: Span) -> str:
        low = max(span.low or _ZERO, _ZERO)
        span = replace(span, low=low, excluded=span.excluded & {low, span.high})
        plain = self._bounded(_WHOLE + _FRACTION, span)
        ways = [plain, *self._scientific(span)]
        if _ZERO in span:
            ways.append(self._terminals.pattern(_equal(_ZERO) + _exponent(0, 0)))
        if span.high is None:  # a mantissa that is valid stays so as it grows, however it is written
            least = 0 if span.low or span.step else _LEAST_EXPONENT
            ways.append(f"{plain} {self._terminals.pattern(_exponent(least, _GREATEST_EXPONENT))}")
        return self._terminals.any_of(ways)

    def _scientific(self, span: Span) -> Iterator[str]:
        """One digit stands before the point. With more, any digits at all could begin a small number."""
        if span.high == 0:
            return
        smallest = max(span.low or _ZERO, span.step or _ZERO)
        first = smallest.adjusted() if smallest else _LEAST_EXPONENT
        last = _GREATEST_EXPONENT if span.high is None else span.high.adjusted()
        # Past this power and before the last, every mantissa is valid.
        free = max(first, span.step.adjusted() + _MANTISSA_PLACES if span.step else first) + 1
        for power in sorted({*range(first, min(free, last)), last}) if first <= last else ():
            scaled = (span if power in (first, last) else Span(step=span.step)).times(
                Decimal(1).scaleb(-power)
            )
            yield f"{self._bounded(_MANTISSA, scaled, 10)} {self._terminals.pattern(_exponent(power, power))}"
        if free < last:
            yield self._terminals.pattern(_MANTISSA + _exponent(free, last - 1))

    def _bounded(self, shape: str, span: Span, ceiling: int | None = None) -> str:
        pattern, low, high = self._terminals.pattern, span.low, span.high
        conditions = [pattern(shape)]
        if low is not None and (low >= 1 if ceiling else low > 0 or low in span.excluded):
            conditions.append(pattern(_above(low) + f"|{_equal(low)}" * (low not in span.excluded)))
        if high is not None and (ceiling is None or high < ceiling):
            conditions.append("~" + pattern(_above(high) + f"|{_equal(high)}" * (high in span.excluded)))
        if span.step:
            conditions.append(pattern(_multiple(span.step)))
        return self._terminals.all_of(conditions)


def _sides(number: Decimal) -> tuple[str, str]:
    """The digits before and after its point."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    return whole, fraction.rstrip("0")


def _ending(fraction: str) -> str:
    return rf"\.{fraction}0*" if fraction else r"(?:\.0+)?"


def _equal(number: Decimal) -> str:
    whole, fraction = _sides(number)
    return whole + _ending(fraction)


def _above(number: Decimal) -> str:
    def raised(digits: str) -> Iterator[tuple[str, int]]:
        """Each start that is greater in its last digit, with the number of digits that it leaves."""
        for at, digit in enumerate(digits):
            if digit != "9":
                yield f"{digits[:at]}[{int(digit) + 1}-9]", len(digits) - at - 1

    whole, fraction = _sides(number)
    wholes = [f"[1-9][0-9]{{{len(whole)},}}", *(f"{start}[0-9]{{{left}}}" for start, left in raised(whole))]
    fractions = [f"{fraction}0*[1-9]", *(start for start, _ in raised(fraction))]
    return rf"(?:{'|'.join(wholes)}){_FRACTION}|{whole}\.(?:{'|'.join(fractions)})[0-9]*"


def _significand(number: Decimal) -> tuple[int, int]:
    """Its digits without trailing zeros, and the power of ten that the last of them stands for."""
    _, digits, power = number.normalize(_EXACT).as_tuple()
    return int("".join(map(str, digits))), int(power)


def _multiple(step: Decimal) -> str:
    """By their last digits, which is all that it takes for a step such as 5, 0.25 or 100."""
    digits, power = _significand(step)
    divisor = gcd(digits, _THOUSAND)
    width = next(width for width in range(4) if 10**width % divisor == 0)
    place, ways = power + width, []
    for last_digits in range(0, 10**width, divisor):
        whole, fraction = _sides(Decimal(last_digits).scaleb(power))
        if place > 0:
            ways.append(f"(?:[0-9]+{whole.zfill(place)}|{whole}){_ending(fraction)}")
        elif fraction:
            ways.append(rf"[0-9]+\.[0-9]{{{-place}}}{fraction[-place:]}0*")
        else:
            ways.append(rf"[0-9]+(?:\.[0-9]{{0,{-place}}}0*)?")
    return "|".join(ways)


def _exponent(least: int, most: int) -> str:
    ways = [
        sign + ranges.in_digits(sizes, width, 10)
        for sign, span in ((r"\+?", (least, most)), ("-", (-most, -least)))
        for width in (1, 2, 3)
        if (sizes := ranges.between((span,), 0, 10**width - 1))
    ]
    return f"[eE](?:{'|'.join(ways)})"
