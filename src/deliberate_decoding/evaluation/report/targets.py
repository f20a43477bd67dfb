"""The project's claims, each held against the figures. Only the thresholds are written here."""

from collections.abc import Iterator
from dataclasses import dataclass

from deliberate_decoding.evaluation.methods import (
    BASELINE,
    ONE_ROUND,
    PLAIN,
    PLAIN_TOLD,
    THREE_ROUNDS,
    TWO_ROUNDS,
)
from deliberate_decoding.evaluation.report.evidence import Evidence, estimates_of
from deliberate_decoding.evaluation.results_file import pair_name
from deliberate_decoding.evaluation.statistics import Estimate, estimates_in, mean

COHERENT, INCOHERENT = 0.8, 0.6
MOST_TIME = 2.0
LEAST_WINS = 0.7
LEAST_PROBLEMS = 100
LEAST_LENGTH_SCORE, LEAST_LONG_TASKS = 90, 10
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
    for method in (TWO_ROUNDS.name, THREE_ROUNDS.name):
        yield _at_least(f"Coherence of {method}", mean(evidence.scores(method)), COHERENT)
    yield _baseline(evidence)
    for method in (TWO_ROUNDS.name, THREE_ROUNDS.name):
        ratio = evidence.time_ratio(method)
        claim = f"Time of {method} is at most {MOST_TIME:g}× the baseline's"
        yield (
            Target(claim, f"{ratio:.2f}×, n = {mean(evidence.seconds(method)).count}", ratio <= MOST_TIME)
            if ratio
            else Target(claim, f"{_NOTHING}", None)
        )
    pairs = [pair_name(evidence.ours, plain.name) for plain in (PLAIN_TOLD, PLAIN)]
    for pair in [pair for pair in pairs if evidence.wins(pair).count] or pairs[:1]:
        yield _at_least(f"Share of blind comparisons won, {pair},", evidence.wins(pair), LEAST_WINS)
    gain = evidence.gain(THREE_ROUNDS.name, ONE_ROUND.name)
    yield Target("Three rounds beat one", f"{gain:+.2f}", is_above_zero(gain))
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
    met = None if estimate.value is None else estimate.value >= threshold
    return Target(f"{subject} is at least {threshold:g}", estimate.counted(".2f"), met)


def _baseline(evidence: Evidence) -> Target:
    claim = f"The baseline's coherence is at most {INCOHERENT}, or the gain over it is clear of zero"
    baseline, gain = mean(evidence.scores(BASELINE.name)), evidence.gain(evidence.ours, BASELINE.name)
    if baseline.value is None:
        return Target(claim, f"{baseline}", None)
    return Target(
        claim, f"{baseline:.2f}; gain {gain:+.2f}", baseline.value <= INCOHERENT or is_above_zero(gain)
    )


def _word_problems(evidence: Evidence) -> Iterator[Target]:
    claim = f"Accuracy on at least {LEAST_PROBLEMS} word problems is no worse than plain"
    gains = [
        (s.get("data"), estimates_of(s, "gain").get("accuracy", _NOTHING))
        for s in evidence.of_benchmark("math")
    ]
    count = sum(gain.count for _, gain in gains)
    pooled = sum((gain.value or 0) * gain.count for _, gain in gains)
    figure = "; ".join(f"{data}: {gain.counted('+.2f')}" for data, gain in gains) or f"{_NOTHING}"
    yield Target(claim, figure, round(pooled, 6) >= 0 if count >= LEAST_PROBLEMS else None)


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
        yield Target("Their coherence is no lower than plain", gain.counted("+.2f"), no_lower)
