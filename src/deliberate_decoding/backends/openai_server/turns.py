"""The order of questions on a server whose cached prompts each serve one request at a time.

Sent side by side, questions about one text would each take a slot, and have the whole text read again there.
One after another, they find it in the slot that has just come free.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from deliberate_decoding.core.requests import Choose, Generate, ModelRequest

# A question waits for a draft that is this near its limit. A longer wait could cost it a deadline.
_NEARLY_WRITTEN = 128


@dataclass(eq=False)
class Turn:
    """A request on its way. Every one is cancelled in the end, also once it has been answered."""

    request: ModelRequest
    written: int = 0  # tokens
    cancelled: bool = False


def to_wait_for(request: ModelRequest, earlier: Iterable[Turn]) -> list[Turn]:
    if isinstance(request, Generate):  # drafts gain more from running in one batch
        return []
    return [turn for turn in earlier if _leaves_cached(turn, request)]


def _leaves_cached(turn: Turn, question: Choose) -> bool:
    other = turn.request
    if isinstance(other, Choose):
        text = _text(question)
        return _text(other).startswith(text[: len(text) // 2])
    *start, _ = question.messages
    is_about_it = tuple(start[:-1]) == other.messages
    return is_about_it and other.max_tokens - turn.written <= _NEARLY_WRITTEN


def _text(request: Choose) -> str:
    return "\n".join([*(message.content for message in request.messages), request.prefix])
