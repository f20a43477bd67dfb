"""Real answers, step by step: a plan, its steps, and what the reviews made of them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.evaluation.harness import DELIBERATE
from deliberate_decoding.evaluation.report.markdown import escaped, excerpt, section, table
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.row_log import rows_of_log

_NEW_PLAN, _END, _REVISED = "a new plan", "<END>", "revised"
_NOTE = "The steps are those of the final answer, after any revision. […] stands for what is left out."


def traces(results: Results, logs: Sequence[Path]) -> Iterator[str]:
    """Four of them: two changed plans, an end and a revised draft, where there are any."""
    methods = results.deliberate_methods
    runs = [row | row["runs"].get(name, {}) | {"method": name} for name in methods for row in results.rows]
    runs = [run for run in chain(runs, *map(_logged, logs)) if run.get("plan")]
    yield escaped(_NOTE)
    for wanted in (_NEW_PLAN, _END):
        if not any(_shows(run, wanted) for run in runs):
            yield escaped(f"No review in this run gave {wanted}.")
    picked: list[Row] = []
    for number, wanted in enumerate((_NEW_PLAN, _END, _NEW_PLAN, _REVISED)[: len(runs)], 1):
        run = min(runs, key=partial(_rank, wanted, picked))
        picked.append(runs.pop(runs.index(run)))
        stages = table(["stage", "text"], list(_stages(run)))
        yield section(f"Trace {number}: {run['method']}", escaped(excerpt(run["prompt"])), stages)


def _logged(path: Path) -> list[Row]:
    rows = (record.fields for record in rows_of_log(read_records(path)) or ())
    if not (runs := [row for row in rows if row.get("method") == DELIBERATE and row.get("prompt")]):
        raise InvalidInputError(f"{path} is not a --log of `deliberate eval` with deliberate answers")
    return runs


def _rank(wanted: str, picked: Sequence[Row], run: Row) -> tuple[int, ...]:
    """Best is the wanted review, then the model's own plan, a new prompt, an OK, and another language."""
    prompts, languages = (
        [one.get(key) for one in picked].count(run.get(key)) for key in ("prompt", "language")
    )
    # `plan_source` is that of the last plan, which may have replaced the stock plan of one step.
    is_stock = run["plan_source"] != "model" or len(run["first_plan"]) < 2
    return not _shows(run, wanted), is_stock, prompts, not _shows(run, "OK"), languages


def _shows(run: Row, review: str) -> bool:
    return f"review: {review}" in dict(_stages(run))


def _stages(run: Row) -> Iterator[tuple[str, str]]:
    plan, steps = run["first_plan"], run["steps"]
    yield "plan", _numbered(plan) or "none"
    for number in range(len(steps) + 1):
        if number:
            yield f"step {number}", excerpt(steps[number - 1])
        # A repair may leave fewer steps than its review saw.
        for review in (one for one in run["reviews"] if min(one["after_step"], len(steps)) == number):
            new, plan = set(review["plan"]) != set(plan), review["plan"]
            label = {"ok": "OK", "end": _END, "revise": _NEW_PLAN if new else _REVISED}[review["verdict"]]
            yield f"review: {label}", f"{excerpt(review['reason'])}\n{_numbered(plan) * (label == _NEW_PLAN)}"


def _numbered(plan: list[str]) -> str:
    return "\n".join(f"step_{number}: {excerpt(point)}" for number, point in enumerate(plan, 1))
