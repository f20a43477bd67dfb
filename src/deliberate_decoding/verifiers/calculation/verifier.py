"""Holds a draft's result to programs that code has run."""

import re

from deliberate_decoding.core.events import Planned
from deliberate_decoding.core.language import script_of
from deliberate_decoding.core.numbers import numbers_in
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Evidence
from deliberate_decoding.core.sentences import in_code
from deliberate_decoding.core.span import Span
from deliberate_decoding.documents.dividing import QUESTION_MARKS
from deliberate_decoding.draft import Draft
from deliberate_decoding.prompts import calculation as say
from deliberate_decoding.task import Kind, Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier, Weight
from deliberate_decoding.verifiers.calculation.claims import Claims
from deliberate_decoding.verifiers.calculation.program import Run
from deliberate_decoding.verifiers.calculation.solving import from_the_request, transcript
from deliberate_decoding.verifiers.calculation.witnesses import Witnesses
from deliberate_decoding.verifiers.extraction.grounds import has_new_numbers
from deliberate_decoding.verifiers.opinions import declines
from deliberate_decoding.verifiers.sources.particulars import stray_figures

_SUM = re.compile(
    r"(\d[^=\n]{0,80}?(?:[-+−*×·/÷%]|\\times|\\cdot|\\div)[^=\n]{0,40}?\d[^=\n]{0,20})[=≈]\W{0,4}\d"
)
_RIGHT_BUT_FOR_ITS_TELLING = 0.9


