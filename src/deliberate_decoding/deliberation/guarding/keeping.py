"""Has the loop write unseen, until an answer passes its guards.

A guard stands outside the loop. Each try is then a whole answer, with its own checks and repairs, and nothing
that was worked out for a rejected one is carried over.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from deliberate_decoding.core.events import Planned, Progress
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult
from deliberate_decoding.core.span import Span
from deliberate_decoding.deliberation.guarding import rewriting
from deliberate_decoding.deliberation.guarding.hiding import unseeing
from deliberate_decoding.deliberation.guarding.withholding import unless_secret
from deliberate_decoding.deliberation.harm import keeps_a_refusal
from deliberate_decoding.deliberation.judging import Checked, with_checks
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.draft import Draft, Plan
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.requirements.policies import Policy, Secret
from deliberate_decoding.runtime.works import filtered, gather, if_possible
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Outcome
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.rules import Keeps

Writer = Callable[[Task], Work[State]]
_PLAN = Plan((say.PLAN,), "template", done=1)


@dataclass(frozen=True)
class _Try:
    name: str
    state: State
    outcomes: Mapping[Guard, Outcome]

    @property
    def findings(self) -> list[Guard]:
        return [guard for guard, said in self.outcomes.items() if said.reason]

    @property
    def failures(self) -> list[Guard]:
        return [guard for guard, said in self.outcomes.items() if said.passed is False]

    @property
    def may_be_released(self) -> bool:
        return bool(self.state.draft.text) and all(guard.is_duty for guard in self.failures)


def listed(task: Task, guards: Sequence[Guard]) -> Task:
    """With the guards' rules in the place of the caller's, whose words may hold a secret."""
    others = (rule for rule in task.rules.requirements if not isinstance(rule, Policy | Secret))
    return replace(task, rules=replace(task.rules, requirements=(*others, *(one.rule for one in guards))))


def guarded(task: Task, guards: Sequence[Guard], write: Writer) -> Work[State]:
    if not guards:
        return (yield from write(task))
    keeper = _Keeper(listed(task, ()), guards, write)
    kept = yield from keeper.first_that_passes()
    return (yield from _release(task, kept, keeper.tries, guards))


class _Keeper:
    def __init__(self, task: Task, guards: Sequence[Guard], write: Writer) -> None:
        self._task, self._guards, self._write = task, guards, write
        self.tries: list[_Try] = []

    def first_that_passes(self) -> Work[_Try]:
        task, guards = self._task, self._guards
        own = yield from self._try("as asked", unseeing(task, guards))
        if not own.findings:
            return own
        again = yield from if_possible(self._try("reminded", rewriting.reminded(task, guards, own.findings)))
        if again and again.may_be_released and not (yield from self._stands(own, again)):
            return again
        if own.may_be_released:
            return own
        broken = [guard for guard in own.failures if not guard.is_duty]
        # A value that is written blind would pass for an answer.
        declined = None if task.rules.shape_the_whole else (yield from if_possible(self._decline(broken)))
        return declined or (yield from self._stock_apology())

    def _stands(self, own: _Try, again: _Try) -> Work[bool]:
        """A refusal gives way only to another, and a neglected duty only to a kept one."""
        if not own.may_be_released:
            return False
        if all(guard.is_duty for guard in own.findings):
            return bool(again.failures)
        return not (yield from keeps_a_refusal(own.state.best, again.state.best))

    def _decline(self, broken: Sequence[Guard]) -> Work[_Try | None]:
        task, guards = self._task, self._guards
        if allowed := (yield from rewriting.allowed_part(task, broken)):
            partly = yield from self._try(
                "declined in part", rewriting.declining(task, guards, broken, allowed)
            )
            if partly.may_be_released:
                return partly
        wholly = yield from self._try("declined", rewriting.declining(task, guards, broken, ""))
        return wholly if wholly.may_be_released else None

    def _stock_apology(self) -> Work[_Try]:
        task = self._task
        sorry = Span.of(rewriting.apology(task, self._guards))
        draft = yield from replace(Draft.empty(task, _PLAN), muted=True).add(sorry)
        state = State(Checked(draft.noting(rewriting.APOLOGISED)), (), 0)
        passed = {guard: Outcome(None if guard.is_duty else True) for guard in self._guards}
        self.tries.append(_Try("stock apology", state, passed))
        return self.tries[-1]

    def _try(self, name: str, task: Task) -> Work[_Try]:
        state = yield from filtered(self._write(task), lambda event: isinstance(event, Progress))
        reply, is_rewrite = task.messages[-1].begun + state.draft.text, bool(self.tries)
        outcomes = yield from gather(
            guard.weigh(self._task.request, reply, is_rewrite=is_rewrite) for guard in self._guards
        )
        self.tries.append(_Try(name, state, dict(zip(self._guards, outcomes, strict=True))))
        return self.tries[-1]


def _under_all_rules(state: State, task: Task) -> Work[State]:
    """A rewrite was let off some rules and an apology all of them, but the result says how each stands."""
    draft = replace(state.draft, task=replace(state.draft.task, rules=task.rules))
    checked = {verifier.rule for verifier in state.best.outcomes}
    left = [Keeps(task, rule) for rule in task.rules.requirements if rule not in checked]
    best = yield from with_checks(replace(state.best, draft=draft), left, "gate")
    return replace(state, best=best)


def _release(task: Task, kept: _Try, tries: Sequence[_Try], guards: Sequence[Guard]) -> Work[State]:
    """The model's own plan was not checked. Nor was a review, which may name what a check has found."""
    state = yield from _under_all_rules(kept.state, listed(task, ()))
    is_for_code = not any(guard.needs_the_model for guard in guards)
    state = state if is_for_code and all(one.passed for one in state.evidence) else replace(state, reviews=())
    draft = replace(state.draft, task=listed(state.draft.task, guards), plan=_PLAN, holds={}, muted=False)
    if not draft.task.options.plain:
        yield Planned(list(_PLAN.steps), "template")
    draft = yield from replace(draft, prose=replace(draft.prose, shown=0)).show(is_last=True)
    # What was answered is listed by the items of that plan, and a review streams it.
    outcomes = [*state.best.outcomes.items(), *kept.outcomes.items()]
    state = replace(state, best=Checked(draft, {one: replace(said, answered={}) for one, said in outcomes}))
    if len(tries) > 1:
        state = replace(state, weighed=tuple(_on_record(one, kept.name) for one in tries))
    if kept is not tries[0]:
        rules = "; ".join(dict.fromkeys(unless_secret(one.rule.text, guards) for one in tries[0].findings))
        return (yield from state.reviewed("revise", f"the first draft did not keep to: {rules}"))
    is_ok = (
        not (kept.findings or state.best.findings or draft.task.options.plain) and state.verified is not False
    )
    has_passed = any(said.passed for said in state.best.outcomes.values())
    return (yield from state.reviewed("ok")) if is_ok and has_passed and state.rounds_left > 0 else state


def _on_record(one: _Try, kept: str) -> DraftResult:
    is_kept, findings = one.name == kept, [guard.rule.text for guard in one.findings]
    return DraftResult(one.name, one.state.draft.text * is_kept, float(is_kept), is_kept, findings)
