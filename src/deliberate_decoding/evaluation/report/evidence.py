"""The figures that a report draws on. One that was not measured is an Estimate without a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation.methods import (
    BASELINE,
    HIGH,
    LOW,
    METHODS,
    PLAIN,
    PLAIN_TOLD,
    THREE_ROUNDS,
    TOLD,
    UNCAPPED,
)
from deliberate_decoding.evaluation.pairwise import FIRST
from deliberate_decoding.evaluation.ratings import rated
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.statistics import Estimate, estimates_in, mean, paired_gain, points, share
from deliberate_decoding.options import Options


@dataclass(frozen=True)
class Evidence:
    """`summaries` are what `eval --json` and `rate read --json` printed."""

    results: Results
    summaries: Sequence[Row]

    @property
    def judge(self) -> str:
        return next(iter(self.results.judges), "")

    @property
    def ours(self) -> str:
        """The deliberate method with the most rounds, at the default effort and budget if there is one."""
        deliberate = [name for name in self.results.methods if METHODS[name].rounds]
        deliberate = [
            name for name in deliberate if name not in (LOW.name, HIGH.name, UNCAPPED.name)
        ] or deliberate
        return deliberate[-1] if deliberate else THREE_ROUNDS.name

    @property
    def rival(self) -> str:
        """The fairest plain method that was run."""
        fairest_first = (method.name for method in (TOLD, PLAIN_TOLD, PLAIN, BASELINE))
        return next((name for name in fairest_first if name in self.results.methods), TOLD.name)

    @cached_property
    def ratings(self) -> Row:
        """The summary whose raters read most of these answers. Empty if there is none."""

        def coverage(summary: Row) -> int:
            columns = (
                rated(self.results, summary.get("answers", {}), name, "overall")
                for name in self.results.methods
            )
            return sum(mean(column).count for column in columns)

        return max([{}, *self.of_benchmark("ratings")], key=coverage)

    def rated(self, method: str, scale: str = "overall") -> list[float | None]:
        return rated(self.results, self.ratings.get("answers", {}), method, scale)

    def rated_wins(self, method: str) -> Estimate:
        """Against the rival. A tie is half a win."""
        return mean(points(self.rated(method), self.rated(self.rival)))

    @property
    def quality_name(self) -> str:
        return "overall rating" if self.ratings else "the judge's coherence"

    def quality(self, method: str) -> list[float | None]:
        """By the raters where there are any, since the judge is far weaker."""
        return self.rated(method) if self.ratings else self.scores(method)

    def quality_gain(self, method: str) -> Estimate:
        return paired_gain(self.quality(method), self.quality(self.rival))

    def scores(self, method: str, judge: str | None = None, part: str = "coherence") -> list[float | None]:
        return self.results.column("scores", judge or self.judge, method, part)

    def gain(self, ours: str, theirs: str, judge: str | None = None, part: str = "coherence") -> Estimate:
        return paired_gain(self.scores(ours, judge, part), self.scores(theirs, judge, part))

    def gains_by_row(self, method: str) -> list[tuple[float, int]]:
        """The gain in quality over the rival on each prompt, with its row's number, the worst first."""
        pairs = enumerate(zip(self.quality(method), self.quality(self.rival), strict=True))
        return sorted((a - b, number) for number, (a, b) in pairs if a is not None and b is not None)

    def seconds(self, method: str) -> list[float | None]:
        return self.results.column("runs", method, "seconds")

    def time_ratio(self, method: str, against: str = BASELINE.name) -> float | None:
        """Total time over total time, on the prompts that both were timed on."""
        pairs = [(a, b) for a, b in zip(self.seconds(method), self.seconds(against), strict=True) if a and b]
        return sum(a for a, _ in pairs) / sum(b for _, b in pairs) if pairs else None

    def tokens(self, method: str, kind: str) -> Estimate:
        return mean(self.results.column("runs", method, "usage", kind))

    def wins(self, pair: str, judge: str | None = None) -> Estimate:
        """A tie is not a win."""
        winners = self.results.column("comparisons", judge or self.judge, pair, "winner")
        return share(winner == FIRST for winner in winners if winner)

    def of_benchmark(self, name: str) -> list[Row]:
        return [summary for summary in self.summaries if summary["benchmark"] == name]


def effort_of(summary: Row) -> str:
    """A run names its effort only where that is not the default."""
    settings = summary.get("settings")
    return str(settings.get("effort", Options.effort)) if isinstance(settings, dict) else Options.effort


def source_of(summary: Row) -> str:
    """What tells apart two runs of one benchmark."""
    data, effort = summary.get("data"), effort_of(summary)
    return f" on {data}" * bool(data) + f" at {effort} effort" * (effort != Options.effort)


def estimates_of(summary: Row, part: str) -> dict[str, Estimate]:
    return estimates_in(summary[part]) if isinstance(summary.get(part), dict) else {}


def read_summaries(paths: Sequence[Path]) -> list[Row]:
    return [_checked(record) for path in paths for record in read_records(path)]


def _checked(record: Record) -> Row:
    summary = record.fields
    if not isinstance(summary.get("benchmark"), str):
        raise record.error("this is not the --json output of `deliberate eval` or `deliberate rate read`")
    try:
        parts = [summary, *(value for value in summary.values() if isinstance(value, dict))]
        for part in (*parts, *(part.get("by_kind", {}) for part in parts)):
            for estimate in estimates_in(part).values():
                format(estimate, "f")
        for ratings in summary.get("answers", {}).values() if summary["benchmark"] == "ratings" else ():
            format(mean(ratings.values()), "f")
    except (AttributeError, LookupError, TypeError, ValueError):
        raise record.error("a figure, its interval or its count is missing or is not a number") from None
    return summary
