"""What a token mask can guarantee of a text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constraint:
    """JSON under `schema`, or a text that matches all of `patterns` from end to end."""

    patterns: tuple[str, ...] = ()
    schema: str | None = None  # as JSON text
    choices: tuple[str, ...] = ()  # the same as `patterns`, for servers that take no pattern
    # It shapes the whole answer. Otherwise it holds word by word, and an answer may be written in steps.
    whole: bool = True
    barred: tuple[str, ...] = ()  # words and phrases that the text does not hold, in any letter case
    # What a local model is held to, where that says more than `schema`, which servers must be able to take.
    local_schema: str | None = None
    of_pydantic: bool = False  # its patterns are in Pydantic's dialect, and not in JavaScript's
