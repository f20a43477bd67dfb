"""The report's plots, as SVG that comes out the same on every run."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure

from deliberate_decoding.evaluation.methods import BASELINE, METHODS
from deliberate_decoding.evaluation.report.document import Plot
from deliberate_decoding.evaluation.statistics import Estimate, mean

_OURS, _THEIRS = "#1f5fa8", "#7b8794"
_MARKERS = "osD^vPX"


def dots_by_method(name: str, label: str, values: Mapping[str, Sequence[float | None]]) -> Plot:
    """A faint dot for each prompt, and each method's mean with its interval."""
    figure = Figure(figsize=(8, 1.2 + 0.45 * len(values)), layout="constrained")
    axes = figure.subplots()
    for line, (method, column) in enumerate(values.items()):
        known = [value for value in column if value is not None]
        colour = _OURS if METHODS[method].rounds else _THEIRS
        axes.scatter(known, [line + 0.2] * len(known), color=colour, alpha=0.35, s=16, linewidths=0)
        estimate = mean(known)
        if estimate.value is not None:
            axes.plot(estimate.value, line, "D", color=colour)
        if estimate.interval:
            axes.plot(estimate.interval, (line, line), color=colour)
    axes.set_yticks(range(len(values)), list(values))
    axes.set_ylim(len(values) - 0.4, -0.6)
    axes.set_xlim(left=0)
    axes.set_xlabel(f"{label}: each prompt, and the mean with its 95% interval")
    axes.grid(axis="x", alpha=0.25)
    return _plot(name, f"{label} by method", figure)


def quality_against_time(label: str, methods: Mapping[str, tuple[float, Estimate]]) -> Plot:
    """Each method's time over the baseline's, and its mean quality with the interval."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for number, (method, (ratio, quality)) in enumerate(methods.items()):
        colour = _OURS if METHODS[method].rounds else _THEIRS
        axes.plot(ratio, quality.value or 0, _MARKERS[number % len(_MARKERS)], color=colour, label=method)
        if quality.interval:
            axes.plot((ratio, ratio), quality.interval, color=colour)
    axes.set_xlim(left=0)
    axes.set_xlabel(f"Time, as a multiple of {BASELINE.description}")
    axes.set_ylabel(f"{label.capitalize()}, with its 95% interval")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    return _plot("quality", f"{label.capitalize()} against time, for each method", figure)


def _plot(name: str, description: str, figure: Figure) -> Plot:
    figure.axes[0].spines[["top", "right"]].set_visible(False)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Plot(name, description, svg.getvalue())
