"""Fits a judge's curves, for evaluation/calibration.py.

Takes the model's name, and a file whose rows have a `prompt`, a `response` and a rated `coherence` up to 1.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, linear_regression

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import read_records
from deliberate_decoding.core.requests import Work
from deliberate_decoding.evaluation.calibration import Calibration, Curve, log_odds
from deliberate_decoding.evaluation.judge import QUESTIONS, UNREADABLE, read
from deliberate_decoding.evaluation.judge_trial import read_intact

FLOW = ("grade", "order", "printable", "clear", "skilled")
# The question, the damage that it should show, and what good and damaged answers are to score.
BY_DAMAGE = {"structure": ("shape", "shuffled", (0.9, 0.3)), "cut_off": ("cut_off", "cut", (0.02, 0.9))}


def evidence(questions: Sequence[str], prompt: str, response: str) -> Work[float]:
    total = 0.0
    for name in questions:
        if (reading := (yield from read(QUESTIONS[name], prompt, response))) is None:
            sys.exit(UNREADABLE)
        total += log_odds(reading)
    return total


def fit(questions: Sequence[str], found: Sequence[float], scores: Sequence[float]) -> Curve:
    weight, shift = linear_regression(found, list(map(log_odds, scores)))
    if weight <= 0:
        sys.exit(f"this judge does not see what {' and '.join(questions)} should show")
    return Curve(dict.fromkeys(questions, round(weight, 2)), round(shift, 2))


def main(name: str, ratings: Path) -> Calibration:
    rated = read_records(ratings)
    tuning = [case for group in read_intact(for_tuning=True) for case in group]
    finish = DeliberateDecoder.from_pretrained(name).scheduler.finish_in_order
    found = list(finish(evidence(FLOW, one.text("prompt"), one.text("response")) for one in rated))
    curves = {"flow": fit(FLOW, found, [one.number("coherence") for one in rated])}
    for part, (question, damage, scores) in BY_DAMAGE.items():
        sides = (
            [evidence([question], one.prompt, one.response) for one in tuning if one.version == side]
            for side in ("intact", damage)
        )
        curves[part] = fit([question], [fmean(finish(works)) for works in sides], scores)
    return Calibration(curves["flow"], curves["structure"], cut_off=curves["cut_off"])


if __name__ == "__main__":
    print(main(sys.argv[1], Path(sys.argv[2])))
