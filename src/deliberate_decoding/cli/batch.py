"""`deliberate batch`: many prompts from a file."""

import codecs
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from time import sleep
from typing import get_args

import click

from deliberate_decoding.batch.answering import Numbered, answer_rows
from deliberate_decoding.batch.fields import PROMPT_FIELDS
from deliberate_decoding.batch.layout import Layout, Quotes
from deliberate_decoding.batch.outages import Patience
from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.measuring import OUTPUT_FILE, Models, refuse_overwriting
from deliberate_decoding.cli.options import COUNT, ModelChoice, comparable, model_options, run_options
from deliberate_decoding.cli.rules import FILE
from deliberate_decoding.core.files import Row
from deliberate_decoding.deliberate_decoder import RunOptions

# A worker's batch thins out at the end of each block, and a worker that dies loses its block.
_BATCHES_IN_A_BLOCK = 4


def _codec(_context: click.Context, _flag: click.Parameter, name: str) -> str:
    """Under its usual name, so that another spelling still resumes a run."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not a text encoding; try cp1252, cp1251 or utf-16") from None
    return codecs.lookup(name).name.removesuffix("-sig")


@click.command()
@click.argument("source", metavar="FILE", type=FILE)
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="A JSON line for each row.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    help=f"A field of the prompt. May be repeated.  [default: {', '.join(PROMPT_FIELDS)}, input]",
)
@click.option(
    "--quotes",
    type=click.Choice(get_args(Quotes)),
    help="Whether a table's quotes enclose cells or are text.  [default: enclose, unless in doubt]",
)
@click.option("--encoding", default="utf-8", show_default=True, callback=_codec, help="Of FILE.")
@click.option("--retry-failed", is_flag=True, help="Answer again the rows that hold an error.")
@click.option(
    "--patience",
    type=click.IntRange(min=0),
    default=Patience.seconds,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait out a server's outage.",
)
@click.option(
    "--ray", "cluster", metavar="ADDRESS", help="Run on this Ray cluster; `auto` finds a running one."
)
@click.option("--ray-workers", type=COUNT, help="[default: one for each GPU, or else for each machine]")
@model_options
@run_options
def batch(
    source: Path,
    output: Path,
    fields: tuple[str, ...],
    quotes: Quotes | None,
    encoding: str,
    retry_failed: bool,
    patience: int,
    cluster: str | None,
    ray_workers: int | None,
    choice: ModelChoice,
    options: RunOptions,
) -> None:
    """Answer each row of FILE (.jsonl, .json, .csv, .tsv or text). The same command resumes a run."""
    from deliberate_decoding.batch.output import settings_file, survey
    from deliberate_decoding.batch.run import run_batch

    refuse_overwriting(output, source)
    if ray_workers and not cluster:
        raise click.UsageError("--ray-workers needs --ray")

    def answer(rows: Iterator[Numbered]) -> Iterator[Row]:
        waiting = Patience(patience, sleep)
        if not cluster:
            return answer_rows(choice.load(), options, rows, waiting)
        with needs_extra("ray"):
            from deliberate_decoding.batch.on_ray import answer_on_ray
        return answer_on_ray(
            cluster, ray_workers, _BATCHES_IN_A_BLOCK * choice.batch_size, choice.load, options, rows, waiting
        )

    settings = Models(choice, [settings_file(output)]).main.settings | comparable(options)
    layout = Layout(fields, encoding, quotes)
    rows = run_batch(source, output, layout, answer, settings, retry_failed=retry_failed)
    deque(rows, maxlen=0)
    written = survey(output)  # with the failures of earlier runs
    if written.failed:
        raise click.ClickException(
            f"{written.first_error}\nRows with an error: {len(written.failed)} of {written.rows}. "
            f"Each names its cause in {output}, and --retry-failed answers them again."
        )
