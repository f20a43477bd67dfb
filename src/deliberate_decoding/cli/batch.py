"""`deliberate batch`: many prompts from a file."""

from collections.abc import Iterator
from pathlib import Path

import click

from deliberate_decoding.batch.answering import Numbered, answer_rows
from deliberate_decoding.batch.rows import PROMPT_FIELDS
from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.measuring import OUTPUT_FILE, Models, refuse_overwriting
from deliberate_decoding.cli.options import COUNT, ModelChoice, model_options, run_options
from deliberate_decoding.cli.rules import FILE
from deliberate_decoding.core.files import Row, digest
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.options import Options

# A worker's batch thins out at the end of each block, and a worker that dies loses its block.
_BATCHES_IN_A_BLOCK = 4


@click.command()
@click.argument("source", metavar="FILE", type=FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="A JSON line for each row.")
@click.option("--field", help=f"The field with the prompt.  [default: {', '.join(PROMPT_FIELDS)}]")
@click.option(
    "--ray", "cluster", metavar="ADDRESS", help="Run on this Ray cluster; `auto` finds a running one."
)
@click.option("--ray-workers", type=COUNT, help="[default: one for each GPU, or else for each machine]")
@model_options
@run_options
def batch(
    source: Path,
    output: Path,
    field: str | None,
    cluster: str | None,
    ray_workers: int | None,
    choice: ModelChoice,
    options: RunOptions,
) -> None:
    """Answer each row of FILE (.jsonl, .json, .csv, .tsv or text). The same command resumes a run."""
    from deliberate_decoding.batch.run import run_batch

    refuse_overwriting(output, source)
    if ray_workers and not cluster:
        raise click.UsageError("--ray-workers needs --ray")

    def answer(rows: Iterator[Numbered]) -> Iterator[Row]:
        if not cluster:
            return answer_rows(choice.load(), options, rows)
        with needs_extra("ray"):
            from deliberate_decoding.batch.on_ray import answer_on_ray
        return answer_on_ray(
            cluster, ray_workers, _BATCHES_IN_A_BLOCK * choice.batch_size, choice.load, options, rows
        )

    rows = run_batch(source, output, field, answer, Models(choice).main.settings | _comparable(options))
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
    return {
        name: value
        for name, value in given.items()
        if value not in (None, []) and not _is_default(name, value)
    }


def _is_default(name: str, value: object) -> bool:
    default = getattr(Options, name, None)
    return type(value) is type(default) and value == default
