"""Real answers, picked by a stated rule, beside their baselines."""

from collections.abc import Iterator

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.methods import BASELINE
from deliberate_decoding.evaluation.ratings import rated
from deliberate_decoding.evaluation.report.markdown import escaped, excerpt, section, table
from deliberate_decoding.evaluation.results_file import Results


def side_by_side(results: Results, ratings: Row) -> Iterator[str]:
    """The best, median and worst case, so as to flatter no one. Only the two compared answers are whole."""
    if not (results.deliberate_methods and (ratings or results.judges)):
        return
    ours, theirs = results.deliberate_methods[0], results.fair_baseline
    shown = dict.fromkeys(name for name in (BASELINE.name, theirs, ours) if name in results.methods)
    # Raters decide where there are any, since the judge is far weaker.
    scale, scores = "overall rating", {name: rated(results, ratings, name, "overall") for name in shown}
    if not any(scores[ours]):
        judge = next(iter(results.judges), "")
        scale, scores = "coherence", {n: results.column("scores", judge, n, "coherence") for n in shown}
    pairs = enumerate(zip(scores[ours], scores[theirs], strict=True))
    ranked = sorted((a - b, number) for number, (a, b) in pairs if a is not None and b is not None)
    differing = [pick for pick in ranked if results.rows[pick[1]][ours] != results.rows[pick[1]][theirs]]
    ranked = differing if len(differing) >= 3 else ranked
    picks = {len(ranked) - 1: "largest", len(ranked) // 2: "median", 0: "smallest"} if ranked else {}
    for place, label in picks.items():
        gain, number = ranked[place]
        row = results.rows[number]
        header = [
            name if (score := scores[name][number]) is None else f"{name}: {score:.2f}" for name in shown
        ]
        answers = [
            row.get(name, "") if name in (ours, theirs) else excerpt(row.get(name, "")) for name in shown
        ]
        title = f"The {label} gain in {scale} over {theirs}: {gain:+z.2f}"
        yield section(title, escaped(row["prompt"]), table(header, [answers]))
