"""Getting a plan from the model."""

from dataclasses import dataclass

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.messages import Messages, with_note
from deliberate_decoding.core.results import PlanSource
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.budget import MOST_SECTIONS, Budget
from deliberate_decoding.decoding.kinds import Kind
from deliberate_decoding.decoding.language import words
from deliberate_decoding.decoding.plan_text import OPEN, is_closed, parse_plan
from deliberate_decoding.decoding.turn import Turn, Work

PLAN_OPENING = f"{OPEN}\nstep_1:"
# Any other kind is handled worse than prose when it is wrongly chosen, so it must be chosen clearly.
_CLEAR_CHOICE = 0.6
_LONGEST_BRIEF_REQUEST = 30
_DEADLINE_SHARE = 0.35
_LONGEST_STEP = 160


@dataclass(frozen=True)
class Plan:
    kind: Kind
    points: list[str]
    source: PlanSource


def make_plan(turn: Turn, budget: Budget) -> Work[Plan]:
    try:
        return (yield from _make_plan(turn, budget))
    except PromptTooLongError:  # the request may still fit without our instructions
        return Plan(Kind.PROSE, [], "none")


def _make_plan(turn: Turn, budget: Budget) -> Work[Plan]:
    if budget.most_points == 1:
        return _template(turn, Kind.BRIEF)
    if not turn.abilities.plans:
        return _template(turn, Kind.PROSE)
    kind = (yield from _classify(turn, budget)) if turn.abilities.scores else Kind.PROSE
    if kind is Kind.BRIEF:
        return _template(turn, kind)
    fewest, most = (budget.fewest_points, budget.most_points) if kind is Kind.PROSE else (2, 3)
    asked = wording.ask_for_plan(kind, fewest, most, turn.language)
    if not turn.abilities.scores:
        asked = f"{asked}\n{wording.ONE_STEP_IF_SIMPLE}"
    opening = PLAN_OPENING if turn.abilities.continues else ""
    text, cut_off = yield from write_plan(turn, with_note(turn.messages, asked), opening, fewest)
    points = parse_plan(text, cut_off=cut_off)
    # More points than the budget can hold would each get a sentence or less.
    room = MOST_SECTIONS if budget.limit is None else min(MOST_SECTIONS, max(most + 1, budget.limit // 50))
    if len(points) > room:
        points = [*points[: room - 1], points[-1]]
    return Plan(
        Kind.BRIEF if len(points) == 1 and not opening else kind, points, "model" if points else "none"
    )


def _template(turn: Turn, kind: Kind) -> Plan:
    return Plan(kind, wording.template_plan(kind, turn.language), "template")


def _classify(turn: Turn, budget: Budget) -> Work[Kind]:
    odds = yield from turn.choose(with_note(turn.messages, wording.WHICH_KIND), tuple(wording.KIND_LABELS))
    if odds.best is None or odds.shares[odds.best] < _CLEAR_CHOICE:
        return Kind.PROSE
    kind = wording.KIND_LABELS[odds.best]
    if kind is Kind.BRIEF and (budget.words or len(words(turn.request)) > _LONGEST_BRIEF_REQUEST):
        return Kind.FORM
    return kind


def write_plan(turn: Turn, messages: Messages, opening: str, fewest: int = 1) -> Work[tuple[str, bool]]:
    """A reply that holds a plan, and whether it was cut off. It takes `max_plan_tokens` at most."""
    text, left = opening, turn.options.max_plan_tokens
    while True:
        chunk = yield from turn.generate(messages, left, text)
        while True:
            text += chunk.text
            left -= chunk.usage.completion_tokens
            late = turn.time_used > _DEADLINE_SHARE and not opening == text == ""
            rambles = bool(opening) and len(text.rpartition("\n")[2]) > _LONGEST_STEP
            if chunk.finish or late or rambles or is_closed(text) or (opening and _has_left_plan(text)):
                break
            chunk = yield from turn.more()
        cut_off = late or chunk.finish == "length"
        steps = parse_plan(text, cut_off=cut_off)
        # A weak model stops after one step, or runs on in it. It is led to the next.
        led = "".join(f"\nstep_{n}: {step}" for n, step in enumerate(map(_shortened, steps), 1))
        next_text = f"{OPEN}{led}\nstep_{len(steps) + 1}:"
        wants_more = rambles or len(steps) < min(fewest, 2)
        if cut_off or left < 1 or not (opening and steps and wants_more) or text.startswith(next_text):
            return text, cut_off
        text = next_text


def _has_left_plan(text: str) -> bool:
    """Whether the line being written is no step, which saves waiting for the closing marker."""
    *earlier, line = text.split("\n")
    return len(earlier) > 2 and (line.startswith("[") or (not earlier[-1] and line[:1].lower() not in "s"))


def _shortened(step: str) -> str:
    return step if len(step) < _LONGEST_STEP - 20 else step[:80].rpartition(" ")[0] or step[:80]
