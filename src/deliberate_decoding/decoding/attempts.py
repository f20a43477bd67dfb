"""One try at an answer: by its plan, plainly, or in one piece under a format."""

import re
from dataclasses import dataclass, field

from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.results import FinishReason, Revision
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.budget import OPEN_ENDED_STEPS, Budget
from deliberate_decoding.decoding.composer import Composer
from deliberate_decoding.decoding.draft import Draft
from deliberate_decoding.decoding.planning import NO_PLAN, Plan
from deliberate_decoding.decoding.turn import Turn, Work

_FENCED = re.compile(r"(?s)```\w*\n(.*?)\n?```")


@dataclass(frozen=True)
class Attempt:
    text: str
    tokens: int
    finish: FinishReason
    plan: Plan
    steps: list[str]
    revisions: list[Revision] = field(default_factory=list)
    stopped: bool = False  # by a stop text, which may leave nothing


def attempt(turn: Turn, plan: Plan, budget: Budget, *, held: bool) -> Work[Attempt]:
    """A `held` one gives out no text, since it may yet be rejected."""
    if turn.rules.shape_the_whole:
        return (yield from _in_one_piece(turn, plan, _limit(turn, budget)))
    draft = Draft(turn.options.stops, held=held)
    revisions: list[Revision] = []
    finish: FinishReason = "stop"
    if plan.points:
        composer = Composer(turn, draft, plan, budget)
        finish = yield from composer.compose()
        plan, revisions = Plan(plan.kind, composer.points, plan.source), composer.revisions
    if not draft.text and not draft.stopped:
        plan, revisions = NO_PLAN, []
        finish = yield from _plainly(turn, draft, _limit(turn, budget))
    text = yield from draft.close()
    return Attempt(text, draft.whole_tokens, finish, plan, draft.steps, revisions, draft.stopped)


def _limit(turn: Turn, budget: Budget) -> int:
    asked = round(2 * (budget.words or 0) * turn.language.tokens_per_word)
    return budget.limit or max(OPEN_ENDED_STEPS * turn.options.step_max_tokens, asked)


def _plainly(turn: Turn, draft: Draft, limit: int) -> Work[FinishReason]:
    chunk = yield from turn.generate(turn.messages, limit, constraint=turn.rules.constraint)
    while True:
        yield from draft.add(chunk.text, chunk.usage.completion_tokens)
        if draft.stopped or chunk.finish or turn.time_used >= 1:
            return "stop" if draft.stopped else chunk.finish or "length"
        chunk = yield from turn.more()


def _in_one_piece(turn: Turn, plan: Plan, limit: int) -> Work[Attempt]:
    """A deadline does not cut it short: half a value would be worth nothing."""
    before = turn.usage.completion_tokens
    messages = with_note(turn.messages, wording.from_notes(plan.points) if plan.source == "model" else "")
    chunk = yield from turn.generate(messages, limit, constraint=turn.rules.constraint)
    text = chunk.text
    while not chunk.finish:
        chunk = yield from turn.more()
        text += chunk.text
    if not turn.abilities.masks:
        text = _unwrapped(text, turn)
    return Attempt(text, turn.usage.completion_tokens - before, chunk.finish, plan, [text])


def _unwrapped(text: str, turn: Turn) -> str:
    """A model that nothing forces often wraps a good answer in a code block, quotes or a full stop."""
    formats = [rule for rule in turn.rules.requirements if rule.constraint]
    readings = (text.strip(), *_FENCED.findall(text), text.strip(" \n*`\"'."))
    return next(
        (reading for reading in readings if all(rule.is_met(reading) for rule in formats)), readings[0]
    )
