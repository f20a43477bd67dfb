"""`eval math`: problems with one right answer, in the formats of GSM8K, MGSM, GSM-Hard and BIG-Bench Hard."""

from collections.abc import Sequence
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, Record, Row, read_records, read_text, table_rows
from deliberate_decoding.core.numbers import as_number
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import (
    Attempt,
    Benchmark,
    Task,
    right_among_verified,
    shares_by_kind,
)
from deliberate_decoding.evaluation.keys.grading import Key, answer_in, key_of, meets, spelled
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import share

MAX_TOKENS = 400
_QUESTION = ("question", "prompt", "input")


def read_problems(path: Path) -> list[Task[Key]]:
    """Those of a file, or of each task file in a folder."""
    if not path.is_dir():
        return [_problem(record) for record in _read_file(path)]
    if not (files := sorted(path.glob("*.json"))):
        raise InvalidInputError(f"{path} holds no task files (*.json); name a file in it")
    return [_problem(record, file.stem) for file in files for record in _read_file(file)]


def _read_file(path: Path) -> list[Record]:
    if path.suffix.lower() in (".tsv", ".csv", ".txt"):
        return _read_table(path)
    records = read_records(path)
    examples = records[0].get("examples") if len(records) == 1 else None
    if examples is None or records[0].get(*_QUESTION):
        return records
    if not (examples and isinstance(examples, list) and all(isinstance(one, dict) for one in examples)):
        raise records[0].error("'examples' must be a list of objects")
    return [Record(example, f"{path}, example {number}") for number, example in enumerate(examples, 1)]


def _read_table(path: Path) -> list[Record]:
    """A question and its answer on each row, under a header or not."""
    text = read_text(path)
    for separator in SEPARATORS:
        rows = [(where, list(filter(None, cells))) for where, cells in table_rows(text, separator, path)]
        names = [[cell.casefold() for cell in cells] for _, cells in rows]
        header = next((at for at, cells in enumerate(names) if {"question", "answer"} <= set(cells)), None)
        if header is not None:
            body = list(table_rows(text, separator, path))[header:]
            if len(body) > 1:
                return [
                    Record(dict(zip(body[0][1], cells, strict=False)), where) for where, cells in body[1:]
                ]
        elif any(len(cells) == 2 and as_number(cells[1]) is not None for _, cells in rows):
            return [_bare_row(where, cells) for where, cells in rows]
    raise InvalidInputError(f"{path} has no row that holds a question, a tab and a number")


def _bare_row(where: str, cells: list[str]) -> Record:
    if len(cells) != 2:
        raise InvalidInputError(f"{where}: expected a question and an answer, but found {len(cells)} cells")
    return Record({"question": cells[0], "answer": cells[1]}, where)


def _problem(record: Record, group: str = "") -> Task[Key]:
    question, answer = record.text(*_QUESTION), record.get("answer", "target")
    key = key_of(str(answer).rpartition("####")[2].strip(), question)
    if key is None:
        raise record.error(
            "'answer' must be a number, a date, a time of day, the letter of an option, "
            "or the words that end the question in their right order"
        )
    return Task(question, key, {"max_tokens": MAX_TOKENS}, group=group)


def grade(attempts: Sequence[Attempt[Key]], judge: Model, log: RowLog) -> list[Row]:
    verdicts = []
    for attempt in attempts:
        task = attempt.task
        found = answer_in(attempt.response, task.prompt, type(task.expected))
        verdict = {
            "expected": spelled(task.expected),
            "found": found,
            "accuracy": meets(found, task.expected),
        }
        verdicts.append(verdict | ({"kind": task.group} if task.group else {}))
    return verdicts


def _breakdown(verdicts: Sequence[Row]) -> Row:
    """Each task file's accuracy, and how well `verified` tells the right answers."""
    figures = right_among_verified(verdicts, "accuracy")
    if any("kind" in verdict for verdict in verdicts):
        figures |= shares_by_kind((verdict["kind"], verdict["accuracy"]) for verdict in verdicts)
    if any("verified" in verdict for verdict in verdicts):
        marks = (verdict.get("verified") is True for verdict in verdicts if verdict["accuracy"])
        figures |= share(marks).named("verified_among_right")
    return figures


BENCHMARK = Benchmark("math", ("accuracy",), read_problems, grade, _breakdown)
