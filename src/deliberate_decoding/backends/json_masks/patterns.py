"""Reads a schema's pattern: JavaScript's syntax, with the flags and classes that Python and Rust add."""

import re
from dataclasses import dataclass
from functools import lru_cache

import regex

from deliberate_decoding.backends.json_masks import ranges
from deliberate_decoding.backends.json_masks.ranges import Ranges
from deliberate_decoding.core.errors import InvalidInputError, first_line

MOST_REPEATS = 100_000
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v", "0": "\0", "b": "\b"}
_ASCII_CLASSES = {"d": "[0-9]", "w": "[0-9A-Za-z_]"}
_COUNTS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


@dataclass(frozen=True)
class Characters:
    among: Ranges


@dataclass(frozen=True)
class Group:
    """Alternatives, each of them a sequence. The opening is in the syntax of the `regex` library."""

    opening: str
    branches: tuple[tuple["Node", ...], ...]

    @property
    def looks_around(self) -> bool:
        return self.opening.endswith(("=", "!"))


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    manner: str  # the sign that makes it lazy or possessive


@dataclass(frozen=True)
class Position:
    """A condition that takes no text, in the syntax of the `regex` library."""

    source: str


@dataclass(frozen=True)
class Backreference:
    group: str


Node = Characters | Group | Repeat | Position | Backreference
START, END = Position(r"\A"), Position(r"\Z")


@lru_cache(maxsize=256)
def parsed(pattern: str, *, of_pydantic: bool = False) -> Group:
    r"""In Pydantic's patterns `\w` and `\d` take any script, and in JavaScript's only ASCII."""
    try:
        return _Parser(pattern, of_pydantic).whole()
    except (ValueError, regex.error, RecursionError) as error:
        raise _unusable(pattern, error) from None


@lru_cache(maxsize=256)
def compiled(pattern: str) -> regex.Pattern[str]:
    tree = parsed(pattern)
    try:
        if _unrolled(tree) > MOST_REPEATS:  # the library writes out each repeat that a match must have
            raise ValueError(f"it demands more than {MOST_REPEATS:,} repeats")
        return regex.compile(_source(tree), regex.ASCII)
    except (ValueError, regex.error, RecursionError) as error:
        raise _unusable(pattern, error) from None


def _unusable(pattern: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"the schema's pattern {pattern[:80]!r} cannot be used: {first_line(error)}")


def _unrolled(node: Node) -> int:
    if isinstance(node, Group):
        return sum(_unrolled(part) for branch in node.branches for part in branch)
    return max(node.least, 1) * _unrolled(node.body) if isinstance(node, Repeat) else 1


def _source(node: Node) -> str:
    match node:
        case Characters(among):
            return ranges.as_class(among)
        case Group(opening, branches):
            return f"{opening}{'|'.join(''.join(map(_source, branch)) for branch in branches)})"
        case Repeat(body, least, most, manner):
            return f"{_source(body)}{{{least},{'' if most is None else most}}}{manner}"
        case Position(source):
            return source
        case Backreference(group):  # JavaScript takes a group that has not matched for an empty one
            return rf"(?({group})\g<{group}>)"


