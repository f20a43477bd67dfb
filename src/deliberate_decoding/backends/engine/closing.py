"""Finds a short way to make a text that ran out of tokens valid."""

import json
import re._parser  # type: ignore[import-not-found]
from collections.abc import Iterator
from typing import Any

from llguidance import LLMatcher

from deliberate_decoding.backends.grammar import matcher_for
from deliberate_decoding.core.constraints import Constraint

# Bytes that lead out of a JSON value come first, and those that lead deeper come last.
_PRINTABLE = b'}]",:0@.' + bytes(range(126, 31, -1)).translate(None, b"{[\\") + b"\n{["
_BY_PREFERENCE = bytes(dict.fromkeys(_PRINTABLE + bytes(range(256))))
_LONGEST_CLOSING = 5_000
_LONGEST_EXAMPLE = 200
_MOST_SEARCHES = 500
_SCHEMA_PATTERN = re.compile(r'"pattern": ("(?:[^"\\]|\\.)*")')
_ESCAPE = re.compile(rb"\\.")
_OF_CATEGORY = {"CATEGORY_DIGIT": "0", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": " "}


def closing(constraint: Constraint, written: bytes) -> bytes | None:
    if constraint.choices:
        begun = [choice.encode() for choice in constraint.choices if choice.encode().startswith(written)]
        return min(begun, key=len).removeprefix(written)
    matcher = matcher_for(constraint)
    matcher.consume_tokens(list(written))
    hints = sorted(_hints(constraint), key=len)
    return _Walk(matcher, hints, written if constraint.schema else None).to_the_end()


class _Walk:
    """Greedy: each move changes what may follow, and none is made twice in one JSON string or pattern."""

    def __init__(self, matcher: LLMatcher, hints: list[bytes], json_so_far: bytes | None) -> None:
        self._matcher, self._hints, self._json_so_far = matcher, hints, json_so_far
        self._made: set[tuple[bytes, bytes]] = set()
        self._searches = 0

    def to_the_end(self) -> bytes | None:
        matcher, path, stalled_at = self._matcher, b"", b""
        while not matcher.is_accepting():
            allowed = matcher.compute_logit_bias()
            options = [bytes([byte]) for byte in _BY_PREFERENCE if allowed[byte]]
            if not options or len(path) > _LONGEST_CLOSING or self._searches > _MOST_SEARCHES:
                return None
            move = None if allowed == stalled_at else self._way_on(options, allowed, self._in_string(path))
            stalled_at = b"" if move else allowed
            move = move or next(filter(bytes.isalnum, options), options[0])  # fills up a minimum length
            self._made = set() if move == b'"' else self._made | {(allowed, move)}
            matcher.consume_tokens(list(move))
            path += move
        return path

    def _in_string(self, path: bytes) -> bool:
        if self._json_so_far is None:
            return False
        return _ESCAPE.sub(b"", self._json_so_far + path).count(b'"') % 2 == 1

    def _way_on(self, options: list[bytes], allowed: bytes, in_string: bool) -> bytes | None:
        if in_string and allowed[ord('"')]:
            return b'"'
        if len(options) == 1 or (options[0] in b"}]" and not allowed[ord("x")]):  # a bracket outside a string
            return options[0]
        self._searches += 1
        moves = [move for move in options if move in _PRINTABLE] + self._hints
        onward = None
        for move in moves:
            taken = self._matcher.try_consume_tokens(list(move))
            whole = taken == len(move)
            quotable = in_string and self._matcher.validate_tokens([ord('"')]) == 1
            ends = whole and (quotable or self._matcher.is_accepting())
            if whole and not onward and (allowed, move) not in self._made:
                onward = move if self._matcher.compute_logit_bias() != allowed else None
            self._matcher.rollback(taken)
            if ends:
                return move
        return onward


def _hints(constraint: Constraint) -> set[bytes]:
    """The ends of each pattern's shortest match. In `.*END`, nothing else points the way to the E."""
    in_schema = map(json.loads, _SCHEMA_PATTERN.findall(constraint.schema or ""))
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
