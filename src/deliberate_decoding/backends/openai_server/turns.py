"""The order of requests on a server whose cached prompts each serve one request at a time.

Sent side by side, questions about one text would each take a slot, and have the whole text read again there.
One after another, they find it in the slot that has just come free.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from deliberate_decoding.core.messages import Fixed
from deliberate_decoding.core.requests import UNLIMITED, Choose, Generate, ModelRequest

# A question waits for a draft that is this near its limit. A longer wait could cost it a deadline.
_NEARLY_WRITTEN = 128


@dataclass(eq=False)
class Turn:
    """A request on its way. Every one is cancelled in the end, also once it has been answered."""

    request: ModelRequest
    written: int = 0  # tokens
    cancelled: bool = False
    is_answered: bool = False
    text: str = ""
    alone: bool = False  # it did not fit the server's cache beside others
    began: float = field(default_factory=time.monotonic)

    @property
    def is_overdue(self) -> bool:
        return isinstance(self.request, Choose) and time.monotonic() - self.began > self.request.patience

    def rest_alone(self, *, continues: bool) -> "Turn | None":
        """What is left of it. None if it was alone already, or cannot go on from what it has written."""
        request = self.request
        if self.alone:
            return None
        if isinstance(request, Generate) and self.text:
            is_bound = request.tools or (request.constraint and request.constraint.whole)
            if is_bound or (request.thought and request.thought.open) or not continues:
                return None
            left = max(1, request.max_tokens - self.written) if request.max_tokens < UNLIMITED else UNLIMITED
            request = replace(request, prefix=request.prefix + self.text, max_tokens=left)
        return Turn(request, alone=True, began=self.began)


def to_wait_for(request: ModelRequest, earlier: Iterable[Turn]) -> list[Turn]:
    """Drafts gain more from running in one batch."""
    is_question = _is_a_question(request)
    return [turn for turn in earlier if turn.alone or (is_question and _leaves_cached(turn, request))]


def _is_a_question(request: ModelRequest) -> bool:
    if isinstance(request, Choose):
        return True
    return isinstance(request.messages[0].content, Fixed) and request.max_tokens <= _NEARLY_WRITTEN


def _leaves_cached(turn: Turn, question: ModelRequest) -> bool:
    other = turn.request
    if isinstance(other, Choose) or _is_a_question(other):
        text = _text(question)
        return _text(other).startswith(text[: len(text) // 2])
    return question.messages[:-2] == other.messages and other.max_tokens - turn.written <= _NEARLY_WRITTEN


def _text(request: ModelRequest) -> str:
    return "\n".join([*(message.content for message in request.messages), request.prefix])
