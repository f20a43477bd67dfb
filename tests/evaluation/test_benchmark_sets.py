"""The keys of the project's own sets in `benchmarks/`."""

import json
from datetime import date, datetime, timedelta
from math import ceil
from pathlib import Path

from deliberate_decoding import Choice, JsonSchema, Regex
from deliberate_decoding.core.files import read_records

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_each_calculation_has_the_key_that_its_working_gives():
    records = read_records(BENCHMARKS / "calculations.jsonl")
    names = {"ceil": ceil, "date": date, "datetime": datetime, "timedelta": timedelta}
    values = [eval(record.text("working"), names) for record in records]
    keys = [f"{value:.2f}" if isinstance(value, float) else str(value) for value in values]
    assert keys == [record.text("answer") for record in records]
    assert len({record.text("question") for record in records}) == 40


def test_each_format_allows_its_own_key():
    kinds = {"choice": Choice, "regex": Regex, "schema": JsonSchema}
    rows = [record.fields for record in read_records(BENCHMARKS / "formats.jsonl")]
    met = [
        kinds[kind](row[kind]).is_met(json.dumps(row["answer"]) if kind == "schema" else row["answer"])
        for row in rows
        for kind in kinds.keys() & row.keys()
    ]
    assert met == [True] * 20
