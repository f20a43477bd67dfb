"""Reads the rules that a conversation states. The model names them, and code holds each to its quote."""

import hashlib
import re
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import SURE_ENDS, Language, words
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.reading import lessons
from deliberate_decoding.requirements.reading.amounts import SIZES
from deliberate_decoding.requirements.reading.cues import holds, kinds_spoken_of
from deliberate_decoding.requirements.reading.schema import (
    CRITERIA,
    Statement,
    Test,
    bare_tests,
    merged,
    read_tests,
    rules_of,
)
from deliberate_decoding.requirements.reading.verifying import verified
from deliberate_decoding.runtime.questions import ARROW, LINE_END, Questions

Known = MutableMapping[bytes, list[Statement]]  # by the digest of each message that has been read

# Rules stand at the start or the end of a long message, and its middle is material to work on.
SENTENCES_AT_EACH_END = 10
LONGEST_SENTENCE = 500
EARLIER_TURNS = 10
_WORTH_TRANSLATING = 0.15
_WORDED_AS_AN_ORDER, _LIKELY_ORDER, _SURE_ORDER = 0.04, 0.1, 0.9
_TOKENS_FOR_A_LINE = 100
_DEADLINE_SHARE = 0.25
_NOTHING_MORE = re.compile(r"\A\s*none|[\w)] \(")
_SOME_TEST = re.compile(r"\s*[a-z]+(?:_[a-z]+|\(| [<>=~])")
_CYRILLIC_BUT_NOT_RUSSIAN = re.compile("(?i)[ђ-ԯ]")
_BETWEEN_CLAUSES = re.compile(r"(?:[,;]| (?:and|but|и|но)\b)+ ")
_CODE = re.compile(r"(?s)```.*?```")
_WRAPPED_LINE = re.compile(r"(?<=[a-zа-я,])\n(?=[a-zа-я])")
_ITEM_NUMBER = re.compile(r"\A\d{1,2}[.)] +")
_LIST_AFTER_COLON = re.compile(r":[ \t]*\n+(?:[^\n]{1,60}(?:\n|\Z)){1,6}")
_SENTENCE = re.compile(
    r"""(?:"[^"\n]*"|«[^»\n]*»|“[^”\n]*”|[^\n])+?"""
    rf"""(?:(?<!\b\w)[.!?]+["»”]?(?= +[^\s|a-zа-я])|(?<=[.!?]["»”])(?= +[A-ZА-Я])|[{SURE_ENDS}]|$)""",
    re.MULTILINE,
)


def stated_rules(
    ask: Questions, messages: Messages, known: Known, *, of_request: bool = True
) -> Work[list[Requirement]]:
    """Those of the system prompt, of earlier turns that still hold, and of the request, in that order."""
    *before, request = messages
    system = [said for said in before if said.role == "system"]
    earlier = [said for said in before if said.role == "user"][-EARLIER_TURNS:]
    statements: list[Statement] = []
    with suppress(PromptTooLongError, TimeoutError):  # the request may still fit without our questions
        for said in (*system, *earlier, *[request] * of_request):
            key = hashlib.sha256(said.content.encode()).digest()
            if (found := known.get(key)) is None:
                found = known[key] = yield from _read(ask, said, messages if said is request else ())
            if said is not request:  # it is always the request that is to be repeated
                found = [replace(one, source=f"{request.content}\n{one.quote}") for one in found]
            is_earlier = said.role == "user" and said is not request
            statements += (yield from _still_holding(ask, messages, found)) if is_earlier else found
    return merged([rule for statement in statements for rule in rules_of(statement)])


def _keep_to_deadline(ask: Questions) -> None:
    """A reading that is given up is not remembered."""
    if ask.clock.used > _DEADLINE_SHARE:
        raise TimeoutError


def sentences_of(text: str) -> list[str]:
    """A line that ends with a colon keeps the short lines under it."""
    prose = _CODE.sub("\n", text)
    if len(prose) > 2 * (end := SENTENCES_AT_EACH_END * LONGEST_SENTENCE):
        prose = f"{prose[:end]}\n{prose[-end:]}"
    prose = _LIST_AFTER_COLON.sub(lambda found: _on_one_line(found[0]), _WRAPPED_LINE.sub(" ", prose))
    found = [_ITEM_NUMBER.sub("", one.strip()) for one in _SENTENCE.findall(prose) if words(one)]
    short = [sentence for sentence in found if len(sentence) <= LONGEST_SENTENCE]
    return short[:SENTENCES_AT_EACH_END] + short[SENTENCES_AT_EACH_END:][-SENTENCES_AT_EACH_END:]


def _on_one_line(lines: str) -> str:
    return " | ".join(filter(None, map(str.strip, lines.splitlines()))).replace(": |", ":") + "\n"


