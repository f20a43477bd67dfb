"""A whole answer, and the parts of one that can be asked for alone."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished, Planned
from deliberate_decoding.core.messages import Message, Messages, Prompt, read_prompt, with_note
from deliberate_decoding.core.requests import Abilities
from deliberate_decoding.core.results import FinishReason, Result, Revision
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.arithmetic import find_slip
from deliberate_decoding.decoding.budget import OPEN_ENDED_STEPS, size_up
from deliberate_decoding.decoding.composer import Composer
from deliberate_decoding.decoding.draft import Draft
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.language import Language
from deliberate_decoding.decoding.options import Options
from deliberate_decoding.decoding.planning import NO_PLAN, Plan, make_plan
from deliberate_decoding.decoding.review import COVERED_IN_BARE_TEXT, Review
from deliberate_decoding.decoding.turn import Turn, Work


def conversation(prompt: Prompt, options: Options) -> Messages:
    """The messages that the model is to answer."""
    messages = read_prompt(prompt, options.system)
    return with_note(messages, wording.facts(options.context)) if options.context else messages


def answer(
    messages: Messages, options: Options, abilities: Abilities, given_plan: Sequence[str] = ()
) -> Work[Result]:
    turn = Turn(messages, options, abilities)
    draft = Draft(options.stops)
    budget = size_up(messages, turn.language, options)
    plan = NO_PLAN
    revisions: list[Revision] = []
    finish: FinishReason = "stop"
    if not options.plain:
        plan = (
            Plan(Kind.PROSE, list(given_plan), "template")
            if given_plan
            else (yield from make_plan(turn, budget))
        )
        yield Planned(list(plan.points), plan.source)
    if plan.points:
        composer = Composer(turn, draft, plan, budget)
        finish = yield from composer.compose()
        plan, revisions = replace(plan, points=composer.points), composer.revisions
    if not draft.text and not draft.stopped:
        plan, revisions = NO_PLAN, []
        asked = round(2 * (budget.words or 0) * turn.language.tokens_per_word)
        limit = options.max_tokens or max(OPEN_ENDED_STEPS * options.step_max_tokens, asked)
        finish = yield from _write_plainly(turn, draft, limit)
    text = yield from draft.close()
    if not text and not draft.stopped:
        late = turn.time_used >= 1
        raise EmptyReplyError(
            "the deadline passed before any text came" if late else "the model's reply was empty"
        )
    result = Result(
        answer=text,
        plan=plan.points,
        plan_source=plan.source,
        steps=draft.steps,
        revisions=revisions,
        finish_reason=finish,
        seconds=turn.seconds,
        usage=replace(turn.usage, reasoning_tokens=max(0, turn.usage.completion_tokens - draft.whole_tokens)),
    )
    yield Finished(result)
    return result


def _write_plainly(turn: Turn, draft: Draft, limit: int) -> Work[FinishReason]:
    chunk = yield from turn.generate(turn.messages, limit)
    while True:
        yield from draft.add(chunk.text, chunk.usage.completion_tokens)
        if draft.stopped or chunk.finish or turn.time_used >= 1:
            return "stop" if draft.stopped else chunk.finish or "length"
        chunk = yield from turn.more()


def plan_only(messages: Messages, options: Options, abilities: Abilities) -> Work[list[str]]:
    turn = Turn(messages, options, abilities)
    plan = yield from make_plan(turn, size_up(messages, turn.language, options))
    return plan.points


def review_only(
    text: str, plan: Sequence[str], done: int, options: Options, abilities: Abilities
) -> Work[list[str]]:
    opening = (Message("user", wording.TEXT_UNDER_REVIEW),)
    turn = Turn(opening, options, abilities)
    slip = find_slip(text)
    so_far = (*opening, Message("assistant", text))
    findings = [wording.wrong_sum(slip)] if slip else []
    finished, remaining = list(plan[:done]), list(plan[done:])
    review = Review(turn, so_far, finished, remaining, findings, covered_above=COVERED_IN_BARE_TEXT)
    reviewed = yield from review.run()
    if slip and abilities.scores:  # in an answer of our own, the writer would have put it right
        reviewed.plan.insert(done, wording.correction_step(slip, Language.of(text)))
    return reviewed.plan
