"""From a request to a result: settles the task, picks a strategy and holds its answer to the rules."""

import math
from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.budget import size_up
from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Abilities, Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.requirements.reading.reader import Known, stated_rules
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.shapes import InLanguage
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import metered
from deliberate_decoding.strategies import planning
from deliberate_decoding.strategies.deliberate import deliberate
from deliberate_decoding.strategies.enforcing import Checked, Strategy, as_rules, within_rules
from deliberate_decoding.strategies.formatted import formatted
from deliberate_decoding.strategies.frame import FRAMING
from deliberate_decoding.strategies.in_character import with_hint
from deliberate_decoding.strategies.layout import division_of
from deliberate_decoding.strategies.plain import left_alone, plain, unplanned
from deliberate_decoding.strategies.routing import Kind, kind_of
from deliberate_decoding.strategies.sections import sections
from deliberate_decoding.strategies.span import ROUNDING
from deliberate_decoding.strategies.vote import solve
from deliberate_decoding.task import Task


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
    result = Result(
        answer=written.text,
        plan=written.plan,
        plan_source=written.source or "none",
        steps=written.steps,
        revisions=written.revisions,
        requirements=requirements,
        finish_reason=written.finish,
        seconds=ask.clock.seconds,
        usage=replace(usage, reasoning_tokens=unseen),
        drafts=written.drafts,
    )
    yield Finished(result)
    return result


def plan_only(messages: Messages, options: Options, abilities: Abilities) -> Work[list[str]]:
    task = _task(Questions(abilities, Clock()), messages, options, options.rules, Kind.WRITING)
    return (yield from planning.steps_to_write(task))


def _write(
    ask: Questions, messages: Messages, options: Options, known: Known, given_plan: Sequence[str]
) -> Work[Checked]:
    rules = options.rules
    kind: Kind | None = Kind.BRIEF
    # A caller's plan or format settles the way to answer, and a player's words to a character set no rules.
    if not (options.plain or given_plan or options.speaker or rules.shape_the_whole):
        kind = yield from kind_of(ask, messages)
        rules = yield from _with_stated_rules(ask, messages, options, known, kind)
    task = replace(_task(ask, messages, options, rules, kind), asks=tuple(given_plan))
    if world := rules.find(WithinWorld):
        task = yield from with_hint(task, world)
    return (yield from within_rules(task, sections if given_plan else _strategy_for(task, kind)))


def _with_stated_rules(
    ask: Questions, messages: Messages, options: Options, known: Known, kind: Kind | None
) -> Work[Rules]:
    if not (options.read_rules and ask.abilities.plans):
        return options.rules
    # The text to be worked on may hold sentences that look like rules, so its message is left to the model.
    found = yield from stated_rules(ask, messages, known, of_request=kind is not Kind.ON_A_TEXT)
    rules = options.rules.with_stated(found, may_shape=not options.stops)
    return rules.for_code() if kind is Kind.CODE and rules.stated else rules


def _task(ask: Questions, messages: Messages, options: Options, rules: Rules, kind: Kind | None) -> Task:
    request = messages[-1].content
    asked = rules.find(InLanguage)
    language = asked.language if asked else Language.of(request)
    system = [said.content for said in messages if said.role == "system"]
    budget = size_up("\n".join([request * (kind is not Kind.ON_A_TEXT), *system]), rules, language, options)
    # A lone request states its own rules already.
    told = rules.requirements if len(messages) > 1 else options.rules.requirements
    facts = f"(Facts for this turn: {options.context})" if options.context else ""
    messages = with_note(with_note(messages, facts), as_rules([rule.instruction for rule in told]))
    return Task(messages, request, language, rules, budget, options, ask.abilities, ask.clock)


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
    length = rules.count("words")
    must_fill = task.budget.is_long or (length and length.steered and length.bounds.least)
    if must_fill and task.abilities.plans and not (task.beyond_speaker or kind is Kind.CODE):
        return sections
    return deliberate if kind is Kind.WRITING else left_alone
