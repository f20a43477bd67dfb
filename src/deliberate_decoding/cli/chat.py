"""`deliberate chat`: a conversation."""

import click

from deliberate_decoding.cli import stdin
from deliberate_decoding.cli.display import Display
from deliberate_decoding.cli.options import ModelChoice, model_options, run_options
from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.messages import Message
from deliberate_decoding.deliberate_decoder import RunOptions


@click.command()
@model_options
@run_options
@click.option("-q", "--quiet", is_flag=True, help="Show neither the plan nor the reviews.")
def chat(choice: ModelChoice, options: RunOptions, quiet: bool) -> None:
    """Talk with the model. Ctrl-C stops an answer; /new starts afresh; /exit or Ctrl-D leaves."""
    decoder = choice.load()
    history: list[Message] = []
    while (line := _next_line()) not in (None, "/exit", "/quit"):
        if line == "/new":
            history = []
        if not line or line == "/new":
            continue
        asked = [*history, Message("user", line)]
        try:
            result = Display(quiet=quiet).show(decoder.stream(asked, **options))
        except DeliberateError as error:
            if not stdin.is_terminal():
                raise
            click.echo(f"Error: {error}", err=True)
            continue
        if result.answer:
            history = [*asked, Message("assistant", result.answer)]


def _next_line() -> str | None:
    if stdin.is_terminal():
        click.echo("> ", nl=False, err=True)
    return stdin.read_line()
