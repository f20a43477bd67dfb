"""The settings of one answer, checked once."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.rules import Rules

MAX_STOPS, MAX_STOP_CHARACTERS = 32, 200

Effort = Literal["low", "medium", "high"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)


@dataclass(frozen=True, kw_only=True)
class Options:
    effort: Effort = "medium"
    num_rounds: int = 3
    max_plan_tokens: int = 200
    step_max_tokens: int = 100
    max_tokens: int | None = None
    system: str | None = None
    context: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: str | Sequence[str] | None = None
    deadline: float | None = None
    plain: bool = False
    read_rules: bool = True
    requirements: Requirement | Sequence[Requirement] | None = None
    speaker: str | None = None  # the character who replies

    def __post_init__(self) -> None:
        for name in ("num_rounds", "max_plan_tokens", "step_max_tokens"):
            check_count(name, getattr(self, name))
        if self.effort not in EFFORTS:
            raise InvalidInputError(f"effort must be one of {', '.join(EFFORTS)}, not {self.effort!r}")
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens)
        temperature, top_p, deadline = self.temperature, self.top_p, self.deadline
        self._require("temperature", _is_number(temperature) and (temperature or 0) >= 0, "0 or more")
        self._require("top_p", _is_number(top_p) and 0 < (top_p or 0) <= 1, "above 0 and at most 1")
        self._require("deadline", _is_number(deadline) and (deadline or 0) > 0, "above 0 seconds")
        self._require(
            "seed", isinstance(self.seed, int) and not isinstance(self.seed, bool), "a whole number"
        )
        self._require("system", is_text(self.system), "text")
        self._require("context", is_text(self.context), "text")
        for name in ("plain", "read_rules"):
            self._require(name, isinstance(getattr(self, name), bool), "True or False")
        texts = isinstance(self.stop, Sequence) and all(isinstance(s, str) and s for s in self.stops)
        self._require("stop", texts, "a text or a list of texts, none of them empty")
        if len(self.stops) > MAX_STOPS or any(len(stop) > MAX_STOP_CHARACTERS for stop in self.stops):
            raise InvalidInputError(
                f"stop takes at most {MAX_STOPS} texts of {MAX_STOP_CHARACTERS} characters"
            )
        if self.rules.constraint and self.stops:
            raise InvalidInputError(
                "stop cannot be combined with a format or a word rule, which it could break"
            )

    @cached_property
    def rules(self) -> Rules:
        return Rules.of(self.requirements)

    def _require(self, name: str, holds: bool, expected: str) -> None:
        value = getattr(self, name)
        if value is not None and not holds:
            raise InvalidInputError(f"{name} must be {expected}, not {value!r}")

    @property
    def stops(self) -> tuple[str, ...]:
        return (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise InvalidInputError(f"{name} must be a whole number of at least 1, not {value!r}")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
