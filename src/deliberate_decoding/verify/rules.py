"""Whether a candidate keeps the task's rules: by code where code can tell, and otherwise by the model."""

import math
from dataclasses import replace
from functools import partial
from itertools import compress

from deliberate_decoding.core.candidates import Candidate, Finding
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import RequirementResult
from deliberate_decoding.requirements.base import Criterion, Requirement, Unchecked, WithinWorld
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict, Verifier
from deliberate_decoding.verify.quality import as_score, odds_about
from deliberate_decoding.verify.world import keeps_to_world

_CRITERION = "About that answer: {}"
_FOLLOWS = 'Does the answer above fully follow this instruction: "{}"?'
_BROKEN = 0.9


def keeps_rules(task: Task, candidate: Candidate) -> Work[Verdict]:
    """Of a text that is not whole yet, no rule can be called broken."""
    text, rules = candidate.text, task.rules.requirements if candidate.ending and candidate.text else ()
    met = yield from gather(_by_code(task, rule, text) for rule in rules)
    broken = [rule for rule, kept in zip(rules, met, strict=True) if kept is False]
    findings = tuple(Finding(0, len(text), rule.complaint(text), _BROKEN) for rule in broken)
    return Verdict((1 - _BROKEN) ** len(broken), findings)


def keeps_as_much_as(own: str) -> Verifier:
    """A doubtful rule can only speak for the model's own draft, so a pasted text steers nothing by it."""

    def verifier(task: Task, candidate: Candidate) -> Work[Verdict]:
        met = yield from gather(_by_code(task, rule, own) for rule in task.rules.doubtful)
        kept = tuple(compress(task.rules.doubtful, met))
        return (yield from keeps_rules(replace(task, rules=Rules(kept)), candidate))

    return verifier


def follows_unchecked(task: Task, candidate: Candidate) -> Work[Verdict]:
    """The model's odds on the rules that code has no check for."""
    odds = yield from _odds_of_unchecked(task, candidate.text)
    findings = (
        Finding(0, len(candidate.text), f"it seems to break: {rule.text}", 1 - yes)
        for rule, yes in odds.items()
        if yes < 0.5
    )
    return Verdict(math.prod(as_score([yes]) for yes in odds.values()), tuple(findings))


def doubted_rules(task: Task, answer: str) -> Work[list[Requirement]]:
    return [rule for rule, yes in (yield from _odds_of_unchecked(task, answer)).items() if yes < 0.5]


def _odds_of_unchecked(task: Task, answer: str) -> Work[dict[Requirement, float]]:
    rules = [rule for rule in task.rules.stated if isinstance(rule, Unchecked)]
    odds = yield from gather(odds_about(task, answer, _FOLLOWS.format(rule.text)) for rule in rules)
    return {rule: yes for rule, yes in zip(rules, odds, strict=True) if yes is not None}


def check_rules(task: Task, answer: str) -> Work[list[RequirementResult]]:
    """Each rule, and whether a finished answer meets it."""
    return (yield from gather(_check(task, rule, answer) for rule in task.rules.requirements))


def _check(task: Task, rule: Requirement, answer: str) -> Work[RequirementResult]:
    if isinstance(rule, WithinWorld):
        met = yield from keeps_to_world(task, rule, answer)
    elif isinstance(rule, Criterion) and not task.options.plain:
        yes = yield from odds_about(task, answer, _CRITERION.format(rule.text))
        met = None if yes is None else yes >= 0.5
    else:
        met = yield from _by_code(task, rule, answer)
    return RequirementResult(rule.text, met, rule.source)


def _by_code(task: Task, rule: Requirement, answer: str) -> Work[bool | None]:
    is_met = partial(rule.is_met, task.rules.part_under(rule, answer))
    return (yield from aside(is_met)) if rule.may_be_slow else is_met()
