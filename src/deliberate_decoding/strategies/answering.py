"""From a request to a result: settles the task, picks a strategy and holds its answer to the rules."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from deliberate_decoding.budget import size_up
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Finished
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Abilities, Work
from deliberate_decoding.core.results import RequirementResult, Result, Usage
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.requirements.formats import JsonSchema
from deliberate_decoding.requirements.reading.brevity import length_by_card
from deliberate_decoding.requirements.reading.reader import Known, stated_rules
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.shapes import InLanguage
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import metered
from deliberate_decoding.strategies import planning, ways
from deliberate_decoding.strategies.answer import Answer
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
    task = _task(Questions(abilities, Clock()), messages, options, options.rules, Kind.WRITING)
    return (yield from planning.steps_to_write(task))


def preview(
    messages: Messages, options: Options, abilities: Abilities, known: Known
) -> Work[list[RequirementResult]]:
    """The rules that an answer would be held to."""
    _, rules = yield from _kind_and_rules(Questions(abilities, Clock()), messages, options, known)
    return [RequirementResult(rule.text, None, rule.source) for rule in rules.requirements]


def _write(
    ask: Questions, messages: Messages, options: Options, known: Known, given_plan: Sequence[str]
) -> Work[Checked]:
    kind, rules = (
        (Kind.BRIEF, options.rules)
        if given_plan
        else (yield from _kind_and_rules(ask, messages, options, known))
    )
    task = replace(
        _task(ask, _with_material(messages, options), options, rules, kind), asks=tuple(given_plan)
    )
    if world := rules.find(WithinWorld):
        task = yield from with_hint(task, world)
    task = yield from ways.with_asked_thought(task)
    if task.budget.is_long:  # too dear to write twice
        task = replace(task, rules=replace(rules, dictated=True))

    def strategy(task: Task, answer: Answer) -> Work[None]:
        return (sections if given_plan else _strategy_for(task, kind))(task, answer)

    return (yield from within_rules(task, strategy))


def _kind_and_rules(
    ask: Questions, messages: Messages, options: Options, known: Known
) -> Work[tuple[Kind | None, Rules]]:
    """A caller's format or a begun reply settles the way to answer, and leaves no room for other rules."""
    rules = options.rules
    if options.plain or rules.shape_the_whole or messages[-1].begun:
        return Kind.BRIEF, rules
    kind = Kind.BRIEF if options.speaker else (yield from kind_of(ask, _with_material(messages, options)))
    if not (options.read_rules and ask.abilities.plans):
        return kind, rules
    found = yield from stated_rules(
        ask,
        _without_persona(messages, options),
        known,
        system_only=options.read_rules == "system" or bool(options.speaker),  # a player sets no rules
        has_material=False if options.material else (kind is Kind.ON_A_TEXT or None),
        material=options.material or "",
    )
    has_length = Rules((*rules.requirements, *found)).count("words")
    if (world := rules.find(WithinWorld)) and not has_length:
        found += yield from length_by_card(ask, world.portrait, known)

    def may_mask(constraint: Constraint) -> bool:
        """A program needs its commas and capitals, and a stop text could break a format."""
        return kind is not Kind.CODE and not (constraint.whole and options.stops)

    return kind, rules.with_stated(found, may_mask=may_mask)


def _with_material(messages: Messages, options: Options) -> Messages:
    *earlier, last = messages
    return (*earlier, replace(last, content="\n\n".join(filter(None, (options.material, last.content)))))


def _without_persona(messages: Messages, options: Options) -> Messages:
    first, *rest = messages
    return (replace(first, content=first.content.removeprefix(options.persona)), *rest)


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
    if must_fill and task.abilities.plans and not (task.strange or kind is Kind.CODE):
        return sections
    return deliberate if kind is Kind.WRITING else left_alone
