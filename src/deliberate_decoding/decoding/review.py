"""Looking at the evidence between steps, and keeping, changing or ending the plan."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.events import Reviewed
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.budget import USUAL_POINTS
from deliberate_decoding.decoding.coverage import is_made, open_asks
from deliberate_decoding.decoding.plan_text import END, OPEN, is_closed, parse_plan
from deliberate_decoding.decoding.planning import read_reply, write_point
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.base import Criterion

# Small models lean towards "in the text" and "a repeat", so only a near certainty counts as a flaw.
# They lean less in an answer of their own, where they see the request and the plan.
_COVERED_IN_OWN_ANSWER, _COVERED_IN_BARE_TEXT = 0.94, 0.99
_FITS_ABOVE = 0.08
_MOST_EXAMINED = 6
_ENDS = re.compile(rf"(?im)^\W*END\W*$|\A\W*{END}|{END}\W*\Z")
_REPLANS = re.compile(r"(?i)\[PLAN\]|step_\d+:")
_KEEPS = re.compile(r"(?i)\W*(?:OK|ОК|okay)\b")


def review_positions(points: int, rounds: int) -> list[int]:
    """After which points the reviews fall: the first ones of a short plan, or spread over a long one."""
    reviews = min(rounds, points) - 1
    if points <= USUAL_POINTS[1]:
        return list(range(1, reviews + 1))
    return [number * points // (reviews + 1) for number in range(1, reviews + 1)]


def doubted_criteria(turn: Turn, so_far: Messages) -> Work[list[Criterion]]:
    """Those that the text does not meet yet. Only asked where a question is cheap."""
    doubted = []
    for rule in turn.rules.requirements if turn.abilities.scores and turn.abilities.plans else ():
        if isinstance(rule, Criterion):
            asked = Message("user", wording.ask_about_text_so_far(rule.text))
            with suppress(PromptTooLongError):
                odds = yield from turn.choose((*so_far, asked), wording.YES_OR_NO)
                doubted += [rule] * (odds.best != wording.YES_OR_NO[0])
    return doubted


def with_open_asks(reviewed: Reviewed, request: str, text: str) -> Reviewed:
    """The last step takes on what the request asks for, and neither the text nor the plan has touched."""
    *earlier, last = reviewed.plan
    asks = open_asks(request, " ".join([text, *reviewed.plan]))
    if not asks or reviewed.verdict == "end":
        return reviewed
    reason = "; ".join(filter(None, [reviewed.reason, *map(wording.not_addressed, asks)]))
    return Reviewed(reviewed.after_step, "revise", reason, [*earlier, wording.with_asks(last, asks)])


@dataclass(frozen=True)
class Review:
    turn: Turn
    so_far: Messages  # ends with the assistant's text
    finished: list[str]
    remaining: list[str]
    findings: Sequence[str] = ()  # what code has found in the text
    words_left: int | None = None
    examined: int = _MOST_EXAMINED  # how many of the coming points the model is asked about
    own_answer: bool = True  # or a bare text, with a plan from elsewhere
    text: str = ""  # without its cues, if it is prose whose words can show that a point is made

    def run(self) -> Work[Reviewed]:
        done, plan = len(self.finished), self.finished + self.remaining
        try:
            flaws = yield from self._find_flaws()
            evidence = [*self.findings, *flaws.values()]
            question = wording.ask_for_review(self.remaining, evidence, self.words_left)
            asked = (*self.so_far, Message("user", question))
            if self.turn.abilities.scores:
                rest = yield from self._led_reply(asked, flaws)
            else:
                rest = yield from self._free_reply(asked)
        except PromptTooLongError:
            return Reviewed(done, "ok", "no room in the model's window for a review", plan)
        reason = "; ".join(evidence)
        if rest == self.remaining:
            return Reviewed(done, "ok", reason, plan)
        if not rest:
            return Reviewed(done, "end", reason or "nothing is left to say", self.finished)
        return Reviewed(done, "revise", reason or "the model chose other steps", self.finished + rest)

    def _is_finished(self, point: str) -> bool:
        return words(point) in map(words, self.finished)

    def _find_flaws(self) -> Work[dict[str, str]]:
        """Small models answer a narrow question about each point far better than one about the plan."""
        repeated = {point: wording.covered(point) for point in self.remaining if self._is_said(point)}
        if not (self.turn.abilities.scores and self.turn.abilities.plans and self.so_far[-1].content.strip()):
            return repeated
        flaws: dict[str, str] = {}
        for point in self.remaining[: min(self.examined, _MOST_EXAMINED)]:
            if point not in repeated and (flaw := (yield from self._flaw_in(point))):
                flaws[point] = flaw
        if flaws and (yield from self._is_covered(wording.CONTROL_POINT)):
            return repeated
        return repeated | flaws

    def _is_said(self, point: str) -> bool:
        """A model that sees its whole plan often runs ahead, and would then say the same again."""
        return self._is_finished(point) or is_made(point, self.text, self.turn.request)

    def _flaw_in(self, point: str) -> Work[str | None]:
        if self._is_said(point) or (yield from self._is_covered(point)):
            return wording.covered(point)
        if self.own_answer and point in self.remaining:  # a model does not plan off its own subject
            return None
        fits = yield from self._odds_of_first(wording.does_it_fit(point))
        return None if fits > _FITS_ABOVE else wording.off_subject(point)

    def _is_covered(self, point: str) -> Work[bool]:
        certain = _COVERED_IN_OWN_ANSWER if self.own_answer else _COVERED_IN_BARE_TEXT
        return (yield from self._odds_of_first(wording.is_covered(point))) > certain

    def _odds_of_first(self, question: str) -> Work[float]:
        odds = yield from self.turn.choose((*self.so_far, Message("user", question)), wording.LETTERS)
        return odds.shares[wording.LETTERS[0]]

    def _led_reply(self, asked: Messages, flaws: dict[str, str]) -> Work[list[str]]:
        """The evidence decides which replies are open. Left free, a small model's choice is noise."""
        if not flaws:
            return self.remaining
        if len(flaws) == len(set(self.remaining)):
            # Asked to go on from a text that has said it all, a model pads it.
            if all(flaw == wording.covered(point) for point, flaw in flaws.items()):
                return []
            if (yield from self.turn.choose(asked, (OPEN, END))).best == END:
                return []
        rest: list[str] = []
        allowance = self.turn.usage.completion_tokens + self.turn.options.max_plan_tokens
        for point in self.remaining:
            if point not in flaws:
                rest.append(point)
            elif self.turn.abilities.plans:
                left = allowance - self.turn.usage.completion_tokens
                new = yield from write_point(self.turn, asked, self.finished + rest, left)
                if (
                    new
                    and words(new) not in map(words, self.remaining)
                    and not (yield from self._flaw_in(new))
                ):
                    rest.append(new)
        return rest

    def _free_reply(self, asked: Messages) -> Work[list[str]]:
        """A reply that cannot be read leaves the plan alone."""
        text, cut_off = yield from read_reply(self.turn, asked, is_closed)
        if _KEEPS.match(text) and not _REPLANS.search(text):
            return self.remaining
        if steps := parse_plan(text, cut_off=cut_off):
            return [step for step in steps if not self._is_finished(step)]  # models often restate those
        return [] if _ENDS.search(text) else self.remaining
