"""`eval extraction`: fields to take from a text, of which those that it does not give must be null."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, read_records, to_json
from deliberate_decoding.core.language import words
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task, right_among_verified
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.requirements.formats import JsonSchema

MAX_TOKENS = 300


def read_extractions(path: Path) -> list[Task[Row]]:
    return [_extraction(record) for record in read_records(path)]


def _extraction(record: Record) -> Task[Row]:
    prompt, schema, expected = record.text("prompt"), record.get("schema"), record.get("expected")
    if not (isinstance(schema, dict) and isinstance(expected, dict)):
        raise record.error("'schema' and 'expected' must be JSON objects")
    try:
        rule = JsonSchema(to_json(schema))
    except InvalidInputError as error:
        raise record.error(str(error)) from None
    key = json.loads(to_json(expected))
    return Task(prompt, key, {"max_tokens": MAX_TOKENS, "requirements": rule}, record.get("id"))


def is_same(given: Any, expected: Any) -> bool:
    """Texts may differ in letter case and punctuation."""
    match given, expected:
        case str(), str():
            return "".join(words(given.replace("-", " "))) == "".join(words(expected.replace("-", " ")))
        case list(), list():
            return len(given) == len(expected) and all(map(is_same, given, expected))
        case dict(), dict():
            return all(is_same(given.get(key), expected.get(key)) for key in given | expected)
    return bool(given == expected) and isinstance(given, bool) == isinstance(expected, bool)


def grade(attempts: Sequence[Attempt[Row]], judge: Model, log: RowLog) -> list[Row]:
    return [_verdict(attempt.response, attempt.task.expected) for attempt in attempts]


def _verdict(response: str, expected: Row) -> Row:
    try:
        given = json.loads(response)
    except (ValueError, RecursionError):
        given = None
    right = {key: isinstance(given, dict) and is_same(given.get(key), one) for key, one in expected.items()}
    return {
        "absent_left_null": [right[key] for key, one in expected.items() if one is None],
        "present_right": [right[key] for key, one in expected.items() if one is not None],
        "all_right": all(right.values()),
    }


def _breakdown(verdicts: Sequence[Row]) -> Row:
    return right_among_verified(verdicts, "all_right")


BENCHMARK = Benchmark(
    "extraction", ("absent_left_null", "present_right", "all_right"), read_extractions, grade, _breakdown
)
