"""Checks an answer against its requirements, and has it written again while one is broken."""

from dataclasses import replace

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.events import Reviewed, Text
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.results import RequirementResult, Revision
from deliberate_decoding.decoding import wording
from deliberate_decoding.decoding.attempts import Attempt, attempt
from deliberate_decoding.decoding.budget import Budget
from deliberate_decoding.decoding.planning import Plan
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.base import Criterion, Requirement
from deliberate_decoding.requirements.word_rules import WordRule

MOST_REWRITES = 2
# A rewrite takes about as long as all that came before it.
_LATEST_REWRITE = 0.5

Checked = tuple[Attempt, list[RequirementResult]]


def write_within_rules(turn: Turn, plan: Plan, budget: Budget) -> Work[Checked]:
    rules = turn.options.rules
    guaranteed = turn.abilities.masks and all(rule.constraint for rule in rules.requirements)
    may_rewrite = bool(rules.requirements) and not (guaranteed or turn.options.plain)
    held = may_rewrite or rules.shape_the_whole
    tries = [(yield from _checked_attempt(turn, plan, budget, held))]
    revisions = list(tries[0][0].revisions)
    while may_rewrite and _broken(tries[-1]) and len(tries) <= MOST_REWRITES:
        if turn.time_used > _LATEST_REWRITE:
            break
        last, results = tries[-1]
        broken = [rule for rule, said in zip(rules.requirements, results, strict=True) if said.met is False]
        revision = Revision(
            len(last.steps), wording.not_met([rule.text for rule in broken]), last.plan.points
        )
        yield Reviewed(revision.after_step, "revise", revision.reason, revision.plan)
        again = wording.write_again([_complaint(rule, last.text) for rule in broken])
        turn.messages = (*turn.messages, Message("assistant", last.text), Message("user", again))
        try:
            tries.append((yield from _checked_attempt(turn, last.plan, budget, held)))
        except PromptTooLongError:
            break
        revisions += [revision, *tries[-1][0].revisions]
    best, results = min(tries, key=lambda checked: (not checked[0].text, _broken(checked)))
    if held and best.text:
        yield Text(best.text)
    return replace(best, revisions=revisions), results


def _broken(checked: Checked) -> int:
    return sum(result.met is False for result in checked[1])


def _complaint(rule: Requirement, answer: str) -> str:
    offenders = rule.offenders(answer) if isinstance(rule, WordRule) else []
    return wording.barred_words(offenders) if offenders else rule.instruction


def _checked_attempt(turn: Turn, plan: Plan, budget: Budget, held: bool) -> Work[Checked]:
    written = yield from attempt(turn, plan, budget, held=held)
    results = []
    for rule in turn.options.rules.requirements:
        met = rule.is_met(written.text)
        if isinstance(rule, Criterion) and turn.abilities.plans and not turn.options.plain:
            met = yield from _ask(turn, written.text, rule.text)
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