class Calculation(Verifier):
    """A program is written beside the model's own draft, which stands if they agree."""

    kind, weight, tries, learns = "calculation", Weight.CONTENT, 3, True

    def __init__(self, task: Task) -> None:
        self._task = task
        self._direct: Run | None = None
        self._has_seen_a_draft = False
        self._witnesses: Witnesses | None = None
        self._read, self._has_slipped = 0, False  # of the model's own draft
        self._shown: list[Run] = []  # to the writer of a repair

    def holds(self, draft: Draft, piece: Span) -> bool:
        """Whatever the request was taken for, a draft calculates once it does a sum on the given numbers."""
        task = self._task
        if task.calculates or task.messages[-1].begun or not task.abilities.plans:
            return task.calculates
        operands = {number for found in _SUM.findall(piece.text) for number in numbers_in(found)}
        is_on_given = bool(operands) and not operands.isdisjoint(numbers_in(transcript(task)))
        return is_on_given and not in_code(draft.prose.seam + piece.text)

    def needs_whole_sentences(self, draft: Draft) -> bool:
        return bool(numbers_in(transcript(self._task)))

    def halts(self, draft: Draft) -> Work[bool]:
        """All that follows a slip is wrong, so the rest is not waited for."""
        yield from ()
        task, is_own = self._task, not (self._has_seen_a_draft or draft.muted)
        if (
            is_own
            and self._direct
            and len(draft.text) > self._read
            and task.may_press
            and not self._asks_more
        ):
            self._read = len(draft.text)
            self._has_slipped = bool(
                Claims(draft.text, transcript(task), task.language.code).slip(self._direct)
            )
        return is_own and self._has_slipped

    def look_into(self, draft: Draft) -> Work[None]:
        if self._witnesses and not self._witnesses.restated:
            yield from self._witnesses.restate()
        elif self._task.calculates and not (self._direct or self._task.looks_up):
            self._direct = run = yield from from_the_request(self._task)
            if draft.plan.source is None and self._task.opens_with_a_calculation:
                yield Planned(list(run.plan), "model" if run.plan else "none")

    def check(self, draft: Draft) -> Work[Outcome]:
        if not self._has_seen_a_draft and self.kind in draft.holds and draft.text:
            self._has_seen_a_draft = True
            self._witnesses = yield from self._witnesses_to(draft)
        if not (witnesses := self._witnesses):
            return Outcome()
        claim, run, direct = witnesses.claims(draft).sentence, witnesses.best, witnesses.direct
        if not run:
            return Outcome(evidence=(Evidence(self.kind, claim, direct.error, None, direct.source),))
        is_own = draft.text == witnesses.own.text
        if run in witnesses.given_by_own if is_own else (yield from witnesses.is_given(run, draft)):
            fault = "" if is_own else self._fault_in_telling(witnesses, draft, run)
            passed, progress = not fault, _RIGHT_BUT_FOR_ITS_TELLING
        elif witnesses.may_overrule(run):
            passed, fault, progress = False, f"the calculation gives {run.found}", 0
        else:
            return Outcome(evidence=self._evidence(witnesses, draft, run, None))
        evidence, plan = (
            self._evidence(witnesses, draft, run, passed),
            run.plan * (passed and self._task.calculates),
        )
        return Outcome(passed, fault, progress=progress, evidence=evidence, plan=plan)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        """Left to tell the working its own way, a model calculates anew. So it copies it or omits it."""
        yield from ()
        task, run = self._task, self._witnesses and self._witnesses.best
        if not run or self._shown.count(run) > 1:
            return None
        asks_more = self._asks_more
        may_list_sums = run.sums and numbers_in(draft.text) and not task.rules.requirements
        if run in self._shown or not (asks_more or may_list_sums):
            # Shown a bare result, a model may not believe it, and calculate anew.
            steps, how = run.plan * (run not in self._shown), say.RESULT_ALONE
        else:
            steps, how = run.plan, say.IN_THE_REPLY if asks_more else say.STEP_BY_STEP
        self._shown.append(run)
        facts = say.worked_out(steps, run.found, how, task.language.name)
        return Fix(
            outcome.reason, " ".join(facts.split()), facts=facts, plan=run.plan, may_lose_asks=asks_more
        )

    @property
    def runs(self) -> tuple[Run, ...]:
        """The programs so far that gave a result."""
        if self._witnesses:
            return tuple(self._witnesses.runs)
        return (self._direct,) if self._direct and self._direct.results else ()

    @property
    def _asks_more(self) -> bool:
        """Whether the answer holds more than the calculation."""
        task = self._task
        own_words = task.request.removeprefix(task.options.material or "")
        questions = sum(map(own_words.count, QUESTION_MARKS))
        return task.kind is Kind.WRITING or questions > 1 or not task.calculates

    def _witnesses_to(self, own: Draft) -> Work[Witnesses | None]:
        """A draft that declines, or asks for what is missing, is never pressed for a result."""
        task = self._task
        cannot_state = own.prose.stopped or (task.rules.shape_the_whole and not numbers_in(own.text))
        new_numbers = has_new_numbers if task.extracts else stray_figures
        is_copied = task.looks_up and not new_numbers(own.text, transcript(task), task.language.code)
        has_sums = self._has_slipped or "=" in own.text
        if cannot_state or is_copied or (not has_sums and (yield from declines(task.questions, own.text))):
            return None
        witnesses = Witnesses(
            task, self._direct or (yield from from_the_request(task)), own, self._has_slipped
        )
        yield from witnesses.hear_the_draft()
        return witnesses

    def _fault_in_telling(self, witnesses: Witnesses, draft: Draft, run: Run) -> str:
        if strays := witnesses.claims(draft).strays(run):
            return f"the calculation has no {', '.join(strays)}"
        scripts = (None, self._task.language.script, script_of(witnesses.own.text))
        return "" if script_of(draft.text) in scripts else "it is not in the request's language"

    def _evidence(
        self, witnesses: Witnesses, draft: Draft, run: Run, passed: bool | None
    ) -> tuple[Evidence, ...]:
        """A program is the model's work too, so one alone verifies nothing, and any dissent is reported.

        Where no calculation was asked for, programs may work out different things, so dissent fails nothing.
        """
        claims, was_asked = witnesses.claims(draft), self._task.calculates
        others = [one.found for one in witnesses.runs if not one.agrees_with(run)]
        is_backed = run.agrees_with(witnesses.direct) and witnesses.support(run) > 1 and not others
        is_shown = is_backed and claims.conclude(run)
        evidence = Evidence(self.kind, claims.sentence, run.found, passed and (is_shown or None), run.source)
        is_ignored = was_asked and passed is None and not claims.mention(run.results[-1].value)
        found = f"programs give {' and '.join(dict.fromkeys([run.found, *others]))}"
        dissent = Evidence("agreement", claims.sentence, found, False if was_asked else None)
        return (evidence, dissent) if others or is_ignored else (evidence,)
