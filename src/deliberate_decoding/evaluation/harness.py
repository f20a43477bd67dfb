"""What every benchmark shares: get answers, give each a verdict, and sum the verdicts up."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Generic, TypeVar

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.core.messages import Prompt
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.row_log import RowLog, rows_of_log
from deliberate_decoding.evaluation.statistics import estimate, paired_gain, share, share_gain

logger = logging.getLogger(__name__)

METHODS = PLAIN, DELIBERATE, RESPONSES = "plain", "deliberate", "responses"
# The lists that graders read, with the fields that they need of each item.
_LISTS = {"evidence": {"found", "offsets"}, "requirements": {"met"}, "calls": {"name", "arguments"}}

Expected = TypeVar("Expected")


@dataclass(frozen=True)
class Task(Generic[Expected]):
    """Both methods get the same `options`, and so the same budget."""

    prompt: str
    expected: Expected
    options: RunOptions
    key: object = None  # the data set's own name for it
    role: str = ""  # of the character who is asked, which tells apart two tasks with one prompt
    group: str = ""  # the file that it comes from, where the data is a folder of them
    earlier: Sequence[Mapping[str, str]] = ()  # the chat's turns before the prompt
    # What the model does instead of answering the prompt. Its `repr` is part of the task's key in a log.
    work: Callable[[DeliberateDecoder, RunOptions], Work[Result]] | None = None


@dataclass(frozen=True)
class Attempt(Generic[Expected]):
    task: Task[Expected]
    method: str
    response: str
    details: Row


@dataclass(frozen=True)
class Benchmark(Generic[Expected]):
    """`grade` gives a verdict for each attempt, with the judge and the log at hand if it needs them.

    `figures` are the keys of a verdict that are averaged. Each holds a number, a boolean, a list of
    booleans that are pooled, or None where nothing could be measured.
    `breakdown` adds figures of its own from one method's verdicts.
    `passing` names the figure, if there is one, by which a task is passed or failed.
    `prepare` completes the tasks with the model's help, once for all methods.
    """

    name: str
    figures: tuple[str, ...]
    read: Callable[[Path], list[Task[Expected]]]
    grade: Callable[[Sequence[Attempt[Expected]], Model, RowLog], list[Row]]
    breakdown: Callable[[Sequence[Row]], Row] = lambda verdicts: {}
    passing: str | None = None
    prepare: Callable[[list[Task[Expected]], Model, RowLog], list[Task[Expected]]] = lambda tasks, *_: tasks


def select(tasks: Sequence[Task[Expected]], skip: int, limit: int | None) -> list[Task[Expected]]:
    """Of each group, up to `limit` tasks after its first `skip`."""
    seen: Counter[str] = Counter()
    chosen = []
    for task in tasks:
        seen[task.group] += 1
        if skip < seen[task.group] <= skip + (limit or len(tasks)):
            chosen.append(task)
    return chosen


def generate(
    tasks: Sequence[Task[Expected]], method: str, model: Model, log: RowLog, overrides: RunOptions
) -> list[Attempt[Expected]]:
    def job_of(task: Task[Expected]) -> tuple[Prompt, RunOptions]:
        prompt = [*task.earlier, {"role": "user", "content": task.prompt}] if task.earlier else task.prompt
        return prompt, task.options | overrides | RunOptions(plain=method == PLAIN)

    def work_of(task: Task[Expected]) -> Work[Result]:
        decoder, (prompt, options) = model.load(), job_of(task)
        return task.work(decoder, options) if task.work else decoder.answerer(**options)(prompt)

    def answer(missing: list[Task[Expected]]) -> Iterator[tuple[int, Row]]:
        """Each row says what it answers, so that the log can be read as a file of responses."""
        for number, result in model.trace_all(map(work_of, missing)):
            task = missing[number]
            yield number, {"prompt": task.prompt, "role": task.role, "method": method} | result

    results = log.fill(
        method, tasks, lambda task: repr(job_of(task)) + (repr(task.work) if task.work else ""), answer
    )
    kept = ("finish_reason", "error", "usage", "first_plan", "reviews", "verified", *_LISTS)
    return [
        Attempt(task, method, result["answer"], {name: result[name] for name in kept if name in result})
        for task, result in zip(tasks, results, strict=True)
    ]


def read_responses(
    path: Path, tasks: Sequence[Task[Expected]], chosen: Sequence[Task[Expected]]
) -> tuple[list[Attempt[Expected]], Row]:
    """The answers to the `chosen` tasks, and an account of what could not be paired up.

    A row finds its task by its prompt, or else by its key, or else by its position.
    """
    records = read_records(path, "response")
    if (logged := rows_of_log(records)) is not None:
        records = [record for record in logged if record.get("method") and record.get("prompt")]
        if not records:
            raise InvalidInputError(f"{path} holds no answers with their prompts; give it to --log instead")
    roles: dict[str, set[str]] = {}
    for task in tasks:
        roles.setdefault(_spaced(task.prompt), set()).add(task.role)

    def name_of(prompt: str, role: object) -> str:
        return _spaced(f"{role}: {prompt}" if len(roles.get(_spaced(prompt), ())) > 1 else prompt)

    prompts = [name_of(*asked) for asked in _asked_in(records, tasks, path)]
    known = {name_of(task.prompt, task.role) for task in tasks}
    given: dict[tuple[str, str], str] = {}
    details: dict[tuple[str, str], Row] = {}
    unmatched = []
    for prompt, record in zip(prompts, records, strict=True):
        response = record.text("response", "output", "model_output", "answer", may_be_empty=True)
        # A file of verdicts holds both methods, and is scored as both again.
        method = record.get("method") if record.get("method") in (PLAIN, DELIBERATE) else RESPONSES
        details.setdefault((method, prompt), {}).update(_details_of(record))
        if prompt not in known:
            logger.warning("%s: no task has this prompt", record.where)
            unmatched.append(record.where)
        elif given.setdefault((method, prompt), response) != response:
            raise record.error("an earlier row gives another response to the same prompt")
    methods = dict.fromkeys(method for method, _ in given)
    attempts = [
        Attempt(task, method, given[key], details[key])
        for method in methods
        for task in chosen
        if (key := (method, name_of(task.prompt, task.role))) in given
    ]
    if not attempts:
        raise InvalidInputError(f"no row of {path} answers any of the tasks")
    return attempts, {"unmatched": unmatched, "unanswered": len(chosen) * len(methods) - len(attempts)}


def _details_of(record: Record) -> Row:
    details: Row = {"eval": record.get("eval")} if isinstance(record.get("eval"), list) else {}
    if not isinstance(verified := record.get("verified"), bool | None):
        raise record.error("'verified' must be true, false or null")
    if "verified" in map(str.casefold, record.fields):
        details["verified"] = verified
    for name, needed in _LISTS.items():  # another program's field of the same name is passed over
        items = record.get(name)
        if isinstance(items, list) and all(isinstance(one, dict) and needed <= one.keys() for one in items):
            details[name] = items
    return details | ({"error": record.get("error")} if record.get("error") else {})


def _asked_in(records: list[Record], tasks: Sequence[Task[Expected]], path: Path) -> list[tuple[str, object]]:
    """Each row's prompt and role."""
    if any(record.get("prompt", "question") for record in records):
        return [(record.text("prompt", "question"), record.get("role")) for record in records]
    by_key = {str(task.key): (task.prompt, task.role) for task in tasks if task.key is not None}
    if by_key and any(record.get("key", "id") is not None for record in records):
        return [by_key.get(str(record.get("key", "id")), ("", "")) for record in records]
    if len(records) != len(tasks):
        raise InvalidInputError(
            f"{path} has {len(records)} rows for {len(tasks)} tasks; give each row its 'prompt'"
        )
    return [(task.prompt, task.role) for task in tasks]


