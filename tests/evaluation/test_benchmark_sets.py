"""The keys of the project's own sets in `benchmarks/`, and their stored results."""

from datetime import date, datetime, timedelta
from math import ceil
from pathlib import Path

import pytest

from deliberate_decoding.core.files import read_records
from deliberate_decoding.evaluation.statistics import estimates_in, share_gain

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_each_calculation_has_the_key_that_its_working_gives():
    records = read_records(BENCHMARKS / "calculations.jsonl")
    names = {"ceil": ceil, "date": date, "datetime": datetime, "timedelta": timedelta}
    values = [eval(record.text("working"), names) for record in records]
    keys = [f"{value:.2f}" if isinstance(value, float) else str(value) for value in values]
    assert keys == [record.text("answer") for record in records]
    assert len({record.text("question") for record in records}) == 40


def test_each_stored_gain_in_a_share_has_newcombes_interval():
    checked = 0
    for path in BENCHMARKS.glob("results/*.json"):
        summary = read_records(path)[0].fields
        for name, gain in estimates_in(summary.get("gain", {})).items():
            ours, plain = (estimates_in(summary[method])[name] for method in ("deliberate", "plain"))
            if ours.is_share and ours.count == (count := gain.count):
                own, rival = (
                    [case < round(one.value * count) for case in range(count)] for one in (ours, plain)
                )
                pairings = (share_gain(own[shift:] + own[:shift], rival) for shift in range(count))
                assert any(one.interval == pytest.approx(gain.interval) for one in pairings), (path, name)
                checked += 1
    assert checked > 20
