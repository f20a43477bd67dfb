"""What every matcher of llguidance is made with."""

from functools import cache

from llguidance import LLParserLimits, LLTokenizer

# For word lists, and for schemas with thousands of keys or members.
GENEROUS = LLParserLimits(
    initial_lexer_fuel=10_000_000, step_lexer_fuel=2_000_000, max_items_in_row=20_000, step_max_items=200_000
)


@cache
def byte_vocabulary() -> LLTokenizer:
    return LLTokenizer("byte")
