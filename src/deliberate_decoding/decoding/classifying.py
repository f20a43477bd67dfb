"""Finds out what kind of request it is, before anything is planned."""

from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.decoding import kind_wording as wording
from deliberate_decoding.decoding.budget import Budget
from deliberate_decoding.decoding.kinds import Kind, asks_for_a_sum, asks_for_an_essay
from deliberate_decoding.decoding.turn import Turn, Work

# A wrongly chosen kind does more harm than prose does, so any other must be chosen clearly.
_CLEAR_CHOICE = 0.6
_SURE_ESSAY = 0.85
_LONGEST_OPENING = 300
_LONGEST_GREETING = 4
_LONGEST_BRIEF_REQUEST = 30


def classify(turn: Turn, budget: Budget) -> Work[Kind]:
    kind, length = (yield from kind_of(turn, turn.messages)), len(words(turn.request))
    if kind is Kind.BRIEF and length > _LONGEST_GREETING:
        control = yield from kind_of(turn, (Message("user", wording.CONTROL_REQUEST),))
        kind = Kind.PROSE if control is Kind.BRIEF else kind
    if kind is Kind.BRIEF and (budget.words or budget.parts or length > _LONGEST_BRIEF_REQUEST):
        return Kind.FORM
    if kind is Kind.PROSE and (budget.shaped or not (yield from _is_an_essay(turn, budget))):
        return Kind.FORM
    return kind


def _is_an_essay(turn: Turn, budget: Budget) -> Work[bool]:
    """Later lines are material to work on. A model that doubts a plain case is not believed."""
    opening = turn.request.strip().partition("\n")[0][:_LONGEST_OPENING]
    if budget.parts or budget.is_long or asks_for_an_essay(opening):
        return True
    for line in (opening, wording.CONTROL_REQUEST):
        odds = yield from turn.label(wording.IS_AN_ESSAY, line, wording.ESSAY_OR_OTHER)
        if (odds or 0) >= _SURE_ESSAY:
            return line is opening
    return True


def kind_of(turn: Turn, messages: Messages) -> Work[Kind]:
    odds = yield from turn.choose(with_note(messages, wording.WHICH_KIND), tuple(wording.KIND_LABELS))
    clear = odds.best is not None and odds.shares[odds.best] >= _CLEAR_CHOICE
    kind = wording.KIND_LABELS[odds.best] if odds.best and clear else Kind.PROSE
    # Told as a story, a word problem looks to a small model like prose or a schedule.
    return Kind.PROBLEM if kind in (Kind.PROSE, Kind.FORM) and asks_for_a_sum(messages[-1].content) else kind
