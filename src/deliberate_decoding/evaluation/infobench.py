"""`eval infobench`: the share of yes/no criteria that answers meet (Qin et al., arXiv:2401.03601)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Choose, Odds, Work
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task, shares_by_kind
from deliberate_decoding.evaluation.judge import quoted
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import share

BUDGET = 800
ROLE = Message(
    "system", "You check a generated text against one condition. Reply Yes if it is fully met, or No."
)


@dataclass(frozen=True)
class Criteria:
    source: str  # the text that the instruction works on, if any
    questions: list[str]
    kinds: list[list[str]]


def read_tasks(path: Path) -> list[Task[Criteria]]:
    return list(map(_task, read_records(path)))


def _task(record: Record) -> Task[Criteria]:
    questions, source = record.get("decomposed_questions"), str(record.get("input") or "")
    if not (questions and isinstance(questions, list) and all(isinstance(asked, str) for asked in questions)):
        raise record.error("'decomposed_questions' must be a list of questions")
    kinds = record.get("question_label") or [[] for _ in questions]
    if not (isinstance(kinds, list) and [type(labels) for labels in kinds] == [list] * len(questions)):
        raise record.error("'question_label' must have a list for each question")
    prompt = f"{record.text('instruction')}\n\n{source}".strip()
    return Task(prompt, Criteria(source, questions, kinds), {"max_tokens": BUDGET}, record.get("id"))


def _examine(criteria: Criteria, response: str) -> Work[Row]:
    """As in the paper, the judge sees the input and the answer, but not the instruction."""
    shown = f"Input:\n{quoted(criteria.source)}\n\n" * bool(criteria.source)
    shown += f"Generated text:\n{quoted(response)}\n\n"
    met: list[bool | None] = []
    try:
        for question in criteria.questions:
            odds: Odds = yield Choose((ROLE, Message("user", shown + question)), ("Yes", "No"))
            met.append(odds.best == "Yes" if odds.best else None)
    except PromptTooLongError:
        met += [None] * (len(criteria.questions) - len(met))
    return {"criteria_met": met}


def _judged(attempts: Sequence[Attempt[Criteria]], judge: Model, log: RowLog) -> list[Row]:
    return log.fill(
        "criteria",
        attempts,
        lambda attempt: (judge.name, ROLE.content, repr(attempt.task.expected), attempt.response),
        lambda missing: judge.finish_all(_examine(one.task.expected, one.response) for one in missing),
    )


def grade(judged: bool, attempts: Sequence[Attempt[Criteria]], judge: Model, log: RowLog) -> list[Row]:
    rows = (
        _judged(attempts, judge, log)
        if judged
        else [{"criteria_met": [None] * len(attempt.task.expected.questions)} for attempt in attempts]
    )
    return [
        row
        | {
            "id": attempt.task.key,
            "criteria": attempt.task.expected.questions,
            "kinds": attempt.task.expected.kinds,
        }
        for attempt, row in zip(attempts, rows, strict=True)
    ]


def breakdown(verdicts: Sequence[Row]) -> Row:
    """By kind of criterion, and, where responses came with verdicts in `eval`, agreement with those."""
    judged = [pair for row in verdicts for pair in zip(row["kinds"], row["criteria_met"], strict=True)]
    summary = shares_by_kind((kind, met) for kinds, met in judged for kind in kinds)
    summary["unjudged"] = sum(met is None for _, met in judged)
    pairs = [pair for row in verdicts for pair in zip(row.get("eval", ()), row["criteria_met"], strict=False)]
    on_met, on_unmet = (
        share(ours == label for theirs, ours in pairs if theirs is label and ours is not None)
        for label in (True, False)
    )
    if on_met.value is not None and on_unmet.value is not None:
        summary |= on_met.named("agreement_on_met") | on_unmet.named("agreement_on_unmet")
        summary["balanced_agreement"] = (on_met.value + on_unmet.value) / 2
    return summary


def benchmark(judged: bool) -> Benchmark[Criteria]:
    return Benchmark("infobench", ("criteria_met",), read_tasks, partial(grade, judged), breakdown)
