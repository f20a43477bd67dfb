"""An answer that breaks a format which the caller gave is a failure, though its text is kept."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from deliberate_decoding.core.results import Result
from deliberate_decoding.requirements.base import Requirement


def failed_if_broken(result: Result, given: Requirement | Sequence[Requirement] | None) -> Result:
    """Only rules that a mask would guarantee count. A model's opinion of a `Criterion` is no proof."""
    rules = [given] if isinstance(given, Requirement) else given or []
    formats = {rule.text for rule in rules if rule.constraint}
    broken = [rule.text for rule in result.requirements if rule.met is False and rule.text in formats]
    if not broken:
        return result
    cause = "reached its limit, and " * (result.finish_reason == "length")
    named = "; ".join(shorten(text, 200) for text in broken)
    return replace(result, finish_reason="error", error=f"the answer {cause}breaks its format: {named}")
