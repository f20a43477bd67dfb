"""What one sentence demands of the reply. The model names it, and code holds each test to the sentence."""

import re
from dataclasses import dataclass
from functools import cache

from deliberate_decoding.core.language import Language, stems, words
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.prompts.planning import PLAINLY_WRITING
from deliberate_decoding.prompts.teaching import ARROW
from deliberate_decoding.requirements.reading.amounts import SIZES
from deliberate_decoding.requirements.reading.cues import holds, kinds_spoken_of
from deliberate_decoding.requirements.reading.schema import UNCHECKED, Test, read_tests
from deliberate_decoding.requirements.reading.verifying import verified
from deliberate_decoding.runtime.questions import LINE_END, Questions
from deliberate_decoding.runtime.works import gather

# A test must also pass the checks of code, so it needs lower odds than a rule that rests on the model alone.
ODDS_FOR_A_TEST, _ODDS_FOR_ANY_RULE = 0.25, 0.5
_TOKENS_FOR_A_LINE = 100
_NOTHING_MORE = re.compile(r"\A\s*(?:none|[^\sa-z])|[\w)] \(")
_CYRILLIC_BUT_NOT_RUSSIAN = re.compile("(?i)[ђ-ԯ]")
_BETWEEN_CLAUSES = re.compile(r"(?:[,;]| \|| (?:and|but|и|но)\b)+ ")


@dataclass(frozen=True)
class Reading:
    tests: list[Test]
    gloss: str  # the sentence in English or Russian


def odds_of_a_rule(ask: Questions, sentence: str) -> Work[float]:
    if not ask.abilities.scores:
        return float((yield from ask.after(lessons.RULES, sentence, 3)).startswith('"'))
    messages, prefix = ask.next_turn(lessons.RULES, sentence)
    options = tuple(" " * bool(prefix) + option for option in lessons.A_RULE_OR_NONE)
    return (yield from ask.choose(messages, options, prefix)).shares.get(options[0], 0)


def read_sentence(ask: Questions, sentence: str, odds: float, later: list[str]) -> Work[Reading]:
    """The tests that code can run, and then one for each other demand, in the sentence's own words."""
    gloss = sentence if _has_cues(sentence) else (yield from _after_arrow(ask, lessons.TO_ENGLISH, sentence))
    named = yield from gather(_tests_of(ask, sentence, gloss, lesson) for lesson in lessons.LESSONS)
    tests = list(verified([test for found in named for test in found], sentence, gloss))
    tests = [test for test in tests if test.name != "word_length" or test.relation.startswith("<")]
    may_hold_more = (
        not tests or gloss == sentence
    )  # in another language, no test could be matched to its words
    demands = (
        (yield from _other_demands(ask, sentence, tests))
        if may_hold_more and odds >= _ODDS_FOR_ANY_RULE
        else []
    )
    # A length is read by code anyway, so it is enough that the model has quoted it as a rule.
    lengths = [
        Test(size, relation="==") for demand in demands for size in SIZES if size in kinds_spoken_of(demand)
    ]
    tests = list(verified([*tests, *lengths], sentence, gloss)) if lengths else tests
    if _sizes_one_part(gloss, later):
        tests = [test for test in tests if test.name not in SIZES or test.relation.startswith(">")]
    unchecked = [Test(UNCHECKED, (one,)) for one in demands if not any(_covers(test, one) for test in tests)]
    return Reading(tests + unchecked, gloss)


def _other_demands(ask: Questions, sentence: str, tests: list[Test]) -> Work[list[str]]:
    """The model often quotes the task along with its rules, and tells them apart when it sees each alone."""
    if (yield from odds_of_a_rule(ask, PLAINLY_WRITING)) >= _ODDS_FOR_ANY_RULE:
        return []  # it sees rules everywhere, and code has nothing to hold these to
    quoted = yield from _demands_in(ask, sentence)
    demands = [demand for demand in quoted if not any(_covers(test, demand) for test in tests)]
    alone = yield from gather(odds_of_a_rule(ask, demand) for demand in demands)
    return [demand for demand, odds in zip(demands, alone, strict=True) if odds >= _ODDS_FOR_ANY_RULE]


def _demands_in(ask: Questions, sentence: str) -> Work[list[str]]:
    """Where the model has reworded one, the whole sentence stands for it."""
    line = yield from ask.after(lessons.RULES, sentence, _TOKENS_FOR_A_LINE, start='"')
    quoted = [demand.strip(' ".') for demand in line.split('"; "')]
    found = (
        re.search(re.escape(demand), sentence, re.IGNORECASE)
        for demand in quoted
        if stems(demand) & stems(sentence)
    )
    return list(dict.fromkeys(place[0] if place else sentence for place in found))


def _covers(test: Test, demand: str) -> bool:
    return test.name in kinds_spoken_of(demand) or any(
        text.casefold().strip(".") in demand.casefold() for text in test.texts if test.name != "language"
    )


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
    return reply.strip().partition("\n")[0].rpartition(ARROW)[2].strip()


def _clause_on(kinds: set[str], sentence: str) -> str:
    """A small model often overlooks a rule in a long sentence, and sees it in its clause alone."""
    clauses = _BETWEEN_CLAUSES.split(sentence)
    own = [clause for clause in clauses if kinds_spoken_of(clause) & kinds]
    return f"{own[0][0].upper()}{own[0][1:].rstrip('.')}." if own and len(clauses) > 1 else ""


@cache
def kinds_taught(lesson: lessons.Lesson) -> set[str]:
    lines = lesson.examples.splitlines()
    return {test.name for line in lines for test in read_tests(line.partition(ARROW)[2])}


def _tests_of(ask: Questions, sentence: str, gloss: str, lesson: lessons.Lesson) -> Work[list[Test]]:
    """The sentence is the quote, so that none can be overlooked or made up."""
    if not (kinds := kinds_spoken_of(gloss) & kinds_taught(lesson)):
        return []
    line = yield from _after_arrow(ask, lesson.text, sentence, _NOTHING_MORE)
    if line.startswith("none") and (clause := _clause_on(kinds, sentence)):
        line = yield from _after_arrow(ask, lesson.text, clause, _NOTHING_MORE)
    return [test for test in read_tests(line) if test.name in kinds]
