"""Three witnesses to a result: a program from the request, the model's own draft, and its restatements."""

from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.core.requests import GREEDY, Work
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts.calculation import GIVES
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.calculation.claims import Claims
from deliberate_decoding.verifiers.calculation.program import Run
from deliberate_decoding.verifiers.calculation.solving import from_the_draft, transcript
from deliberate_decoding.verifiers.opinions import odds_about


class Witnesses:
    def __init__(self, task: Task, direct: Run, own: Draft, has_slipped: bool) -> None:
        """A draft that `has_slipped` was stopped there, so it shows a method and no result."""
        self.direct, self.own, self._has_slipped = direct, own, has_slipped
        self.restated: list[Run] = []
        self.given_by_own: list[Run] = []
        self._task, self._given = task, transcript(task)

    @property
    def runs(self) -> list[Run]:
        return [run for run in (*self.restated, self.direct) if run.results]

    @property
    def best(self) -> Run | None:
        """A restated program is more often right, unless it leaves out facts that another has as well.

        Of those that agree, the direct one is taken, since a repair may have copied its steps.
        """

        def merit(run: Run) -> tuple[int, bool, int, bool]:
            is_whole = not any(run.facts < other.facts for other in self.runs)
            return self.support(run), is_whole, sum(map(run.agrees_with, self.restated)), run is self.direct

        return max(self.runs, key=merit, default=None)

    def support(self, run: Run) -> int:
        """The restated programs share one method, so together they count once."""
        return (
            run.agrees_with(self.direct)
            + any(map(run.agrees_with, self.restated))
            + (run in self.given_by_own)
        )

    def may_overrule(self, run: Run) -> bool:
        """Many puzzles are no calculation, so a lone program overrules only a value of its own kind."""
        if not self.restated:
            return True  # they are written beside the repair, which is judged only after them
        if self._has_slipped:
            return True
        claims, value, is_backed = self.claims(self.own), run.results[-1].value, self.support(run) > 1
        if len(run.results) == 1 and claims.mention(value):
            return False
        if not self._task.calculates:
            return is_backed and claims.rival(value)
        if self.own.ran_out:  # under a system prompt, it may have been about to decline
            return self._task.may_press or claims.rival(value)
        return is_backed or claims.rival(value)

    def hear_the_draft(self) -> Work[None]:
        if self.direct.results and (yield from self.is_given(self.direct, self.own, in_a_sentence=True)):
            self.given_by_own.append(self.direct)
        elif not self.direct.results and self.claims(self.own).end_on_a_new_number:
            yield from self.restate()

    def restate(self) -> Work[None]:
        """The programs show whether the draft's sums or its method differ. One that agrees is enough."""
        task, own = self._task, self.own
        samplings = [GREEDY, *(task.sampling(seed, varied=True) for seed in range(1, task.preset.programs))]
        runs = yield from gather(
            (from_the_draft(task, own, sampling) for sampling in samplings),
            enough=lambda ended: any(map(self.direct.agrees_with, ended)),
        )
        for run in runs:
            if run.results and (yield from self.is_given(run, own)):
                self.given_by_own.append(run)
        self.restated = runs

    def is_given(self, run: Run, draft: Draft, *, in_a_sentence: bool = False) -> Work[bool]:
        """Code cannot read a number that is spelled in words, so there the model is asked."""
        if draft is self.own and self._has_slipped:
            return False
        concludes = self.claims(draft).conclude(run, in_a_sentence=in_a_sentence)
        if concludes or numbers_in(draft.text) or not numbers_in(run.found):
            return concludes
        return ((yield from odds_about(self._task, draft.text, GIVES.format(run.found))) or 0) > 0.5

    def claims(self, draft: Draft) -> Claims:
        return Claims(draft.text, self._given, self._task.language.code)
