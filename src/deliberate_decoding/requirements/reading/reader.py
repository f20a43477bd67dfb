"""Gathers the rules that hold on this turn, from the system prompt, the earlier turns and the request."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from deliberate_decoding.core.classifier import classifier
from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.prompts import reading as lessons
from deliberate_decoding.prompts.policy import SORTING, SORTS, STYLE
from deliberate_decoding.requirements.base import Requirement, Unchecked
from deliberate_decoding.requirements.counts import Count
from deliberate_decoding.requirements.reading.instructions import (
    headings_of,
    instructions_in,
    may_hold_a_text,
    own_words_of,
    request_beside,
    sentences_of,
    without_its_text,
)
from deliberate_decoding.requirements.reading.notation import rules_of
from deliberate_decoding.requirements.reading.statements import (
    Statement,
    may_set_a_rule,
    statements_among,
    statements_in,
)
from deliberate_decoding.requirements.shapes import Separator
from deliberate_decoding.runtime.questions import Questions, key_of, one_line, shortened
from deliberate_decoding.runtime.works import gather

_DEADLINE_SHARE = 0.25
_MAY_BE, _LIKELY, _SURE = 0.25, 0.5, 0.8
_TOKENS_FOR_A_TASK, _TOKENS_FOR_A_CONDITION = 12, 60


def stated_rules(
    ask: Questions,
    messages: Messages,
    *,
    system_only: bool = False,
    material: str = "",
    is_on_a_text: bool = False,
) -> Work[list[Requirement]]:
    """`material` was given apart from the request, and counts only for conditions."""
    request = messages[-1].content
    reader = _Reader(ask, request, material, is_on_a_text)
    system = [said.content for said in messages if said.role == "system"]
    turns = [said.content for said in messages if said.role == "user" and not system_only]
    works = [*map(reader.of_the_operator, system)]
    works += [reader.of_the_user(turn, turns[number:]) for number, turn in enumerate(turns, 1)]
    with suppress(PromptTooLongError, TimeoutError):  # the request may still fit without our questions
        found = yield from gather(works)
        latest = {_subject(rule): rule for rules in found[len(system) :] for rule in _merged(rules)}
        return _merged([*(rule for rules in found[: len(system)] for rule in rules), *latest.values()])
    return []


@dataclass(frozen=True)
class _Reader:
    ask: Questions
    request: str
    material: str
    is_on_a_text: bool

    def of_the_operator(self, prompt: str) -> Work[list[Requirement]]:
        """Only what code can check. The rest of a system prompt is policy."""
        text = instructions_in(prompt)
        style = yield from self._once(_style_in, text)
        found = (yield from self._once(statements_among, style, "\n".join(style))) if style else []
        rules = yield from gather(
            self._rules_of(one, self.request, headings_of(one.sentence, text)) for one in found if one.checks
        )
        return [rule for some in rules for rule in some if not isinstance(rule, Unchecked)]

    def of_the_user(self, turn: str, later: Sequence[str]) -> Work[list[Requirement]]:
        def if_it_holds(statement: Statement) -> Work[list[Requirement]]:
            # Of several rules in a message, some may be for its reply alone.
            setting = turn
            for other in found:
                setting = setting if other is statement else setting.replace(other.sentence, "")
            if later and not (yield from self._lasts(statement.sentence, setting, later)):
                return []
            request = self.request if later else request_beside(statement.sentence, turn)
            return (yield from self._rules_of(statement, request))

        is_pasted_in = self.is_on_a_text and not (later or self.material)
        orders = without_its_text(turn) if is_pasted_in else turn
        found = yield from self._once(statements_in, orders)
        if found and (later or not self.material) and may_hold_a_text(orders):
            found = yield from self._not_pasted(found, orders)
        return [rule for some in (yield from gather(map(if_it_holds, found))) for rule in some]

    def _not_pasted(self, found: list[Statement], turn: str) -> Work[list[Statement]]:
        """Each of the two questions alone takes many of the user's own rules for pasted ones."""
        questions = (lessons.IS_ITS_OWN.format(one.sentence) for one in found)
        odds = yield from gather(self._once(_odds_of_yes, turn, question) for question in questions)
        own = [one for one, its in zip(found, odds, strict=True) if its >= _SURE]
        has_a_text = own != found and lessons.GIVEN in words((yield from self._once(_task_of, turn)))
        return own if has_a_text else found

    def _lasts(self, sentence: str, setting: str, later: Sequence[str]) -> Work[bool]:
        """It was set for the whole chat, and no turn has lifted it."""
        if (yield from self._once(_odds_of_yes, setting, lessons.LASTS)) < _LIKELY:
            return False
        lines = (lessons.LIFTED_LINE.format(sentence, one_line(said)) for said in later)
        lifted = yield from gather(
            self._once(Questions.label, lessons.LIFTED, line, lessons.LIFTED_OR_KEPT) for line in lines
        )
        return all((odds or 0) < _LIKELY for odds in lifted)

    def _rules_of(
        self, statement: Statement, request: str, headings: Sequence[str] = ("",)
    ) -> Work[list[Requirement]]:
        if not any((yield from gather(self._applies(statement.sentence, one) for one in headings))):
            return []
        rules = [rule for check in statement.checks for rule in rules_of(check, request)]
        rules += [Unchecked(statement.sentence)] * (not statement.is_covered)
        for rule in rules:
            rule.source, rule.is_partial = statement.sentence, not statement.is_covered
        return rules

    def _applies(self, sentence: str, heading: str) -> Work[bool]:
        """A rule with a condition applies only if the model is sure. Its own words are no evidence."""
        question, answer = yield from self._once(_condition_in, heading, sentence)
        if not question:
            return True
        request = f"{self.material}\n\n{self.request}".replace(sentence, "").strip() or self.request
        asked = lessons.IS_IT_SO.format(request=shortened(request), question=question)
        yes = yield from self.ask.odds_of_yes((Message("user", asked),))
        return yes is not None and (yes if answer else 1 - yes) >= _SURE

    def _once(self, question: Callable[..., Work[T]], *about: object) -> Work[T]:
        """Raises TimeoutError once asking has used up the rules' share of a deadline."""
        is_new = key_of(question, *about) not in self.ask.known
        reply = yield from self.ask.once(question, *about)
        if is_new and self.ask.clock.used > _DEADLINE_SHARE:
            raise TimeoutError
        return reply


