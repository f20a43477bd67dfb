"""`deliberate bench`: make `results.json`."""

from pathlib import Path

import click

from deliberate_decoding import evaluate
from deliberate_decoding.cli.measuring import (
    INPUT_FILE,
    OUTPUT_FILE,
    Models,
    judge_options,
    limit_option,
    refuse_overwriting,
)
from deliberate_decoding.cli.options import ModelChoice, model_options
from deliberate_decoding.evaluation.judge import caveat
from deliberate_decoding.evaluation.methods import METHODS
from deliberate_decoding.evaluation.results_file import Results

_PHASES = ("generate", "score", "compare")
_METHOD = click.Choice(METHODS)


@click.command()
@click.argument("prompts", type=INPUT_FILE, required=False)
@click.option("-o", "--output", type=OUTPUT_FILE, default="results.json", show_default=True)
@click.option(
    "--phase", "phases", type=click.Choice(_PHASES), multiple=True, default=_PHASES, help="[default: all]"
)
@click.option(
    "--method",
    "methods",
    type=_METHOD,
    multiple=True,
    default=evaluate.DEFAULT_METHODS,
    help=f"[default: {', '.join(evaluate.DEFAULT_METHODS)}]",
)
@click.option(
    "--redo", type=_METHOD, multiple=True, metavar="METHOD", help="Drop its answers and make them again."
)
@click.option(
    "--pair",
    "pairs",
    type=(_METHOD, _METHOD),
    multiple=True,
    default=evaluate.DEFAULT_PAIRS,
    metavar="OURS THEIRS",
    help=f"Methods to compare blind.  [default: {', '.join(map(' '.join, evaluate.DEFAULT_PAIRS))}]",
)
@click.option(
    "--timed",
    type=click.IntRange(min=0),
    metavar="N",
    help="Time only N prompts, evenly spaced, and batch the rest.",
)
@limit_option
@judge_options
@model_options
def bench(
    prompts: Path | None,
    output: Path,
    phases: tuple[str, ...],
    methods: tuple[str, ...],
    redo: tuple[str, ...],
    pairs: tuple[tuple[str, str], ...],
    timed: int | None,
    limit: int | None,
    judge_model: str | None,
    judge_base_url: str | None,
    choice: ModelChoice,
) -> None:
    """Answer PROMPTS, or the built-in 15, by each method, and judge the answers.

    Run it again to resume, or to add methods, pairs or a judge. Their flags may be repeated.
    """
    refuse_overwriting(output, prompts)
    if "generate" not in phases and (redo or not output.exists()):
        raise click.UsageError(
            "--redo needs the generate phase" if redo else f"there is no {output} to judge"
        )
    results = Results.read(output) if output.exists() and output.stat().st_size else Results(output, [])
    models = Models(choice, [output])
    if "generate" in phases:
        chosen = evaluate.read_prompts(prompts or evaluate.PROMPTS)[:limit]
        evaluate.generate(results, chosen, methods, models.main, redo, timed)
    judge = models.judge(judge_model, judge_base_url)
    if "score" in phases:
        evaluate.score(results, judge)
    if "compare" in phases:
        evaluate.compare_pairs(results, judge, pairs)
    _show(results, judge.name)


def _show(results: Results, judge: str) -> None:
    for method in results.methods:
        scores = [
            score for score in results.column("scores", judge, method, "coherence") if score is not None
        ]
        mean = f", mean coherence {sum(scores) / len(scores):.2f}" if scores else ""
        click.echo(f"{method}: {len(results.runs(method))} answers, {len(scores)} scored{mean}")
    if versions := results.versions(judge):
        click.echo(caveat(judge, versions), err=True)
    for method in results.methods:
        for number, error in enumerate(results.column("runs", method, "error"), 1):
            if error:
                click.echo(f"prompt {number}, {method}: {error}", err=True)
