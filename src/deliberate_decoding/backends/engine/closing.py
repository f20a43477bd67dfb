"""Finds a short way to make a text that ran out of tokens valid."""

import json
import re._parser  # type: ignore[import-not-found]
from collections.abc import Iterator
from typing import Any

from llguidance import LLMatcher

from deliberate_decoding.backends.grammar import matcher_for
from deliberate_decoding.backends.json_masks.shapes import NEEDED, OPTIONAL
from deliberate_decoding.core.constraints import Constraint

# Bytes that lead out of a JSON value come first, and those that lead deeper come last.
_FIRST = b'}]",:0@.123456789'
_PRINTABLE = _FIRST + bytes(range(126, 31, -1)).translate(None, _FIRST + b"{[\\") + b"\n{["
_BY_PREFERENCE = bytes(dict.fromkeys(_PRINTABLE + bytes(range(256))))
_LONGEST_CLOSING = 5_000
_LONGEST_EXAMPLE = 200
_MOST_SEARCHES = 500
_STRING = r'"(?:[^"\\]|\\.)*"'
_SCHEMA_PATTERN = re.compile(f'"pattern": ({_STRING})')
_SCHEMA_REQUIRED = re.compile(rf'"required": (\[{_STRING}(?:, {_STRING})*\])')
_ESCAPE = re.compile(rb"\\.")
_OF_CATEGORY = {"CATEGORY_DIGIT": "0", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": " "}


def closing(constraint: Constraint, written: bytes) -> bytes | None:
    if constraint.choices:
        begun = [choice.encode() for choice in constraint.choices if choice.encode().startswith(written)]
        return min(begun, key=len).removeprefix(written)
    matcher = matcher_for(constraint, marked=True)
    matcher.consume_tokens(list(written))
    hints = sorted(_hints(constraint), key=len)
    if not constraint.schema:
        return _Walk(matcher, hints).to_the_end()
    return _JsonWalk(matcher, hints, written, _required_keys(constraint)).to_the_end()


class _Walk:
    """Greedy: each move changes what may follow, and none is made twice in one JSON string or pattern."""

    def __init__(self, matcher: LLMatcher, hints: list[bytes]) -> None:
        self._matcher, self._hints = matcher, hints
        self._path = b""
        self._made: set[tuple[bytes, bytes]] = set()
        self._searches = 0

    def to_the_end(self) -> bytes | None:
        matcher, stalled_at = self._matcher, b""
        while not matcher.is_accepting():
            allowed = matcher.compute_logit_bias()
            options = self._options(allowed)
            if not options or len(self._path) > _LONGEST_CLOSING or self._searches > _MOST_SEARCHES:
                return None
            move = self._plain_move(options)
            if not move and allowed != stalled_at:
                move = self._way_on(options, allowed)
            stalled_at = b"" if move else allowed
            move = move or next(filter(bytes.isalnum, options), options[0])  # fills up a minimum length
            self._made = set() if move.endswith(b'"') else self._made | {(allowed, move)}
            matcher.consume_tokens(list(move))
            self._path += move
        return self._path

    def _options(self, allowed: bytes) -> list[bytes]:
        return [bytes([byte]) for byte in _BY_PREFERENCE if allowed[byte]]

    def _plain_move(self, options: list[bytes]) -> bytes | None:
        """One that takes no search."""
        return options[0] if len(options) == 1 else None

    def _may_end(self) -> bool:
        return self._matcher.is_accepting()

    def _way_on(self, options: list[bytes], allowed: bytes) -> bytes | None:
        self._searches += 1
        moves = [move for move in options if move in _PRINTABLE] + self._hints
        onward = None
        for move in moves:
            taken = self._matcher.try_consume_tokens(list(move))
            whole = taken == len(move)
            ends = whole and self._may_end()
            if whole and not onward and (allowed, move) not in self._made:
                onward = move if self._matcher.compute_logit_bias() != allowed else None
            self._matcher.rollback(taken)
            if ends:
                return move
        return onward


class _JsonWalk(_Walk):
    def __init__(self, matcher: LLMatcher, hints: list[bytes], written: bytes, keys: list[bytes]) -> None:
        super().__init__(matcher, hints)
        self._written, self._keys = written, keys
        self._in_string = False

    def to_the_end(self) -> bytes | None:
        path = super().to_the_end()
        return path and path.replace(NEEDED, b"")

    def _options(self, allowed: bytes) -> list[bytes]:
        """White space leads nowhere, and an escape is a long way to a character."""
        self._in_string = _ESCAPE.sub(b"", self._written + self._path).count(b'"') % 2 == 1
        options, idle = super()._options(allowed), b"\\" if self._in_string else b" \t\r\n" + OPTIONAL
        return [option for option in options if option not in idle] or options

    def _plain_move(self, options: list[bytes]) -> bytes | None:
        if self._in_string:
            return b'"' if b'"' in options else super()._plain_move(options)
        if NEEDED in options:
            # Of very many required keys the grammar knows only how many are missing, and not which.
            keys = sorted(self._keys, key=(self._written + self._path).count)
            return next(filter(self._allows, (NEEDED + key for key in keys)), NEEDED)
        return options[0] if options[0] in b'}]",:' else super()._plain_move(options)

    def _may_end(self) -> bool:
        return (
            any(map(self._allows, (b'"',) if self._in_string else (b",", b"}", b"]"))) or super()._may_end()
        )

    def _allows(self, move: bytes) -> bool:
        return self._matcher.validate_tokens(list(move)) == len(move)


def _required_keys(constraint: Constraint) -> list[bytes]:
    lists = map(json.loads, _SCHEMA_REQUIRED.findall(constraint.local_schema or ""))
    return list(dict.fromkeys(json.dumps(key, ensure_ascii=False).encode() for keys in lists for key in keys))


def _hints(constraint: Constraint) -> set[bytes]:
    """The ends of each pattern's shortest match. In `.*END`, nothing else points the way to the E."""
    in_schema = map(json.loads, _SCHEMA_PATTERN.findall(constraint.local_schema or ""))
    hints = set()
    for pattern in (*constraint.patterns, *in_schema):
        try:
            example = "".join(_shortest(re._parser.parse(pattern)))[-_LONGEST_EXAMPLE:]
        except (re.error, OverflowError, RecursionError):  # such as `\p{L}`, which Python does not read
            continue
        hints |= {example[start:].encode() for start in range(len(example))}
    return hints


def _shortest(parts: Any) -> Iterator[str]:
    for kind, value in parts:
        match str(kind):
            case "LITERAL":
                yield chr(value)
            case "RANGE":
                yield chr(value[0])
            case "IN":
                yield from _shortest(value[:1])
            case "SUBPATTERN":
                yield from _shortest(value[-1])
            case "BRANCH":
                yield min(("".join(_shortest(branch)) for branch in value[1]), key=len)
            case "MAX_REPEAT" | "MIN_REPEAT":
                yield ("".join(_shortest(value[2])) * min(value[0], _LONGEST_EXAMPLE))[:_LONGEST_EXAMPLE]
            case "ANY" | "NOT_LITERAL" | "NEGATE" | "CATEGORY":
                yield _OF_CATEGORY.get(str(value), "x")
