"""Answers anew from all of a document, if the passages that a search found did not hold the answer.

It is no repair: the first answer never saw the text, so the second need not keep even its refusal.
"""

from collections.abc import Callable
from contextlib import suppress

from deliberate_decoding.core.errors import EmptyReplyError, PromptTooLongError, ServerError
from deliberate_decoding.core.events import Event, Progress
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.documents.reading import AsShown, read
from deliberate_decoding.options import Options
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import filtered
from deliberate_decoding.verifiers.sources.verifier import finds_no_support

_READ_AGAIN = "read the whole document, since the passages that were found did not answer"


def well_read(
    ask: Questions, messages: Messages, options: Options, answer: Callable[[AsShown], Work[tuple[State, T]]]
) -> Work[tuple[State, T]]:
    shown = yield from read(ask, messages, options)
    _, _, reading = shown
    if not (reading and reading.is_partial):
        return (yield from answer(shown))
    (state, rest), events = yield from _unseen(answer(shown))
    # At the same pace, the whole text must be read within the deadline.
    if finds_no_support(state.evidence) and ask.clock.used < reading.share_read:
        with suppress(EmptyReplyError, PromptTooLongError, ServerError):
            shown = yield from read(ask, messages, options, in_full=True)
            (second, its_rest), its_events = yield from _unseen(answer(shown))
            if second.draft.text and not _is_a_guess(second):
                state = second.with_draft(second.draft.noting(_READ_AGAIN))
                rest, events = its_rest, its_events
    yield from events
    return state, rest


def _is_a_guess(state: State) -> bool:
    return finds_no_support(state.evidence) and not any(one.passed for one in state.evidence)


def _unseen(work: Work[T]) -> Work[tuple[T, list[Event]]]:
    """The work's value, and its events, of which only the progress was passed on."""
    held: list[Event] = []

    def is_passed_on(event: Event) -> bool:
        if not isinstance(event, Progress):
            held.append(event)
        return isinstance(event, Progress)

    return (yield from filtered(work, is_passed_on)), held