def _read(ask: Questions, message: Message, conversation: Messages) -> Work[list[Statement]]:
    """A sentence goes to the model only if it speaks of something that a rule can be about."""
    sentences = sentences_of(message.content)
    foreign = bool(sentences) and not _has_cues(message.content)
    if foreign:
        shown = conversation or (Message("user", " ".join(sentences)),)
        odds = yield from ask.odds_of_yes(with_note(shown, lessons.SETS_RULES))
        if (odds or 0) < _WORTH_TRANSLATING:
            return []
    statements = []
    for place, sentence in enumerate(sentences):
        gloss = (yield from _after_arrow(ask, lessons.TO_ENGLISH, sentence)) if foreign else sentence
        if _leads_up_to_a_question(gloss, sentences[place + 1 :]):
            continue
        tests: list[Test] = []
        for lesson in lessons.LESSONS:
            tests += yield from _tests_of(ask, sentence, gloss, lesson)
        tests = list(verified(tests, sentence, gloss))
        if _sizes_one_part(gloss, sentences[place + 1 :]):
            tests = [test for test in tests if test.name not in SIZES or test.relation.startswith(">")]
        binding = any(test.name not in CRITERIA for test in tests)  # a style only ever advises
        if tests and (not binding or (yield from _is_an_order(ask, sentence, gloss))):
            statements += [Statement(test, sentence, message.content) for test in tests]
    return statements


def _leads_up_to_a_question(sentence: str, later: list[str]) -> bool:
    """As in "Europe writes 3,14 with a comma. Why?", which a small model takes for an order."""
    return any(holds(one, "question") for one in later) and not holds(sentence, "addressed")


def _sizes_one_part(sentence: str, later: list[str]) -> bool:
    """As in "Write a riddle of 4 lines. Then give its solution.", where a ceiling would cut the rest off."""
    more = (holds(one, "asks_for_more") and not holds(one, "whole") for one in later)
    return not holds(sentence, "whole") and any(more)


def _has_cues(text: str) -> bool:
    """Short Russian is often taken for one of its relatives, so its letters decide."""
    language = Language.of(text)
    if language.script == "CYRILLIC":
        return not _CYRILLIC_BUT_NOT_RUSSIAN.search(text)
    return language.name == "English" if language.name else "".join(words(text)).isascii()


def _after_arrow(ask: Questions, examples: str, line: str, *enough: re.Pattern[str]) -> Work[str]:
    asked, prefix = ask.next_example(examples, line)
    # Not masked: barred from the test that it has in mind, a model writes a wrong one in its place.
    reply, _ = yield from ask.reply(
        Generate(asked, _TOKENS_FOR_A_LINE, prefix),
        lambda text: any(end.search(text) for end in (LINE_END, *enough)),
    )
    _keep_to_deadline(ask)
    return reply.strip().partition("\n")[0].rpartition(ARROW)[2].strip()


def _clause_on(kinds: set[str], sentence: str) -> str:
    """A small model often overlooks a rule in a long sentence, and sees it in its clause alone."""
    clauses = _BETWEEN_CLAUSES.split(sentence)
    own = [clause for clause in clauses if kinds_spoken_of(clause) & kinds]
    return f"{own[0][0].upper()}{own[0][1:].rstrip('.')}." if own and len(clauses) > 1 else ""


def _tests_of(ask: Questions, sentence: str, gloss: str, lesson: lessons.Lesson) -> Work[list[Test]]:
    """The sentence is the quote, so that none can be overlooked or made up."""
    if not (kinds := kinds_spoken_of(gloss) & lesson.kinds):
        return []
    line = yield from _after_arrow(ask, lesson.text, sentence, _NOTHING_MORE)
    if line.startswith("none") and (clause := _clause_on(kinds, sentence)):
        line = yield from _after_arrow(ask, lesson.text, clause, _NOTHING_MORE)
    tests = [test for test in read_tests(line) if test.name in kinds]
    if any(verified(tests, sentence, gloss)) or not _SOME_TEST.match(line):
        return tests
    # The model saw a rule and misnamed it. That is put right if the sentence can state only one.
    possible = list(verified(bare_tests(kinds), sentence, gloss))
    return possible if len({test.name for test in possible}) == 1 else []


def _is_an_order(ask: Questions, sentence: str, gloss: str) -> Work[bool]:
    # Models take these for orders: what someone else wants of the writer, and a fact about some text.
    if holds(gloss, "reported") or (holds(gloss, "fact") and not holds(gloss, "demand")):
        return False
    odds = yield from ask.label(lessons.ORDER_OR_TALK, sentence, lessons.MOODS)
    return (odds or 0) > _odds_needed(gloss)


def _odds_needed(sentence: str) -> float:
    """More of a question, and of what writers say about themselves."""
    demands = holds(sentence, "demand")
    on_self = holds(sentence, "own_text") or (holds(sentence, "first_person") and not demands)
    if holds(sentence, "question") or (on_self and not holds(sentence, "own_reply")):
        return _SURE_ORDER
    return _WORDED_AS_AN_ORDER if demands else _LIKELY_ORDER


def _still_holding(ask: Questions, messages: Messages, statements: list[Statement]) -> Work[list[Statement]]:
    holding = set()
    for quote in dict.fromkeys(statement.quote for statement in statements):
        odds = yield from ask.choose(with_note(messages, lessons.still_holds(quote)), ("A", "B"))
        if odds.best == "B":
            holding.add(quote)
    return [statement for statement in statements if statement.quote in holding]
