"""`deliberate ask`: one answer."""

import json

import click

from deliberate_decoding.cli import stdin
from deliberate_decoding.cli.display import Display
from deliberate_decoding.cli.options import ModelChoice, model_options, run_options
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.deliberate_decoder import RunOptions

# With a PROMPT, a pipe that stays silent is taken for one that the caller merely left open.
_PIPE_WAIT_SECONDS = 1.0


@click.command()
@click.argument("prompt", required=False)
@model_options
@run_options
@click.option("--context", help="Facts for this answer alone.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Show neither the plan nor the reviews.")
def ask(prompt: str | None, choice: ModelChoice, options: RunOptions, as_json: bool, quiet: bool) -> None:
    """Answer PROMPT. Text piped in goes before it; with - or no PROMPT, that text is the prompt."""
    text, passed_over_pipe = _with_piped_text(prompt)
    messages = read_prompt(text)
    result = Display(show_text=not as_json, quiet=quiet).show(choice.load().stream(messages, **options))
    if as_json:
        click.echo(json.dumps(result.to_dict(), ensure_ascii=False))
    if result.error:
        raise click.Abort
    if passed_over_pipe and not stdin.stays_silent(0) and stdin.read_line():
        click.echo("Standard input came too late to be read. To wait for it, pass - as the prompt.", err=True)


def _with_piped_text(prompt: str | None) -> tuple[str, bool]:
    """The whole prompt, and whether a silent pipe was passed over."""
    if prompt == "-" or (prompt is None and not stdin.is_terminal()):
        return stdin.read_all(), False
    if not prompt or stdin.is_terminal():
        return prompt or "", False
    if stdin.stays_silent(_PIPE_WAIT_SECONDS):
        return prompt, True
    return "\n\n".join(filter(None, (stdin.read_all(), prompt))), False
