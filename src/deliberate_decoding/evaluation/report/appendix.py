"""What `--appendix` adds: every other figure, two plots, and all of it as slides that need no other file."""

import base64
import io
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import matplotlib
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.pairwise import FIRST, SECOND, TIE
from deliberate_decoding.evaluation.report.findings import TITLE, judged
from deliberate_decoding.evaluation.report.markdown import escaped, page, section, table
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.summaries import figures_in, notes_in


def files(results: Results, summaries: Sequence[Row], report: Sequence[str]) -> dict[str, str]:
    """The text of each file, by its name."""
    plotted = [("latency.svg", "Seconds", ["runs"])]
    plotted += [("coherence.svg", "Coherence", ["scores", judge]) for judge in results.judges[:1]]
    plots, sections = {}, list(_tables(results, summaries))
    for name, label, keys in plotted:
        plots[name] = _plot(
            label, {one: results.column(*keys, one, label.lower()) for one in results.methods}
        )
        sections.append(section(f"{label}, prompt by prompt", f"![{label} by method]({name})"))
    render = MarkdownIt().enable("table").render
    slides = "".join(f"<section>\n{render(one)}</section>\n" for one in (f"# {TITLE}", *report, *sections))
    for name, svg in plots.items():
        inline = base64.b64encode(svg.encode()).decode()
        slides = slides.replace(f'<img src="{name}"', f'<img src="data:image/svg+xml;base64,{inline}"')
    frame = Path(__file__).with_name("slides.html").read_text(encoding="utf-8")
    return plots | {
        "tables.md": page("Further tables", sections),
        "slides.html": frame.replace("SLIDES\n", slides),
    }


def _tables(results: Results, summaries: Sequence[Row]) -> Iterator[str]:
    scales = product(results.judges, ("coherence", "flow", "structure"))
    yield from (judged(results, *one) for one in list(scales)[1:])  # the report has the first
    asked = ((by, pair) for row in results.rows for by, pairs in row["comparisons"].items() for pair in pairs)
    counts = [
        [by, pair, *map(results.column("comparisons", by, pair, "winner").count, (FIRST, TIE, SECOND))]
        for by, pair in dict.fromkeys(asked)
    ]
    if counts:
        yield section("Blind comparisons", table(["judge", "pair", "won", "tied", "lost"], counts))
    for summary in summaries:
        rows = [[name, of, estimate.counted(".2f")] for of, name, estimate in figures_in(summary)]
        figures = table(["figure", "of", "mean (95% interval)"], rows)
        yield section(f"Measured: {summary['title']}", figures, *map(escaped, notes_in(summary)))


def _plot(label: str, columns: dict[str, list[float | None]]) -> str:
    """A dot for each prompt. The salt and the missing date make the SVG the same on every run."""
    figure = Figure(figsize=(8, 1.2 + 0.45 * len(columns)), layout="constrained")
    axes = figure.subplots()
    for line, column in enumerate(columns.values()):
        known = [value for value in column if value is not None]
        axes.scatter(known, [line] * len(known), color="#1f5fa8", alpha=0.4, linewidths=0)
    axes.set_yticks(range(len(columns)), list(columns))
    axes.set(xlabel=label, xlim=(0, None), ylim=(len(columns) - 0.5, -0.6))
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": label}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
