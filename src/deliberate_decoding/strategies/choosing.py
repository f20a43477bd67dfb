"""Weighs drafts against each other."""

from collections.abc import Sequence

from deliberate_decoding.core.candidates import Candidate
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
    best, verdicts = yield from weigh(task, [draft.candidate for draft in drafts], by_model)
    record(answer, drafts, verdicts, drafts[best])
    return drafts[best]


def weigh(
    task: Task, candidates: Sequence[Candidate], by_model: Sequence[Verifier]
) -> Work[tuple[int, list[Verdict]]]:
    """The place of the best, and every verdict. The first wins a tie, so the model's own goes first."""
    verdicts = yield from gather(verify(task, candidate, BY_CODE) for candidate in candidates)
    top = max(verdict.score for verdict in verdicts)
    hopeful = [number for number, verdict in enumerate(verdicts) if verdict.score >= _HOPELESS * top]
    if by_model and len({candidates[number].text for number in hopeful}) > 1:
        asked = yield from gather(verify(task, candidates[number], by_model) for number in hopeful)
        # One that was not asked about takes the lowest, or being spared the question would lift it.
        said, unasked = dict(zip(hopeful, asked, strict=True)), Verdict(min(more.score for more in asked))
        for number, verdict in enumerate(verdicts):
            more = said.get(number, unasked)
            verdicts[number] = Verdict(verdict.score * more.score, verdict.findings + more.findings)
    return max(hopeful, key=lambda number: verdicts[number].score), verdicts


def record(answer: Answer, drafts: Sequence[Draft], verdicts: Sequence[Verdict], kept: Draft) -> None:
    for draft, verdict in zip(drafts, verdicts, strict=True):
        findings = [finding.reason for finding in verdict.findings]
        thought = draft.way.thought.text if draft.way.thought else ""
        answer.drafts.append(
            DraftResult(draft.way.name, draft.text.strip(), verdict.score, draft is kept, findings, thought)
        )
