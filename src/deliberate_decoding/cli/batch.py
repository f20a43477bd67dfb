"""`deliberate batch`: many prompts from a file."""

from pathlib import Path

import click

from deliberate_decoding.batch.rows import PROMPT_FIELDS
from deliberate_decoding.cli.measuring import OUTPUT_FILE, Models, refuse_overwriting
from deliberate_decoding.cli.options import ModelChoice, model_options, run_options
from deliberate_decoding.cli.rules import FILE
from deliberate_decoding.core.files import Row
from deliberate_decoding.decoding.options import Options
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.evaluation.row_log import digest


@click.command()
@click.argument("source", metavar="FILE", type=FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="A JSON line for each row.")
@click.option("--field", help=f"The field with the prompt.  [default: {', '.join(PROMPT_FIELDS)}]")
@model_options
@run_options
def batch(source: Path, output: Path, field: str | None, choice: ModelChoice, options: RunOptions) -> None:
    """Answer each row of FILE (.jsonl, .json, .csv, .tsv or text). The same command resumes a run."""
    from deliberate_decoding.batch.run import run_batch

    refuse_overwriting(output, source)
    settings = Models(choice).main.settings | _comparable(options)
    rows = run_batch(source, output, field, choice.load, options, settings)
    if failed := sum(bool(row["error"]) for row in rows):
        click.echo(f"Rows with an error: {failed}. Each names its cause in {output}.", err=True)


def _comparable(options: RunOptions) -> Row:
    """Only what was set, so that a run can be resumed by a version that has more options."""
    character, rules = options.get("character"), Options(requirements=options.get("requirements")).rules
    described = {
        "stop": list(options.get("stop") or ()),
        "character": character and digest(character.model_dump(exclude_defaults=True)),
        "requirements": [digest(rule.identity) for rule in rules.requirements],
    }
    given = {**options, **described}
    return {name: value for name, value in given.items() if value is not False and value not in (None, [])}
