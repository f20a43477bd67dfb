"""Checks an answer against its requirements, and has it written again while one is broken."""

from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.events import Reviewed, Text
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.results import RequirementResult, Revision
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.attempts import Attempt, attempt
from deliberate_decoding.decoding.budget import Budget
from deliberate_decoding.decoding.planning import Plan
from deliberate_decoding.decoding.speaker import keeps_to_world
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.base import Criterion, Requirement, WithinWorld
from deliberate_decoding.requirements.stated.counts import Count

MOST_REWRITES = 2
# A rewrite takes about as long as all that came before it.
_LATEST_REWRITE = 0.5

Checked = tuple[Attempt, list[RequirementResult]]


def write_within_rules(turn: Turn, plan: Plan, budget: Budget) -> Work[Checked]:
    rules = turn.rules
    at_risk = (
        [] if turn.options.plain else [rule for rule in rules.requirements if not _is_seen_to(turn, rule)]
    )
    held = bool(at_risk) or rules.shape_the_whole
    tries = [(yield from _checked_attempt(turn, plan, budget, held))]
    revisions = list(tries[0][0].revisions)
    while not turn.is_last_try and turn.time_used <= _LATEST_REWRITE:
        last, results = tries[-1]
        broken = [rule for rule, said in zip(rules.requirements, results, strict=True) if said.met is False]
        stuck = any(last.text == earlier.text for earlier, _ in tries[:-1])
        too_long = any(isinstance(rule, Count) and rule.is_passed(last.text) for rule in broken)
        if not set(broken) & set(at_risk) or (stuck and not too_long):
            break
        turn.is_last_try = len(tries) == MOST_REWRITES
        revision = Revision(
            len(last.steps), wording.not_met([rule.text for rule in broken]), last.plan.points
        )
        yield Reviewed(revision.after_step, "revise", revision.reason, revision.plan)
        turn.messages = _asked_again(turn, last.text, [rule.complaint(last.text) for rule in broken])
        try:
            tries.append((yield from _checked_attempt(turn, last.plan, budget, held)))
        except PromptTooLongError:
            break
        revisions += [revision, *tries[-1][0].revisions]
    best, results = min(tries, key=lambda checked: (not checked[0].text, _broken(checked)))
    if held and best.text:
        yield Text(best.text)
    return replace(best, revisions=revisions), results


def _asked_again(turn: Turn, rejected: str, complaints: list[str]) -> Messages:
    if turn.options.speaker:  # a character would reply to the complaint
        return with_note(turn.messages, wording.rules(complaints))
    return (*turn.messages, Message("assistant", rejected), Message("user", wording.write_again(complaints)))


def _broken(checked: Checked) -> int:
    return sum(result.met is False for result in checked[1])


def _is_seen_to(turn: Turn, rule: Requirement) -> bool:
    """Whether the rule is dealt with as the answer is written, so that its text can go out at once."""
    if rule.steered:
        return turn.abilities.continues or isinstance(rule, Criterion | Count)
    return turn.abilities.masks and rule in turn.rules.masked


def _checked_attempt(turn: Turn, plan: Plan, budget: Budget, held: bool) -> Work[Checked]:
    written = yield from attempt(turn, plan, budget, held=held)
    results = []
    for rule in turn.rules.requirements:
        met = rule.is_met(turn.rules.part_under(rule, written.text))
        if isinstance(rule, Criterion) and turn.abilities.plans and not turn.options.plain:
            met = yield from _ask(turn, written.text, rule.text)
        elif isinstance(rule, WithinWorld):
            met = yield from keeps_to_world(turn, rule, written.text)
        results.append(RequirementResult(rule.text, met))
    return written, results


def _ask(turn: Turn, answer: str, question: str) -> Work[bool | None]:
    """Without the rules in view, since a model that was told one tends to say that it kept it."""
    if turn.time_used >= 1:
        return None
    asked = Message("user", wording.ask_criterion(turn.request, answer, question))
    try:
        odds = yield from turn.choose((asked,), wording.YES_OR_NO)
    except PromptTooLongError:
        return None
    return None if odds.best is None else odds.best == wording.YES_OR_NO[0]
