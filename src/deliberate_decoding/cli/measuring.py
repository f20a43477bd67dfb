"""Flags and plumbing that the measuring commands share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from deliberate_decoding.cli.options import COUNT, JUDGE_KEY, Command, ModelChoice
from deliberate_decoding.core.addresses import Address
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.saving import digest
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, default_model
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.row_log import RowLog

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
limit_option = click.option("--limit", type=COUNT, help="Take only the first this many rows.")
log_option = click.option(
    "--log", type=OUTPUT_FILE, help="Keep answers and scores here, to resume or reuse them."
)


def judge_options(command: Command) -> Command:
    """Adds `judge_model` and `judge_base_url`."""
    model = click.option("--judge-model", help="The judge.  [default: the model that answers]")
    server = click.option(
        "--judge-base-url", help=f"The judge's OpenAI-compatible server. Its key goes in {JUDGE_KEY}."
    )
    return model(server(command))


@dataclass
class Models:
    """The models of one command. Only one is in memory at a time."""

    choice: ModelChoice
    resumed: Sequence[Path] = ()  # the files that the command may go on with
    _loaded: tuple[ModelChoice, DeliberateDecoder] | None = None

    @property
    def main(self) -> Model:
        return self._model(self.choice)

    def judge(self, name: str | None, base_url: str | None) -> Model:
        if not (name or base_url):
            return self.main
        return self._model(self.choice.elsewhere(name, base_url))

    def _model(self, choice: ModelChoice) -> Model:
        server = choice.base_url and self._label(Address.parse(choice.base_url))
        name = choice.model or server or default_model()
        settings = {
            "model": name,
            "engine": server or f"local, {choice.precision} precision",
            "rounds": choice.rounds,
            "max_plan_tokens": choice.max_plan_tokens,
            "step_max_tokens": choice.step_max_tokens,
        }
        settings |= {"extra_body": digest(choice.extra_body)} if choice.extra_body else {}
        return Model(name, settings, partial(self._load, choice))

    def _label(self, address: Address) -> str:
        """A file that names the server in full goes on doing so, since its settings and rows go by that."""
        if address.own_path:
            stored = (path.read_bytes() for path in self.resumed if path.is_file())
            if any(f'"{address.typed}"'.encode() in text for text in stored):
                return address.typed
        return address.label

    def _load(self, choice: ModelChoice) -> DeliberateDecoder:
        if self._loaded is None or self._loaded[0] != choice:
            self._loaded = None  # frees the last model before the next one is read
            self._loaded = (choice, choice.load())
        return self._loaded[1]


def logs(path: Path | None, name: str) -> list[Path]:
    """Those that `resumable` may open."""
    return [path] if path else list(Path().glob(f"{name}-*.partial.jsonl"))


@contextmanager
def resumable(path: Path | None, name: str, settings: Row, source: Path) -> Iterator[RowLog]:
    """The log at `path`. Without one, a log in the working folder that lasts until the run has finished."""
    log = RowLog(path or Path(f"{name}-{digest(settings, str(source))}.partial.jsonl"), settings)
    yield log
    if path is None:
        log.path.unlink(missing_ok=True)


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output and any(path and path.resolve() == output.resolve() for path in inputs):
        raise click.UsageError(f"{output} is read by this command, so it cannot be written too")


def show_summary(summary: Row, as_json: bool) -> None:
    """As one JSON object, or as the estimates of each of its parts."""
    if as_json:
        click.echo(json.dumps(summary, ensure_ascii=False))
        return
    from deliberate_decoding.evaluation.summaries import figures_in, notes_in

    for method, name, estimate in figures_in(summary):
        click.echo(f"{f'{method} {name}'.lstrip():<58}{estimate.counted('.3f')}")
    for note in notes_in(summary):
        click.echo(note)
