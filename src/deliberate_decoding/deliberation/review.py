"""The review after a step: the plan stands, is revised, or ends."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.language import stems, words
from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.core.outline import Part, sized
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.deliberation.frame import moved_on
from deliberate_decoding.deliberation.layout import Layout, division_of
from deliberate_decoding.deliberation.plan import next_step
from deliberate_decoding.deliberation.plan_text import is_closed, parse_plan
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.prompts import planning as say
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.works import gather, if_it_fits, if_possible

# The model often doubts a sound point that opens a new subject, and is slow to call a text ended.
_COVERED_ABOVE, _FITS_ABOVE, _ENDED_ABOVE = 0.6, 0.15, 0.1
_PASSAGE_CHARACTERS, _CHARACTERS_AT_THE_END = 1200, 500
_ENDS = re.compile(rf"(?im)^\W*END\W*$|\A\W*{say.END}|{say.END}\W*\Z")
_KEEPS = re.compile(r"(?is)\W*(?:OK|ОК|okay)\b(?!.*(?:\[PLAN\]|step_\d+:))")


def review(state: State) -> Work[State]:
    """It says `ok` only if something was checked and passed."""
    draft = state.draft
    if not draft.plan.is_done:
        return (yield from _review_outline(state))
    failed = [(verifier, said) for verifier, said in state.best.findings if said.passed is False]
    if unmended := [said.reason for verifier, said in failed if verifier.kind in state.repaired]:
        return (yield from state.reviewed("end", f"no better draft was found: {'; '.join(unmended)}"))
    has_passed = any(said.passed for said in state.best.outcomes.values()) and state.verified is not False
    is_doubted = any(verifier.tries for verifier, _ in state.best.findings)
    is_due = state.rounds_left > 0 and not (failed or is_doubted or draft.task.options.plain)
    return (yield from state.reviewed("ok")) if is_due and has_passed else state


def _review_outline(state: State) -> Work[State]:
    """Of the model's own outline. A length or a count that was set is still owed."""
    draft, task, plan = state.draft, state.draft.task, state.draft.plan
    is_due = not plan.ahead and plan.done >= _steps_before_review(state)
    if not (is_due and state.rounds_left > 0 and plan.asks and task.may_ask):
        return state
    done, rest = plan.steps[: plan.done], list(plan.steps[plan.done :])
    opening = len("".join(draft.prose.steps[:1]))
    new = yield from if_possible(
        rest_of_plan(task.questions, draft.text, done, rest, task.options.max_plan_tokens, opening)
    )
    if new == rest:
        return (yield from state.reviewed("ok"))
    length = task.rules.steered_length
    is_owed = (length and length.missing(draft.text)) if new == [] else False
    if new is None or is_owed or (division_of(task.rules) and len(new) != len(rest)):
        return state.with_round_taken()
    kept = {Part.of(step).gist for step in new}
    dropped = "; ".join(gist for step in rest if (gist := Part.of(step).gist) not in kept)
    if new:
        return (
            yield from state.with_plan([*done, *new]).reviewed(
                "revise", f"the text has no need of: {dropped}"
            )
        )
    [ended] = yield from moved_on(state.with_plan(done).draft.with_steps_done(plan.done - 1), Layout(task))
    ended = yield from ended.show(is_last=True)
    return (yield from state.with_draft(ended).reviewed("end", "the text already says all that was planned"))


def _steps_before_review(state: State) -> int:
    """The last review comes before the ending, and the others are spread from the opening on."""
    reviews, body = state.draft.task.options.num_rounds - 1, len(state.draft.plan.steps) - 2
    return 1 + body - body * (state.rounds_left - 1) // max(1, reviews - 1)


def rest_of_plan(
    ask: Questions, text: str, done: Sequence[str], rest: list[str], most_tokens: int, opening: int = 0
) -> Work[list[str]]:
    """The steps that should follow the finished ones. They share the length that is left.

    The `opening`, of so many characters, only announces what is to come, and so covers no step.
    """
    parts = {Part.of(step).gist: step for step in rest}
    finished = [Part.of(step).gist for step in done]
    gists = yield from if_it_fits(_revised(ask, text, finished, list(parts), most_tokens, opening))
    if gists is None or gists == list(parts):
        return rest
    mark, words_left = "# " * bool(Part.of(rest[0]).heading), sum(Part.of(step).words for step in rest)
    steps = [parts.get(gist, mark + gist) for gist in gists]
    if not words_left:
        return steps
    ending = Part.of(rest[-1]) if len(steps) > 1 else None  # it stays brief
    unsized = [one if one == ending else replace(one, words=0) for one in map(Part.of, steps)]
    return list(map(str, sized(unsized, words_left)))


def _revised(
    ask: Questions, text: str, done: list[str], rest: list[str], most_tokens: int, opening: int
) -> Work[list[str]]:
    """Left free, a small model's verdict is noise. Where questions are cheap, each step gets some."""
    so_far = (Message("user", say.FIRST_PART), Message("assistant", text))
    flaws = {step: say.COVERED for step in rest if words(step) in map(words, done)}
    if ask.abilities.scores and ask.abilities.plans and text.strip():
        found = yield from gather(_flaw_in(ask, text, step, opening) for step in rest)
        flaws |= {step: flaw for step, flaw in zip(rest, found, strict=True) if flaw}
    problems = "; ".join(f'"{step}" {flaw}' for step, flaw in flaws.items()) or "none"
    asked = (*so_far, Message("user", say.REVIEW.format(steps="; ".join(rest), problems=problems)))
    if not ask.abilities.scores:
        return (yield from _free_reply(ask, asked, done, rest, most_tokens))
    if flaws.get(rest[-1]) == say.COVERED:  # an ending draws on what came before it, and so often seems to be
        asked_of_the_end = say.HAS_ENDED.format(text[-_CHARACTERS_AT_THE_END:])
        if ((yield from ask.odds_of_yes((Message("user", asked_of_the_end),))) or 0) > _ENDED_ABOVE:
            return []
        del flaws[rest[-1]]
    new: list[str] = []
    for step in rest:
        if step not in flaws:
            new.append(step)
        elif ask.abilities.plans and (other := (yield from next_step(ask, asked, done + new, most_tokens))):
            is_known = words(other) in map(words, [*done, *rest, *new])
            new += [] if is_known or (yield from _flaw_in(ask, text, other, opening)) else [other]
    return new


def _flaw_in(ask: Questions, text: str, step: str, opening: int) -> Work[str | None]:
    """Shown a whole long text, the model finds any point in it. So it is shown the nearest passage."""
    body = text[opening:].strip()
    passages = textwrap.wrap(body or text, _PASSAGE_CHARACTERS, replace_whitespace=False)
    passage = max(passages, key=lambda passage: len(stems(passage) & stems(step)), default="")

    def odds_of_yes(question: str) -> Work[float | None]:
        asked = say.ABOUT_A_POINT.format(text=passage, point=step, question=question)
        return ask.odds_of_yes((Message("user", asked),))

    fits, *covered = yield from gather(map(odds_of_yes, (say.DOES_IT_FIT, *[say.IS_COVERED] * bool(body))))
    if any((odds or 0) > _COVERED_ABOVE for odds in covered):
        return say.COVERED
    return say.OFF_SUBJECT if fits is not None and fits < _FITS_ABOVE else None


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
