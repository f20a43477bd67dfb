"""Getting a plan from the model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import script_of, words
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.results import PlanSource
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.budget import MOST_SECTIONS, Budget, requested_words
from deliberate_decoding.decoding.classifying import classify, kind_of
from deliberate_decoding.decoding.kinds import Kind, assigns_parts
from deliberate_decoding.decoding.layout import division_of
from deliberate_decoding.decoding.plan_text import CLOSE, format_plan, is_closed, parse_plan
from deliberate_decoding.decoding.speaker import plan_reply
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.requirements.stated.cues import kinds_spoken_of
from deliberate_decoding.requirements.stated.schema import CRITERIA

_ODDS_FOR_ANOTHER_POINT = 0.6
_DEADLINE_SHARE = 0.35
_POINT_TOKENS = 28
_FEWEST_TOKENS_FOR_A_POINT = 50
# A point ends with its line or its first sentence: what comes after that is the answer itself.
_POINT_END = re.compile(r"(?<=\S)\s*\n|(?<=\w{3}[.?!]) |(?<=[。？])")
_NOT_BEGUN_IN_ENGLISH = Constraint((r"step_[0-9]+: [\p{L}&&\P{Latin}](?s:.*)",), whole=False)


@dataclass(frozen=True)
class Plan:
    kind: Kind
    points: list[str]
    source: PlanSource


NO_PLAN = Plan(Kind.PROSE, [], "none")


def make_plan(turn: Turn, budget: Budget) -> Work[Plan]:
    in_one_piece = turn.rules.shape_the_whole
    if not turn.abilities.plans:
        return _template(turn, Kind.BRIEF if in_one_piece or budget.most_points == 1 else Kind.PROSE)
    if world := turn.rules.find(WithinWorld):
        reply = yield from plan_reply(turn, world)
        if turn.beyond_speaker or not requested_words(turn.request):  # a character talks, and writes no essay
            return Plan(Kind.BRIEF, reply, "template")
    if budget.parts and turn.rules.count("answers") and not in_one_piece:
        return Plan(Kind.FORM, wording.numbered_answers(budget.parts, turn.language), "template")
    try:
        if budget.most_points == 1 and not in_one_piece:
            return (yield from _one_step(turn))
        if in_one_piece:
            plan = yield from _notes(turn)
        else:
            plan = yield from (_led_plan if turn.abilities.scores else _free_plan)(turn, budget)
    except PromptTooLongError:  # the request may still fit without our instructions
        return NO_PLAN
    if budget.parts and plan.kind in (Kind.PROSE, Kind.FORM):
        return replace(plan, points=_in_parts(plan.points, budget.parts))
    return plan if plan.points else NO_PLAN


def _in_parts(points: list[str], parts: int) -> list[str]:
    """Exactly that many, with the last one kept last."""
    body = points[:-1][: parts - 1]
    return [*body, *map(wording.unplanned_part, range(len(body) + 1, parts + 1 - bool(points))), *points[-1:]]


def _template(turn: Turn, kind: Kind) -> Plan:
    return Plan(kind, wording.template_plan(kind, turn.language), "template")


def _one_step(turn: Turn) -> Work[Plan]:
    """Under a rule on its length, a problem is still told apart, so that no cut takes its result."""
    if (
        turn.rules.stated
        and turn.abilities.scores
        and (yield from kind_of(turn, turn.messages)) is Kind.PROBLEM
    ):
        return Plan(Kind.PROBLEM, [wording.last_step(Kind.PROBLEM, turn.language)], "template")
    return _template(turn, Kind.BRIEF)


def _notes(turn: Turn) -> Work[Plan]:
    """A format leaves no room to think, so the plan holds the working itself."""
    opening = _so_far(turn, [""]).rstrip() if turn.abilities.continues else ""
    text, cut_off = yield from read_reply(
        turn, with_note(turn.messages, wording.ASK_FOR_NOTES), is_closed, opening
    )
    return Plan(Kind.BRIEF, parse_plan(opening + text, cut_off=cut_off), "model")


def _free_plan(turn: Turn, budget: Budget) -> Work[Plan]:
    """One request, for a server, where each costs a round trip."""
    asked = wording.ask_for_plan(budget.fewest_points, budget.most_points, turn.language)
    text, cut_off = yield from read_reply(turn, with_note(turn.messages, asked), is_closed)
    points = parse_plan(text, cut_off=cut_off)
    affordable = MOST_SECTIONS if budget.limit is None else budget.limit // _FEWEST_TOKENS_FOR_A_POINT
    room = max(budget.most_points + 1, affordable)
    if len(points) > room:
        points = [*points[: room - 1], points[-1]]
    if len(points) == 1:
        return Plan(Kind.FORM, points, "model")
    return Plan(Kind.FORM if budget.shaped and turn.abilities.continues else Kind.PROSE, points, "model")


def _led_plan(turn: Turn, budget: Budget) -> Work[Plan]:
    """The format is forced and the model fills in the points, so even a small one gives a usable plan."""
    kind = yield from classify(turn, budget)
    # Shown an outline of a title or a list, a small model writes about making one.
    if kind is Kind.BRIEF or (kind is Kind.FORM and not (budget.parts or budget.is_long)):
        return _template(turn, kind)
    is_laid_out = kind in (Kind.PROSE, Kind.FORM) and budget.parts and assigns_parts(turn.request)
    if is_laid_out or (kind is Kind.FORM and _is_a_list(turn, budget)):
        return Plan(Kind.FORM, [wording.unplanned_part(item + 1) for item in range(budget.parts)], "template")
    concludes = kind is Kind.PROBLEM or (kind is Kind.PROSE and budget.parts != 2)
    sized = kind in (Kind.PROSE, Kind.FORM)
    fewest, most = (budget.fewest_points - concludes, budget.most_points - concludes) if sized else (2, 3)
    fewest = max(fewest, 1)
    asked = wording.ask_for_points(kind, fewest, most, turn.language, has_rules=bool(turn.rules.stated))
    messages = with_note(turn.messages, asked)
    spent_before = turn.usage.completion_tokens
    points: list[str] = []
    while len(points) < most and turn.time_used < _DEADLINE_SHARE:
        if len(points) >= fewest:
            odds = yield from turn.choose(messages, ("step", CLOSE), _so_far(turn, points))
            if odds.shares["step"] < _ODDS_FOR_ANOTHER_POINT:
                break
        left = turn.options.max_plan_tokens - (turn.usage.completion_tokens - spent_before)
        if not (point := (yield from write_point(turn, messages, points, left))):
            break
        points.append(point)
    if kind is Kind.FORM and turn.rules.stated and points:
        points = _without_rules(points) or [wording.unplanned_part(budget.parts or 1)]
    last = wording.last_step(kind, turn.language)
    if concludes and points and last.lower()[:6] not in points[-1].lower():
        points.append(last)
    return Plan(kind, points, "model")


def _without_rules(points: list[str]) -> list[str]:
    """Shown a rule again as a point of the plan, a model overdoes it: a keyword comes in every line."""
    return [point for point in points if kinds_spoken_of(point) <= CRITERIA.keys()]


def _is_a_list(turn: Turn, budget: Budget) -> bool:
    """Asked to plan one, a small model lists the steps of making it, and then writes those as its items."""
    division = division_of(turn.rules)
    return bool(budget.parts and division and division.name == "bullets")


def _so_far(turn: Turn, points: Sequence[str]) -> str:
    return wording.plan_opening(turn.language) + format_plan(points).removesuffix(CLOSE)


def write_point(turn: Turn, messages: Messages, before: Sequence[str], most_tokens: int) -> Work[str | None]:
    """The point that the model puts after `before`, if it has a new one."""
    if most_tokens < 1:
        return None
    point = yield from _read_point(turn, messages, before, most_tokens)
    if turn.abilities.masks and turn.language.script not in (None, "LATIN") and script_of(point) == "LATIN":
        point = yield from _read_point(turn, messages, before, most_tokens, _NOT_BEGUN_IN_ENGLISH)
    return point if point and words(point) not in map(words, before) else None


def _read_point(
    turn: Turn,
    messages: Messages,
    before: Sequence[str],
    most_tokens: int,
    constraint: Constraint | None = None,
) -> Work[str]:
    prefix = _so_far(turn, [*before, ""]).rstrip()
    limit = min(most_tokens, _POINT_TOKENS)
    text, cut_off = yield from read_reply(turn, messages, _POINT_END.search, prefix, limit, constraint)
    line, *after = _POINT_END.split(text.strip(" "), maxsplit=1)
    if cut_off and not after:  # keep whole clauses, or at least whole words
        line = line.rpartition(",")[0] or line.rpartition(" ")[0] or line
    return next(iter(parse_plan(f"step_1: {line.strip()}")), "").rstrip(".")


def read_reply(
    turn: Turn,
    messages: Messages,
    is_whole: Callable[[str], object],
    prefix: str = "",
    limit: int = 0,
    constraint: Constraint | None = None,
) -> Work[tuple[str, bool]]:
    """A reply that is not part of the answer, and whether it was cut off."""
    must_end = min(1, turn.time_used + _DEADLINE_SHARE)
    chunk = yield from turn.generate(messages, limit or turn.options.max_plan_tokens, prefix, constraint)
    text = chunk.text
    while not (chunk.finish or is_whole(text)):
        if turn.time_used > must_end:
            return text, True
        chunk = yield from turn.more()
        text += chunk.text
    return text, chunk.finish == "length"
