"""Real answers, picked by a stated rule: side by side with their baselines, and traced step by step."""

from collections.abc import Iterator

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.methods import METHODS, THREE_ROUNDS
from deliberate_decoding.evaluation.report.document import Paragraph, Section, Table
from deliberate_decoding.evaluation.report.evidence import Evidence
from deliberate_decoding.evaluation.results_file import Results

TRACES = 4
_VERDICTS = {"ok": "OK", "revise": "a new plan", "end": "<END>"}


def side_by_side(evidence: Evidence) -> Iterator[Section]:
    """The best, the median and the worst case, so that the choice flatters no one."""
    rows, methods = evidence.results.rows, (evidence.rival, evidence.ours)
    ranked = [
        (gain, number)
        for gain, number in evidence.gains_by_row(evidence.ours)
        if rows[number][evidence.ours] != rows[number][evidence.rival]
    ]
    picks = {len(ranked) - 1: "largest", len(ranked) // 2: "median", 0: "smallest"} if ranked else {}
    for place, label in picks.items():
        gain, number = ranked[place]
        header = [f"{name}: {evidence.quality(name)[number]:.2f}" for name in methods]
        table = Table(header, [[rows[number][name] for name in methods]])
        title = f"The {label} gain where the answers differ: {gain:+.2f}"
        yield Section(title, [Paragraph(rows[number]["prompt"]), table])


def traces(results: Results) -> Iterator[Section]:
    """First a revised plan and an ended one, where there are any. Prompts and languages vary."""
    deliberate = [name for name in reversed(results.methods) if METHODS[name].rounds]
    deliberate.sort(key=lambda name: name != THREE_ROUNDS.name)  # the default comes first
    runs = [
        (row, name) for name in deliberate for row in results.rows if row["runs"].get(name, {}).get("plan")
    ]
    picked: dict[str, tuple[Row, str]] = {}
    for verdict in ("revise", "end", *[None] * TRACES):
        shown = [row.get("language") for row, _ in picked.values()]
        for row, method in sorted(runs, key=lambda run: shown.count(run[0].get("language"))):
            verdicts = [review["verdict"] for review in row["runs"][method]["reviews"]]
            if row["prompt"] not in picked and verdict in (None, *verdicts):
                picked[row["prompt"]] = (row, method)
                break
    for number, (row, method) in enumerate(list(picked.values())[:TRACES], 1):
        table = Table(["stage", "text"], list(_stages(row["runs"][method])))
        yield Section(f"Trace {number}: {method}", [Paragraph(row["prompt"]), table])


def _stages(run: Row) -> Iterator[list[str]]:
    yield ["plan", _numbered(run["first_plan"])]
    for number, text in enumerate(run["steps"], 1):
        yield [f"step {number}", text]
        for review in run["reviews"]:
            if review["after_step"] == number:
                new_plan = _numbered(review["plan"]) if review["verdict"] == "revise" else ""
                yield [
                    "review",
                    "\n".join(filter(None, (_VERDICTS[review["verdict"]], review["reason"], new_plan))),
                ]


def _numbered(plan: list[str]) -> str:
    return "\n".join(f"step_{number}: {point}" for number, point in enumerate(plan, 1))
