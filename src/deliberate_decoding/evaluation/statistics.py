"""Means with their 95% intervals, rank correlation, and agreement between raters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isclose
from statistics import NormalDist, fmean, stdev, variance

from scipy import stats

from deliberate_decoding.core.files import Row

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


@dataclass(frozen=True)
class Estimate:
    """`value` is None without any cases, and `interval` is None with too few."""

    value: float | None
    interval: tuple[float, float] | None
    count: int

    @property
    def is_share(self) -> bool:
        """A stored figure does not say what it is, but only a share has Wilson's interval."""
        if not (self.interval and self.count > 0 and self.value is not None and 0 <= self.value <= 1):
            return False
        return all(map(isclose, self.interval, _wilson(self.value, self.count)))

    def named(self, name: str) -> Row:
        return {name: self.value, f"{name}_interval": self.interval, f"{name}_count": self.count}

    def counted(self, spec: str) -> str:
        return f"{self:{spec}}" + (f", n = {self.count}" if self.count else "")

    def __format__(self, spec: str) -> str:
        if self.value is None:
            return "not measured"
        spec = spec.replace(".", "z.")  # what rounds to zero has no minus sign
        bounds = f" ({self.interval[0]:{spec}} to {self.interval[1]:{spec}})" if self.interval else ""
        return f"{self.value:{spec}}{bounds}"


def mean(values: Iterable[float | None]) -> Estimate:
    """With Student's interval, which stays honest on few cases. A missing value is left out."""
    known = [value for value in values if value is not None]
    if len(known) < 3:  # two give an interval that is either a point or wider than any scale
        return Estimate(fmean(known) if known else None, None, len(known))
    centre = fmean(known)
    reach = float(stats.t.ppf((1 + CONFIDENCE) / 2, len(known) - 1)) * stdev(known) / len(known) ** 0.5
    return Estimate(centre, (centre - reach, centre + reach), len(known))


def share(outcomes: Iterable[float | None]) -> Estimate:
    """With Wilson's interval, which stays between 0 and 1 and is no point when every case agrees.

    An outcome may be a fraction, such as a tie or a split vote. The interval is then on the wide side.
    """
    known = [outcome for outcome in outcomes if outcome is not None]
    if not known:
        return Estimate(None, None, 0)
    return Estimate(fmean(known), _wilson(fmean(known), len(known)), len(known))


def _wilson(value: float, count: int) -> tuple[float, float]:
    prior = _Z**2 / count
    centre = (value + prior / 2) / (1 + prior)
    reach = (prior * value * (1 - value) + prior**2 / 4) ** 0.5 / (1 + prior)
    return (centre - reach if value > 0 else 0.0), (centre + reach if value < 1 else 1.0)


def estimate(values: Iterable[float | None]) -> Estimate:
    """A share if every value is yes or no, and otherwise a mean."""
    known = [value for value in values if value is not None]
    outcomes = [value for value in known if isinstance(value, bool)]
    return share(outcomes) if len(outcomes) == len(known) else mean(known)


def paired_gain(ours: Iterable[float | None], theirs: Iterable[float | None]) -> Estimate:
    """The mean difference over the cases that both sides have."""
    return mean(a - b for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None)


def share_gain(ours: Iterable[float | None], theirs: Iterable[float | None]) -> Estimate:
    """The difference of two shares of the same cases, with Newcombe's interval (1998, method 10).

    It stays between -1 and 1, and is no point when both sides agree. Fractions put it on the wide side.
    """
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None]
    if not (count := len(pairs)):
        return Estimate(None, None, 0)
    first, second = (fmean(side) for side in zip(*pairs, strict=True))
    covariance = fmean(a * b for a, b in pairs) - first * second
    corrected = min(covariance, max(covariance - 0.5 / count, 0))  # for continuity, where it is positive
    spread = (first * (1 - first) * second * (1 - second)) ** 0.5
    correlation = corrected / spread if spread else 0.0

    def reach(a: float, b: float) -> float:
        return float((a**2 - 2 * correlation * a * b + b**2) ** 0.5)

    (low, high), (their_low, their_high) = _wilson(first, count), _wilson(second, count)
    gain = first - second
    bounds = gain - reach(first - low, their_high - second), gain + reach(high - first, second - their_low)
    return Estimate(gain, bounds, count)


def points(ours: Iterable[float | None], theirs: Iterable[float | None]) -> list[float]:
    """1 for each case that is won, a half for a tie and 0 for a loss."""
    pairs = zip(ours, theirs, strict=True)
    return [(a > b) + (a == b) / 2 for a, b in pairs if a is not None and b is not None]


def rank_agreement(groups: Iterable[Sequence[tuple[float, float]]]) -> Estimate:
    """The mean correlation within a group of a judge's scores, which come first, with the true ones.

    A judge that ranks nothing earns nothing, where leaving the group out would flatter it.
    """
    ranked = [group for group in groups if len({truth for _, truth in group}) > 1]
    return mean(spearman(*zip(*group, strict=True)) or 0.0 for group in ranked)


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    """None where a side is constant, and so has no ranking."""
    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(stats.spearmanr(first, second).statistic)


def krippendorff_alpha(items: Iterable[Sequence[float]]) -> float | None:
    """Agreement on an interval scale, from each item's ratings: 1 is perfect and 0 is chance."""
    shared = [ratings for ratings in items if len(ratings) > 1]
    pooled = [rating for ratings in shared for rating in ratings]
    if len(set(pooled)) < 2:
        return None
    within = sum(len(ratings) * variance(ratings) for ratings in shared) / len(pooled)
    return 1 - within / variance(pooled)


def estimates_in(row: Row) -> dict[str, Estimate]:
    """Every estimate that `Estimate.named` put into a row."""
    return {
        name: Estimate(row[name], row[f"{name}_interval"], row[f"{name}_count"])
        for name in row
        if f"{name}_interval" in row
    }
