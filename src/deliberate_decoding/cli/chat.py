"""`deliberate chat`: a conversation."""

from collections.abc import Generator
from contextlib import suppress
from itertools import count
from pathlib import Path

import click

from deliberate_decoding.cli import stdin
from deliberate_decoding.cli.display import INTERRUPTED, Display
from deliberate_decoding.cli.options import ModelChoice, model_options, run_options
from deliberate_decoding.conversation import ChangedFileError, Conversation
from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.events import Event
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.requirements.breaches import failed_if_broken


@click.command()
@model_options
@run_options
@click.option(
    "--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the chat here, and resume it."
)
@click.option("-q", "--quiet", is_flag=True, help="Show neither the plan nor the reviews.")
def chat(choice: ModelChoice, options: RunOptions, save: Path | None, quiet: bool) -> None:
    """Talk with the model. Ctrl-C stops an answer; /exit or Ctrl-D leaves.

    /undo forgets the last exchange, /retry replaces the last reply, /pin FACT keeps a fact in view,
    /context TEXT gives facts for the next turn, and /new starts afresh.
    """
    character, system = options.pop("character", None), options.pop("system", None)
    if save and save.exists() and save.stat().st_size:
        conversation = Conversation.load(save, choice.load())
        if character not in (None, conversation.character) or system not in (None, conversation.system):
            raise click.UsageError(f"{save} was begun with another character or system prompt")
    else:
        conversation = Conversation(choice.load(), character, system)
    if conversation.character and conversation.character.greeting and not conversation.exchanges:
        click.echo(conversation.character.greeting)
    session = _Session(conversation, options, quiet, saved=save is not None)
    while (line := _next_line()) not in (None, "/exit", "/quit"):
        before = (conversation.exchanges.copy(), conversation.pinned.copy())
        try:
            session.obey(line or "")
        except DeliberateError as error:
            if not stdin.is_terminal():
                raise
            click.echo(f"Error: {error}", err=True)
        finally:
            if save and (before != (conversation.exchanges, conversation.pinned) or not save.exists()):
                save = _keep(conversation, save)


def _keep(conversation: Conversation, path: Path) -> Path:
    """Where the chat is saved: at `path`, or beside it if another chat has written there."""
    with suppress(ChangedFileError):
        conversation.save(path)
        return path
    others = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = next(other for other in others if not other.exists())
    click.echo(f"Another chat has changed {path}, so this one goes on in {free}.", err=True)
    return _keep(conversation, free)


class _Session:
    def __init__(self, conversation: Conversation, options: RunOptions, quiet: bool, saved: bool) -> None:
        self._conversation, self._options, self._quiet, self._saved = conversation, options, quiet, saved
        self._context: str | None = None

    def obey(self, line: str) -> None:
        conversation = self._conversation
        match line.split(maxsplit=1):
            case []:
                pass
            case ["/new"] if self._saved:
                click.echo("That would erase the saved chat. Start again with another --save.", err=True)
            case ["/new"]:
                self._conversation = Conversation(
                    conversation.decoder, conversation.character, conversation.system
                )
            case ["/undo"]:
                conversation.undo()
            case ["/retry"]:
                self._show(conversation.stream_again(**self._options | {"seed": None}))
            case ["/pin", fact]:
                conversation.pin(fact)
            case ["/context", facts]:
                self._context = facts
            case _:
                options, self._context = self._options | RunOptions(context=self._context), None
                self._show(conversation.stream(line, **options))

    def _show(self, events: Generator[Event, None, None]) -> None:
        result = failed_if_broken(Display(quiet=self._quiet).show(events), self._options.get("requirements"))
        if result.error not in (None, INTERRUPTED):
            raise DeliberateError(result.error)


def _next_line() -> str | None:
    if stdin.is_terminal():
        click.echo("> ", nl=False, err=True)
    return stdin.read_line()
