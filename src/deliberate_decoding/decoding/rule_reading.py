"""Reads the rules that a conversation states. The model names them, and code holds each to its quote."""

import hashlib
import re
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import Language, words
from deliberate_decoding.core.messages import Message, with_note
from deliberate_decoding.decoding import rule_wording as wording
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.decoding.wording import ARROW, YES_OR_NO
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.stated.cues import holds, kinds_spoken_of
from deliberate_decoding.requirements.stated.schema import (
    CRITERIA,
    Statement,
    Test,
    merged,
    read_tests,
    rules_of,
)
from deliberate_decoding.requirements.stated.verifying import verified

Known = MutableMapping[bytes, list[Statement]]  # by the digest of each message that has been read

# Rules stand at the start or the end of a long message, and its middle is material to work on.
SENTENCES_AT_EACH_END = 10
LONGEST_SENTENCE = 500
EARLIER_TURNS = 10
_WORTH_TRANSLATING = 0.15
_LIKELY_ORDER, _SURE_ORDER = 0.1, 0.9
_TOKENS_FOR_A_LINE = 100
_DEADLINE_SHARE = 0.25
_NOTHING_MORE = re.compile(r"\A\s*none|[\w)] \(")
_CODE = re.compile(r"(?s)```.*?```")
_WRAPPED_LINE = re.compile(r"(?<=[a-zа-я,])\n(?=[a-zа-я])")
_LIST_AFTER_COLON = re.compile(r":[ \t]*\n+(?:[^\n]{1,60}(?:\n|\Z)){1,6}")
_SENTENCE = re.compile(
    r"""(?:"[^"\n]*"|«[^»\n]*»|“[^”\n]*”|[^\n])+?"""
    r"""(?:(?<!\b\w)[.!?]+["»”]?(?= +[^\s|a-zа-я])|(?<=[.!?]["»”])(?= +[A-ZА-Я])|[。！？]|$)""",
    re.MULTILINE,
)


def stated_rules(turn: Turn, known: Known) -> Work[list[Requirement]]:
    """Those of the system prompt, of earlier turns that still hold, and of the request, in that order."""
    *before, request = turn.messages
    system = [said for said in before if said.role == "system"]
    earlier = [said for said in before if said.role == "user"][-EARLIER_TURNS:]
    statements: list[Statement] = []
    with suppress(PromptTooLongError, TimeoutError):  # the request may still fit without our questions
        for said in (*system, *earlier, request):
            key = hashlib.sha256(said.content.encode()).digest()
            if (found := known.get(key)) is None:
                found = known[key] = yield from _read(turn, said, is_request=said is request)
            if said is not request:  # it is always the request that is to be repeated
                found = [replace(one, source=f"{request.content}\n{one.quote}") for one in found]
            is_earlier = said.role == "user" and said is not request
            statements += (yield from _still_holding(turn, found)) if is_earlier else found
    return merged([rule for statement in statements for rule in rules_of(statement)])


def _keep_to_deadline(turn: Turn) -> None:
    """A reading that is given up is not remembered."""
    if turn.time_used > _DEADLINE_SHARE:
        raise TimeoutError


def sentences_of(text: str) -> list[str]:
    """A line that ends with a colon keeps the short lines under it."""
    prose = _CODE.sub("\n", text)
    if len(prose) > 2 * (end := SENTENCES_AT_EACH_END * LONGEST_SENTENCE):
        prose = f"{prose[:end]}\n{prose[-end:]}"
    prose = _LIST_AFTER_COLON.sub(lambda found: _on_one_line(found[0]), _WRAPPED_LINE.sub(" ", prose))
    found = [sentence.strip() for sentence in _SENTENCE.findall(prose) if words(sentence)]
    short = [sentence for sentence in found if len(sentence) <= LONGEST_SENTENCE]
    return short[:SENTENCES_AT_EACH_END] + short[SENTENCES_AT_EACH_END:][-SENTENCES_AT_EACH_END:]


def _on_one_line(lines: str) -> str:
    return " | ".join(filter(None, map(str.strip, lines.splitlines()))).replace(": |", ":") + "\n"


def _read(turn: Turn, message: Message, is_request: bool) -> Work[list[Statement]]:
    """A sentence goes to the model only if it speaks of something that a rule can be about."""
    sentences = sentences_of(message.content)
    foreign = bool(sentences) and not _has_cues(message.content)
    if foreign:
        shown = turn.messages if is_request else (Message("user", " ".join(sentences)),)
        odds = yield from turn.choose(with_note(shown, wording.SETS_RULES), YES_OR_NO)
        if odds.shares.get(YES_OR_NO[0], 0) < _WORTH_TRANSLATING:
            return []
    statements = []
    for sentence in sentences:
        gloss = (yield from _in_english(turn, sentence)) if foreign else sentence
        kinds, tests = kinds_spoken_of(gloss), []
        for lesson in wording.LESSONS:
            tests += yield from _tests_of(turn, sentence, lesson, kinds)
        tests = list(verified(tests, sentence, gloss))
        binding = any(test.name not in CRITERIA for test in tests)  # a style only ever advises
        if tests and (not binding or (yield from _is_an_order(turn, sentence, gloss))):
            statements += [Statement(test, sentence, message.content) for test in tests]
    return statements


def _has_cues(text: str) -> bool:
    language = Language.of(text)
    if language.name:
        return language.name in ("English", "Russian")
    return language.script == "CYRILLIC" or "".join(words(text)).isascii()


def _in_english(turn: Turn, sentence: str) -> Work[str]:
    asked = (Message("user", wording.to_english(sentence)),)
    gloss = yield from turn.read_line(asked, _TOKENS_FOR_A_LINE)
    _keep_to_deadline(turn)
    return gloss


def _tests_of(turn: Turn, sentence: str, lesson: wording.Lesson, kinds: set[str]) -> Work[list[Test]]:
    """The sentence is the quote, so that none can be overlooked or made up."""
    if not (names := kinds & lesson.kinds):
        return []
    asked, prefix = turn.next_example(lesson.text, sentence)
    # Not masked: barred from the test that it has in mind, a model writes a wrong one in its place.
    reply = yield from turn.read_line(asked, _TOKENS_FOR_A_LINE, prefix, _NOTHING_MORE)
    _keep_to_deadline(turn)
    return [test for test in read_tests(reply.rpartition(ARROW)[2]) if test.name in names]


def _is_an_order(turn: Turn, sentence: str, gloss: str) -> Work[bool]:
    if holds(gloss, "reported"):  # what someone else wants of the writer, which models take for an order
        return False
    odds = yield from turn.label(wording.ORDER_OR_TALK, sentence, wording.MOODS)
    return (odds or 0) > (_SURE_ORDER if holds(gloss, "question|own_text") else _LIKELY_ORDER)


def _still_holding(turn: Turn, statements: list[Statement]) -> Work[list[Statement]]:
    holding = set()
    for quote in dict.fromkeys(statement.quote for statement in statements):
        odds = yield from turn.choose(with_note(turn.messages, wording.still_holds(quote)), ("A", "B"))
        if odds.best == "B":
            holding.add(quote)
    return [statement for statement in statements if statement.quote in holding]
