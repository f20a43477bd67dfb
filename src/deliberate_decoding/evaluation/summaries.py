"""What `eval --json` and `rate read --json` print. A new benchmark's summary needs no code here."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation.statistics import Estimate, estimates_in, mean

_NOT_METHODS = ("settings", "agreement", "by_kind", "answers")
_TASKS = {"math": "Calculations", "ifeval": "IFEval", "infobench": "InFoBench", "longform": "Long texts"}


def read_summaries(named: Sequence[tuple[str, Path]]) -> list[Row]:
    """Each gets a `title`: the name that comes with its file, or else that of its kind of task."""
    return [_checked(record, name) for name, path in named for record in read_records(path)]


def figures_in(summary: Row) -> Iterator[tuple[str, str, Estimate]]:
    """Each figure's method, name and estimate. Of the bare numbers, the whole ones are only counts."""
    for method, part in _parts(summary).items():
        bare = {
            name: Estimate(value, None, part.get("count", 0))
            for name, value in part.items()
            if isinstance(value, float) and f"{name}_interval" not in part
        }
        figures = estimates_in(part) | estimates_in(part.get("by_kind", {})) | bare
        yield from ((method, name, estimate) for name, estimate in figures.items())


def notes_in(summary: Row) -> list[str]:
    return list(dict.fromkeys(str(part["note"]) for part in _parts(summary).values() if "note" in part))


def _parts(summary: Row) -> dict[str, Row]:
    return {"": summary} | {
        name: part for name, part in summary.items() if isinstance(part, dict) and name not in _NOT_METHODS
    }


def _checked(record: Record, name: str) -> Row:
    summary = record.fields
    if not isinstance(summary.get("benchmark"), str):
        raise record.error("this is not the --json output of `deliberate eval` or `deliberate rate read`")
    try:
        kind, effort = summary["benchmark"], summary.get("settings", {}).get("effort")
        title = _TASKS.get(kind, kind.replace("_", " ").capitalize()) + f" at {effort} effort" * bool(effort)
        for *_, estimate in figures_in(summary):
            format(estimate, "f")
        for ratings in summary.get("answers", {}).values() if kind == "ratings" else ():
            format(mean(ratings.values()), "f")
    except (AttributeError, LookupError, TypeError, ValueError):
        raise record.error("a figure, its interval or its count is missing or is not a number") from None
    return summary | {"title": name or title}
