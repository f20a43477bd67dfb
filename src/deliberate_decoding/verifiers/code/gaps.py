"""Where the sandbox differs from Python. A gap is bridged, or else told apart from a fault in the code."""

import ast
import builtins
import copy
import re
import string
import sys

from deliberate_decoding.verifiers.code import syntax

_ADMITTED = re.compile(
    r"(?i)monty|not yet|not supported (?!between)"
    r"|^(?:Import|ModuleNotFound|Memory|Permission|OS|FileNotFound)Error"
)
_ATTRIBUTE = re.compile(
    r"AttributeError: (?:(module) |type object )?'([\w.]+)' (?:object )?has no attribute '(\w+)'"
)
_NAME = re.compile(r"NameError: name '(\w+)'")
_TAKE_A_FUNCTION = {"map", "filter"}
_SETS = {"set", "frozenset"}
_ITERATE = {
    "list",
    "tuple",
    "iter",
    "enumerate",
    "zip",
    "sorted",
    "min",
    "max",
    "join",
    "extend",
    *_TAKE_A_FUNCTION,
}
_REVERSING = """
def _reversed(items, _sets=(set, frozenset), _is=isinstance):
    return [*items][::-1] if _is(items, _sets) else items
"""


def is_a_gap(error: str, program: ast.Module) -> bool:
    """Whether Python itself might not have raised this."""
    nodes = list(ast.walk(program))
    if found := _NAME.match(error):
        imported = {node.name for node in nodes if isinstance(node, ast.alias)}
        return found[1] in syntax.BUILTINS | imported or "*" in imported
    if found := _ATTRIBUTE.match(error):
        is_module, owner, attribute = found.groups()
        real = sys.modules.get(owner) if is_module else getattr(builtins, owner, None)
        is_the_programs = owner == "NoneType" or owner in syntax.bound_by(_classes(nodes))
        return hasattr(real, attribute) if real else not is_the_programs
    # It calls few special methods, and makes a whole list of a generator at once.
    if error.startswith("TypeError") and any(f"'{one.name}'" in error for one in _classes(nodes)):
        return True
    return bool(_ADMITTED.search(error)) or "is not an iterator" in error


def may_not_end_here(program: ast.Module) -> bool:
    """A generator that Python would stop reading."""
    nodes = list(ast.walk(program))
    has_no_end = any(
        isinstance(one, ast.alias) and one.name in ("itertools", "count", "cycle") for one in nodes
    )
    return has_no_end and any(isinstance(one, ast.GeneratorExp) for one in nodes)


def with_sets_reversed(program: ast.Module) -> ast.Module | None:
    """A set there keeps the order in which it was filled, and Python's does not. None if it makes no set."""
    nodes = ast.walk(program)
    if not any(isinstance(one, ast.Set | ast.SetComp) or getattr(one, "id", "") in _SETS for one in nodes):
        return None
    changed = copy.deepcopy(program)
    for node in list(ast.walk(changed)):
        match node:
            case ast.For() | ast.comprehension():
                node.iter = _reversed(node.iter)
            case ast.Starred(ctx=ast.Load()):
                node.value = _reversed(node.value)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) if name in _ITERATE:
                node.args = [one if isinstance(one, ast.Starred) else _reversed(one) for one in node.args]
    changed.body[:0] = syntax.statements_in(_REVERSING)
    return changed


def _reversed(items: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("_reversed", ast.Load()), [items], [])


def bridged(program: ast.Module) -> ast.Module:
    """A copy to be run, with the commonest idioms that the sandbox lacks spelled another way."""
    changed: ast.Module = _Bridge().visit(copy.deepcopy(program))
    return ast.fix_missing_locations(changed)


class _Bridge(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = getattr(node.func, "id", "")
        if name == "next" and node.args:
            node.args[0] = ast.Call(ast.Name("iter", ast.Load()), node.args[:1], [])
        if name in _TAKE_A_FUNCTION and len(node.args) == 2:
            node.args[0] = _as_lambda(node.args[0])
        for keyword in node.keywords:
            keyword.value = _as_lambda(keyword.value) if keyword.arg == "key" and name else keyword.value
        return node

    def visit_Import(self, node: ast.Import) -> ast.AST:
        return ast.Pass() if ast.unparse(node) == "import string" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        characters = ast.unparse(node.value) == "string" and vars(string).get(node.attr)
        return ast.Constant(characters) if isinstance(characters, str) else self.generic_visit(node)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        match node.targets:
            case [ast.Subscript(_, ast.Slice(step=None))]:
                return ast.Assign(node.targets, ast.List([], ast.Load()))
            case [ast.Subscript(owner, key)] if not isinstance(key, ast.Slice):
                return ast.Expr(ast.Call(ast.Attribute(owner, "pop", ast.Load()), [key], []))
        return node


def _as_lambda(function: ast.expr) -> ast.expr:
    """A method can only be called there, and not passed on."""
    match function:
        case ast.Attribute(ast.Name("str"), method):
            return syntax.expression_in(f"lambda _item: _item.{method}()") or function
        case ast.Attribute(_, "get" | "count" | "index"):
            return syntax.expression_in(f"lambda _item: {ast.unparse(function)}(_item)") or function
    return function


def _classes(nodes: list[ast.AST]) -> list[ast.ClassDef]:
    return [node for node in nodes if isinstance(node, ast.ClassDef)]
