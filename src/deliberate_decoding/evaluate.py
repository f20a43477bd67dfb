"""The coherence benchmark. Generating, scoring and comparing each add only what the results still lack."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, read_records, read_text
from deliberate_decoding.core.progress import with_progress
from deliberate_decoding.core.saving import check_resumable
from deliberate_decoding.evaluation import judge as judging
from deliberate_decoding.evaluation.answering import Model, empty_caches
from deliberate_decoding.evaluation.methods import (
    BASELINE,
    BEST_OF_N,
    METHODS,
    THREE_ROUNDS,
    TOLD,
    TWO_ROUNDS,
    Method,
    best_of_n,
)
from deliberate_decoding.evaluation.pairwise import compare
from deliberate_decoding.evaluation.results_file import FORMAT, Results, forget, pair_name

PROMPTS = Path(__file__).parent / "evaluation" / "prompts.json"
# The whole of the results is written again after every answer.
MAX_PROMPTS = 500
DEFAULT_METHODS = (BASELINE.name, TOLD.name, TWO_ROUNDS.name, THREE_ROUNDS.name)
DEFAULT_PAIRS = ((THREE_ROUNDS.name, BASELINE.name), (THREE_ROUNDS.name, TOLD.name))


def read_prompts(path: Path = PROMPTS) -> list[Row]:
    """Strings or objects with a `prompt`, as a JSON list or JSON Lines. A `.txt` has one on each line."""
    if path.suffix.lower() == ".txt":
        prompts: list[Row] = [
            {"prompt": line.strip()} for line in read_text(path).split("\n") if line.strip()
        ]
    else:
        prompts = [
            {"prompt": record.text("prompt", "question")}
            | {label: record.text(label) for label in ("language", "kind") if record.get(label)}
            for record in read_records(path, "prompt")
        ]
    distinct = list({prompt["prompt"]: prompt for prompt in prompts}.values())
    if not 0 < len(distinct) <= MAX_PROMPTS:
        raise InvalidInputError(f"{path} has {len(distinct)} prompts; a run takes from 1 to {MAX_PROMPTS}")
    return distinct


def generate(
    results: Results,
    prompts: Sequence[Row],
    names: Sequence[str],
    model: Model,
    redo: Sequence[str] = (),
    timed: int | None = None,
) -> None:
    """Answer each prompt by each method that has not answered it, after forgetting the methods in `redo`.

    Only `timed` prompts, evenly spaced, are answered one at a time, for their seconds.
    """
    # Each method sets its own rounds.
    settings = {name: value for name, value in model.settings.items() if name != "rounds"}
    for row in results.rows:
        check_resumable(results.path, row, {"format": FORMAT, "settings": settings})
    rows = [results.row_for(prompt, settings) for prompt in prompts]
    for row in rows:
        forget(row, redo)
    wanted = {*names, *redo}
    if BEST_OF_N.name in wanted:
        wanted.add(THREE_ROUNDS.name)
    methods = [method for method in METHODS.values() if method.name in wanted]
    _generate_timed(results, _spread(rows, timed), [method for method in methods if method.timed], model)
    _generate_batched(results, rows, [method for method in methods if method is not BEST_OF_N], model)
    if BEST_OF_N in methods:
        _generate_best_of_n(results, rows, model)


def _spread(rows: list[Row], count: int | None) -> list[Row]:
    count = len(rows) if count is None else min(count, len(rows))
    return [rows[(2 * number + 1) * len(rows) // (2 * count)] for number in range(count)]


def _generate_timed(results: Results, rows: list[Row], methods: list[Method], model: Model) -> None:
    """The order turns with each prompt, so that a machine's drift falls on every method alike."""
    turns = [
        (row, method)
        for number, row in enumerate(rows)
        for method in (methods[(number + offset) % len(methods)] for offset in range(len(methods)))
        if method.name not in row["runs"]
    ]
    if not turns:
        return
    list(model.answer_all([("Hello!", {"plain": True, "max_tokens": 4})]))  # first calls pay one-off costs
    for row, method in with_progress(turns, "timed answers", len(turns)):
        empty_caches(model.load())
        started = time.perf_counter()
        [(_, run)] = model.answer_all([method.job(row["prompt"])])
        _keep(results, row, method, run, None if run["error"] else time.perf_counter() - started)


def _generate_batched(results: Results, rows: list[Row], methods: list[Method], model: Model) -> None:
    """The longest go first, so as not to end up alone. A prompt's methods go together, to share prefixes."""
    waiting = [(row, method) for row in rows for method in methods if method.name not in row["runs"]]
    waiting.sort(key=lambda job: -(job[1].max_tokens or math.inf))
    if not waiting:
        return
    runs = model.answer_all(method.job(row["prompt"]) for row, method in waiting)
    for number, run in with_progress(runs, "answers", len(waiting)):
        _keep(results, *waiting[number], run, seconds=None)


def _generate_best_of_n(results: Results, rows: list[Row], model: Model) -> None:
    waiting = [row for row in rows if BEST_OF_N.name not in row["runs"]]
    if not waiting:
        return
    runs = model.finish_all(
        best_of_n(row["prompt"], row["runs"][THREE_ROUNDS.name]["usage"]["completion_tokens"])
        for row in waiting
    )
    for number, run in with_progress(runs, BEST_OF_N.name, len(waiting)):
        _keep(results, waiting[number], BEST_OF_N, run, seconds=None)


def _keep(results: Results, row: Row, method: Method, run: Row, seconds: float | None) -> None:
    row[method.name] = method.shown(run.pop("answer"), run["finish_reason"])
    row["runs"][method.name] = run | {"seconds": seconds, "max_tokens": method.max_tokens}
    results.save()


def score(results: Results, judge: Model) -> None:
    """Score the answers that this version of the judge has not. An answer that methods share is read once."""
    version = judging.version(judge.name)
    waiting: dict[tuple[str, str], list[tuple[Row, str]]] = {}
    for row in results.rows:
        for method in row["runs"]:
            if row["scores"].get(judge.name, {}).get(method, {}).get("version") != version:
                waiting.setdefault((row["prompt"], row[method]), []).append((row, method))
    if not waiting:
        return
    readings = judge.finish_all(judging.examine(*answer) for answer in waiting)
    places = list(waiting.values())
    for number, read in with_progress(readings, "scores", len(waiting)):
        for row, method in places[number]:
            row["scores"].setdefault(judge.name, {})[method] = judging.to_scores(read, judge.name)
        results.save()


def compare_pairs(results: Results, judge: Model, pairs: Sequence[tuple[str, str]] = DEFAULT_PAIRS) -> None:
    """Compare two methods' answers blind, on the prompts that both have answered."""
    waiting = [
        (row, ours, theirs)
        for ours, theirs in dict.fromkeys(pairs)
        for row in results.rows
        if {ours, theirs} <= row["runs"].keys()
        and pair_name(ours, theirs) not in row["comparisons"].get(judge.name, {})
    ]
    if not waiting:
        return
    verdicts = judge.finish_all(compare(row["prompt"], row[a], row[b]) for row, a, b in waiting)
    for number, verdict in with_progress(verdicts, "pairs", len(waiting)):
        row, *pair = waiting[number]
        row["comparisons"].setdefault(judge.name, {})[pair_name(*pair)] = verdict
        results.save()
