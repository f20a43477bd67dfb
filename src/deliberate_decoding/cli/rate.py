"""`deliberate rate`: let people judge the benchmark's answers."""

from pathlib import Path
from random import Random

import click

from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.measuring import INPUT_FILE, json_option, show_summary
from deliberate_decoding.cli.options import COUNT
from deliberate_decoding.evaluation.sheets import item_id


@click.group()
def rate() -> None:
    """Export blind sheets for people to rate, and read them back.

    RESULTS is what `bench` wrote, or the --verdicts of a benchmark of `eval`.
    """


@rate.command()
@click.argument("results_path", metavar="RESULTS", type=INPUT_FILE)
@click.option(
    "-o", "--output", type=click.Path(file_okay=False, path_type=Path), default="sheets", help="A folder."
)
@click.option("--raters", type=COUNT, default=3, show_default=True, help="Each gets an order of their own.")
@click.option("--method", "methods", multiple=True, help="May be repeated.  [default: all in RESULTS]")
@click.option("--seed", type=int, default=0, show_default=True, help="Of the shuffling.")
def export(results_path: Path, output: Path, raters: int, methods: tuple[str, ...], seed: int) -> None:
    """Write a CSV sheet for each rater, with the answers shuffled and their methods hidden."""
    with needs_extra("eval"):
        from deliberate_decoding.evaluation.ratings import read_survey

    survey = read_survey(results_path)
    if absent := sorted(set(methods) - {method for method, _ in survey.items()}):
        raise click.UsageError(f"{results_path} has no answers by {', '.join(absent)}")
    items = {item_id(*texts): texts for method, texts in survey.items() if method in methods or not methods}
    paths = [output / f"rater{number}.csv" for number in range(1, raters + 1)]
    if taken := next((path for path in paths if path.exists()), None):
        raise click.UsageError(f"{taken} exists and may hold ratings; choose another folder")
    output.mkdir(parents=True, exist_ok=True)
    random = Random(seed)
    for path in paths:
        survey.form.write(path, items, random)
        click.echo(f"{path}: {len(items)} answers")


@rate.command()
@click.argument("results_path", metavar="RESULTS", type=INPUT_FILE)
@click.argument("sheets", type=INPUT_FILE, nargs=-1, required=True)
@click.option("--against", metavar="METHOD", help="Also give each method's gain and wins over this one.")
@json_option
def read(results_path: Path, sheets: tuple[Path, ...], against: str | None, as_json: bool) -> None:
    """Give each method's mean ratings, and the raters' agreement. One sheet is one rater."""
    with needs_extra("eval"):
        from deliberate_decoding.evaluation.ratings import read_survey

    if len({path.resolve() for path in sheets}) < len(sheets):
        raise click.UsageError("a sheet is given twice")
    survey = read_survey(results_path, against)
    if against and against not in {method for method, _ in survey.items()}:
        raise click.UsageError(f"{results_path} has no answers by {against}")
    items = {item_id(*texts): texts for _, texts in survey.items()}
    summary = survey.summarise([survey.form.read(path, items, results_path) for path in sheets])
    show_summary(summary, as_json)
    if not as_json:
        for scale, alpha in summary["agreement"].items():
            click.echo(
                f"Krippendorff's alpha for {scale}: {'not measured' if alpha is None else f'{alpha:.3f}'}"
            )
