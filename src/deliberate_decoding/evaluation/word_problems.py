"""`eval math`: word problems in the formats of GSM8K and MGSM."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, Record, Row, read_records, read_text, table_rows
from deliberate_decoding.core.numbers import NUMBER, final_number, value_of
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task
from deliberate_decoding.evaluation.row_log import RowLog

MAX_TOKENS = 400


def read_problems(path: Path) -> list[Task[Decimal]]:
    records = _read_table(path) if path.suffix.lower() in (".tsv", ".csv", ".txt") else read_records(path)
    return [
        Task(record.text("question", "prompt"), _expected(record), {"max_tokens": MAX_TOKENS})
        for record in records
    ]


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
        elif any(len(cells) == 2 and NUMBER.fullmatch(cells[1]) for _, cells in rows):
            return [_bare_row(where, cells) for where, cells in rows]
    raise InvalidInputError(f"{path} has no row that holds a question, a tab and a number")


def _bare_row(where: str, cells: list[str]) -> Record:
    if len(cells) != 2:
        raise InvalidInputError(f"{where}: expected a question and an answer, but found {len(cells)} cells")
    return Record({"question": cells[0], "answer": cells[1]}, where)


def _expected(record: Record) -> Decimal:
    answer = record.get("answer")
    found = NUMBER.fullmatch(str(answer).rpartition("####")[2].strip().removeprefix("$"))
    if not found:
        raise record.error("'answer' must be a number, or end with #### and a number")
    return value_of(found)


def grade(attempts: Sequence[Attempt[Decimal]], judge: Model, log: RowLog) -> list[Row]:
    verdicts = []
    for attempt in attempts:
        found, expected = final_number(attempt.response, attempt.task.prompt), attempt.task.expected
        shown = None if found is None else str(found)
        verdicts.append({"expected": str(expected), "found": shown, "accuracy": found == expected})
    return verdicts


BENCHMARK = Benchmark("math", ("accuracy",), read_problems, grade)