class _Parser:
    def __init__(self, pattern: str, of_pydantic: bool) -> None:
        self._pattern, self._of_pydantic = pattern, of_pydantic
        self._at = 0
        self._flags: set[str] = set()

    def whole(self) -> Group:
        tree = self._group("(?:")
        if self._at < len(self._pattern):
            raise ValueError("unopened group")
        return tree

    def _take(self, expression: str) -> re.Match[str] | None:
        if found := re.compile(expression, re.DOTALL).match(self._pattern, self._at):
            self._at = found.end()
        return found

    def _group(self, opening: str) -> Group:
        branches: list[list[Node]] = [[]]
        while self._at < len(self._pattern) and self._pattern[self._at] != ")":
            branch = branches[-1]
            if "x" in self._flags and self._take(r"\s+|#[^\n]*"):
                continue
            if self._take(r"\|"):
                branches.append([])
            elif flags := self._take(r"\(\?([aimsux]*)-?([imsux]*)\)"):
                self._set(flags)
            elif count := self._take(r"(?:([*+?])|\{([0-9]+)(,?)([0-9]*)\})([?+]?)"):
                if not branch:
                    raise ValueError("nothing to repeat")
                branch.append(_repeat(branch.pop(), count))
            else:
                branch.append(self._atom())
        return Group(opening, tuple(map(tuple, branches)))

    def _set(self, flags: re.Match[str]) -> None:
        self._flags = (self._flags | set(flags[1])) - set(flags[2])

    def _atom(self) -> Node:
        if self._take(r"\("):
            return self._in_brackets()
        if anchor := self._take(r"[$^]|\\[AZz]"):
            if "m" in self._flags and anchor[0] in "^$":
                return Position(f"(?m:{anchor[0]})")
            return START if anchor[0] in ("^", r"\A") else END
        if boundary := self._take(r"\\[bB]"):
            return Position(boundary[0])
        if reference := self._take(r"\\([1-9][0-9]*)|\\k<(\w+)>"):
            return Backreference(reference[1] or reference[2])
        if self._take(r"\."):
            return Characters(ranges.all_but(ranges.of("" if "s" in self._flags else "\n")))
        if opening := self._take(r"\[(\^?)"):
            members = self._cased(self._class())
            return Characters(ranges.all_but(members) if opening[1] else members)
        return Characters(self._cased(self._member()))

    def _in_brackets(self) -> Node:
        outer, opening = self._flags, "("
        if reference := self._take(r"\?P=(\w+)\)"):
            return Backreference(reference[1])
        if kind := self._take(r"\?(?:<?[=!]|>|P?<\w+>)"):
            opening += kind[0]
        elif flags := self._take(r"\?([aimsux]*)-?([imsux]*):"):
            opening += "?:"
            self._set(flags)
        group, self._flags = self._group(opening), outer
        if not self._take(r"\)"):
            raise ValueError("unclosed group")
        return group

    def _cased(self, members: Ranges) -> Ranges:
        return ranges.in_any_case(members) if "i" in self._flags else members

    def _class(self) -> Ranges:
        members: list[tuple[int, int]] = []
        while not self._take(r"\]"):
            if posix := self._take(r"\[:\^?[a-z]+:\]"):
                members += ranges.matching(f"(?a)[{posix[0]}]")
                continue
            if self._of_pydantic and self._take(r"\[|&&|--|~~"):
                raise ValueError("a class within a class")
            first = self._member()
            members += first
            if self._take(r"-(?!\])"):
                members += _span(first, self._member())
        return ranges.merged(members)

    def _member(self) -> Ranges:
        if shorthand := self._take(r"\\([dwsDWS])"):
            letter = shorthand[1].lower()
            ascii_only = None if self._of_pydantic else _ASCII_CLASSES.get(letter)
            members = ranges.matching(ascii_only or rf"\{letter}")
            return members if shorthand[1].islower() else ranges.all_but(members)
        if named := self._take(r"\\[pP](?:\{[^}]*\}|[A-Z])"):
            return ranges.matching(named[0])
        return ranges.of(self._character())

    def _character(self) -> str:
        if pair := self._take(r"(?i)\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})"):
            return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        digit = "[0-9a-fA-F]"
        if code := self._take(rf"\\(?:[ux]\{{{digit}{{1,6}}\}}|x{digit}{{2}}|u{digit}{{4}}|U00{digit}{{6}})"):
            return chr(int(code[0][2:].strip("{}"), 16))
        if control := self._take(r"\\c([A-Za-z])"):
            return chr(ord(control[1]) % 32)
        if escaped := self._take(r"\\(.)"):
            return _CONTROLS.get(escaped[1], escaped[1])
        if plain := self._take(r"[^\\]"):
            return plain[0]
        raise ValueError("it ends within a class or an escape")


def _repeat(body: Node, count: re.Match[str]) -> Repeat:
    sign, least, comma, most, manner = count.groups()
    if sign:
        return Repeat(body, *_COUNTS[sign], manner)
    if most and int(most) < int(least):
        raise ValueError("a count is out of order")
    return Repeat(body, int(least), int(most or least) if most or not comma else None, manner)


def _span(first: Ranges, last: Ranges) -> Ranges:
    r"""Beside a whole class, as in `[\w-.]`, a hyphen stands for itself."""
    if not all(len(end) == 1 and end[0][0] == end[0][1] for end in (first, last)):
        return ranges.of("-") + last
    if last < first:
        raise ValueError("a range is out of order")
    return ((first[0][0], last[0][0]),)
