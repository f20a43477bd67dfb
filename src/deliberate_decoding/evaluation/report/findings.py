"""`REPORT.md`, section by section. Each part yields nothing where nothing was measured."""

import re
from collections.abc import Iterator, Sequence

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.judge import caveat
from deliberate_decoding.evaluation.methods import BASELINE, METHODS
from deliberate_decoding.evaluation.ratings import rated
from deliberate_decoding.evaluation.report.examples import side_by_side
from deliberate_decoding.evaluation.report.gains import gains
from deliberate_decoding.evaluation.report.markdown import escaped, section, table
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.statistics import mean, paired_gain

TITLE = "Deliberate decoding: does it help?"
APPROACH = (
    "Plain decoding writes token by token and never looks back. Deliberate decoding plans the answer, writes "
    "it in steps and reviews it between rounds. A review keeps the plan, revises it or ends the answer. "
    "Where code can check a draft, as with a calculation, a test or a quote, a draft that fails is repaired."
)
_COHERENCE = "Coherence is the judge's score for flow, less a share for repetition and for an unfinished end."
_RATED = {"overall": "mean overall, 1 to 10", "coherence": "mean coherence, 0 to 1"}


def findings(results: Results, summaries: Sequence[Row], notes: str) -> Iterator[str]:
    ratings = _ratings_of(results, summaries)
    answers = ratings.get("answers", {})
    yield _approach(results)
    yield from (judged(results, judge, "coherence") for judge in results.judges[:1])
    if answers:
        yield _blind_ratings(results, ratings)
    yield _time_and_tokens(results)
    yield from side_by_side(results, answers)
    if others := [summary for summary in summaries if summary is not ratings]:
        yield gains(others)
    yield from _notes(notes)


def _ratings_of(results: Results, summaries: Sequence[Row]) -> Row:
    """The summary whose raters read most of these answers. Empty if there is none."""

    def coverage(summary: Row) -> int:
        answers = summary.get("answers", {})
        return sum(mean(rated(results, answers, m, scale)).count for m in results.methods for scale in _RATED)

    return max([{}, *(summary for summary in summaries if summary["benchmark"] == "ratings")], key=coverage)


def _approach(results: Results) -> str:
    settings = results.rows[0]["settings"]
    setup = (
        f"{settings.get('model')} ({settings.get('engine')}) answered {len(results.rows)} prompts. "
        "Brackets hold 95% intervals. A gain whose interval includes zero has not been shown."
    )
    methods = table(["method", "what it is"], [[name, METHODS[name].description] for name in results.methods])
    return section("The approach", APPROACH, escaped(setup), methods)


def judged(results: Results, judge: str, scale: str) -> str:
    columns = {name: results.column("scores", judge, name, scale) for name in results.methods}
    note = f"{_COHERENCE * (scale == 'coherence')} {caveat(judge, results.versions(judge))}"
    if judge == results.rows[0]["settings"].get("model"):
        note += " The judge is the model that wrote every answer."
    title = f"{scale.capitalize()}, judged by {judge}"
    return section(title, _spread("mean, 0 to 1", columns, results.fair_baseline), escaped(note))


def _spread(heading: str, columns: dict[str, list[float | None]], baseline: str) -> str:
    rows = []
    for method, column in columns.items():
        if known := [value for value in column if value is not None]:
            gain = "" if method == baseline else f"{paired_gain(column, columns[baseline]):+.2f}"
            spread = (f"{figure:.2f}" for figure in (mean(known), max(known), min(known)))
            rows.append([method, *spread, gain, str(len(known))])
    return table(["method", heading, "maximum", "minimum", f"gain over {baseline}", "prompts"], rows)


def _blind_ratings(results: Results, ratings: Row) -> str:
    blocks = [
        escaped(f"The answers were shuffled and their methods hidden. Raters: {ratings.get('raters')}.")
    ]
    for scale, heading in _RATED.items():
        columns = {method: rated(results, ratings["answers"], method, scale) for method in results.methods}
        blocks.append(_spread(heading, columns, results.fair_baseline))
    return section("Blind ratings", *blocks)


def _time_and_tokens(results: Results) -> str:
    rows = []
    for method in results.methods:
        seconds, theirs = (results.column("runs", name, "seconds") for name in (method, BASELINE.name))
        both = [(a, b) for a, b in zip(seconds, theirs, strict=True) if a and b]
        ratio = f"{sum(a for a, _ in both) / sum(b for _, b in both):.2f}×" if both else ""
        timed, runs = mean(seconds), results.runs(method)
        tokens = (
            f"{mean(run['usage'].get(kind) for run in runs).value or 0:.0f}"
            for kind in ("completion_tokens", "reasoning_tokens")
        )
        cut_off = sum(run.get("finish_reason") == "length" for run in runs)
        rows.append([method, timed.counted(".1f"), ratio, *tokens, f"{cut_off} of {len(runs)}"])
    header = ["method", "seconds", "× baseline", "tokens written", "not in the answer", "hit the limit"]
    note = "These are means for one answer. Timed answers were written one at a time."
    return section("Time and tokens", table(header, rows), note)


def _notes(text: str) -> Iterator[str]:
    untitled, *titled = re.split(r"(?m)^#+ ", text)
    for title, _, body in (part.partition("\n") for part in (*titled, f"Conclusions\n{untitled}")):
        if body.strip():
            yield section(title, *(escaped(" ".join(part.split())) for part in re.split(r"\n\s*\n", body)))