def _spaced(text: str) -> str:
    return " ".join(text.split())


def grade(
    benchmark: Benchmark[Expected], attempts: Sequence[Attempt[Expected]], judge: Model, log: RowLog
) -> list[Row]:
    return [
        {"prompt": attempt.task.prompt, "method": attempt.method, "response": attempt.response}
        | verdict
        | attempt.details
        for attempt, verdict in zip(attempts, benchmark.grade(attempts, judge, log), strict=True)
    ]


def summarise(verdicts: Sequence[Row], benchmark: Benchmark[Expected]) -> Row:
    """Each method's figures, and under `gain` how far deliberate is ahead of plain on the same tasks."""
    by_method: dict[str, list[Row]] = {}
    for verdict in verdicts:
        by_method.setdefault(verdict["method"], []).append(verdict)
    figures = [name for name in benchmark.figures if any(name in verdict for verdict in verdicts)]
    summary = {
        method: _scores(rows, figures) | benchmark.breakdown(rows) for method, rows in by_method.items()
    }
    if PLAIN in by_method and DELIBERATE in by_method:
        plain = {_task_of(row): row for row in by_method[PLAIN]}
        pairs = [(row, plain[_task_of(row)]) for row in by_method[DELIBERATE] if _task_of(row) in plain]
        summary["gain"] = {}
        for name in filter(summary[PLAIN].__contains__, figures):
            ours, theirs = ([_task_mean(pair[side].get(name)) for pair in pairs] for side in (0, 1))
            is_share = all(isinstance(value, bool) for row in verdicts for value in _known(row.get(name)))
            summary["gain"] |= (share_gain if is_share else paired_gain)(ours, theirs).named(name)
        # A gain on the whole can hide harm to answers that were right.
        if (passed := benchmark.passing) and passed in figures:
            lost = share(not own[passed] for own, rival in pairs if rival[passed])
            summary[DELIBERATE] |= lost.named("fails_where_plain_passes")
    return summary


def _task_of(verdict: Row) -> tuple[str, object]:
    return verdict["prompt"], verdict.get("role")


def shares_by_kind(outcomes: Iterable[tuple[str, bool | None]]) -> Row:
    grouped: dict[str, list[bool | None]] = {}
    for kind, outcome in outcomes:
        grouped.setdefault(str(kind), []).append(outcome)
    return {
        "by_kind": {k: v for kind in sorted(grouped) for k, v in share(grouped[kind]).named(kind).items()}
    }


def right_among_verified(verdicts: Sequence[Row], figure: str) -> Row:
    """How far `verified` can be trusted, where `figure` tells a right answer."""
    verified = [verdict[figure] for verdict in verdicts if verdict.get("verified")]
    return share(verified).named("right_among_verified") if verified else {}


def _scores(rows: list[Row], figures: Sequence[str]) -> Row:
    scores: Row = {"count": len(rows), "errors": sum(bool(row.get("error")) for row in rows)}
    if all("usage" in row for row in rows):
        scores["cut_off"] = fmean(row["finish_reason"] == "length" for row in rows)
        used = [row["usage"] for row in rows]
        scores["completion_tokens"] = fmean(usage["completion_tokens"] for usage in used)
        scores["tokens_read"] = fmean(usage["prompt_tokens"] - usage["cached_tokens"] for usage in used)
    for name in figures:
        if any(name in row for row in rows):
            scores |= estimate([value for row in rows for value in _known(row.get(name))]).named(name)
    return scores


def _task_mean(figure: Any) -> float | None:
    return fmean(values) if (values := _known(figure)) else None


def _known(figure: Any) -> list[Any]:
    return [value for value in (figure if isinstance(figure, list) else [figure]) if value is not None]
