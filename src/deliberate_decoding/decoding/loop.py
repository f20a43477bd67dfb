"""A whole answer, and the parts of one that can be asked for alone."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished, Planned
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Abilities
from deliberate_decoding.core.results import Result
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.arithmetic import find_slip
from deliberate_decoding.decoding.budget import size_up
from deliberate_decoding.decoding.enforcing import write_within_rules
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.language import Language
from deliberate_decoding.decoding.options import Options
from deliberate_decoding.decoding.planning import NO_PLAN, Plan, make_plan
from deliberate_decoding.decoding.review import COVERED_IN_BARE_TEXT, Review
from deliberate_decoding.decoding.turn import Turn, Work


def answer(
    messages: Messages, options: Options, abilities: Abilities, given_plan: Sequence[str] = ()
) -> Work[Result]:
    turn = Turn(messages, options, abilities)
    budget = size_up(messages, turn.language, options)
    # Added only now, since the language and the length are those of the request alone.
    instructions = [rule.instruction for rule in options.rules.requirements]
    turn.messages = with_note(
        with_note(messages, wording.facts(options.context)), wording.rules(instructions)
    )
    plan = Plan(Kind.PROSE, list(given_plan), "template") if given_plan else NO_PLAN
    if not options.plain:
        plan = plan if given_plan else (yield from make_plan(turn, budget))
        yield Planned(list(plan.points), plan.source)
    written, requirements = yield from write_within_rules(turn, plan, budget)
    if not written.text and not written.stopped:
        late = turn.time_used >= 1
        raise EmptyReplyError(
            "the deadline passed before any text came" if late else "the model's reply was empty"
        )
    result = Result(
        answer=written.text,
        plan=written.plan.points,
        plan_source=written.plan.source,
        steps=written.steps,
        revisions=written.revisions,
        requirements=requirements,
        finish_reason=written.finish,
        seconds=turn.seconds,
        usage=replace(turn.usage, reasoning_tokens=max(0, turn.usage.completion_tokens - written.tokens)),
    )
    yield Finished(result)
    return result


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
