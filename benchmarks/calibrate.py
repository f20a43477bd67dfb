"""Fits a judge's curves on the tuning answers, for evaluation/calibration.py. Takes the model's name."""

import sys
from statistics import fmean

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.evaluation.calibration import Calibration, Curve, log_odds
from deliberate_decoding.evaluation.damage import versions
from deliberate_decoding.evaluation.judge import examine
from deliberate_decoding.evaluation.judge_trial import INTACT_ANSWERS

MERIT, FAULT = (0.9, 0.3), (0.02, 0.9)  # what good answers score, and what damaged ones do
CURVES = {
    "flow": (("grade", "order"), "shuffled", MERIT),
    "structure": (("shape",), "shuffled", MERIT),
    "repeats": (("repeats",), "repeated", FAULT),
    "cut_off": (("cut_off",), "cut", FAULT),
}


def fit(questions: tuple[str, ...], sides: list[list[Row]], scores: tuple[float, float]) -> Curve:
    good, bad = (fmean(sum(log_odds(row[name]) for name in questions) for row in side) for side in sides)
    if (good - bad) * (scores[0] - scores[1]) <= 0:
        sys.exit(f"this judge does not see the damage that {' and '.join(questions)} should show")
    weight = (log_odds(scores[0]) - log_odds(scores[1])) / (good - bad)
    return Curve(dict.fromkeys(questions, round(weight, 2)), round(log_odds(scores[0]) - weight * good, 2))


def main(name: str) -> Calibration:
    scheduler = DeliberateDecoder.from_pretrained(name).scheduler
    tuning = [record for record in read_records(INTACT_ANSWERS) if record.get("split") == "tuning"]
    readings = {}
    for version in ("intact", "shuffled", "repeated", "cut"):
        works = (examine(one.text("prompt"), versions(one.text("response"))[version]) for one in tuning)
        readings[version] = [row["readings"] for row in scheduler.finish_in_order(works)]
        means = {key: round(fmean(row[key] for row in readings[version]), 3) for key in readings[version][0]}
        print(version, means, file=sys.stderr)
    return Calibration(
        **{
            part: fit(questions, [readings["intact"], readings[damage]], scores)
            for part, (questions, damage, scores) in CURVES.items()
        }
    )


if __name__ == "__main__":
    print(main(sys.argv[1]))
