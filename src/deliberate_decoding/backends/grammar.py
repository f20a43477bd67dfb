"""A constraint as an llguidance grammar, and what can be told from one without a model."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache

from llguidance import LLMatcher, LLParserLimits, LLTokenizer, regex_to_lark

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError

# Bytes that lead out of a JSON value come first, and those that lead deeper come last.
_CLOSERS = b'}]",:0.'
_BY_PREFERENCE = bytes(
    dict.fromkeys(_CLOSERS + bytes(range(127, 31, -1)).translate(None, b"{[\\") + bytes(range(256)))
)
_LONGEST_CLOSING = 2_000
_FUEL_FOR_WORD_LISTS = 10_000_000
_LITERAL = re.compile(r"\\[^\w\s]|[^\\\[\](){}|*+?.^$]")
_NOT_LITERAL = re.compile(r"(?<!\\)(?:\[.*?\]|\{.*?\}|\(\?\w*:?|\\\w)")


@lru_cache(maxsize=32)
def grammar_of(constraint: Constraint) -> str:
    if constraint.schema is not None:
        # Free white space would let a model spend its whole budget on it.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        schema = json.loads(constraint.schema) | {"x-guidance": layout}
        return LLMatcher.grammar_from_json_schema(schema)
    terminals = " & ".join(f"/{regex_to_lark(pattern, '')}/" for pattern in constraint.patterns)
    return LLMatcher.grammar_from_lark(f"start: TEXT\nTEXT: {terminals}")


@cache
def _bytes() -> LLTokenizer:
    return LLTokenizer("byte")


def matcher_for(constraint: Constraint, vocabulary: LLTokenizer | None = None) -> LLMatcher:
    """Over a model's tokens, or else over bytes."""
    limits = None if constraint.whole else LLParserLimits(initial_lexer_fuel=_FUEL_FOR_WORD_LISTS)
    return LLMatcher(vocabulary or _bytes(), grammar_of(constraint), log_level=0, limits=limits)


def check_usable(constraint: Constraint, subject: str) -> None:
    """Refuse a constraint that cannot be compiled, costs too much, or allows no text at all."""
    matcher = matcher_for(constraint)
    if matcher.is_error():
        raise InvalidInputError(f"{subject} cannot be used: {reason(matcher)}")
    if not any(matcher.compute_logit_bias()[:256]):
        cause = "it is too costly" if "TooComplex" in matcher.stop_reason() else "no text satisfies it"
        raise InvalidInputError(f"{subject} cannot be used: {cause}")


def reason(matcher: LLMatcher) -> str:
    """The line of llguidance's error that names the cause."""
    lines = matcher.get_error().partition("<state>")[0].strip().splitlines()
    return next((line for line in lines if line.startswith("error:")), lines[0]).removeprefix("error: ")[:200]


def matches(constraint: Constraint, text: str) -> bool:
    """In linear time, whatever the pattern."""
    return _completes(matcher_for(constraint), text.encode())


def _completes(matcher: LLMatcher, text: bytes) -> bool:
    trial = matcher.deep_copy()
    return trial.try_consume_tokens(list(text)) == len(text) and trial.is_accepting()


def closing(constraint: Constraint, written: bytes) -> bytes | None:
    """A short way to make `written` whole, if one can be found."""
    matcher = matcher_for(constraint)
    matcher.consume_tokens(list(written))
    endings = [ending for ending in _likely_endings(constraint, written) if _completes(matcher, ending)]
    if (walked := _walk_out(matcher, min(map(len, endings), default=_LONGEST_CLOSING))) is not None:
        endings.append(walked)
    return min(endings, key=len, default=None)


def _likely_endings(constraint: Constraint, written: bytes) -> Iterator[bytes]:
    """The rest of a choice, or a pattern's own last letters, to which nothing else would point the way."""
    yield from (choice.encode().removeprefix(written) for choice in constraint.choices)
    for pattern in constraint.patterns:
        letters = "".join(found[-1] for found in _LITERAL.findall(_NOT_LITERAL.sub("", pattern[-400:])))
        yield from (letters[start:].encode() for start in range(len(letters)))


def _walk_out(matcher: LLMatcher, longest: int) -> bytes | None:
    path = bytearray()
    while not matcher.is_accepting():
        allowed = matcher.compute_logit_bias()
        options = [byte for byte in _BY_PREFERENCE if allowed[byte]]
        if not options or len(path) > longest:
            return None
        path.append(_best_byte(matcher, options, allowed))
        matcher.consume_token(path[-1])
    return bytes(path)


def _best_byte(matcher: LLMatcher, options: list[int], allowed: bytes) -> int:
    """The first that changes what may follow: any other only makes a string or a run longer."""
    if options[0] in b"}]" and not allowed[ord("x")]:  # outside a string, a bracket always leads out
        return options[0]
    for byte in options:
        if byte > 127 or byte == ord("\\"):
            continue
        matcher.consume_token(byte)
        moved_on = matcher.is_accepting() or matcher.compute_logit_bias() != allowed
        matcher.rollback(1)
        if moved_on:
            return byte
    return next((byte for byte in options if chr(byte).isalnum()), options[0])
