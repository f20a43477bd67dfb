"""Doubts sums that do not come out as written."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import by_code

# A grade scale, a conversion or a mistake on show looks just like a wrong sum.
_CONFIDENCE = 0.3

_NUMBER = r"\d{1,15}(?:(?:[, ]|\{,\})\d{3}(?!\d))*(?:(?:[.,]|\{,\})\d{1,15})?"
_TERM = rf"(?:\\?\$)?{_NUMBER}|\\d?frac\{{{_NUMBER}\}}\{{{_NUMBER}\}}"
_SIGN = r"[-+−*×·/÷]|\\times|\\cdot|\\div"
# Only whole equations between plain numbers count: one next to a variable, a power or a
# percentage is part of something that this check cannot read.
_EQUATION = re.compile(
    rf"(?P<left>\(*(?:{_TERM})(?:\)* ?(?:{_SIGN}) ?\(*(?:{_TERM})){{0,12}}\)*) ?= ?(?:\\?\$)?"
    rf"(?P<value>{_NUMBER})(?![\w(]|[.,:]\d|\.\.|…| ?(?:[-+−*×·/÷^%]|\\(?!text|\)|\]|,)|\d|[xх] ?\d))"
)
_STANDS_ALONE = re.compile(r"(?:\A|[\n=:]|\\[(\[]|\$|[^\W\d]{2}[.,]? )[ *]*\Z")
_OTHER_RULES = re.compile(
    r"(?i)\b(?:mod|remainder|binary|base|percent|million|billion|thousand|остат|процент|млн|тыс)"
)
_PART_OF_MORE = re.compile(
    r"(?i)(?:\b(?:of|plus|minus|times|by|log|ln|sin|cos|tan|от|на|плюс|минус)|\d \w+) \Z"
)
_OPERATORS: dict[type[ast.operator], Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


@dataclass(frozen=True)
class Slip:
    """An equation that does not hold, from `start` to `end` of a text."""

    equation: str
    start: int
    end: int
    right_value: str

    @property
    def reason(self) -> str:
        return f"{self.equation} may be wrong: it comes to {self.right_value}"


@by_code
def sums_hold(task: Task, candidate: Candidate) -> Iterator[Finding]:
    quoted = task.request.replace(" ", "")
    for slip in slips_in(candidate.text):
        if slip.equation.replace(" ", "") not in quoted:
            yield Finding(slip.start, slip.end, slip.reason, _CONFIDENCE)


def slips_in(text: str) -> Iterator[Slip]:
    for found in _EQUATION.finditer(text):
        before = text[: found.start()].rpartition("\n")[2]
        line = before + text[found.start() :].partition("\n")[0]
        if not _STANDS_ALONE.search(before) or _PART_OF_MORE.search(before) or _OTHER_RULES.search(line):
            continue
        if not re.search(r"\d\d|\d[.,]\d", found[0]):  # "2 + 2 = 5" is a saying, never a slip
            continue
        # "1,500" is one and a half in Russian. A sum is wrong only if no reading makes it right.
        readings = [_compare(found["left"], found["value"], comma) for comma in ("", ".")]
        readable = [reading for reading in readings if reading]
        if readable and not any(agrees for agrees, _ in readable):
            exact = readable[0][1]
            right = f"{Decimal(exact.numerator) / exact.denominator:.4f}".rstrip("0").rstrip(".")
            decimal_comma = readings[0] is None
            yield Slip(found[0], *found.span(), right.replace(".", ",") if decimal_comma else right)


def _compare(left: str, written: str, comma: str) -> tuple[bool, Fraction] | None:
    """Whether the written value agrees, to its own precision, and the exact one."""
    if not comma and re.search(r",\}?(?!\d{3}(?!\d))\d", f"{left} {written}"):
        return None
    try:
        tree = ast.parse(_as_python(left, comma), mode="eval").body
        if not isinstance(tree, ast.BinOp):
            return None
        exact, digits = _evaluate(tree), _as_python(written, comma)
        places = len(digits.partition(".")[2])
        return abs(exact - Fraction(digits)) < Fraction(1, 10**places), exact
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def _as_python(text: str, comma: str) -> str:
    text = re.sub(r"\\d?frac\{(.+?)\}\{(.+?)\}", r"(\1/\2)", text.replace("{,}", ","))
    for pattern, plain in ((r"[×·]|\\times|\\cdot", "*"), (r"÷|\\div", "/"), ("−", "-"), (r"[\\$ ]", "")):
        text = re.sub(pattern, plain, text)
    return text.replace(",", comma)


def _evaluate(node: ast.expr) -> Fraction:
    if isinstance(node, ast.Constant):
        return Fraction(str(node.value))
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_evaluate(node.left), _evaluate(node.right))
    raise ValueError
