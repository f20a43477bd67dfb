"""Finds out what kind of request it is, by asking the model."""

from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts.calculation import CALCULATION_OR_TEXT, NEEDS_CALCULATION
from deliberate_decoding.prompts.planning import PLAINLY_WRITING, WHICH_KIND, WRITE_OR_EDIT
from deliberate_decoding.runtime.questions import Questions, one_line
from deliberate_decoding.task import Kind

_LIKELY_WRITING = 0.3
# After examples, a small model sees too much new writing, so only a sure label counts.
_SURELY_WRITING = 0.8


def kind_of(ask: Questions, messages: Messages) -> Work[Kind]:
    """Writing, unless the model finds that unlikely, and knows plain writing when it sees it."""
    kind = yield from _first_guess(ask, messages)
    if (
        kind is Kind.WRITING
        or (yield from _first_guess(ask, (Message("user", PLAINLY_WRITING),))) is not Kind.WRITING
    ):
        return Kind.WRITING
    if kind is Kind.ON_A_TEXT:
        writing = yield from ask.label(WRITE_OR_EDIT, one_line(messages[-1].content), ("write", "edit"))
        return Kind.WRITING if (writing or 0) >= _SURELY_WRITING else kind
    return kind


def needs_calculation(ask: Questions, request: str) -> Work[bool]:
    return ((yield from ask.label(NEEDS_CALCULATION, one_line(request), CALCULATION_OR_TEXT)) or 0) > 0.5


def _first_guess(ask: Questions, messages: Messages) -> Work[Kind]:
    odds = yield from ask.choose(with_note(messages, WHICH_KIND), tuple(kind.value for kind in Kind))
    return Kind.WRITING if odds.shares.get(Kind.WRITING.value, 1) >= _LIKELY_WRITING else Kind(odds.best)
