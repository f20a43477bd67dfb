"""Looking at the evidence between steps, and keeping, changing or ending the plan."""

import re
from collections.abc import Sequence

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.events import Reviewed
from deliberate_decoding.core.messages import Message, Messages
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.budget import USUAL_POINTS
from deliberate_decoding.decoding.language import words
from deliberate_decoding.decoding.plan_text import END, OPEN, parse_plan
from deliberate_decoding.decoding.planning import PLAN_OPENING, write_plan
from deliberate_decoding.decoding.turn import Turn, Work

_POINTS_EXAMINED = 4
_SURE = 0.9
_ENDS = re.compile(rf"(?im)^\W*END\W*$|\A\W*{END}|{END}\W*\Z")
_KEEPS = re.compile(r"(?i)\W*(?:OK|ОК|okay)\b")


def review_positions(points: int, rounds: int) -> list[int]:
    """After which points the reviews fall: the first ones of a short plan, or spread over a long one."""
    reviews = min(rounds, points) - 1
    if points <= USUAL_POINTS[1]:
        return list(range(1, reviews + 1))
    return [number * points // (reviews + 1) for number in range(1, reviews + 1)]


def review(
    turn: Turn,
    so_far: Messages,
    plan: Sequence[str],
    done: int,
    findings: Sequence[str] = (),
    words_left: int | None = None,
    *,
    examine: bool = True,
) -> Work[Reviewed]:
    """`so_far` ends with the assistant's text, and `findings` are what code has found in it."""
    finished, remaining = list(plan[:done]), list(plan[done:])
    try:
        flaws = (yield from _find_flaws(turn, so_far, finished, remaining)) if examine else {}
        evidence = [*findings, *flaws.values()]
        asked = (*so_far, Message("user", wording.ask_for_review(remaining, evidence, words_left)))
        if turn.abilities.scores:
            sound = [point for point in remaining if point not in flaws]
            rest = yield from _constrained_reply(turn, asked, remaining, sound, bool(findings))
        else:
            rest = yield from _free_reply(turn, asked, remaining)
    except PromptTooLongError:
        return Reviewed(done, "ok", "no room in the model's window for a review", list(plan))
    # Models often restate the finished steps, which never change.
    said = {tuple(words(point)) for point in finished}
    if rest != remaining:
        rest = [point for point in rest if tuple(words(point)) not in said]
    reason = "; ".join(evidence)
    if rest == remaining:
        return Reviewed(done, "ok", reason, list(plan))
    if not rest:
        return Reviewed(done, "end", reason or "nothing is left to say", finished)
    return Reviewed(done, "revise", reason or "the model found a better plan for the rest", finished + rest)


def _find_flaws(
    turn: Turn, so_far: Messages, finished: list[str], remaining: list[str]
) -> Work[dict[str, str]]:
    """What is wrong with each coming point. Small models answer narrow questions far better than broad ones."""
    said = {tuple(words(point)) for point in finished}
    flaws = {point: wording.covered(point) for point in remaining if tuple(words(point)) in said}
    if not (turn.abilities.scores and turn.abilities.plans):
        return flaws
    for point in remaining[:_POINTS_EXAMINED]:
        if point in flaws:
            continue
        if (yield from _odds_of_yes(turn, so_far, wording.is_covered(point))) > _SURE:
            flaws[point] = wording.covered(point)
        elif (yield from _odds_of_yes(turn, so_far, wording.is_on_subject(point))) < 1 - _SURE:
            flaws[point] = wording.off_subject(point)
    return flaws


def _odds_of_yes(turn: Turn, so_far: Messages, question: str) -> Work[float]:
    odds = yield from turn.choose((*so_far, Message("user", question)), (wording.YES, wording.NO))
    return odds.shares[wording.YES]


def _constrained_reply(
    turn: Turn, asked: Messages, remaining: list[str], sound: list[str], text_has_faults: bool
) -> Work[list[str]]:
    """The model picks among the replies that the evidence allows. Left free, it ends too early."""
    if sound != remaining:
        allowed = (OPEN,) if sound else (OPEN, END)
    else:
        allowed = (wording.OK, OPEN)
    reply = allowed[0]
    if len(allowed) > 1:
        odds = yield from turn.choose(asked, allowed)
        needed = _SURE if reply == wording.OK and not text_has_faults else 0.5
        reply = allowed[1] if odds.shares[allowed[1]] > needed else reply
    if reply == END:
        return []
    if reply == wording.OK or not turn.abilities.plans:
        return sound
    text, cut_off = yield from write_plan(turn, asked, PLAN_OPENING)
    written = [
        point for point in parse_plan(text, cut_off=cut_off) if point in sound or point not in remaining
    ]
    return written[: len(remaining)] or sound


def _free_reply(turn: Turn, asked: Messages, remaining: list[str]) -> Work[list[str]]:
    """A reply that cannot be read leaves the plan alone."""
    text, cut_off = yield from write_plan(turn, asked, "")
    if _KEEPS.match(text):
        return remaining
    return parse_plan(text, cut_off=cut_off) or ([] if _ENDS.search(text) else remaining)
