"""What every requirement has, and those that no mask can keep."""

import inspect
from collections.abc import Callable

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.messages import is_text


class Requirement:
    text: str  # as the result lists it
    source: str | None = None  # the words that it was read from
    constraint: Constraint | None = None
    fully_masked = True  # an answer that keeps its constraint meets it
    may_be_slow = False  # it runs a caller's code, so it is checked while the model goes on for others
    steered = False  # it is seen to while the answer is written, and no text is held back for it

    @property
    def instruction(self) -> str:
        """As the model is told it."""
        return self.text

    @property
    def identity(self) -> object:
        """What the caller gave, as JSON data. Unlike the wording, it never changes between versions."""
        return self.text

    def is_met(self, answer: str) -> bool | None:
        """None if code cannot tell."""
        return None

    def complaint(self, answer: str) -> str:
        """What the model is told of an answer that broke the rule."""
        return self.instruction

    def reminder(self, unfinished: str) -> str:
        """What the rest of an answer still has to do."""
        return ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"


class Criterion(Requirement):
    """A question about the answer, to which the model must be able to say yes."""

    def __init__(self, question: str) -> None:
        if not (is_text(question) and question.strip()):
            raise InvalidInputError("Criterion needs a yes/no question")
        self.text = question.strip()

    @property
    def instruction(self) -> str:
        return f'A reader must be able to say yes to this: "{self.text}"'


class Unchecked(Requirement):
    """A rule that was read and has no check in code. The model weighs drafts by it, and gives no verdict."""

    instruction = ""  # the conversation says it already

    def __init__(self, text: str) -> None:
        self.text = text

    def complaint(self, answer: str) -> str:
        return self.text


class WithinWorld(Requirement):
    """A character shows no knowledge from outside its `setting`. Its `portrait` adds its `manner`."""

    instruction = ""  # its system prompt says so already

    def __init__(self, name: str, setting: str, manner: str = "") -> None:
        self.name, self.setting, self.portrait = name, setting, f"{setting}\n{manner}".strip()
        self.text = f"Know only what {name} could know"

    def complaint(self, answer: str) -> str:
        return f"{self.name} cannot know that. Say only that it means nothing to you, and make no guess"


class Check(Requirement):
    """A function that is true of a good answer. The model is told `text`, or the function's docstring."""

    may_be_slow = True

    def __init__(self, function: Callable[[str], object], text: str | None = None) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise InvalidInputError("Check needs a plain function that takes the answer")
        self._function = function
        own_doc = function.__doc__ if hasattr(function, "__name__") else None
        self._described = (text or own_doc or "").strip()
        self.text = self._described or getattr(function, "__name__", "a check")

    @property
    def instruction(self) -> str:
        return self._described

    def is_met(self, answer: str) -> bool:
        try:
            verdict = self._function(answer)
            if isinstance(verdict, tuple):  # (False, "why") would pass as true
                raise TypeError("it must return true or false, not a tuple")
            return bool(verdict)
        except Exception as error:  # one answer's failure must not sink a batch
            raise InvalidInputError(f"the check {self.text!r} failed: {first_line(error)}") from error
