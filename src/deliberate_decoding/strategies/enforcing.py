"""Holds an answer to its rules: a free draft first, then repairs, and a mask only where those fail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult, RequirementResult
from deliberate_decoding.requirements.base import Requirement, Unchecked
from deliberate_decoding.requirements.counts import Count
from deliberate_decoding.runtime.works import gather, if_possible, silently
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.choosing import weigh
from deliberate_decoding.strategies.layout import division_of
from deliberate_decoding.strategies.puzzled import with_the_word_shown, word_to_hide
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict, Verifier
from deliberate_decoding.verify.quality import is_good
from deliberate_decoding.verify.rules import check_rules, doubted_rules, follows_unchecked
from deliberate_decoding.verify.world import is_in_character

# How many drafts are sampled beside another, at each effort.
_SAMPLES = {"low": 0, "medium": 2, "high": 4}
# The scores are noisy, so the model's own answer gives way only to a clearly better one.
_CLEAR_GAIN = 1.15
_WRITE_AGAIN = "That does not pass. Answer again, differently, without mentioning this.\n"

Strategy = Callable[[Task, Answer], Work[None]]
Checked = tuple[Answer, list[RequirementResult]]
Ways = Iterator[tuple[str, Task]]


@dataclass(frozen=True)
class _Attempt:
    name: str
    answer: Answer
    results: list[RequirementResult]
    broken: list[Requirement]

    @property
    def faults(self) -> tuple[bool, int]:
        return not self.answer.text, len(self.broken)


def within_rules(task: Task, strategy: Strategy) -> Work[Checked]:
    """Text is held back only for a rule that nothing sees to while it is written."""
    at_risk = {rule for rule in task.rules.requirements if not _is_seen_to(task, rule)}
    if task.options.plain or not at_risk:
        only = yield from _attempt("as asked", task, strategy, Answer(task))
        return only.answer, only.results
    own = Answer(task, held=True, last_try=False)
    # A sampled reply is seldom better than a character's own, unless that is likely to leak.
    may_leak = task.strange and not word_to_hide(task)
    is_choice = may_leak or (task.options.speaker and task.options.effort == "high")
    others = _rivals(_samples(task), strategy, last=False) if is_choice else []
    tries = list(filter(None, (yield from gather([_attempt("as asked", task, strategy, own), *others]))))
    for last in (False, True):
        best = min(tries, key=lambda tried: tried.faults)
        failed = best.broken or ([] if last else (yield from doubted_rules(task, best.answer.text)))
        if at_risk.isdisjoint(failed) or not task.clock.allows_a_rewrite:
            break
        yield from own.review(
            "revise", f"written again, since it did not meet: {'; '.join(rule.text for rule in failed)}"
        )
        again = (_last_ways if last else _repairs)(task, best.answer.text, failed)
        tries += filter(None, (yield from gather(_rivals(again, strategy, last=last))))
    kept = yield from _chosen(task, tries)
    yield from kept.answer.in_steps()
    return kept.answer, kept.results


def _repairs(task: Task, rejected: str, failed: list[Requirement]) -> Ways:
    """No word is masked yet. Code may lay out counted parts, and JSON has its grammar."""
    complaints = [rule.complaint(rejected) for rule in failed]
    laid_out = task.rules.laid_out(failed)
    has_parts = task.abilities.continues and division_of(laid_out) != division_of(task.rules)
    can_lay_out = has_parts or laid_out.masked != task.rules.masked
    if not can_lay_out or task.options.effort != "low":
        yield "repaired", _asked_again(task, rejected, complaints)
    if can_lay_out:
        yield "laid out", replace(task, rules=laid_out)
    if not (task.rules.shape_the_whole or task.budget.is_long):
        told = [rule.instruction or rule.complaint(rejected) for rule in failed]
        yield from _samples(task.with_note(ways.as_rules(told)))


def _last_ways(task: Task, rejected: str, failed: list[Requirement]) -> Ways:
    forced = replace(task, rules=task.rules.laid_out(failed).with_masks(failed))
    is_masked = forced.rules.masked != task.rules.masked
    if is_masked:
        yield "masked", forced
    if not is_masked or task.options.effort != "low":
        yield "repaired again", _asked_again(forced, rejected, [rule.complaint(rejected) for rule in failed])


def _samples(task: Task) -> Ways:
    for number in range(1, 1 + _SAMPLES[task.options.effort]):
        sampling = ways.sampling(task, number, varied=True)
        options = replace(task.options, temperature=sampling.temperature, seed=sampling.seed)
        yield f"sample {number}", replace(task, options=options)


def _asked_again(task: Task, rejected: str, complaints: list[str]) -> Task:
    if task.options.speaker:  # a character would reply to the complaint, and its echo may be the fault
        return with_the_word_shown(task).with_note(ways.as_rules(complaints))
    turns = (Message("assistant", rejected), Message("user", _WRITE_AGAIN + ways.as_rules(complaints)))
    return replace(task, messages=(*task.messages, *turns))


def _rivals(named: Ways, strategy: Strategy, *, last: bool) -> list[Work[_Attempt | None]]:
    """Each is one draft, with no plan or review that a reader would see."""

    def rival(name: str, task: Task) -> Work[_Attempt | None]:
        task = replace(task, options=replace(task.options, effort="low"))
        return if_possible(silently(_attempt(name, task, strategy, Answer(task, held=True, last_try=last))))

    return [rival(name, task) for name, task in named]


def _attempt(name: str, task: Task, strategy: Strategy, answer: Answer) -> Work[_Attempt]:
    yield from strategy(task, answer)
    yield from answer.close()
    results = yield from check_rules(task, answer.text)
    broken = [rule for rule, said in zip(task.rules.requirements, results, strict=True) if said.met is False]
    return _Attempt(name, answer, results, broken)


def _chosen(task: Task, tries: list[_Attempt]) -> Work[_Attempt]:
    """The best of those that break the fewest rules. It takes over the record of the first."""
    own, fewest = tries[0], min(tried.faults for tried in tries)
    if len(tries) == 1:
        return own
    level = [tried for tried in tries if tried.faults == fewest]
    verifiers: list[Verifier] = [is_in_character] if task.options.speaker else [is_good, follows_unchecked]
    if task.rules.shape_the_whole or (own in level and own.broken and not task.options.speaker):
        level = level[:1]  # nothing is known against the model's own that the others do better
    place, verdicts = yield from weigh(task, [_candidate(tried.answer) for tried in level], verifiers)
    if own in level and verdicts[0].score * _CLEAR_GAIN > verdicts[place].score:
        place = 0
    kept, weighed = level[place], dict(zip(map(id, level), verdicts, strict=True))
    for tried in tries:
        text, verdict = tried.answer.text, weighed.get(id(tried), Verdict(0))
        reasons = [rule.complaint(text) for rule in tried.broken] + [one.reason for one in verdict.findings]
        own.answer.drafts.append(
            DraftResult(tried.name, text, verdict.score, tried is kept, list(dict.fromkeys(reasons)))
        )
    if kept is not own:
        kept.answer.take_over(own.answer)
    return kept


def _candidate(answer: Answer) -> Candidate:
    if answer.has_looped:
        return Candidate(answer.text, "loop")
    return Candidate(answer.text, "length" if answer.finish == "length" else "stop")


def _is_seen_to(task: Task, rule: Requirement) -> bool:
    if rule.steered:
        return task.abilities.continues or isinstance(rule, Unchecked | Count)
    return task.abilities.masks and rule in task.rules.masked and rule.fully_masked
