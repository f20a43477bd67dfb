"""Runs a model's program, and reads off its steps and results."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal

from deliberate_decoding.core.language import words
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.runtime.sandbox import CannotRunError
from deliberate_decoding.verifiers.calculation import tracing
from deliberate_decoding.verifiers.calculation.values import (
    WEEKDAYS,
    Value,
    are_alike,
    as_value,
    gives,
    shown,
)

_FENCED = re.compile(r"(?s)```\w*\n(.*?)(?:```|\Z)")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_MOST_STEPS = 12


@dataclass(frozen=True)
class Step:
    value: Value
    text: str


@dataclass(frozen=True)
class Run:
    source: str
    sums: tuple[Step, ...] = ()
    results: tuple[Step, ...] = ()  # none if it failed
    error: str = ""
    facts: frozenset[object] = frozenset()  # the given numbers and words that go into its results

    @property
    def plan(self) -> tuple[str, ...]:
        worked_out = [step.value for step in self.sums]
        return tuple(
            step.text for step in (*self.sums, *(one for one in self.results if one.value not in worked_out))
        )

    @property
    def found(self) -> str:
        return "; ".join(result.text for result in self.results)

    def agrees_with(self, other: "Run") -> bool:
        """Where one prints more than the other, their last results count."""
        is_level = len(self.results) == len(other.results)
        pairs = list(zip(self.results[::-1], other.results[::-1], strict=False))[: None if is_level else 1]
        return bool(pairs) and all(are_alike(mine.value, theirs.value) for mine, theirs in pairs)


def code_in(reply: str) -> str:
    """The first block of code, or else the whole reply."""
    found = _FENCED.search(reply)
    return (found[1] if found else reply).strip("\n")


def run(source: str, given: str, locale: str = "en") -> Run:
    """Its results are what it prints and does not go on to use, or else the last value that it sets.

    `given` is the text that states the problem.
    """
    try:
        tree = ast.parse(source)
        printed, states = tracing.traced(source)
    except (CannotRunError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        return Run(source, error=str(error))
    calendar = _Calendar(states[-1], source, given, locale)
    used = [calendar.read(states[-1].get(name)) for name in tracing.names_used(tree)]

    def worked_out(values: Iterable[object]) -> list[Step]:
        steps = (calendar.read(raw) for raw in values if not tracing.is_a_copied_passage(raw, source))
        return list(filter(None, steps))

    results = worked_out(printed)
    final = [step for step in results[:-1] if step not in used] + results[-1:]
    if not final:  # it may print nothing, or only a text that it has made up
        working = (one for one in tree.body if tracing.computes(one) and not tracing.is_print(one))
        last = list(map(tracing.assigned, working))[-1:]
        final = worked_out(states[-1].get(name or "") for name in last)
    if not final:
        return Run(source, error="the program works out no result")
    sums = tuple(_sums(tree, states))
    return Run(
        source, sums * (len(sums) <= _MOST_STEPS), tuple(dict.fromkeys(final)), facts=_facts(tree, given)
    )


class _Calendar:
    """A program may make up a date or a year to reckon with. What follows from that is left out."""

    def __init__(self, variables: Mapping[str, object], source: str, given: str, locale: str) -> None:
        first = next((raw for raw in variables.values() if isinstance(raw, date)), date.today())
        self._first = date(first.year, first.month, first.day)
        self._has_year = bool(_YEAR.search(given) or re.search(r"\.(?:today|now)\(", source))
        self._makes_up_weekdays = "%A" in source and not self._has_year
        self._has_day = self._has_year or gives(given, self._first, locale)

    def read(self, raw: object) -> Step | None:
        if isinstance(raw, datetime) and raw.time() != time() and not self._has_day:
            days = (raw.date() - self._first).days
            later = {0: "", 1: " on the next day", -1: " on the day before"}.get(days, f", {days} days later")
            return Step(raw.time(), shown(raw.time()) + later)
        value = as_value(raw)
        if value is None or (value in WEEKDAYS and self._makes_up_weekdays):
            return None
        is_yearless = isinstance(value, date) and not self._has_year
        return Step(
            value, _YEAR.sub("", shown(value)).replace(" ,", ",").strip() if is_yearless else shown(value)
        )


def _sums(tree: ast.Module, states: Sequence[Mapping[str, object]]) -> Iterator[Step]:
    """Each number that a line works out, with the numbers that went into it."""
    for statement, before, after in zip(tree.body, states, states[1:], strict=False):
        name = tracing.assigned(statement)
        if not (name and isinstance(statement, ast.Assign) and tracing.computes(statement)):
            continue
        if isinstance(value := as_value(after.get(name)), Decimal):
            numbers = {
                key: shown(one, 4) for key, raw in before.items() if isinstance(one := as_value(raw), Decimal)
            }
            working = _NAME.sub(lambda one: numbers.get(one[0], one[0]), ast.unparse(statement.value))  # noqa: B023
            is_arithmetic = not _NAME.search(working)
            working = working.replace(" ** ", "^").replace("*", "×") * is_arithmetic
            yield Step(
                value, f"{name.replace('_', ' ')}: {' = '.join(filter(None, (working, shown(value))))}"
            )


def _facts(tree: ast.Module, given: str) -> frozenset[object]:
    """A small model's usual slip is to drop a fact, or to copy it wrongly. A percentage may be a factor."""
    read = {None, *tracing.names_in(tree, ast.Load)}
    live = (
        one
        for one in tree.body
        if not tracing.is_print(one) and (tracing.assigned(one) in read or one is tree.body[-1])
    )
    written = " ; ".join(
        str(node.value) for one in live for node in ast.walk(one) if isinstance(node, ast.Constant)
    )
    figures = set(map(abs, numbers_in(written)))
    facts = set(map(abs, numbers_in(given)))
    numbers = {one for one in facts if figures & {one, one / 100, 1 + one / 100, 1 - one / 100}}
    return frozenset(numbers | {word for word in set(words(written)) & set(words(given)) if word.isalpha()})
