"""From a request to a result: picks a strategy, and holds its answer to the rules."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Abilities, Work
from deliberate_decoding.core.results import RequirementResult, Result, Usage
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.requirements.formats import JsonSchema
from deliberate_decoding.requirements.reading.reader import Known
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import metered
from deliberate_decoding.strategies import planning, ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.deliberate import alone_unless_it_grows, deliberate
from deliberate_decoding.strategies.enforcing import Checked, Strategy, within_rules
from deliberate_decoding.strategies.formatted import formatted
from deliberate_decoding.strategies.frame import FRAMING
from deliberate_decoding.strategies.in_character import with_hint
from deliberate_decoding.strategies.layout import division_of
from deliberate_decoding.strategies.plain import left_alone, plain, unplanned
from deliberate_decoding.strategies.puzzled import puzzled, word_to_hide
from deliberate_decoding.strategies.routing import Kind
from deliberate_decoding.strategies.sections import sections
from deliberate_decoding.strategies.settling import kind_and_rules, settle
from deliberate_decoding.strategies.span import ROUNDING
from deliberate_decoding.strategies.vote import solve
from deliberate_decoding.task import Task

# Up to this length, a model writes about as much as it is asked to, and its own text hangs together best.
_WORDS_IN_ONE_DRAFT = 1000


def answer(
    messages: Messages, options: Options, abilities: Abilities, known: Known, given_plan: Sequence[str] = ()
) -> Work[Result]:
    ask = Questions(abilities, Clock(options.deadline))
    (written, requirements), usage = yield from metered(_write(ask, messages, options, known, given_plan))
    if not written.text and not written.stopped:
        late = ask.clock.used >= 1
        raise EmptyReplyError(
            "the deadline passed before any text came" if late else "the model's reply was empty"
        )
    unseen = max(0, usage.completion_tokens - math.ceil(written.tokens - ROUNDING))
    schema = options.rules.find(JsonSchema)
    result = Result(
        answer=written.text,
        plan=written.plan,
        plan_source=written.source or "none",
        steps=written.steps,
        revisions=written.revisions,
        requirements=requirements,
        finish_reason=written.finish,
        seconds=ask.clock.seconds,
        # What a server hides of its reasoning was written too, though no budget was charged for it.
        usage=usage + Usage(completion_tokens=usage.reasoning_tokens, reasoning_tokens=unseen),
        drafts=written.drafts,
        parsed=(yield from aside(partial(schema.parse, written.text))) if schema else None,
    )
    yield Finished(result)
    return result


def plan_only(messages: Messages, options: Options, abilities: Abilities) -> Work[list[str]]:
    task = settle(Questions(abilities, Clock()), messages, options, options.rules, Kind.WRITING)
    return (yield from planning.steps_to_write(task))


def preview(
    messages: Messages, options: Options, abilities: Abilities, known: Known
) -> Work[list[RequirementResult]]:
    """The rules that an answer would be held to."""
    _, rules = yield from kind_and_rules(Questions(abilities, Clock()), messages, options, known)
    return [RequirementResult(rule.text, None, rule.source) for rule in rules.requirements]


def _write(
    ask: Questions, messages: Messages, options: Options, known: Known, given_plan: Sequence[str]
) -> Work[Checked]:
    kind, rules = (
        (Kind.BRIEF, options.rules)
        if given_plan
        else (yield from kind_and_rules(ask, messages, options, known))
    )
    task = settle(ask, messages, options, rules, kind, given_plan)
    if world := rules.find(WithinWorld):
        task = yield from with_hint(task, world)
    task = yield from ways.with_asked_thought(task)
    if task.budget.is_long:  # too dear to write twice
        task = replace(task, rules=replace(rules, dictated=True))

    def strategy(task: Task, answer: Answer) -> Work[None]:
        return (sections if given_plan else _strategy_for(task, kind))(task, answer)

    return (yield from within_rules(task, strategy))


def _strategy_for(task: Task, kind: Kind | None) -> Strategy:
    rules = task.rules
    if rules.shape_the_whole:
        return formatted
    if task.options.plain:
        return plain
    if kind is None:
        return unplanned
    if task.abilities.continues and (division_of(rules) or any(map(rules.find, FRAMING))):
        return sections
    if kind is Kind.PROBLEM:
        return solve
    if task.abilities.plans and not (task.strange or kind is Kind.CODE) and (fill := _way_to_fill(task)):
        return fill
    if strange := word_to_hide(task):
        return partial(puzzled, strange)
    if kind is Kind.CODE or task.options.speaker or not task.abilities.plans:
        return left_alone
    return deliberate if kind is Kind.WRITING else alone_unless_it_grows


def _way_to_fill(task: Task) -> Strategy | None:
    """For an answer with a length that the model cannot be left alone to reach."""
    length = task.rules.steered_length
    if not (length and length.bounds.least):
        return sections if task.budget.is_long else None
    if length.bounds.aim > _WORDS_IN_ONE_DRAFT:
        return sections
    return None if length.bounds.is_rough else deliberate
