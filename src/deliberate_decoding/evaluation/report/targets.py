"""The project's claims, each held against the figures. Only the thresholds are written here."""

from collections.abc import Iterator
from dataclasses import dataclass

from deliberate_decoding.evaluation.methods import HIGH, LOW, THREE_ROUNDS
from deliberate_decoding.evaluation.report.evidence import Evidence, effort_of, estimates_of
from deliberate_decoding.evaluation.statistics import Estimate, estimates_in, mean, paired_gain

COHERENT, COMPLETE = 0.8, 0.95
LEAST_WINS = {THREE_ROUNDS.name: 0.6, HIGH.name: 0.7}
LEAST_GAIN_AT_HIGH = 1
MOST_TIME = {LOW.name: 1.5, THREE_ROUNDS.name: 2, HIGH.name: 6}
LEAST_PROBLEMS = 100
LEAST_GAIN_ON_PROBLEMS = {"medium": (0, "no worse than"), "high": (0.07, "7 points above")}
LEAST_LENGTH_SCORE, LEAST_LONG_TASKS = 90, 6
JUDGE_THRESHOLDS = {
    "spearman": ("Spearman correlation with SummEval's experts", 0.45),
    "intact": ("score of good answers", COHERENT),
    "above_shuffled": ("share ranked above their shuffled version", 0.9),
    "above_repeated": ("share ranked above their repeated version", 0.9),
    "above_cut": ("share ranked above their cut version", 0.9),
}

_NOTHING = Estimate(None, None, 0)


@dataclass(frozen=True)
class Target:
    """`met` is None where there is too little to tell by."""

    claim: str
    figure: str
    met: bool | None

    @property
    def verdict(self) -> str:
        return "not established" if self.met is None else "met" if self.met else "missed"


def decoder_targets(evidence: Evidence) -> Iterator[Target]:
    default, rival = THREE_ROUNDS.name, evidence.rival
    for method, least in LEAST_WINS.items():
        yield _at_least(f"The share that {method} wins against {rival}", evidence.rated_wins(method), least)
    gain, high = (paired_gain(evidence.rated(name), evidence.rated(rival)) for name in (default, HIGH.name))
    yield Target(f"The rated gain of {default} is clear of zero", gain.counted("+.2f"), is_above_zero(gain))
    yield _at_least(f"The rated gain of {HIGH.name}", high, LEAST_GAIN_AT_HIGH)
    yield _at_least(
        f"The share that {default} answers in full", mean(evidence.rated(default, "complete")), COMPLETE
    )
    yield _at_least(f"The rated coherence of {default}", mean(evidence.rated(default, "coherence")), COHERENT)
    for method, most in MOST_TIME.items():
        claim, ratio = (
            f"The time of {method} is at most {most:g}× the baseline's",
            evidence.time_ratio(method),
        )
        figure = f"{ratio:.2f}×, n = {mean(evidence.seconds(method)).count}" if ratio else f"{_NOTHING}"
        yield Target(claim, figure, ratio <= most if ratio else None)
    yield from _word_problems(evidence)
    yield from _long_form(evidence)


def judge_targets(evidence: Evidence) -> Iterator[Target]:
    for summary in evidence.of_benchmark("judge"):
        found, judge = estimates_in(summary), summary.get("judge")
        for name, (description, threshold) in JUDGE_THRESHOLDS.items():
            if name in found:
                yield _at_least(f"{judge}: {description}", found[name], threshold)
        if (gain := found.get("gain_from_padding", _NOTHING)).value is not None:
            yield Target(f"{judge}: padding earns nothing", gain.counted("+.2f"), gain.value <= 0)


def is_above_zero(gain: Estimate) -> bool | None:
    """Whether the whole interval is."""
    return gain.interval[0] > 0 if gain.interval else None


def _at_least(subject: str, estimate: Estimate, threshold: float) -> Target:
    met = estimate.value >= threshold if estimate.value is not None and estimate.interval else None
    return Target(f"{subject} is at least {threshold:g}", estimate.counted(".2f"), met)


def _word_problems(evidence: Evidence) -> Iterator[Target]:
    for effort, (least, wording) in LEAST_GAIN_ON_PROBLEMS.items():
        gains = [
            (summary.get("data"), estimates_of(summary, "gain").get("accuracy", _NOTHING))
            for summary in evidence.of_benchmark("math")
            if effort_of(summary) == effort
        ]
        count = sum(gain.count for _, gain in gains)
        pooled = sum((gain.value or 0) * gain.count for _, gain in gains)
        yield Target(
            f"Accuracy at {effort} effort on at least {LEAST_PROBLEMS} word problems is {wording} plain",
            "; ".join(f"{data}: {gain.counted('+.2f')}" for data, gain in gains) or f"{_NOTHING}",
            round(pooled / count, 6) >= least if count >= LEAST_PROBLEMS else None,
        )


def _long_form(evidence: Evidence) -> Iterator[Target]:
    for summary in evidence.of_benchmark("longform") or [{}]:
        score = estimates_of(summary, "deliberate").get("length_score", _NOTHING)
        gain = estimates_of(summary, "gain").get("coherence", _NOTHING)
        enough = score.count >= LEAST_LONG_TASKS
        yield Target(
            f"The length score on at least {LEAST_LONG_TASKS} long tasks is at least {LEAST_LENGTH_SCORE}",
            score.counted(".1f"),
            (score.value or 0) >= LEAST_LENGTH_SCORE if enough else None,
        )
        no_lower = gain.value >= 0 if enough and gain.value is not None else None
        yield Target("The coherence of long answers is no lower than plain", gain.counted("+.2f"), no_lower)
