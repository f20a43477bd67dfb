"""Real answers, step by step: a plan, its steps, and what the reviews made of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, read_records
from deliberate_decoding.evaluation.harness import DELIBERATE
from deliberate_decoding.evaluation.report.markdown import escaped, section, table
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.row_log import rows_of_log

TRACES, _LONGEST = 4, 400
_NEW_PLAN, _END, _REVISED = "a new plan", "<END>", "revised"
_NOTE = "The steps are those of the final answer. In a long text, […] stands for what is left out."


def traces(results: Results, logs: Sequence[Path]) -> Iterator[str]:
    """They cover a changed plan, an end and a revised draft, where there are any."""
    methods = results.deliberate_methods
    runs = [
        row | row["runs"].get(method, {}) | {"method": method} for method in methods for row in results.rows
    ]
    runs += [run for log in logs for run in _logged(log)]
    runs = [run | {"stages": list(_stages(run))} for run in runs if run.get("plan")]
    picked: list[Row] = []
    yield escaped(_NOTE)
    for wanted in (_NEW_PLAN, _END, _REVISED, "OK", *["plan"] * TRACES):
        fitting = [run for run in runs if any(stage.endswith(wanted) for stage, _ in run["stages"])]
        if not fitting and wanted in (_NEW_PLAN, _END):
            yield escaped(f"No review in this run gave {wanted}.")
        picked += sorted((run for run in fitting if run not in picked), key=lambda run: _rank(run, picked))[
            :1
        ]
    for number, run in enumerate(sorted(picked[:TRACES], key=_lacks_own_plan), 1):
        stages = table(["stage", "text"], run["stages"])
        yield section(f"Trace {number}: {run['method']}", escaped(_short(run["prompt"])), stages)


def _logged(path: Path) -> list[Row]:
    rows = (record.fields for record in rows_of_log(read_records(path)) or ())
    if not (runs := [row for row in rows if row.get("method") == DELIBERATE and row.get("prompt")]):
        raise InvalidInputError(f"{path} is not a --log of `deliberate eval` with deliberate answers")
    return runs


def _rank(run: Row, picked: Sequence[Row]) -> tuple[int, ...]:
    """Best is the model's own plan, then a new prompt, a plan that changed, and another language."""
    prompts, languages = (
        [one.get(key) for one in picked].count(run.get(key)) for key in ("prompt", "language")
    )
    return _lacks_own_plan(run), prompts, set(run["plan"]) == set(run["first_plan"]), languages


def _lacks_own_plan(run: Row) -> bool:
    """`plan_source` is that of the last plan, which may have replaced the stock plan of one step."""
    return run["plan_source"] != "model" or len(run["first_plan"]) < 2


def _stages(run: Row) -> Iterator[tuple[str, str]]:
    plan, steps = run["first_plan"], run["steps"]
    yield "plan", _numbered(plan) or "none"
    for number in range(len(steps) + 1):
        if number:
            yield f"step {number}", _short(steps[number - 1])
        # A repair may leave fewer steps than its review saw.
        for review in (one for one in run["reviews"] if min(one["after_step"], len(steps)) == number):
            new, plan = set(review["plan"]) != set(plan), review["plan"]
            label = {"ok": "OK", "end": _END, "revise": _NEW_PLAN if new else _REVISED}[review["verdict"]]
            yield f"review: {label}", f"{_short(review['reason'])}\n{_numbered(plan) * (label == _NEW_PLAN)}"


def _numbered(plan: list[str]) -> str:
    return "\n".join(f"step_{number}: {_short(point)}" for number, point in enumerate(plan, 1))


def _short(text: str) -> str:
    """Its start and its end, in whole words."""
    start, end = text[: _LONGEST // 2].rsplit(" ", 1)[0], text[-_LONGEST // 4 :].split(" ", 1)[-1]
    return text if len(text) <= _LONGEST else f"{start} […] {end}"
