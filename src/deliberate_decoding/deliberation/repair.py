"""A repair: the model writes again from where a finding begins, with that finding in view."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.harm import keeps_a_refusal, keeps_the_content
from deliberate_decoding.deliberation.judging import Checked, best_of, with_checks
from deliberate_decoding.deliberation.layout import division_of
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts.writing import WRITE_AGAIN, as_rules
from deliberate_decoding.runtime.works import beside, gather, if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier

# The scores are noisy, so the model's own answer gives way only to a clearly better one.
CLEAR_GAIN = 1.15
_SHORT_DRAFT, _LONG_DRAFT, _MORE_SAMPLES = 150, 400, 3

Rival = Callable[[Draft, str, Task], Work[list[Draft]]]
Repairs = Sequence[Work[list[Draft]]]  # that are written side by side
RepairsFor = Callable[[State, Verifier, Fix, int], Repairs]  # in the try of that number


def mended(state: State, repairs_for: RepairsFor) -> Work[State]:
    """As far as its findings are worth a try."""
    while finding := _next_finding(state):
        state = yield from _attempt(state, *finding, repairs_for)
    return state


def of_a_step(
    policy: Policy, rival: Rival, state: State, verifier: Verifier, fix: Fix, number: int
) -> Repairs:
    start = state.draft.before(verifier.kind)
    if fix.ways:
        return [_in_a_way(start, way) for way in fix.ways]
    if verifier.is_for_each_step:
        return [_step_again(start, policy, number, last=number + 1 == verifier.tries)]
    if start.text:
        return [_going_on(start, fix, number)]
    return [rival(state.draft, name, task) for name, task in _rewrites(state, fix, number)]


def _next_finding(state: State) -> tuple[Verifier, Outcome] | None:
    """The worst one that is worth another try."""
    for verifier, outcome in state.best.findings:
        has_round = state.rounds_left > 0 or not verifier.takes_a_round
        if has_round and state.tried.count(verifier.kind) < verifier.tries:
            return verifier, outcome
    return None


def _attempt(state: State, verifier: Verifier, outcome: Outcome, repairs_for: RepairsFor) -> Work[State]:
    draft, number = state.draft, state.tried.count(verifier.kind)
    state = replace(state, tried=(*state.tried, verifier.kind))
    is_rewrite = not draft.before(verifier.kind).text
    has_time = draft.task.clock.allows_a_rewrite if is_rewrite and draft.text else draft.task.clock.used < 1
    if not (has_time and (fix := (yield from verifier.fix(draft, outcome)))):
        return state
    facts = {**state.facts, verifier.kind: fix.facts} if fix.facts else state.facts
    is_reworded = fix.may_lose_asks and (is_rewrite or bool(fix.facts))
    contest = _Contest(state, verifier, is_reworded)
    works = repairs_for(replace(state, facts=facts), verifier, fix, number)
    search = _until_one_is_kept(contest, works, partial(_is_good_enough, verifier, fix))
    repairs = yield from beside(search, [verifier.look_into(draft)])
    best, checked = yield from contest.among(repairs)
    state = replace(state, repaired=(*state.repaired, verifier.kind)).keeping(best, checked)
    if best is checked[0]:
        return state
    state = replace(state, facts=facts).with_plan(fix.plan)
    if verifier.is_for_each_step and state.draft.plan.steps == draft.plan.steps:
        act = fix.reason if fix.direction else f"rejected a draft, since {fix.reason}"
        return state.with_draft(state.draft.noting(act))
    return (yield from state.reviewed("revise", fix.reason, takes_a_round=verifier.takes_a_round))


def resume(state: State, muted: bool) -> Work[State]:
    """The model goes on from a pause as it was first asked, and so knows nothing of any repair."""
    draft = replace(state.draft, muted=muted)
    name = draft.way.name if draft.way else ""
    way = replace(ways.first(draft.task, draft.plan.asks), name=name, prefix=f"{draft.text}\n\n", gap="\n\n")
    whole = (yield from if_possible(write(draft, way))) or replace(draft, is_paused=False, ran_out=True)
    best, _ = yield from best_of(state.verifiers, [Checked(whole)], keeps_a_refusal)
    weighed = tuple(replace(one, text=whole.text) if one.kept else one for one in state.weighed)
    return replace(state, best=best, weighed=weighed)


@dataclass(frozen=True)
class _Contest:
    """Between the draft that stands and its repairs."""

    state: State
    verifier: Verifier
    is_reworded: bool
    # By text. Asked again, a server could turn down the repair that the others were dropped for.
    _is_harmless: dict[str, bool] = field(default_factory=dict)

    def among(self, repairs: Sequence[Checked]) -> Work[tuple[Checked, list[Checked]]]:
        return best_of(self.state.verifiers, [self.state.best, *repairs], self._may_replace, CLEAR_GAIN)

    def _may_replace(self, own: Checked, repair: Checked) -> Work[bool]:
        """A repair is kept only if it mends something, and loses nothing that was asked for."""
        was, kind, text = own.outcomes[self.verifier], self.verifier.kind, repair.draft.text
        is_less = not own.draft.text or repair.burden_of(kind) < own.burden_of(kind)
        is_mended = is_less and repair.burden < own.burden
        if not was.reason or (was.passed is False and not is_mended):
            return False
        if self.verifier.is_for_each_step:  # earlier steps stand, and a model that declines is given no parts
            return True
        if text not in self._is_harmless:
            is_harmless = (yield from keeps_a_refusal(own, repair)) and (
                not self.is_reworded or (yield from keeps_the_content(own, repair))
            )
            self._is_harmless.setdefault(text, is_harmless)
        return self._is_harmless[text]


def _until_one_is_kept(
    contest: _Contest, works: Repairs, is_good_enough: Callable[[Checked], bool]
) -> Work[list[Checked]]:
    """The repairs that had ended by then. One that is good enough may still lose to the draft that stands."""
    state = contest.state

    def tried(work: Work[list[Draft]]) -> Work[tuple[list[Checked], bool]]:
        made = [Checked(replace(one, task=state.draft.task)) for one in (yield from if_possible(work)) or ()]
        if len(works) == 1:
            return made, False
        made = yield from gather(with_checks(one, state.verifiers, "gate") for one in made)
        if not any(map(is_good_enough, made)):
            return made, False
        best, (own, *made) = yield from contest.among(made)
        return made, best is not own

    ended = yield from gather(map(tried, works), lambda ended: any(is_kept for _, is_kept in ended))
    return [one for made, _ in ended for one in made]


def _is_good_enough(verifier: Verifier, fix: Fix, repair: Checked) -> bool:
    """To wait for other rewrites doubles the time, which only a score or a high effort is worth."""
    task = repair.draft.task
    if fix.ways:  # they differ only in what this verifier checks
        return bool(repair.outcomes[verifier].passed)
    return not (repair.burden or task.samples or task.preset.ways > 1)


def _in_a_way(start: Draft, way: Way) -> Work[list[Draft]]:
    return [(yield from write(start, way)).with_steps_done()]


def _step_again(start: Draft, policy: Policy, number: int, *, last: bool) -> Work[list[Draft]]:
    """In the end, the step is left out."""
    drafts = yield from policy.propose(replace(start, task=start.task.sampled(number + 1)))
    return drafts + (yield from policy.leave_out(start)) if last else drafts


def _going_on(start: Draft, fix: Fix, number: int) -> Work[list[Draft]]:
    task = start.task
    sampling = task.sampling(number, varied=number > 0)
    way = replace(ways.first(task, start.plan.asks), sampling=sampling, is_paragraph=fix.is_paragraph)
    way = replace(ways.directed(task, way, start.text, fix.direction), name="went on")
    start = replace(start, prose=start.prose.with_step_ended())
    return [(yield from write(start.with_steps_done(), way))]


def _rewrites(state: State, fix: Fix, number: int) -> Iterator[tuple[str, Task]]:
    """Masks and layout keep what they can at once. Only the second try may be cut at a ceiling."""
    task = state.draft.task.with_note("\n\n".join(state.facts.values()))
    if fix.facts:  # shown its wrong values, the model would copy them
        yield "with the evidence", task
        return
    broken = {verifier.rule: said.reason for verifier, said in state.best.findings if verifier.rule}
    rules, tokens = task.rules.enforcing(list(broken)), state.draft.prose.tokens
    is_laid_out = task.abilities.continues and division_of(rules) != division_of(task.rules)
    task = replace(
        task, rules=replace(rules, dictated=task.rules.dictated), cuts=number > 0 and not task.calculates
    )
    told = replace(task, rules=rules).with_note(
        as_rules(rule.instruction or why for rule, why in broken.items())
    )
    samples = task.preset.samples * (tokens < _LONG_DRAFT and not rules.shape_the_whole)
    if samples or number or not is_laid_out:
        yield "repaired" + " again" * number, _asked_again(task, state, as_rules(broken.values()))
    if is_laid_out and not number:
        yield "laid out", told
    # A count is often hit by luck, and short drafts cost little side by side.
    more = _MORE_SAMPLES * (tokens < _SHORT_DRAFT and not set(broken).isdisjoint(rules.stated))
    seeds = range(samples, samples * (1 + more)) if number else range(samples)
    yield from ((f"sample {seed + 1}", told.sampled(seed + 1)) for seed in seeds)


def _asked_again(task: Task, state: State, complaints: str) -> Task:
    task = replace(task, is_repair=True)
    if not task.takes_complaints:
        return task.with_note(complaints)
    turns = (Message("assistant", state.draft.text), Message("user", WRITE_AGAIN + complaints))
    return replace(task, messages=(*task.messages, *turns))
