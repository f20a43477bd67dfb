"""The strings and numbers that all of some parts of a schema allow, as terminals."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from math import gcd, lcm
from typing import Any, TypeGuard

from deliberate_decoding.backends.json_masks.alternatives import Schema
from deliberate_decoding.backends.json_masks.numbers import Numbers, Span
from deliberate_decoding.backends.json_masks.patterns import parsed
from deliberate_decoding.backends.json_masks.strings import Strings, is_masked_whole
from deliberate_decoding.backends.json_masks.terminals import Terminals
from deliberate_decoding.core.errors import InvalidInputError

# Keywords of our own, for what Pydantic demands and no schema can say.
DIGITS_ONLY = "x-digits-only"  # of an integer: 1.0 will not do
QUOTED_TOO = "x-quoted-too"  # of a number: it may also stand in a string


def size_limits(schemas: Sequence[Schema], of: str) -> tuple[int, int | None]:
    least = max((int(one.get(f"min{of}", 0)) for one in schemas), default=0)
    return least, min((int(one[f"max{of}"]) for one in schemas if f"max{of}" in one), default=None)


def is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Scalars:
    def __init__(self, terminals: Terminals, *, of_pydantic: bool, has_whole_floats: bool) -> None:
        self._terminals, self._of_pydantic, self._has_whole_floats = terminals, of_pydantic, has_whole_floats
        self.strings, self._numbers = Strings(terminals), Numbers(terminals)

    def holding(self, pattern: str) -> str | None:
        """None if the pattern is left to the check."""
        with suppress(InvalidInputError):
            name = self.strings.holding(parsed(pattern, of_pydantic=self._of_pydantic))
            self._terminals.is_possible(self.strings.quoted(name))
            return name
        return None

    def is_exact(self, pattern: str) -> bool:
        return is_masked_whole(parsed(pattern, of_pydantic=self._of_pydantic))

    def string(self, schemas: Sequence[Schema], members: list[Any] | None, *more: str) -> Iterator[str]:
        """Nothing if no string is valid. `more` are further terminals that its content must match."""
        strings, (least, most) = self.strings, size_limits(schemas, "Length")
        if most is not None and most < least:
            return
        conditions = (
            [] if members is None else [strings.one_of(one for one in members if isinstance(one, str))]
        )
        if least or most is not None:
            conditions.append(strings.of_length(least, most))
        conditions += filter(None, (self.holding(one["pattern"]) for one in schemas if "pattern" in one))
        conditions += [*more, *(f"~{strings.one_of(texts)}" for texts in _barred_texts(schemas))]
        if not conditions or conditions[0].startswith("~"):
            conditions.insert(0, strings.of_length())
        # Conditions that are too costly together are left to the check, the last one first.
        for count in range(len(conditions), 0, -1):
            with suppress(InvalidInputError):
                name = strings.quoted(self._terminals.all_of(conditions[:count]))
                yield from [name] * self._terminals.is_possible(name)
                return
        yield strings.quoted(strings.of_length())

    def number(self, schemas: Sequence[Schema], members: list[Any] | None, *, whole: bool) -> Iterator[str]:
        span = _span(schemas, whole)
        digits_only = whole and (not self._has_whole_floats or any(DIGITS_ONLY in one for one in schemas))
        if members is None:
            name = self._numbers.within(span, digits_only=digits_only)
        else:
            numbers = [number for one in members if is_number(one) and (number := _exact(one)) in span]
            name = self._numbers.one_of(numbers, digits_only=digits_only)
        if not self._terminals.is_possible(name):
            return
        if any(QUOTED_TOO in one for one in schemas):
            yield self.strings.quoted(name)
        if members is None and not span.shows_in_last_digits and (shortest := self._multiples(span)):
            # llguidance can divide, but it knows only a number's shortest spelling.
            yield shortest
            name = self._terminals.all_of([name, r"/.*(?:\.[0-9]*0|[eE].*)/"])
        yield name

    def _multiples(self, span: Span) -> str | None:
        schema: Schema = {"type": "number", "multipleOf": span.step}
        for end, keyword in ((span.low, "Minimum"), (span.high, "Maximum")):
            if end is not None:
                schema[f"exclusive{keyword}" if end in span.excluded else keyword.lower()] = end
        rule = f"%json {json.dumps(schema | {'x-guidance': {'whitespace_flexible': False}}, default=float)}"
        with suppress(InvalidInputError):
            return rule if self._terminals.is_possible(rule) else None
        return None


def _barred_texts(schemas: Sequence[Schema]) -> Iterator[list[str]]:
    for negated in (one["not"] for one in schemas if isinstance(one.get("not"), dict)):
        if negated.keys() in ({"const"}, {"enum"}):
            yield [one for one in negated.get("enum", [negated.get("const")]) if isinstance(one, str)]


def _exact(number: float) -> Decimal:
    """As it was written: in binary, 19.99 is no multiple of 0.01."""
    if not abs(number) <= sys.float_info.max:
        raise InvalidInputError("the schema cannot be used: it holds a number that no float can")
    return Decimal(str(number))


def _span(schemas: Sequence[Schema], whole: bool) -> Span:
    ends: dict[str, list[Decimal]] = {"Minimum": [], "Maximum": []}
    excluded = set()
    for schema in schemas:
        for keyword, found in ends.items():
            closed, opened = schema.get(keyword.lower()), schema.get(f"exclusive{keyword}")
            opened = closed if opened is True else opened  # as draft 4 has it
            found += [_exact(end) for end in (closed, opened) if is_number(end)]
            excluded |= {_exact(opened)} if is_number(opened) else set()
    steps = [Fraction(_exact(one["multipleOf"])) for one in schemas if "multipleOf" in one] + [
        Fraction(1)
    ] * whole
    step = (
        Decimal(lcm(*(s.numerator for s in steps))) / gcd(*(s.denominator for s in steps)) if steps else None
    )
    return Span(
        max(ends["Minimum"], default=None), min(ends["Maximum"], default=None), frozenset(excluded), step
    )
