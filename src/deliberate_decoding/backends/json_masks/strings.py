"""Terminals for JSON strings, in which each character may be written as itself or as any of its escapes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

from deliberate_decoding.backends.json_masks import ranges
from deliberate_decoding.backends.json_masks.patterns import (
    END,
    START,
    Backreference,
    Characters,
    Group,
    Node,
    Position,
    Repeat,
)
from deliberate_decoding.backends.json_masks.ranges import Ranges
from deliberate_decoding.backends.json_masks.terminals import Terminals
from deliberate_decoding.core.prefixes import shared_length

_QUOTE = r'"\""'
_SHORT_ESCAPES = dict(zip('"\\/\b\f\n\r\t', '"\\/bfnrt', strict=True))
_HIGH, _LOW, _AFTER_SURROGATES, _ASTRAL, _LAST = 0xD800, 0xDC00, 0xE000, 0x10000, 0x10FFFF
_NEED_NO_ESCAPE = ((0x20, 0x21), (0x23, 0x5B), (0x5D, _HIGH - 1), (_AFTER_SURROGATES, _LAST))


@lru_cache(maxsize=4096)
def _spellings(among: Ranges) -> str:
    """Half a surrogate pair is no character, so none is allowed alone."""

    def escaped(units: Ranges, offset: int = 0) -> str:
        return r"\\u" + ranges.in_digits(tuple((a + offset, b + offset) for a, b in units), 4, 16)

    ways = [ranges.as_class(tuple(span for ends in _NEED_NO_ESCAPE for span in ranges.between(among, *ends)))]
    if letters := "".join(letter for one, letter in _SHORT_ESCAPES.items() if ranges.holds(among, one)):
        ways.append(r"\\" + ranges.as_class(ranges.of(letters)))
    if basic := ranges.between(among, 0, _HIGH - 1) + ranges.between(among, _AFTER_SURROGATES, _ASTRAL - 1):
        ways.append(escaped(basic))
    astral = tuple((a - _ASTRAL, b - _ASTRAL) for a, b in ranges.between(among, _ASTRAL, _LAST))
    for lows, highs in ranges.by_remainder(astral, _LOW - _HIGH).items():
        ways.append(escaped(highs, _HIGH) + escaped(lows, _LOW))
    return "|".join(ways)


def is_masked_whole(node: Node, *, first: bool = True, last: bool = True) -> bool:
    """Whether a pattern has no look-around, word boundary or backreference, and anchors only at its ends."""
    if isinstance(node, Group):
        return not node.looks_around and all(
            is_masked_whole(part, first=first and at == 0, last=last and at == len(branch) - 1)
            for branch in node.branches
            for at, part in enumerate(branch)
        )
    if isinstance(node, Repeat):
        return is_masked_whole(node.body, first=False, last=False)
    return isinstance(node, Characters) or (first and node == START) or (last and node == END)


class Strings:
    """Its terminals match what stands between the quotes, until they are `quoted`."""

    def __init__(self, terminals: Terminals) -> None:
        self._terminals = terminals
        self._any = self._character(ranges.EVERY_CHARACTER)
        self._literals: dict[str, str] = {}

    def quoted(self, content: str) -> str:
        return self._terminals.name(f"{_QUOTE} {content} {_QUOTE}")

    def of_length(self, least: int = 0, most: int | None = None) -> str:
        return self._repeated(self._any, least, most)

    def one_of(self, texts: Iterable[str]) -> str:
        """Texts that begin alike share their start, so that thousands cost a token no more than a few."""
        ways = []
        for _, alike in groupby(sorted(set(texts)), lambda text: text[:1]):
            group = list(alike)
            start = group[0][: shared_length(group[0], group[-1])]
            rest = [self.one_of(text[len(start) :] for text in group)] if len(group) > 1 else []
            ways.append(" ".join([*map(self._literal, start), *rest]) or '""')
        return self._terminals.any_of(ways)

    def holding(self, pattern: Node, *, before: bool = True, after: bool = True) -> str:
        """Any text may stand `before` and `after` a match, unless the pattern is anchored there.

        Conditions that no mask can hold are left out, so it may allow more than the pattern does.
        """
        match pattern:
            case Group(_, branches) if not pattern.looks_around:
                return self._terminals.any_of(self._sequence(branch, before, after) for branch in branches)
            case Characters(among):
                match = self._character(among)
            case Repeat(body, least, most):
                match = self._repeated(self.holding(body, before=False, after=False), least, most)
            case Backreference():
                match = self.of_length()
            case _:
                match = '""'
        padded = [self.of_length()] * (before and pattern != START) + [match]
        return self._terminals.name(" ".join(padded + [self.of_length()] * (after and pattern != END)))

    def _sequence(self, nodes: Sequence[Node], before: bool, after: bool) -> str:
        kept = [node for node in nodes if not _is_a_condition(node)] or [Position("")]
        last = len(kept) - 1
        return " ".join(
            self.holding(node, before=before and at == 0, after=after and at == last)
            for at, node in enumerate(kept)
        )

    def _repeated(self, name: str, least: int, most: int | None) -> str:
        return self._terminals.name('""' if most == 0 else f"{name}{{{least},{most or ''}}}")

    def _literal(self, character: str) -> str:
        if character not in self._literals:
            self._literals[character] = self._character(ranges.of(character))
        return self._literals[character]

    def _character(self, among: Ranges) -> str:
        return self._terminals.pattern(_spellings(among))


def _is_a_condition(node: Node) -> bool:
    return (
        node.looks_around
        if isinstance(node, Group)
        else isinstance(node, Position) and node not in (START, END)
    )
