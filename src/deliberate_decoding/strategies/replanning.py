"""Reviews a caller's own plan against a text, with no request to hold either against."""

import re

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.strategies.plan_text import END, OPEN, is_closed, parse_plan
from deliberate_decoding.strategies.planning import next_step
from deliberate_decoding.verify.sums import slips_in

# Small models lean towards "in the text" and "a repeat", so only a near certainty counts as a flaw.
_SURELY_COVERED, _FITS_ABOVE = 0.99, 0.08
_MOST_EXAMINED = 6
_COVERED, _OFF_SUBJECT = "is already covered", "does not follow from the text"
# No text covers this, so it shows whether a model's odds mean anything.
_CONTROL_STEP = "The migration of Arctic terns on Tuesdays"
_IS_COVERED = (
    'Where does "{}" belong? A: it is in the text above. B: in a later part. '
    "C: in a text on another subject. Reply with the letter."
)
_DOES_IT_FIT = (
    "I propose a next point for this text. Is it A: a good next point, B: a repeat of what you already "
    "wrote, or C: unrelated to the topic? Reply with the letter.\nPoint: {}"
)
_REVIEW = (
    "Steps left in the plan: {steps}\nProblems found: {problems}.\n"
    f"Reply OK to keep these steps, {END} if nothing is left to say, or {OPEN} and new steps "
    "for the rest (step_1: ...), of at most 7 words each, in the same language."
)
_ENDS = re.compile(rf"(?im)^\W*END\W*$|\A\W*{END}|{END}\W*\Z")
_KEEPS = re.compile(r"(?is)\W*(?:OK|ОК|okay)\b(?!.*(?:\[PLAN\]|step_\d+:))")


def replan(ask: Questions, text: str, done: list[str], rest: list[str], most_tokens: int) -> Work[list[str]]:
    """The steps that should follow the finished ones.

    Left free, a small model's verdict is noise. So where questions are cheap, it is asked about each step.
    """
    so_far = (Message("user", "Write the first part of your text."), Message("assistant", text))
    flaws = {step: _COVERED for step in rest if words(step) in map(words, done)}
    try:
        if ask.abilities.scores and ask.abilities.plans and text.strip():
            flaws |= yield from _flaws(ask, so_far, rest[:_MOST_EXAMINED])
        problems = [
            *(slip.reason for slip in slips_in(text)),
            *(f'"{step}" {flaw}' for step, flaw in flaws.items()),
        ]
        question = _REVIEW.format(steps="; ".join(rest), problems="; ".join(problems) or "none")
        asked = (*so_far, Message("user", question))
        if not ask.abilities.scores:
            return (yield from _free_reply(ask, asked, done, rest, most_tokens))
        if all(flaws.get(step) == _COVERED for step in rest):  # asked to go on, a model would pad the text
            return []
        new: list[str] = []
        for step in rest:
            if step not in flaws:
                new.append(step)
            elif ask.abilities.plans and (
                other := (yield from next_step(ask, asked, done + new, most_tokens))
            ):
                is_known = words(other) in map(words, [*done, *rest, *new])
                new += [] if is_known or (yield from _flaw_in(ask, so_far, other)) else [other]
        return new
    except PromptTooLongError:
        return rest


def _flaws(ask: Questions, so_far: Messages, steps: list[str]) -> Work[dict[str, str]]:
    control, *flaws = yield from gather(_flaw_in(ask, so_far, step) for step in [_CONTROL_STEP, *steps])
    return (
        {} if control == _COVERED else {step: flaw for step, flaw in zip(steps, flaws, strict=True) if flaw}
    )


def _flaw_in(ask: Questions, so_far: Messages, step: str) -> Work[str | None]:
    def odds_of_a(question: str) -> Work[float]:
        return (
            yield from ask.choose((*so_far, Message("user", question.format(step))), ("A", "B", "C"))
        ).shares.get("A", 0.5)

    if (yield from odds_of_a(_IS_COVERED)) > _SURELY_COVERED:
        return _COVERED
    return None if (yield from odds_of_a(_DOES_IT_FIT)) > _FITS_ABOVE else _OFF_SUBJECT


def _free_reply(
    ask: Questions, asked: Messages, done: list[str], rest: list[str], most_tokens: int
) -> Work[list[str]]:
    """A reply that cannot be read leaves the plan alone."""
    text, cut_off = yield from ask.reply(Generate(asked, most_tokens), is_closed)
    if _KEEPS.match(text):
        return rest
    if steps := parse_plan(text, cut_off=cut_off):
        return [step for step in steps if words(step) not in map(words, done)]  # models often restate those
    return [] if _ENDS.search(text) else rest
