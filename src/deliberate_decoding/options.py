"""The settings of one answer, checked once."""

import sys
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, TypeGuard, get_args

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.inserts import Insert
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.core.outline import Outline
from deliberate_decoding.core.requests import Sampling
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.policies import Policy, Secret
from deliberate_decoding.requirements.rules import Rules

MAX_STOPS, MAX_STOP_CHARACTERS = 32, 200

Effort = Literal["low", "medium", "high"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
# OpenAI's `reasoning_effort` has more levels than we do.
REASONING_EFFORTS: dict[str, Effort] = {
    "none": "low", "minimal": "low", "low": "low", "medium": "medium",
    "high": "high", "xhigh": "high", "max": "high",
}  # fmt: skip
RuleReading = bool | Literal["system"]


@dataclass(frozen=True)
class Preset:
    """What an effort may spend."""

    asks: int  # the most things that a plan lists
    ways: int  # whole drafts of a piece of writing, each made in another way
    samples: int  # drafts that are sampled beside a repair, or for a Score to choose among
    voters: int  # on a choice
    lead: int  # in votes, at which the other voters are dropped
    programs: int  # that restate a draft whose result is in doubt
    rewrites: int  # of code that fails, side by side in each try


PRESETS: dict[Effort, Preset] = {
    "low": Preset(asks=0, ways=1, samples=0, voters=1, lead=1, programs=1, rewrites=1),
    "medium": Preset(asks=8, ways=1, samples=2, voters=3, lead=2, programs=3, rewrites=5),
    "high": Preset(asks=8, ways=5, samples=4, voters=7, lead=3, programs=6, rewrites=10),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    effort: Effort = "medium"
    num_rounds: int = 3
    max_plan_tokens: int = 200
    step_max_tokens: int = 100
    max_tokens: int | None = None
    system: str | None = None
    material: str | None = None  # a text to work on, put before the request and never read for rules
    context: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repetition_penalty: float | None = None
    logit_bias: Mapping[int, float] | None = None
    seed: int | None = None
    chat_template_kwargs: Mapping[str, Any] | None = None
    stop: str | Sequence[str] | None = None
    deadline: float | None = None
    plain: bool = False
    read_rules: RuleReading = True
    requirements: Requirement | Sequence[Requirement] | None = None
    plan: Outline | str | Sequence[str] | None = None
    plan_only: bool = False  # the answer is a plan, for the caller to edit
    written: Sequence[str] = ()  # the first steps of that plan, from an answer that was interrupted
    speaker: str | None = None  # the character who replies
    persona: str = ""  # the start of `system` that its card gave, which sets no rules
    conduct: str = ""  # our own directions within that, which hold no secret
    inserts: Sequence[Insert] = ()  # that its card places in the chat
    event_loop: AbstractEventLoop | None = None  # the caller's, on which its async checks run

    def __post_init__(self) -> None:
        for name in ("num_rounds", "max_plan_tokens", "step_max_tokens"):
            check_count(name, getattr(self, name))
        if self.effort not in EFFORTS:
            raise InvalidInputError(f"effort must be one of {', '.join(EFFORTS)}, not {self.effort!r}")
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens)
        self._check_sampling()
        self._check_plan()
        self._require_number("deadline", lambda seconds: seconds > 0, "above 0 seconds")
        self._require("system", is_text(self.system), "text")
        self._require("material", is_text(self.material), "text")
        self._require("context", is_text(self.context), "text")
        self._require("plain", isinstance(self.plain, bool), "True or False")
        reading = isinstance(self.read_rules, bool) or self.read_rules == "system"
        self._require("read_rules", reading, 'True, False or "system"')
        self._require("chat_template_kwargs", isinstance(self.chat_template_kwargs, Mapping), "a mapping")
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

    def _check_plan(self) -> None:
        is_list = isinstance(self.written, Sequence) and not isinstance(self.written, str)
        self._require("written", is_list and all(map(is_text, self.written)), "a list of texts")
        if self.plan is not None and not self.outline:
            raise InvalidInputError("the plan has no steps")
        if self.written and not (self.outline and len(self.written) < len(self.outline.steps)):
            raise InvalidInputError("written needs a plan with steps that are still to be written")
        self._require("plan_only", isinstance(self.plan_only, bool), "True or False")
        if (self.outline or self.plan_only) and (self.plain or self.rules.shape_the_whole):
            raise InvalidInputError("a plan cannot be combined with plain decoding or a format")
        if self.plan_only and not all(isinstance(one, Policy | Secret) for one in self.rules.requirements):
            raise InvalidInputError("plan_only cannot be combined with a character or a rule for the answer")
        if not all(map(self.rules.allow, self.written)):
            raise InvalidInputError("written breaks a rule on the answer's words")

    def _check_sampling(self) -> None:
        self._require_number("temperature", lambda value: value >= 0, "0 or more")
        self._require_number("top_p", lambda value: 0 < value <= 1, "above 0 and at most 1")
        self._require_number("min_p", lambda value: 0 <= value <= 1, "from 0 to 1")
        self._require_number("repetition_penalty", lambda value: value > 0, "above 0")
        for name in ("frequency_penalty", "presence_penalty"):
            self._require_number(name, lambda value: abs(value) <= 2, "from -2 to 2")
        self._require("seed", _is_whole(self.seed), "a whole number")
        self._require("top_k", _is_whole(self.top_k) and (self.top_k or 0) >= 0, "a whole number, 0 or more")
        biases = isinstance(self.logit_bias, Mapping) and all(
            _is_whole(token) and token >= 0 and _is_number(bias) and abs(bias) <= 100
            for token, bias in self.logit_bias.items()
        )
        self._require("logit_bias", biases, "a mapping of token ids to numbers from -100 to 100")

    @cached_property
    def sampling(self) -> Sampling:
        given = {field.name: getattr(self, field.name, None) for field in fields(Sampling)}
        return Sampling(**{name: value for name, value in given.items() if value is not None})

    @cached_property
    def outline(self) -> Outline | None:
        outline = Outline.of(() if self.plan is None else self.plan)
        return outline if outline.steps else None

    @cached_property
    def rules(self) -> Rules:
        return Rules.of(self.requirements)

    def _require(self, name: str, holds: bool, expected: str) -> None:
        value = getattr(self, name)
        if value is not None and not holds:
            raise InvalidInputError(f"{name} must be {expected}, not {value!r}")

    def _require_number(self, name: str, holds: Callable[[float], bool], expected: str) -> None:
        value = getattr(self, name)
        self._require(name, _is_number(value) and holds(value), expected)

    @property
    def stops(self) -> tuple[str, ...]:
        return (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())


def check_count(name: str, value: object) -> None:
    if not _is_whole(value) or value < 1:
        raise InvalidInputError(f"{name} must be a whole number of at least 1, not {value!r}")
    if value > sys.maxsize:
        raise InvalidInputError(f"{name} must be at most {sys.maxsize}")


def _is_whole(value: object) -> TypeGuard[int]:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
