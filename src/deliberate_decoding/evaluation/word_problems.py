"""`eval math`: word problems in the formats of GSM8K and MGSM."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import SEPARATORS, Record, Row, read_records, read_text, table_rows
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task
from deliberate_decoding.evaluation.row_log import RowLog

MAX_TOKENS = 400

# A comma or a space before exactly three digits groups thousands. Any other comma is a decimal one.
_NUMBER = re.compile(
    r"(?P<sign>(?<![\d)%] )(?<![\w)%])[-−]\$?)?"
    r"(?P<whole>[1-9]\d{0,2}(?:[, \u00a0\u202f]\d{3}(?!\d))+|\d+)(?:[.,](?P<fraction>\d+))?"
)
_TEX = {"{,}": ",", "\\,": " ", "\\ ": " ", "\\!": "", "\\$": "$"}
_ANNOUNCEMENT = re.compile(
    r"(?im)^#### (?=\S+$)|\\boxed|\b(?:answer|ответ)\**\s*(?::|is\b|[—–=])|final answer"
)
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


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
        elif any(len(cells) == 2 and _NUMBER.fullmatch(cells[1]) for _, cells in rows):
            return [_bare_row(where, cells) for where, cells in rows]
    raise InvalidInputError(f"{path} has no row that holds a question, a tab and a number")


def _bare_row(where: str, cells: list[str]) -> Record:
    if len(cells) != 2:
        raise InvalidInputError(f"{where}: expected a question and an answer, but found {len(cells)} cells")
    return Record({"question": cells[0], "answer": cells[1]}, where)


def _expected(record: Record) -> Decimal:
    answer = record.get("answer")
    found = _NUMBER.fullmatch(str(answer).rpartition("####")[2].strip().removeprefix("$"))
    if not found:
        raise record.error("'answer' must be a number, or end with #### and a number")
    return _value(found)


def final_number(response: str, question: str = "") -> Decimal | None:
    """The number that a response gives as its answer, found without knowing the right one."""
    for tex, plain in _TEX.items():
        response = response.replace(tex, plain)
    given = set(_numbers(question))
    for announcement in reversed(list(_ANNOUNCEMENT.finditer(response))):
        if sentences := _sentences_with_numbers(response[announcement.end() :]):
            if announcement[0] == "\\boxed":
                return _numbers(sentences[0])[0]
            return _result_of(sentences[0], given)
    sentences = _sentences_with_numbers(response)
    return _result_of(sentences[-1], given) if sentences else None


def _result_of(sentence: str, given: set[Decimal]) -> Decimal:
    """What a sentence stresses or works out. In "she earns $300 in 4 weeks", the 4 came from the question."""
    worked_out = sentence.rpartition("=")[2]
    stressed = " ; ".join(_BOLD.findall(worked_out))
    numbers = _numbers(stressed) or _numbers(worked_out) or _numbers(sentence)
    return next((number for number in reversed(numbers) if number not in given), numbers[-1])


def _sentences_with_numbers(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if _NUMBER.search(sentence)]


def _numbers(text: str) -> list[Decimal]:
    return [_value(found) for found in _NUMBER.finditer(text)]


def _value(found: re.Match[str]) -> Decimal:
    whole = re.sub(r"\D", "", found["whole"])
    fraction = f".{found['fraction']}" if found["fraction"] else ""
    return Decimal(f"{'-' if found['sign'] else ''}{whole}{fraction}")


def grade(attempts: Sequence[Attempt[Decimal]], judge: Model, log: RowLog) -> list[Row]:
    verdicts = []
    for attempt in attempts:
        found, expected = final_number(attempt.response, attempt.task.prompt), attempt.task.expected
        shown = None if found is None else str(found)
        verdicts.append({"expected": str(expected), "found": shown, "accuracy": found == expected})
    return verdicts


BENCHMARK = Benchmark("math", ("accuracy",), read_problems, grade)
