"""A constraint as an llguidance grammar, and what can be told from one without a model."""

import json
import re
from functools import cache, lru_cache

from llguidance import LLMatcher, LLParserLimits, LLTokenizer, regex_to_lark

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError

_FUEL_FOR_WORD_LISTS = 10_000_000
_BEFORE_A_WORD = r"(?s:.*\W\p{M}*)?"  # an emoji may end in a mark, which `\W` does not take


@lru_cache(maxsize=32)
def grammar_of(constraint: Constraint) -> str:
    if constraint.schema is not None:
        # Free white space would let a model spend its whole budget on it.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        schema = json.loads(constraint.schema) | {"x-guidance": layout}
        return LLMatcher.grammar_from_json_schema(schema)
    terminals = [f"/{regex_to_lark(pattern, '')}/" for pattern in constraint.patterns or ("(?s:.*)",)]
    if constraint.barred:
        holding = rf"{_BEFORE_A_WORD}(?i:{'|'.join(map(escape, constraint.barred))})(?s:\W.*)?"
        terminals.append(f"~/{regex_to_lark(holding, '')}/")
    return LLMatcher.grammar_from_lark(f"start: TEXT\nTEXT: {' & '.join(terminals)}")


def escape(text: str) -> str:
    """`re.escape` also escapes characters that the mask's dialect refuses to see escaped."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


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
    matcher, data = matcher_for(constraint), text.encode(errors="replace")
    return matcher.try_consume_tokens(list(data)) == len(data) and matcher.is_accepting()
