"""A whole answer, and the parts of one that can be asked for alone."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished, Planned
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Abilities
from deliberate_decoding.core.results import Result
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.arithmetic import find_slip
from deliberate_decoding.decoding.budget import size_up
from deliberate_decoding.decoding.enforcing import write_within_rules
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.options import Options
from deliberate_decoding.decoding.planning import NO_PLAN, Plan, make_plan
from deliberate_decoding.decoding.review import Review
from deliberate_decoding.decoding.rule_reading import Known, stated_rules
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.stated.shapes import InLanguage


def answer(
    messages: Messages, options: Options, abilities: Abilities, known: Known, given_plan: Sequence[str] = ()
) -> Work[Result]:
    turn = Turn(messages, options, abilities)
    if not given_plan:
        yield from _take_up_stated_rules(turn, known)
    budget = size_up(turn)
    # Added only now, since the rules, the language and the length are those of the request alone.
    told = turn.rules.requirements if len(messages) > 1 else options.rules.requirements
    instructions = [rule.instruction for rule in told]
    turn.messages = with_note(
        with_note(messages, wording.facts(options.context)), wording.rules(instructions)
    )
    plan = Plan(Kind.PROSE, list(given_plan), "template") if given_plan else NO_PLAN
    if not options.plain:
        plan = plan if given_plan else (yield from make_plan(turn, budget))
        turn.rules = turn.rules.for_code() if plan.kind is Kind.CODE and turn.rules.stated else turn.rules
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


def _take_up_stated_rules(turn: Turn, known: Known) -> Work[None]:
    """A caller's format leaves them no room, and what a player says to a character sets no rules."""
    options = turn.options
    if options.plain or options.speaker or turn.rules.shape_the_whole:
        return
    if options.read_rules and turn.abilities.plans:
        found = yield from stated_rules(turn, known)
        turn.rules = turn.rules.with_stated(found, may_shape=not options.stops)
        if asked := turn.rules.find(InLanguage):
            turn.language = asked.language


def plan_only(messages: Messages, options: Options, abilities: Abilities) -> Work[list[str]]:
    turn = Turn(messages, options, abilities)
    plan = yield from make_plan(turn, size_up(turn))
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
    review = Review(turn, so_far, finished, remaining, findings, own_answer=False)
    reviewed = yield from review.run()
    if slip and abilities.scores:  # in an answer of our own, the writer would have put it right
        reviewed.plan.insert(done, wording.correction_step(slip, Language.of(text)))
    return reviewed.plan
