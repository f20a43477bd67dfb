"""Reads the rules that a conversation's instructions state, and keeps those that hold on this turn."""

import hashlib
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.reading.conditions import (
    Condition,
    branches,
    condition_in,
    heading_over,
    opposite,
    surely_holds,
)
from deliberate_decoding.requirements.reading.demands import ODDS_FOR_A_TEST, odds_of_a_rule, read_sentence
from deliberate_decoding.requirements.reading.material import instructions_in, unenclosed
from deliberate_decoding.requirements.reading.schema import UNCHECKED, Statement, Test, merged, rules_of
from deliberate_decoding.requirements.reading.splitting import sentences_of
from deliberate_decoding.runtime.questions import Questions, shortened
from deliberate_decoding.runtime.works import gather

Known = MutableMapping[bytes, list[Statement]]  # by the digest of each message that has been read

EARLIER_TURNS = 10
_WORTH_READING = 0.15
DEADLINE_SHARE = 0.25


def stated_rules(
    ask: Questions,
    messages: Messages,
    known: Known,
    *,
    system_only: bool = False,
    has_material: bool | None = None,
    material: str = "",
) -> Work[list[Requirement]]:
    """Those of the system prompt, of earlier turns that still hold, and of the request, in that order.

    `has_material` says whether the request holds a text to work on, where that is known. `material` was
    given apart from it, and counts only for conditions.
    """
    *before, request = messages
    system = [said for said in before if said.role == "system"]
    spoken = [] if system_only else [said for said in messages if said.role == "user"][-1 - EARLIER_TURNS :]
    rules: list[Requirement] = []
    with suppress(PromptTooLongError, TimeoutError):  # the request may still fit without our questions
        for place, said in enumerate([*system, *spoken], -len(system) - len(spoken) + 1):
            is_request = said.role == "user" and not place
            given = has_material if is_request else None
            key = hashlib.sha256(f"{said.role} {given} {said.content}".encode()).digest()
            if (found := known.get(key)) is None:
                found = known[key] = yield from _read(ask, said, given)
            if not is_request:  # it is always the request that is to be repeated
                found = [replace(one, message=f"{request.content}\n{one.quote}") for one in found]
            if said.role == "user" and not is_request:
                found = yield from _still_holding(ask, messages, found)
            for statement in (yield from _applying(ask, f"{material}\n\n{request.content}".strip(), found)):
                rules += rules_of(statement, standing=not is_request)
    return merged(rules)


def doubtful_rules(ask: Questions, request: Message) -> Work[list[Requirement]]:
    """What the request would state if nothing in it were pasted. None of it may be listed or enforced."""
    with suppress(PromptTooLongError):
        if (yield from instructions_in(ask, request, has_material=None)) != unenclosed(request.content):
            return (yield from stated_rules(ask, (request,), {}, has_material=False))
    return []


def _read(ask: Questions, message: Message, has_material: bool | None) -> Work[list[Statement]]:
    """Most messages set no rule, and cost one short question."""
    whole = shortened(unenclosed(message.content).strip())
    odds = {whole: 1.0 if has_material else (yield from odds_of_a_rule(ask, whole))}
    if odds[whole] < _WORTH_READING:
        _keep_to_deadline(ask)  # a question that was given up must not be remembered as a no
        return []
    sentences = sentences_of((yield from instructions_in(ask, message, has_material)))
    new = [sentence for sentence in dict.fromkeys(sentences) if has_material or sentence != whole]
    odds.update(zip(new, (yield from gather(odds_of_a_rule(ask, one) for one in new)), strict=True))
    _keep_to_deadline(ask)
    found = yield from gather(
        _statements(ask, message, sentences, place, odds[sentence])
        for place, sentence in enumerate(sentences)
        if odds[sentence] >= ODDS_FOR_A_TEST
    )
    _keep_to_deadline(ask)
    return [statement for statements in found for statement in statements]


def _statements(
    ask: Questions, message: Message, sentences: list[str], place: int, odds: float
) -> Work[list[Statement]]:
    sentence, statements = sentences[place], []
    for words, denied in branches(sentence, sentences[place - 1] if place else ""):
        reading = yield from read_sentence(ask, words, odds, sentences[place + 1 :])
        is_first = message.role == "user" and not place
        tests = [test for test in reading.tests if not (is_first and _is_the_task(test, sentences))]
        if tests:
            condition = yield from (
                condition_in(ask, reading.gloss, standing=message.role == "system" or words != sentence)
                if denied is None
                else opposite(ask, denied)
            )
            if heading := heading_over(sentence, message.content):
                above = yield from condition_in(ask, heading, standing=False)
                condition = Condition("") if above and condition else above or condition
            tests = [test for test in tests if not _is_the_condition(test, sentence, condition)]
            statements += [Statement(test, sentence, message.content, condition) for test in tests]
    return statements


def _is_the_task(test: Test, sentences: list[str]) -> bool:
    """The model often quotes the task along with its rules. A request opens with it, unless it is set off."""
    if test.name != UNCHECKED or not sentences[0].startswith(test.texts):
        return False
    rest = sentences[0].removeprefix(test.texts[0]).strip(".! ")
    return not (rest.startswith(",") or (not rest and len(sentences) > 1))


def _is_the_condition(test: Test, sentence: str, condition: Condition | None) -> bool:
    """In "if a message begins with /help", the text is what to look for, and not what to write."""
    if not (condition and test.texts) or test.name in ("language", UNCHECKED):
        return False
    texts = (text.rstrip(".").casefold() for text in test.texts)
    return all(
        text in condition.question.casefold() and sentence.casefold().count(text) == 1 for text in texts
    )


def _keep_to_deadline(ask: Questions) -> None:
    """A reading that is given up is not remembered."""
    if ask.clock.used > DEADLINE_SHARE:
        raise TimeoutError


def _still_holding(ask: Questions, messages: Messages, statements: list[Statement]) -> Work[list[Statement]]:
    """A rule that we could not check anyway is not worth the question."""
    checked = [statement for statement in statements if statement.test.name != UNCHECKED]
    quotes = list(dict.fromkeys(statement.quote for statement in checked))
    asked = (ask.choose(with_note(messages, lessons.still_holds(quote)), ("A", "B")) for quote in quotes)
    odds = dict(zip(quotes, (yield from gather(asked)), strict=True))
    return [statement for statement in checked if odds[statement.quote].best == "B"]


def _applying(ask: Questions, request: str, statements: list[Statement]) -> Work[list[Statement]]:
    """A condition's own words are no evidence that it holds."""
    quotes = {one.condition: one.quote for one in statements if one.condition}
    asked = (
        surely_holds(ask, condition, request.replace(quote, "").strip() or request)
        for condition, quote in quotes.items()
    )
    holding = dict(zip(quotes, (yield from gather(asked)), strict=True))
    return [one for one in statements if not one.condition or holding[one.condition]]
