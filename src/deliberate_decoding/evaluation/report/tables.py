"""The sections that set out the measurements. Each yields nothing where nothing was measured."""

from collections.abc import Iterator

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.judge import caveat
from deliberate_decoding.evaluation.methods import BASELINE, METHODS
from deliberate_decoding.evaluation.pairwise import FIRST, SECOND, TIE
from deliberate_decoding.evaluation.report.document import Paragraph, Section, Table
from deliberate_decoding.evaluation.report.evidence import Evidence, estimates_of, source_of
from deliberate_decoding.evaluation.report.plots import dots_by_method, quality_against_time
from deliberate_decoding.evaluation.statistics import Estimate, estimates_in, mean

# Stored results may hold changes of plan that were no review's.
_UNREVIEWED = ("the answer is complete", "there is room only for the last step")
_NO_FIGURES = ("settings", "agreement", "by_kind", "answers")


def ratings(evidence: Evidence) -> Iterator[Section]:
    rival, rows = evidence.rival, []
    for method in evidence.results.methods:
        if (overall := mean(evidence.rated(method))).count:
            against = [f"{evidence.quality_gain(method):+.2f}", f"{evidence.rated_wins(method):.0%}"]
            parts = [
                f"{mean(evidence.rated(method, 'coherence')):.2f}",
                f"{mean(evidence.rated(method, 'complete')):.0%}",
            ]
            rows.append(
                [
                    method,
                    f"{overall:.2f}",
                    *(["", ""] if method == rival else against),
                    *parts,
                    str(overall.count),
                ]
            )
    if rows:
        header = [
            "method",
            "overall, 1 to 10",
            f"gain over {rival}",
            "won",
            "coherence, 0 to 1",
            "every part answered",
            "prompts",
        ]
        note = (
            f"The answers were shuffled and their methods hidden. Raters: {evidence.ratings.get('raters')}. "
            "A tie counts as half a win. Brackets hold 95% intervals."
        )
        yield Section("Blind ratings", [Table(header, rows), Paragraph(note)])


def quality_and_time(evidence: Evidence) -> Iterator[Section]:
    methods = {
        method: (ratio, quality)
        for method in evidence.results.methods
        if (ratio := evidence.time_ratio(method)) and (quality := mean(evidence.quality(method))).count
    }
    if methods:
        times = "; ".join(f"{method} {ratio:.2f}×" for method, (ratio, _) in methods.items())
        timed = mean(evidence.seconds(BASELINE.name)).count
        note = f"Time against {BASELINE.name}, on {timed} prompts: {times}."
        yield Section(
            "Quality against time", [quality_against_time(evidence.quality_name, methods), Paragraph(note)]
        )


def coherence(evidence: Evidence) -> Iterator[Section]:
    if evidence.judge:
        yield _coherence_by(evidence.judge, evidence)


def more_coherence(evidence: Evidence) -> Iterator[Section]:
    if evidence.judge:
        columns = {method: evidence.scores(method) for method in evidence.results.methods}
        yield Section("Coherence, prompt by prompt", [dots_by_method("coherence", "Coherence", columns)])
    yield from (_coherence_by(judge, evidence) for judge in evidence.results.judges[1:])


def _coherence_by(judge: str, evidence: Evidence) -> Section:
    rows, versions = [], set[str]()
    for method in evidence.results.methods:
        if known := [score for score in evidence.scores(method, judge) if score is not None]:
            parts = [mean(evidence.scores(method, judge, part)).value for part in ("flow", "structure")]
            figures = [f"{figure or 0:.2f}" for figure in (max(known), min(known), *parts)]
            scored = f"{len(known)} of {len(evidence.results.runs(method))}"
            rows.append([method, f"{mean(known):.2f}", *figures, scored])
            versions.update(filter(None, evidence.results.column("scores", judge, method, "version")))
    header = ["method", "mean (95% interval)", "maximum", "minimum", "flow", "structure", "scored"]
    note = "Coherence is flow, less a share for repetition and for stopping in mid-sentence."
    return Section(
        f"Coherence, judged by {judge}", [Table(header, rows), Paragraph(f"{note} {caveat(judge, versions)}")]
    )


def gains(evidence: Evidence) -> Iterator[Section]:
    ours = evidence.ours
    rows = [
        [method, judge, f"{gain:+.2f}", f"{evidence.gain(ours, method, judge, 'flow'):+.2f}", str(gain.count)]
        for judge in evidence.results.judges
        for method in evidence.results.methods
        if method != ours and (gain := evidence.gain(ours, method, judge)).count
    ]
    if rows:
        table = Table(["over", "judge", "gain in coherence", "gain in flow alone", "prompts"], rows)
        yield Section(f"The paired gain of {ours}", [table])


