"""Weighs drafts against each other."""

from collections.abc import Sequence

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict, Verifier, verify
from deliberate_decoding.verify.ending import ends_properly
from deliberate_decoding.verify.loops import says_things_once
from deliberate_decoding.verify.rules import keeps_rules
from deliberate_decoding.verify.sums import sums_hold

BY_CODE = (ends_properly, keeps_rules, says_things_once, sums_hold)
# The model is not asked about a draft that code has put this far behind the best.
_HOPELESS = 0.5


def best_of(
    task: Task, answer: Answer, drafts: Sequence[Draft], by_model: Sequence[Verifier] = ()
) -> Work[Draft]:
    """The first draft wins a tie, so the model's own goes first."""
    verdicts = yield from gather(verify(task, draft.candidate, BY_CODE) for draft in drafts)
    top = max(verdict.score for verdict in verdicts)
    hopeful = [number for number, verdict in enumerate(verdicts) if verdict.score >= _HOPELESS * top]
    if by_model and len({drafts[number].text for number in hopeful}) > 1:
        asked = yield from gather(verify(task, drafts[number].candidate, by_model) for number in hopeful)
        for number, more in zip(hopeful, asked, strict=True):
            verdicts[number] = Verdict(
                verdicts[number].score * more.score, verdicts[number].findings + more.findings
            )
    best = drafts[max(hopeful, key=lambda number: verdicts[number].score)]
    record(answer, drafts, verdicts, best)
    return best


def record(answer: Answer, drafts: Sequence[Draft], verdicts: Sequence[Verdict], kept: Draft) -> None:
    for draft, verdict in zip(drafts, verdicts, strict=True):
        findings = [finding.reason for finding in verdict.findings]
        thought = draft.way.thought.text if draft.way.thought else ""
        answer.drafts.append(
            DraftResult(draft.way.name, draft.text.strip(), verdict.score, draft is kept, findings, thought)
        )
