"""Settles what a request is, which rules hold for it, and how it is put to the model."""

import math
from dataclasses import replace

from deliberate_decoding.budget import size_up
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.inserts import with_inserts
from deliberate_decoding.core.language import Language
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.routing import evident_kind, kind_of, needs_calculation
from deliberate_decoding.documents.room import tokens_in
from deliberate_decoding.documents.sources import ends_of
from deliberate_decoding.options import PRESETS, Options
from deliberate_decoding.prompts.writing import FACTS, as_rules
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.own import Score
from deliberate_decoding.requirements.reading.reader import stated_rules
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.requirements.shapes import InLanguage
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import both, if_it_fits
from deliberate_decoding.task import Kind, Task

_TOKENS_FOR_A_NOTE = 200  # with the chat template


def understood(ask: Questions, messages: Messages, options: Options) -> Work[Task]:
    """A caller's format or a begun reply settles the way to answer, and leaves no room for other rules."""
    rules = options.rules
    is_choice_of_words = rules.choices and not any(map(numbers_in, rules.choices))
    if options.plain or messages[-1].begun or is_choice_of_words or not ask.abilities.plans:
        return settle(ask, messages, options, rules)
    fills_window = _fills_window(ask, messages, options)
    has_a_kind = not (options.speaker or rules.shape_the_whole or fills_window)
    kind, may_calculate = (yield from _kind(ask, messages, options)) if has_a_kind else (None, True)
    stated = _stated(ask, messages, options, kind)
    if may_calculate:
        calculates, found = yield from both(_calculates(ask, messages, options, kind), stated)
    else:
        calculates, found = False, (yield from stated)
    kind = Kind.WRITING if kind is Kind.PROBLEM and not calculates else kind

    def may_mask(constraint: Constraint) -> bool:
        """A program needs its commas and capitals, and a stop text could break a format."""
        return kind is not Kind.CODE and not (constraint.whole and options.stops)

    task = settle(ask, messages, options, rules.with_stated(found, may_mask=may_mask), kind)
    return replace(task, calculates=calculates, fills_window=fills_window)


def _kind(ask: Questions, messages: Messages, options: Options) -> Work[tuple[Kind | None, bool]]:
    """And whether it may need a calculation. To explain one, with no numbers given, is writing."""
    request, has_numbers = with_material(messages, options)[-1].content, _has_numbers(messages, options)
    kind = evident_kind(request)
    if kind and not has_numbers:
        return kind, False
    # With numbers, what seems a fact or an edit may be a problem after all.
    if kind not in (Kind.WRITING, Kind.CODE):
        kind = yield from if_it_fits(kind_of(ask, request))
    return kind, kind is not Kind.CODE and (has_numbers or kind is not Kind.WRITING)


def _fills_window(ask: Questions, messages: Messages, options: Options) -> bool:
    text = "\n".join(said.content for said in with_facts(with_material(messages, options), options))
    return tokens_in(text, ask.abilities) + _TOKENS_FOR_A_NOTE > (ask.abilities.window or math.inf)


def _has_numbers(messages: Messages, options: Options) -> bool:
    whole = with_facts(with_material(messages, options), options)
    return any(map(str.isdigit, "".join(said.content for said in whole)))


def _calculates(ask: Questions, messages: Messages, options: Options, kind: Kind | None) -> Work[bool]:
    # A document is full of numbers, whatever is asked of it.
    own_words = messages[-1].content.strip() * (kind is not Kind.PROBLEM)
    request = own_words or with_material(messages, options)[-1].content
    request = ends_of(request) if kind is Kind.ON_A_TEXT else request
    return bool((yield from if_it_fits(needs_calculation(ask, request))))


def _stated(
    ask: Questions, messages: Messages, options: Options, kind: Kind | None
) -> Work[list[Requirement]]:
    if not options.read_rules or options.rules.shape_the_whole:
        return []
    first, *rest = messages
    messages = (replace(first, content=first.content.removeprefix(options.persona)), *rest)
    system_only = options.read_rules == "system" or bool(options.speaker)  # a player sets no rules
    material, is_on_a_text = options.material or "", kind is Kind.ON_A_TEXT
    return (
        yield from stated_rules(
            ask, messages, system_only=system_only, material=material, is_on_a_text=is_on_a_text
        )
    )


def with_material(messages: Messages, options: Options) -> Messages:
    *earlier, last = messages
    return (*earlier, replace(last, content="\n\n".join(filter(None, (options.material, last.content)))))


def with_facts(messages: Messages, options: Options) -> Messages:
    messages = with_inserts(messages, options.inserts)
    return with_note(messages, FACTS.format(options.context) if options.context else "")


def settle(
    ask: Questions,
    messages: Messages,
    options: Options,
    rules: Rules,
    kind: Kind | None = None,
) -> Task:
    asked, own_words = rules.find(InLanguage), messages[-1].content
    messages = with_material(messages, options)
    request, conversation = messages[-1].content, with_facts(messages, options)
    language = asked.language if asked else Language.of(own_words.strip() or request)
    system = [said.content for said in messages if said.role == "system"]
    budget = size_up("\n".join([request * (kind is not Kind.ON_A_TEXT), *system]), rules, language, options)
    length = rules.steered_length
    if length and length.bounds.least and not length.bounds.is_rough and kind is not Kind.CODE:
        kind = Kind.WRITING  # whatever it was taken for, it has a length to reach
    # A lone request states its own rules already, and the user's are never urged against a system prompt.
    told = [
        rule.instruction
        for rule in (rules.requirements if len(messages) > 1 else options.rules.requirements)
        if not (system and rule.source and rule.source in own_words)
    ]
    return Task(
        with_note(conversation, as_rules(told)),
        conversation,
        request,
        language,
        replace(rules, dictated=budget.is_long),  # too dear to write twice
        budget,
        options,
        ask,
        kind,
        samples=max(1, PRESETS[options.effort].samples) if rules.find(Score) and not options.plain else 0,
    )