def _odds_of_yes(ask: Questions, message: str, question: str) -> Work[float]:
    asked = lessons.ABOUT_A_MESSAGE.format(shortened(message), question)
    return (yield from ask.odds_of_yes((Message("user", asked),))) or 0.0


def _style_in(ask: Questions, text: str) -> Work[list[str]]:
    """Shown a fact or a ban, the model would make a rule of its numbers and words."""
    rules = classifier("rules")
    sentences = [one for one in dict.fromkeys(sentences_of(text)) if may_set_a_rule(own_words_of(one), rules)]
    sorts = yield from gather(ask.label_shares(SORTING, one_line(one), SORTS) for one in sentences)
    return [one for one, its in zip(sentences, sorts, strict=True) if its.get(STYLE, 0) >= _MAY_BE]


def _task_of(ask: Questions, message: str) -> Work[str]:
    return ask.after(lessons.TASKS, shortened(message), _TOKENS_FOR_A_TASK, ends=".")


def _condition_in(ask: Questions, heading: str, sentence: str) -> Work[tuple[str, bool]]:
    """A question about a turn's message, and the answer for which the rule holds. Most rules have none."""
    asked = f"{heading} {sentence}".strip()
    said = yield from ask.after(lessons.CONDITION, asked, _TOKENS_FOR_A_CONDITION, ends="?")
    quote, how, question, *_ = map(str.strip, f"{said}||".split("|"))
    quoted, whole, rule = (" ".join(words(text.casefold())) for text in (quote, asked, sentence))
    is_stated = quoted in whole and rule not in quoted  # the rule is not its own condition
    return question * (is_stated and how in ("if", "unless")), how == "if"


def _subject(rule: Requirement) -> str:
    return rule.subject or rule.text


def _merged(rules: Sequence[Requirement]) -> list[Requirement]:
    """One rule on each subject: the first, or a count within all bounds that agree with the first."""
    merged: dict[str, Requirement] = {}
    is_divided = any(isinstance(rule, Separator) for rule in rules)
    for rule in rules:
        if rule.subject == "parts" and not is_divided:  # nothing then shows where one ends
            rule = _in_place_of(Unchecked(rule.source or ""), rule)
        first = merged.setdefault(_subject(rule), rule)
        if isinstance(first, Count) and isinstance(rule, Count) and first is not rule:
            bounds = first.bounds & rule.bounds
            if bounds.least <= bounds.most:
                merged[first.subject] = _in_place_of(Count(first.name, bounds, first.unit), first, rule)
    return list(merged.values())


def _in_place_of(new: Requirement, *old: Requirement) -> Requirement:
    new.source = " ".join(dict.fromkeys(rule.source or "" for rule in old))
    new.is_partial = any(rule.is_partial for rule in old)
    return new
