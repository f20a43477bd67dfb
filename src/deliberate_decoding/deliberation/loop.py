"""The one loop: plan, write a step, check it, and then commit it, repair it or revise the plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from deliberate_decoding.core.events import Planned
from deliberate_decoding.core.language import words
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.span import Span
from deliberate_decoding.deliberation import repair
from deliberate_decoding.deliberation.harm import keeps_a_refusal
from deliberate_decoding.deliberation.judging import Checked, best_of
from deliberate_decoding.deliberation.policies.base import Policy
from deliberate_decoding.deliberation.review import review
from deliberate_decoding.deliberation.state import State
from deliberate_decoding.deliberation.writing import joined
from deliberate_decoding.draft import Draft
from deliberate_decoding.runtime.works import beside, gather, if_possible, silently
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.attaching import of_the_text
from deliberate_decoding.verifiers.base import Verifier


@dataclass(frozen=True)
class Loop:
    policy_for: Callable[[Task], Policy]

    def run(self, task: Task, verifiers: Sequence[Verifier] = (), *, muted: bool = False) -> Work[State]:
        policy = self.policy_for(task)
        verifiers = (*of_the_text(task, may_go_on=policy.may_go_on), *verifiers)
        plan = yield from policy.plan(task)
        if plan.source and not task.options.plain:
            yield Planned(list(plan.steps), plan.source, plan.notes)
        draft = yield from _resumed(replace(Draft.empty(task, plan), muted=muted), verifiers)
        state = State(Checked(draft), verifiers, task.options.num_rounds - 1)
        repairs = partial(repair.of_a_step, policy, self._rival)
        while not state.draft.plan.is_done:
            state = yield from self._write_step(state, policy)
            while (state := (yield from repair.mended(state, repairs))).draft.is_paused:
                state = yield from repair.resume(state, muted)
            state = yield from _commit(state, muted)
            state = yield from review(state)
        return state

    def _write_step(self, state: State, policy: Policy) -> Work[State]:
        """The best of the policy's drafts, and of the samples that are written beside its last step."""
        draft, task = state.draft, state.draft.task
        is_first = draft.plan.done == len(task.options.written)
        numbers = range(1, 1 + task.samples * policy.is_at_last_step(draft))
        samples = [self._rival(draft, f"sample {number}", task.sampled(number)) for number in numbers]
        evidence = [verifier.look_into(draft) for verifier in state.verifiers if is_first]
        proposed = yield from beside(gather([policy.propose(draft), *samples]), evidence)
        drafts = [Checked(one) for some in proposed for one in some]
        margin = repair.CLEAR_GAIN if samples else 1
        best, checked = yield from best_of(state.verifiers, drafts, keeps_a_refusal, margin)
        return replace(state, tried=(), repaired=()).keeping(best, checked)

    def _rival(self, first: Draft, name: str, task: Task) -> Work[list[Draft]]:
        """A whole answer to stand in for the `first`, written at the least effort, if it can be had."""
        task = replace(task, options=replace(task.options, effort="low"), samples=0, calculates=False)
        state = yield from if_possible(silently(self.run(task, muted=True)))
        return [state.draft.in_place_of(first, name)] if state else []


def _resumed(draft: Draft, verifiers: Sequence[Verifier]) -> Work[Draft]:
    """With the steps that were written before an interruption. Only checks of the whole answer hold them."""
    task = draft.task
    draft = replace(draft, watchers=tuple(one for one in verifiers if not one.is_for_each_step))
    for text in task.options.written if draft.plan.leads else ():
        tokens = len(words(text)) * task.language.tokens_per_word
        draft = yield from joined(draft, Span.of(text.strip(), tokens))
        draft = replace(draft, prose=draft.prose.with_step_ended()).with_steps_done(draft.plan.done + 1)
    return replace(draft, watchers=tuple(verifiers))


def _commit(state: State, muted: bool) -> Work[State]:
    """The reader is given the step, unless a verifier still waits for the whole answer."""
    for outcome in state.best.outcomes.values():
        state = state.with_plan(outcome.plan)
    draft = state.draft
    waiting = {one.kind for one in state.verifiers if not (one.is_for_each_step or draft.plan.is_done)}
    holds = {kind: held for kind, held in draft.holds.items() if kind in waiting}
    draft = replace(draft, prose=draft.prose.with_step_ended(), holds=holds, muted=muted)
    return state.with_draft((yield from draft.show(is_last=draft.plan.is_done)))
