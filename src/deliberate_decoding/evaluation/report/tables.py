"""The sections that set out the measurements. Each yields nothing where nothing was measured."""

from collections.abc import Iterator

from deliberate_decoding.evaluation.methods import METHODS
from deliberate_decoding.evaluation.pairwise import FIRST, SECOND, TIE
from deliberate_decoding.evaluation.report.document import Paragraph, Section, Table
from deliberate_decoding.evaluation.report.evidence import Evidence, estimates_of
from deliberate_decoding.evaluation.report.plots import dots_by_method
from deliberate_decoding.evaluation.statistics import estimates_in, mean


def coherence(evidence: Evidence) -> Iterator[Section]:
    for judge in evidence.results.judges:
        columns = {method: evidence.scores(method, judge) for method in evidence.results.methods}
        rows = []
        for method, column in columns.items():
            if known := [score for score in column if score is not None]:
                parts = [mean(evidence.scores(method, judge, part)).value for part in ("flow", "structure")]
                figures = [f"{figure or 0:.2f}" for figure in (max(known), min(known), *parts)]
                scored = f"{len(known)} of {len(evidence.results.runs(method))}"
                rows.append([method, f"{mean(known):.2f}", *figures, scored])
        header = ["method", "mean (95% interval)", "maximum", "minimum", "flow", "structure", "scored"]
        note = "Coherence is flow, less a share for repetition and for stopping in mid-sentence."
        yield Section(f"Coherence, judged by {judge}", [Table(header, rows), Paragraph(note)])
        if judge == evidence.judge:
            yield Section("Coherence, prompt by prompt", [dots_by_method("coherence", "Coherence", columns)])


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
    note = "Means for one answer. Timed methods ran one at a time, taking turns, each from an empty cache."
    yield Section("Latency and tokens", [Table(header, rows), Paragraph(note)])
    if timed := {
        method: evidence.seconds(method) for method in results.methods if any(evidence.seconds(method))
    }:
        yield Section("Latency, prompt by prompt", [dots_by_method("latency", "Seconds", timed)])


def reviews(evidence: Evidence) -> Iterator[Section]:
    rows = []
    for method in evidence.results.methods:
        if (METHODS[method].rounds or 0) > 1:
            by_answer = [
                [r["verdict"] for r in run.get("reviews", ())] for run in evidence.results.runs(method)
            ]
            verdicts = [verdict for answer in by_answer for verdict in answer]
            changed = sum(any(verdict != "ok" for verdict in answer) for answer in by_answer)
            counts = [len(verdicts), *map(verdicts.count, ("ok", "revise", "end"))]
            rows.append([method, *map(str, counts), f"{changed} of {len(by_answer)}"])
    if rows:
        header = [
            "method",
            "reviews",
            "kept the plan",
            "revised it",
            "ended it",
            "answers with a changed plan",
        ]
        yield Section("How often a review changed the plan", [Table(header, rows)])


def other_measurements(evidence: Evidence) -> Iterator[Section]:
    """Whatever estimates each summary holds, so that a new benchmark needs no code here."""
    for summary in evidence.summaries:
        parts = {summary.get("judge", ""): estimates_in(summary)}
        parts |= {part: estimates_of(summary, part) for part in summary}
        rows = [
            [name.replace("_", " "), str(part), f"{estimate:.2f}", str(estimate.count)]
            for part, estimates in parts.items()
            for name, estimate in estimates.items()
        ]
        for scale, alpha in summary.get("agreement", {}).items():
            figure = "not measured" if alpha is None else f"{alpha:.2f}"
            rows.append([f"Krippendorff's alpha, {scale}", f"{summary.get('raters')} raters", figure, ""])
        source = f" on {summary['data']}" if "data" in summary else ""
        table = Table(["figure", "of", "mean (95% interval)", "cases"], rows)
        yield Section(f"Measured: {summary['benchmark']}{source}", [table])
