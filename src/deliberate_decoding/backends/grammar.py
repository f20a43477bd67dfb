"""A constraint as an llguidance grammar, and what can be told from one without a model."""

import json
import re
from functools import lru_cache

from llguidance import LLMatcher, LLTokenizer, regex_to_lark

from deliberate_decoding.backends.matchers import GENEROUS, byte_vocabulary
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError

_BEFORE_A_WORD = r"(?s:.*\W\p{M}*)?"  # an emoji may end in a mark, which `\W` does not take


@lru_cache(maxsize=32)
def grammar_of(constraint: Constraint, marked: bool = False) -> str:
    if constraint.schema is not None:
        from deliberate_decoding.backends.json_masks.compiler import lark_of

        schema = json.loads(constraint.local_schema or constraint.schema)
        return LLMatcher.grammar_from_lark(lark_of(schema, of_pydantic=constraint.of_pydantic, marked=marked))
    terminals = [f"/{regex_to_lark(pattern, '')}/" for pattern in constraint.patterns or ("(?s:.*)",)]
    if constraint.barred:
        holding = rf"{_BEFORE_A_WORD}(?i:{'|'.join(map(escape, constraint.barred))})(?s:\W.*)?"
        terminals.append(f"~/{regex_to_lark(holding, '')}/")
    return LLMatcher.grammar_from_lark(f"start: TEXT\nTEXT: {' & '.join(terminals)}")


def escape(text: str) -> str:
    """`re.escape` also escapes characters that the mask's dialect refuses to see escaped."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def matcher_for(
    constraint: Constraint, vocabulary: LLTokenizer | None = None, *, marked: bool = False
) -> LLMatcher:
    """Over a model's tokens, or else over bytes. If `marked`, it also tells which listed keys are missing."""
    limits = GENEROUS if constraint.schema or not constraint.whole else None
    return LLMatcher(
        vocabulary or byte_vocabulary(), grammar_of(constraint, marked), log_level=0, limits=limits
    )


def check_usable(constraint: Constraint, subject: str) -> None:
    """Refuse a constraint that cannot be compiled, costs too much, or allows no text at all."""
    matcher = matcher_for(constraint)
    if matcher.is_error():
        raise InvalidInputError(f"{subject} cannot be used: {reason(matcher)}")
    if not any(matcher.compute_logit_bias()[:256]):
        cause = "it is too costly" if "TooComplex" in matcher.stop_reason() else "no text satisfies it"
        raise InvalidInputError(f"{subject} cannot be used: {cause}")


def servers_can_mask(pattern: str) -> bool:
    """Judged by Rust's syntax, which is the strictest. llama.cpp also lacks Unicode's classes."""
    unanchored = regex_to_lark(pattern.removeprefix("^").removesuffix("$"), "")
    grammar = LLMatcher.grammar_from_lark(f"start: /{unanchored}/")
    return r"\p" not in pattern.lower() and not LLMatcher.validate_grammar(grammar)


def reason(matcher: LLMatcher) -> str:
    """The line of llguidance's error that names the cause."""
    lines = matcher.get_error().partition("<state>")[0].strip().splitlines()
    return next((line for line in lines if line.startswith("error:")), lines[0]).removeprefix("error: ")[:200]


def matches(constraint: Constraint, text: str) -> bool:
    """In linear time, whatever the pattern."""
    matcher, data = matcher_for(constraint), text.encode(errors="replace")
    return matcher.try_consume_tokens(list(data)) == len(data) and matcher.is_accepting()
