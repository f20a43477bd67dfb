"""A caller's own functions as requirements."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Number
from typing import SupportsFloat

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.requirements.base import Requirement

MAX_REASON_CHARACTERS = 2000


@dataclass(frozen=True)
class Verdict:
    """What a `Check` may return. `passed` is None where it cannot tell. The model is shown the reason."""

    passed: bool | None
    reason: str | None = None

    def __bool__(self) -> bool:
        return bool(self.passed)


class _Function(Requirement):
    def __init__(self, function: Callable[[str], object], text: str | None = None) -> None:
        if not callable(function) or not (text is None or is_text(text)):
            raise InvalidInputError(f"{type(self).__name__} needs a function that takes the answer")
        self.function = function
        own_doc = function.__doc__ if hasattr(function, "__name__") else None
        self._described = (text or own_doc or "").strip()
        self.text = self._described or getattr(function, "__name__", f"a {type(self).__name__.lower()}")


class Check(_Function):
    """A function that is true of a good answer. The model is told `text`, or the function's docstring."""

    @property
    def instruction(self) -> str:
        return self._described

    def read(self, value: object) -> Verdict:
        """A reward of -0.7, or (False, "why"), would pass as true. A count of matches is what it seems."""
        verdict = value if isinstance(value, Verdict) else Verdict(bool(_plain(value)))
        said = _plain(value.passed if isinstance(value, Verdict) else value)
        if isinstance(said, tuple) or (
            isinstance(said, Number) and not (isinstance(said, int) and said >= 0)
        ):
            raise InvalidInputError(
                f"the check {self.text!r} returned {said!r:.80}: return a bool or a Verdict, "
                "or use Score for a number"
            )
        reason = None if verdict.reason is None else str(verdict.reason)[:MAX_REASON_CHARACTERS]
        return Verdict(None if verdict.passed is None else bool(verdict.passed), reason)


class Score(_Function):
    """A function that gives any number for an answer. Among drafts that pass, the highest wins."""

    instruction = ""

    def read(self, value: object) -> float:
        number = _plain(value)
        if not isinstance(number, SupportsFloat) or math.isnan(number):
            raise InvalidInputError(f"the score {self.text!r} returned {value!r:.80}, which is not a number")
        return float(number)


def _plain(value: object) -> object:
    """The Python value in one of NumPy's or torch's."""
    return value.tolist() if hasattr(value, "tolist") else value
