"""The examples that a request gives as code: asserts and doctests."""

import ast
import doctest
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from deliberate_decoding.verifiers.code import syntax

LONGEST = 4000  # characters in an example
MOST_TESTS = 300  # asserts, and lines of doctests

_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|>>>|```|\"{3}|'{3})).*)*""")
_CLOSING_QUOTES = re.compile(r"""(?:\"{3}|'{3})\s*\Z""")
_ASSERT = re.compile(r"\bassert\b")
_MOST_ENDS, _LINES_OF_SETUP = 100, 20
_MAY_END = re.compile(r"(?m)[.,;]?(?:$|`|(?<=[\w)\]}'\"]) (?=[^\W\d]))|[.,;] ")


@dataclass(frozen=True)
class Example:
    call: str
    expected: str = ""  # an expression, or the name of an error; without one, the call's value must be true
    setup: tuple[str, ...] = ()  # the statements before it
    raises: bool = False
    is_exact: bool = False  # otherwise the value may also be printed, or be rounded as it was written
    sentence: str = ""  # that it was read from, if its words may mean something else

    def __str__(self) -> str:
        return (
            f"{self.call} {'raises' if self.raises else '=='} {self.expected}" if self.expected else self.call
        )

    @cached_property
    def needs(self) -> set[str]:
        """The names that a program must give it."""
        return syntax.read_by(syntax.parse("\n".join((*self.setup, self.call, self.expected)))) - (
            syntax.bound_by(syntax.statements_in("\n".join(self.setup)))
        )


def has_too_many_tests(text: str) -> bool:
    return any(len(pattern.findall(text)) > MOST_TESTS for pattern in (_ASSERT, _DOCTEST))


def asserts_in(text: str) -> Iterator[Example]:
    for found in islice(_ASSERT.finditer(text), MOST_TESTS):
        before = text[: found.start()].split("\n")[-_LINES_OF_SETUP:]
        if ">>>" not in before[-1] and (test := _asserted(text[found.start() : found.start() + LONGEST])):
            yield _of_assert(test, () if before[-1].strip() else _setup(before))


def doctests_in(text: str) -> Iterator[Example]:
    setup: tuple[str, ...] = ()
    for found in _DOCTEST.findall(text)[:MOST_TESTS]:
        try:
            [one] = doctest.DocTestParser().get_examples(textwrap.dedent(_CLOSING_QUOTES.sub("", found)))
        except ValueError:  # its lines are indented unevenly
            continue
        want = one.want.strip()
        match syntax.statements_in(one.source):
            case [ast.Assert(test)]:
                yield _of_assert(test, setup)
            case [ast.Expr(call)] if one.exc_msg and (error := re.match(r"[^\W\d]\w*Error\b", one.exc_msg)):
                yield Example(ast.unparse(call), error[0], setup, raises=True)
            case [ast.Expr(call)] if want and "..." not in want:
                yield Example(ast.unparse(call), _as_expression(want), setup)
            case [ast.Expr(ast.Compare() as test)]:
                yield _of_assert(test, setup)
            case [statement] if _may_set_up(statement):
                setup += (ast.unparse(statement),)


def _asserted(text: str) -> ast.expr | None:
    """The test of the assert that the text begins with. Words may follow it, and it may span lines."""
    match syntax.statements_in(text.partition("\n")[0].rstrip(".")):
        case [ast.Assert(whole)]:
            return whole
    test = None
    for end in islice(_MAY_END.finditer(text), _MOST_ENDS):
        match syntax.statements_in(text[: end.start()]):
            # Words such as "is what I need" begin to parse too, and bring names that are never called.
            case [ast.Assert(longer)] if not (
                test and syntax.variables_in(longer) - syntax.variables_in(test)
            ):
                test = longer
        if test and text[end.end() : end.end() + 1] == "\n":
            break
    return test


def _of_assert(test: ast.expr, setup: tuple[str, ...]) -> Example:
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            call, expected = (left, right) if syntax.names_in([left]) else (right, left)
            return Example(ast.unparse(call), ast.unparse(expected), setup, is_exact=True)
    return Example(ast.unparse(test), setup=setup, is_exact=True)


def _setup(lines: list[str]) -> tuple[str, ...]:
    """The statements that stand right above the last line, at its depth."""
    *above, indent = lines
    setup: list[str] = []
    for line in filter(str.strip, reversed(above)):
        match syntax.statements_in(line.removeprefix(indent)):
            case [ast.Assert(test)] if setup or any(isinstance(one, ast.Attribute) for one in ast.walk(test)):
                setup.append(ast.unparse(test))  # such as a `pop`, which the next one counts on
            case [statement] if _may_set_up(statement):
                setup.append(ast.unparse(statement))
            case [ast.Assert()]:
                pass
            case _:
                break
    return tuple(reversed(setup))


def _may_set_up(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign() | ast.Import() | ast.Expr(ast.Call(ast.Attribute())):
            return True
    return False


def _as_expression(shown: str) -> str:
    """What a doctest shows is a value, which words may follow, or else printed text."""
    for text in (shown, shown.partition("\n")[0]):
        if (value := syntax.expression_in(text)) and not syntax.names_in([value]) - {"set"}:
            return ast.unparse(value)
    return repr(shown)