def comparisons(evidence: Evidence) -> Iterator[Section]:
    results = evidence.results
    asked = [
        (judge, pair)
        for row in results.rows
        for judge in row["comparisons"]
        for pair in row["comparisons"][judge]
    ]
    rows = []
    for judge, pair in dict.fromkeys(asked):
        verdicts = [verdict for verdict in results.column("comparisons", judge, pair) if verdict]
        winners = [verdict.get("winner") for verdict in verdicts]
        counts = [winners.count(outcome) for outcome in (FIRST, TIE, SECOND, None)]
        counts.append(sum(bool(verdict.get("consistent")) for verdict in verdicts))
        rows.append([pair, judge, f"{evidence.wins(pair, judge):.0%}", *map(str, counts)])
    if rows:
        header = ["pair", "judge", "share won", "won", "tied", "lost", "no verdict", "same in both orders"]
        note = "Each pair is shown in both orders, and the winner has the higher mean odds."
        yield Section("Blind comparisons", [Table(header, rows), Paragraph(note)])


def cost(evidence: Evidence) -> Iterator[Section]:
    results = evidence.results
    rows = []
    for method in results.methods:
        runs, seconds, ratio = (
            results.runs(method),
            mean(evidence.seconds(method)),
            evidence.time_ratio(method),
        )
        tokens = [
            evidence.tokens(method, kind).value or 0 for kind in ("completion_tokens", "reasoning_tokens")
        ]
        words = mean(len(answer.split()) for answer in results.column(method) if answer is not None)
        cut_off = sum(run.get("finish_reason") == "length" for run in runs)
        timing = (
            [f"{seconds:.1f}, n = {seconds.count}", f"{ratio:.2f}×" if ratio else ""]
            if seconds.count
            else ["batched", ""]
        )
        rows.append(
            [method, *timing, *(f"{n:.0f}" for n in (*tokens, words.value)), f"{cut_off} of {len(runs)}"]
        )
    header = ["method", "seconds", "× baseline", "tokens", "in plans and reviews", "words", "hit the limit"]
    timed = {method: evidence.seconds(method) for method in results.methods if any(evidence.seconds(method))}
    how = " Timed methods ran one at a time, taking turns, each from an empty cache." if timed else ""
    yield Section("Latency and tokens", [Table(header, rows), Paragraph(f"Means for one answer.{how}")])
    if timed:
        yield Section("Latency, prompt by prompt", [dots_by_method("latency", "Seconds", timed)])


def reviews(evidence: Evidence) -> Iterator[Section]:
    rows = []
    for method in evidence.results.methods:
        if (METHODS[method].rounds or 0) > 1:
            traces = [run.get("reviews", ()) for run in evidence.results.runs(method)]
            by_answer = [
                [r["verdict"] for r in trace if r.get("reason") not in _UNREVIEWED] for trace in traces
            ]
            verdicts = [verdict for answer in by_answer for verdict in answer]
            changed = sum(any(verdict != "ok" for verdict in answer) for answer in by_answer)
            counts = [len(verdicts), *map(verdicts.count, ("ok", "revise", "end"))]
            others = sum(map(len, traces)) - len(verdicts)
            rows.append([method, *map(str, counts), f"{changed} of {len(by_answer)}", str(others)])
    if rows:
        header = [
            "method",
            "reviews",
            "kept the plan",
            "revised it",
            "ended it",
            "answers changed",
            "other changes",
        ]
        note = "Stored results may hold other changes of a plan, which no review made."
        yield Section("How often a review changed the plan", [Table(header, rows), Paragraph(note)])


def other_measurements(evidence: Evidence) -> Iterator[Section]:
    """Whatever each summary holds, so that a new benchmark needs no code here."""
    for summary in evidence.summaries:
        parts = {summary.get("judge", ""): summary}
        parts |= {
            name: part for name, part in summary.items() if isinstance(part, dict) and name not in _NO_FIGURES
        }
        rows = [[name, str(of), *figure] for of, part in parts.items() for name, *figure in _figures(part)]
        for scale, alpha in summary.get("agreement", {}).items():
            figure = "not measured" if alpha is None else f"{alpha:.2f}"
            rows.append([f"Krippendorff's alpha, {scale}", f"raters: {summary.get('raters')}", figure, ""])
        title = f"{summary['benchmark'].replace('_', ' ')}{source_of(summary)}"
        notes = dict.fromkeys(str(part["note"]) for part in parts.values() if "note" in part)
        table = Table(["figure", "of", "mean (95% interval)", "cases"], rows)
        yield Section(f"Measured: {title}", [table, *map(Paragraph, notes)])
        if kinds := {
            str(of): estimates_of(part, "by_kind") for of, part in parts.items() if part.get("by_kind")
        }:
            yield Section(f"By kind: {title}", [_by_kind(kinds)])


def _figures(part: Row) -> Iterator[tuple[str, str, str]]:
    """Each one's name, value and cases. Of the bare numbers, the whole ones are counts and settings."""
    estimates = estimates_in(part)
    for name, value in part.items():
        if name in estimates:
            yield name.replace("_", " "), f"{estimates[name]:.2f}", str(estimates[name].count)
        elif isinstance(value, float):
            yield name.replace("_", " "), f"{value:.2f}", str(part.get("count", ""))


def _by_kind(columns: dict[str, dict[str, Estimate]]) -> Table:
    kinds = sorted({kind for column in columns.values() for kind in column})
    rows = [
        [kind, *(column[kind].counted(".2f") if kind in column else "" for column in columns.values())]
        for kind in kinds
    ]
    return Table(["kind", *columns], rows)
