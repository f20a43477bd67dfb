"""Runs one example on a program: in the sandbox, or by a caller's runner."""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.runner import Runner
from deliberate_decoding.runtime import sandbox
from deliberate_decoding.runtime.aside import TooSlowError, aside
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.callers import MOST_SECONDS
from deliberate_decoding.verifiers.code import gaps, syntax
from deliberate_decoding.verifiers.code.examples import LONGEST, Example
from deliberate_decoding.verifiers.code.program import Program

_MARK = "<deliberate-decoding>"
_SCRIPT = f"""
try:
    print({_MARK!r})
    _value = {{call}}
    _report = [repr(_value)[:{LONGEST}], "", bool({{test}})]
except Exception as _error:
    _report = ["", type(_error).__name__ + ": " + str(_error)[:{LONGEST}], False]
print({_MARK!r} + repr(_report))
"""


@dataclass(frozen=True)
class Run:
    value: str = ""  # as `repr` spells it
    error: str = ""
    holds: bool | None = None  # the example, taken exactly; None if it could not be run
    printed: str = ""
    is_late: bool = False

    def __str__(self) -> str:
        return self.error or self.value

    def meets(self, example: Example) -> bool | None:
        if self.holds is None:
            return None
        if example.raises or self.error:
            return example.raises and self.error.startswith(f"{example.expected}:")
        return self.holds or (not example.is_exact and self._shows(example.expected))

    def types_beside(self, example: Example) -> tuple[str, str] | None:
        """Its own and the expected one, if they differ. A model overlooks the quotes in '10'."""
        values = [_literal(source) for source in (self.value, example.expected)]
        if self.error or values[0] == self.value or values[1] == example.expected:  # no literal
            return None
        found, expected = (type(value).__name__ for value in values)
        return (found, expected) if found != expected else None

    def is_like(self, other: "Run") -> bool:
        """To raise is one behaviour, whatever the error."""
        if self.error or other.error:
            return bool(self.error and other.error)
        return (
            self.printed == other.printed if self.value == other.value == "None" else self._shows(other.value)
        )

    def _shows(self, expected: str) -> bool:
        value, wanted = _literal(self.value), _literal(expected)
        if isinstance(wanted, float) and isinstance(value, int | float) and abs(value) < 1e300:
            return (
                math.isclose(value, wanted) or round(value, len(expected.partition(".")[2]) or 20) == wanted
            )
        shown = "\n".join(map(str.strip, self.printed.splitlines())).strip()
        return value == wanted or bool(shown and shown == str(wanted))


def run(task: Task, program: Program, example: Example) -> Work[Run]:
    runner, seconds = task.rules.find(Runner), min(task.clock.seconds_left, MOST_SECONDS)
    try:
        if not runner:
            return (yield from aside(partial(in_the_sandbox, program, example), seconds))
        script = _script(program, example)
        printed = yield from aside(
            partial(runner.function, ast.unparse(script)), seconds, task.options.event_loop
        )
    except TooSlowError:
        return Run(error="it was not run in time", is_late=True)
    except Exception as error:  # the script catches the errors of the code, so this is the runner's own
        return Run(error=f"the runner raised {type(error).__name__}: {first_line(error)}")
    if not isinstance(printed, str):
        raise InvalidInputError(f"the runner returned {printed!r:.80}, and not the text that was printed")
    return _read(printed, lambda error: error.startswith(("ImportError", "ModuleNotFoundError")))


def _script(program: Program, example: Example) -> ast.Module:
    test = f"_value == ({example.expected})" if example.expected and not example.raises else "_value"
    script = ast.parse(_SCRIPT.format(call=example.call, test=test))
    before = [*program.needed_for(example.needs), *syntax.statements_in("\n".join(example.setup))]
    if isinstance(attempt := script.body[0], ast.Try):
        attempt.body[:0] = before
    return script


def in_the_sandbox(program: Program, example: Example) -> Run:
    """If the order of a set decides the verdict, there is none."""
    script = _script(program, example)
    result = _sandboxed(script)
    if result.holds is None or result.is_late or not (turned := gaps.with_sets_reversed(script)):
        return result
    other, is_met = _sandboxed(turned), result.meets(example)
    may_be_met = other.value != result.value and sorted(result.value) == sorted(example.expected)
    is_sure = other.meets(example) == is_met and (is_met or not may_be_met)
    return result if is_sure else Run(error="the order of a set is not known")


def _sandboxed(script: ast.Module) -> Run:
    try:
        printed = sandbox.printed_by(ast.unparse(gaps.bridged(script)))
    except sandbox.NeverEndsError:
        holds = None if gaps.may_not_end_here(script) else False
        return Run(error=f"no result within {sandbox.SECONDS:g} seconds", holds=holds, is_late=True)
    except sandbox.CannotRunError as error:
        return Run(error=str(error))
    return _read(printed, lambda error: gaps.is_a_gap(error, script))


def _read(printed: str, is_a_gap: Callable[[str], bool]) -> Run:
    before, _, report = printed.rpartition(_MARK)
    match _literal(report.partition("\n")[0]):
        case [str(value), str(error), bool(holds)]:
            return Run(
                value, error, None if error and is_a_gap(error) else holds, before.rpartition(_MARK)[2]
            )
    return Run(error="the program did not run to its end")


def _literal(source: str) -> object:
    """The value that it spells, or else the text itself."""
    try:
        return ast.literal_eval(syntax.expression_in(source) or "")
    except (ValueError, TypeError, SyntaxError):
        return source
