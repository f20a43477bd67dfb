"""Reads the rules that one message states. The model restates each as a check, and then has to confirm it."""

from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import NamedTuple

from deliberate_decoding.core.classifier import Classifier, classifier
from deliberate_decoding.core.language import words
from deliberate_decoding.core.numbers import lengths_in
from deliberate_decoding.core.requests import Odds, Work
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.requirements.reading import notation
from deliberate_decoding.requirements.reading.instructions import (
    at_its_ends,
    instructions_in,
    own_words_of,
    sentences_of,
)
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather

NO_RULE = "none"
# Of the classifier's odds, for a whole sentence and for a stretch of so many words.
_WORTH_ASKING, _SUSPECT, _STRETCH = 0.05, 0.25, 6
_WORTH_READING, _CONFIRMED, _SURE = 0.4, 0.5, 0.8
_TOKENS_FOR_CHECKS = 100
_TURNS_IN_VIEW = 20  # of the sentences read so far, so that the lesson fits the window


@dataclass(frozen=True)
class Statement:
    sentence: str
    checks: tuple[str, ...]  # those that were confirmed
    is_covered: bool  # they are all that the sentence asks of the answer's form


class _Hunch(NamedTuple):
    odds: float  # that the sentence sets a rule
    start: str = ""  # the likeliest first word of its checks, where the model gives odds

    def is_sure_of(self, said: list[str]) -> bool:
        """Without odds, a reply that keeps to no pattern may be an answer to the sentence."""
        if self.start:
            return self.odds >= _SURE
        return any(check == lessons.OTHER or notation.is_a_check(check) for check in said)


def statements_in(ask: Questions, message: str) -> Work[list[Statement]]:
    text = instructions_in(message)
    return statements_among(ask, at_its_ends(sentences_of(text)), text)


def statements_among(ask: Questions, sentences: list[str], text: str) -> Work[list[Statement]]:
    sentences, is_all_quoted = list(dict.fromkeys(sentences)), not any(map(str.isalnum, own_words_of(text)))
    hunches = yield from gather(_hunch_on(ask, one, is_all_quoted) for one in sentences)
    likely = {one: its for one, its in zip(sentences, hunches, strict=True) if its.odds >= _WORTH_READING}
    lesson, restated = lessons.CHECKS, {}
    for sentence, following in pairwise([*sentences, ""]):  # in turn, since one may point back to another
        line = (yield from ask.after(lesson, sentence, _TOKENS_FOR_CHECKS)) if sentence in likely else ""
        if line or following in likely:
            # Dropped one at a time, the rest would never be cached.
            kept = lesson.since if len(lesson.since) < _TURNS_IN_VIEW else ()
            lesson = replace(lesson, since=(*kept, (sentence, line or lessons.NONE)))
        if checks := _checks_in(line):
            restated[sentence] = checks
    # Pressed for a rule beside one that it has found, the model invents it, unless a length stands there.
    unsure = {
        one: its for one, its in likely.items() if one not in restated and (not restated or lengths_in(one))
    }
    pressed = yield from gather(_pressed(ask, one, its.start) for one, its in unsure.items())
    restated |= zip(unsure, pressed, strict=True)
    found = yield from gather(_statement(ask, *pair, text) for pair in restated.items())
    # Nothing has confirmed a rule that has no check.
    sure = [one for one, said in restated.items() if one not in unsure and likely[one].is_sure_of(said)]
    return [one for one in found if one.checks or (one.sentence in sure and not one.is_covered)]


def may_set_a_rule(sentence: str, rules: Classifier) -> bool:
    """A short rule is drowned in a long sentence, so its stretches are looked at too."""
    said = sentence.split()
    stretches = (" ".join(said[at : at + _STRETCH]) for at in range(0, len(said) - 2, _STRETCH // 2))
    if 1 - rules.shares(sentence).get(NO_RULE, 0) >= _WORTH_ASKING:
        return True
    return any(rules.shares(one).get(NO_RULE, 1) < 1 - _SUSPECT for one in stretches)


def _hunch_on(ask: Questions, sentence: str, is_all_quoted: bool) -> Work[_Hunch]:
    """Checks begin in many ways, so "none" may be the likeliest word where a rule is likelier than not."""
    # A long quotation may be a rule's phrase. But a rule that stands only inside it is someone else's.
    own = sentence if is_all_quoted else own_words_of(sentence)
    if not (words(own) and may_set_a_rule(own, classifier("rules"))):
        return _Hunch(0)
    messages, lead = ask.next_turn(lessons.CHECKS, own)
    starts = tuple(" " * bool(lead) + word for word in (lessons.NONE, *notation.FIRST_WORDS))
    shares = dict((yield from ask.choose(messages, starts, lead)).shares) if ask.abilities.scores else {}
    if shares:
        return _Hunch(1 - shares.pop(starts[0]), (Odds(shares).best or "").strip())
    if own == sentence:
        return _Hunch(1)
    return _Hunch(bool(_checks_in((yield from ask.after(lessons.CHECKS, own, _TOKENS_FOR_CHECKS)))))


def _pressed(ask: Questions, sentence: str, start: str) -> Work[list[str]]:
    if not (start and ask.abilities.continues):
        return []
    line = yield from ask.after(lessons.CHECKS, sentence, _TOKENS_FOR_CHECKS, start=start)
    return list(filter(notation.is_a_check, _checks_in(line)))


def _checks_in(line: str) -> list[str]:
    checks = notation.checks_in(line.removeprefix(lessons.CHECKS.lead))
    return [] if checks and checks[0].strip(".").lower() == lessons.NONE else checks


def _statement(ask: Questions, sentence: str, said: list[str], text: str) -> Work[Statement]:
    reworded = yield from gather(_in_notation(ask, check) for check in said)
    checks = list(dict.fromkeys(check for some in reworded for check in some))
    confirmed = yield from gather(_is_confirmed(ask, check, sentence, text) for check in checks)
    return Statement(sentence, tuple(compress(checks, confirmed)), all(confirmed))


def _in_notation(ask: Questions, check: str) -> Work[list[str]]:
    """Empty if it turns out to be about the content."""
    if check == lessons.OTHER or notation.is_a_check(check):
        return [check]
    reworded = _checks_in((yield from ask.after(lessons.REWORDING, check, _TOKENS_FOR_CHECKS)))
    is_ban = "no" in words(check)  # the model would turn "as a list" into a ban, and confirm it
    return [one if is_ban or not one.startswith("no ") else lessons.OTHER for one in reworded]


def _is_confirmed(ask: Questions, check: str, sentence: str, text: str) -> Work[bool]:
    if not (notation.is_a_check(check) and notation.is_borne_out(check, sentence, text)):
        return False
    # Among other wishes, a length is overlooked. So its own clause gets a second hearing.
    clauses = (one for one in sentence.split(", ") if set(lengths_in(one)) & set(lengths_in(check)))
    for said in dict.fromkeys((sentence, *clauses)):
        line = lessons.SAID_BACK_LINE.format(said, notation.said_back(check))
        if ((yield from ask.label(lessons.SAID_BACK, line, lessons.RIGHT_OR_WRONG)) or 0) >= _CONFIRMED:
            return True
    return False
