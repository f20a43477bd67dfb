"""`deliberate ask`: one answer."""

import json
import select
import sys

import click

from deliberate_decoding.cli.display import Display
from deliberate_decoding.cli.options import ModelChoice, model_options, run_options
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.deliberate_decoder import RunOptions

MAX_INPUT_CHARACTERS = 10_000_000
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
    messages = read_prompt(_with_piped_text(prompt))
    result = Display(show_text=not as_json, quiet=quiet).show(choice.load().stream(messages, **options))
    if as_json:
        click.echo(json.dumps(result.to_dict(), ensure_ascii=False))
    if result.error:
        raise click.Abort


def _with_piped_text(prompt: str | None) -> str:
    if prompt == "-" or (prompt is None and not sys.stdin.isatty()):
        return _read_input()
    piped = _read_input() if prompt and _pipe_has_text() else ""
    return "\n\n".join(filter(None, (piped, prompt)))


def _pipe_has_text() -> bool:
    try:
        return not sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], _PIPE_WAIT_SECONDS)[0])
    except (OSError, ValueError):  # not a file, or Windows, where pipes cannot be polled
        return False


def _read_input() -> str:
    try:
        text = click.get_text_stream("stdin", encoding="utf-8-sig").read(MAX_INPUT_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InvalidInputError("standard input is not UTF-8 text") from None
    if len(text) > MAX_INPUT_CHARACTERS:
        raise InvalidInputError(f"standard input has more than {MAX_INPUT_CHARACTERS:,} characters")
    return text.strip()
