"""Settles what a request is, which rules hold for it, and how it is put to the model."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.budget import size_up
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.requirements.reading.brevity import length_by_card
from deliberate_decoding.requirements.reading.reader import Known, doubtful_rules, stated_rules
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.shapes import InLanguage
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.strategies.routing import Kind, kind_of
from deliberate_decoding.strategies.ways import as_rules
from deliberate_decoding.task import Task


def kind_and_rules(
    ask: Questions, messages: Messages, options: Options, known: Known
) -> Work[tuple[Kind | None, Rules]]:
    """A caller's format or a begun reply settles the way to answer, and leaves no room for other rules."""
    rules = options.rules
    if options.plain or rules.shape_the_whole or messages[-1].begun:
        return Kind.BRIEF, rules
    kind = Kind.BRIEF if options.speaker else (yield from kind_of(ask, with_material(messages, options)))
    if not (options.read_rules and ask.abilities.plans):
        return kind, rules
    system_only = options.read_rules == "system" or bool(options.speaker)  # a player sets no rules
    found = yield from stated_rules(
        ask,
        _without_persona(messages, options),
        known,
        system_only=system_only,
        has_material=False if options.material else (kind is Kind.ON_A_TEXT or None),
        material=options.material or "",
    )
    drafts_compete = options.effort == "high" and kind is Kind.WRITING
    if drafts_compete and not (system_only or options.material):
        doubtful = yield from doubtful_rules(ask, messages[-1])
        rules = replace(rules, doubtful=tuple(rule for rule in doubtful if rule not in found))
    has_length = Rules((*rules.requirements, *found)).count("words")
    if (world := rules.find(WithinWorld)) and not has_length:
        found += yield from length_by_card(ask, world.portrait, known)

    def may_mask(constraint: Constraint) -> bool:
        """A program needs its commas and capitals, and a stop text could break a format."""
        return kind is not Kind.CODE and not (constraint.whole and options.stops)

    return kind, rules.with_stated(found, may_mask=may_mask)


def with_material(messages: Messages, options: Options) -> Messages:
    *earlier, last = messages
    return (*earlier, replace(last, content="\n\n".join(filter(None, (options.material, last.content)))))


def with_facts(messages: Messages, options: Options) -> Messages:
    return with_note(messages, f"(Facts for this turn: {options.context})" if options.context else "")


def _without_persona(messages: Messages, options: Options) -> Messages:
    first, *rest = messages
    return (replace(first, content=first.content.removeprefix(options.persona)), *rest)


def settle(
    ask: Questions,
    messages: Messages,
    options: Options,
    rules: Rules,
    kind: Kind | None,
    plan: Sequence[str] = (),
) -> Task:
    asked, own_words = rules.find(InLanguage), messages[-1].content
    messages = with_material(messages, options)
    request = messages[-1].content
    language = asked.language if asked else Language.of(own_words.strip() or request)
    system = [said.content for said in messages if said.role == "system"]
    budget = size_up(
        "\n".join([request * (kind is not Kind.ON_A_TEXT), *system]), rules, language, options, len(plan)
    )
    # A lone request states its own rules already.
    told = rules.requirements if len(messages) > 1 else options.rules.requirements
    messages = with_note(with_facts(messages, options), as_rules([rule.instruction for rule in told]))
    return Task(messages, request, language, rules, budget, options, ask.abilities, ask.clock, tuple(plan))
