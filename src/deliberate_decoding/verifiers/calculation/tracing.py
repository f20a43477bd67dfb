"""Runs a program in the sandbox so that its values come back as values, and not as printed text."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from deliberate_decoding.runtime.sandbox import CannotRunError, evaluate

# Models forget their imports, and the sandbox's own timedelta takes no fractions.
_PRELUDE = """\
import math
from datetime import date, datetime, time, timedelta, timezone
_whole, _printed, _states = timedelta, {}, [{}]
def _timedelta(days=0, seconds=0, minutes=0, hours=0, weeks=0):
    return _whole(seconds=round((((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds))
def print(place, *values, **_):
    _printed.setdefault(place, []).append(values)
"""
_KEEP_STATE = "_states.append({_name: _value for _name, _value in locals().items() if _name[0] != '_'})"
_LONGEST_VERDICT = 3  # words, such as a name or "too heavy"


def traced(source: str) -> tuple[list[object], list[dict[str, Any]]]:
    """What the program prints, and its variables before its first statement and after each."""
    tree = ast.parse(source)
    if any(name.startswith("_") and name != "_" for name in names_in(tree, ast.Store)):
        raise CannotRunError("names that begin with an underscore are kept for the trace")
    statements = _BarePrints(tree).visit(tree).body
    lines = (line for statement in statements for line in (ast.unparse(statement), _KEEP_STATE))
    printed, states = evaluate("\n".join([_PRELUDE, *lines, "(_printed, _states)"]))
    # What a loop prints is one list.
    rows = (
        rows[0] if len(rows) == 1 else [[value for row in rows for value in row]] for rows in printed.values()
    )
    return [value for row in rows for value in row], states


class _BarePrints(ast.NodeTransformer):
    """Leaves out the words and formats around a value, and values that were only copied or stated."""

    def __init__(self, tree: ast.Module) -> None:
        self._used, self._last = set(names_used(tree)), tree.body[-1:]
        changed = {name for one in tree.body if computes(one) for name in names_in(one, ast.Store)}
        self._stated = set(filter(None, map(assigned, tree.body))) - changed - _called_on(tree)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if node in self._last and not is_print(node):
            node.value = ast.copy_location(ast.Call(ast.Name("print"), [node.value], []), node)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if assigned(node) not in self._used:
            node.value = _unformatted(node.value)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _name_of(node) == "timedelta":
            node.func = ast.Name("_timedelta")
        elif _name_of(node) == "print":
            node.args = [ast.Constant(node.lineno), *self._values_of(node)]
        return self.generic_visit(node)

    def _values_of(self, call: ast.Call) -> list[ast.expr]:
        parts = [
            part for one in call.args for part in (one.values if isinstance(one, ast.JoinedStr) else [one])
        ]
        texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
        if len(texts) == len(parts):  # within a branch, the choice of a text is worked out
            return call.args if call.col_offset and len(" ".join(texts).split()) <= _LONGEST_VERDICT else []
        if ":" in texts:  # a time of day, from its hours and minutes
            return call.args
        values = (part.value if isinstance(part, ast.FormattedValue) else part for part in parts)
        worked_out = (one for one in values if not isinstance(one, ast.Constant))
        return [_unformatted(one) for one in worked_out if getattr(one, "id", None) not in self._stated]


def is_a_copied_passage(value: object, source: str) -> bool:
    """A program may look up a text that it only states."""
    return isinstance(value, str) and len(value.split()) > _LONGEST_VERDICT and value in source


def _unformatted(node: ast.expr) -> ast.expr:
    """A moment itself, unless only its weekday or month is wanted."""
    match node:
        case ast.Call(ast.Attribute(moment, "strftime"), [ast.Constant(str(form))]):
            return moment if re.search("%-?[dHI]", form) else node
    return node


def _called_on(tree: ast.Module) -> set[str]:
    """Lists and the like that are changed in place."""
    holders = (node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute | ast.Subscript))
    return {holder.id for holder in holders if isinstance(holder, ast.Name)}


def _name_of(node: ast.AST) -> str:
    return (
        getattr(node.func, "id", "") or getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
    )


def computes(statement: ast.stmt) -> bool:
    doing = ast.BinOp | ast.Compare | ast.AugAssign | ast.Subscript | ast.Call | ast.For | ast.Attribute
    is_alias = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Name)
    return is_alias or any(isinstance(node, doing) for node in ast.walk(statement))


def is_print(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and _name_of(statement.value) == "print"


def assigned(statement: ast.stmt) -> str | None:
    return getattr(statement.targets[0], "id", None) if isinstance(statement, ast.Assign) else None


def names_used(tree: ast.Module) -> Iterator[str]:
    """Those that are read, other than to be printed."""
    return (name for one in tree.body if not is_print(one) for name in names_in(one, ast.Load))


def names_in(node: ast.AST, context: type[ast.expr_context]) -> Iterator[str]:
    return (one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, context))
