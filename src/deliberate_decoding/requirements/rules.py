"""An answer's requirements taken together."""

from collections.abc import Sequence
from dataclasses import dataclass

from deliberate_decoding.backends.grammar import check_usable
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.formats import Choice, JsonSchema
from deliberate_decoding.requirements.word_rules import WordRule

MAX_REQUIREMENTS = 50


@dataclass(frozen=True)
class Rules:
    requirements: tuple[Requirement, ...] = ()
    constraint: Constraint | None = None  # keeps all of those that a mask can

    @classmethod
    def of(cls, given: Requirement | Sequence[Requirement] | None) -> "Rules":
        listed = tuple(given) if isinstance(given, Sequence) else () if given is None else (given,)
        if not all(isinstance(rule, Requirement) for rule in listed) or len(listed) > MAX_REQUIREMENTS:
            raise InvalidInputError(
                f"requirements must be a list of at most {MAX_REQUIREMENTS}, such as Choice or Criterion"
            )
        return cls(listed, _combine([rule for rule in listed if rule.constraint]))

    @property
    def shape_the_whole(self) -> bool:
        return self.constraint is not None and self.constraint.whole


def _combine(masked: list[Requirement]) -> Constraint | None:
    if len(masked) < 2:
        return masked[0].constraint if masked else None
    names = " and ".join(type(rule).__name__ for rule in masked)
    if choice := next((rule for rule in masked if isinstance(rule, Choice)), None):
        if left := [option for option in choice.options if all(rule.is_met(option) for rule in masked)]:
            return Choice(left).constraint
        raise InvalidInputError(f"{names} contradict each other: no option meets them all")
    if any(isinstance(rule, JsonSchema) for rule in masked):
        raise InvalidInputError(f"{names} cannot be combined: put the rule into the schema, as a pattern")
    patterns = tuple(pattern for rule in masked if rule.constraint for pattern in rule.constraint.patterns)
    combined = Constraint(patterns, whole=not all(isinstance(rule, WordRule) for rule in masked))
    listed = [word for rule in masked for word in getattr(rule, "words", ())]
    if (
        listed
        and not combined.whole
        and not any(all(rule.is_met(word) for rule in masked) for word in listed)
    ):
        raise InvalidInputError(f"{names} contradict each other: no word meets them all")
    check_usable(combined, f"{names} together")
    return combined
