"""`deliberate ask`: one answer."""

from pathlib import Path

import click

from deliberate_decoding.cli import stdin
from deliberate_decoding.cli.display import INTERRUPTED, Display
from deliberate_decoding.cli.material import Material
from deliberate_decoding.cli.options import ModelChoice, comparable, model_options, run_options
from deliberate_decoding.cli.resuming import Unfinished
from deliberate_decoding.cli.rules import FILE
from deliberate_decoding.core.files import read_text, to_json
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.core.outline import Outline
from deliberate_decoding.core.results import RequirementResult
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.options import Options
from deliberate_decoding.requirements.breaches import failed_if_broken

# Nothing but time tells a slow command from a pipe that the caller has merely left open.
_PIPE_WAIT_SECONDS = 20


@click.command()
@click.argument("prompt", required=False)
@model_options
@run_options
@click.option(
    "--file",
    "files",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A text, Markdown, PDF or Word file to work on. Repeat it for several.",
)
@click.option("--context", help="Facts for this answer alone.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Show neither the plan nor the reviews.")
@click.option("--preview-rules", "only_rules", is_flag=True, help="List the rules, and write no answer.")
@click.option("--plan-only", is_flag=True, help="Print a plan to edit, and write no answer.")
@click.option("--plan", "plan_file", type=FILE, help="Write the answer to the plan in this file.")
def ask(
    prompt: str | None,
    choice: ModelChoice,
    options: RunOptions,
    files: tuple[Path, ...],
    as_json: bool,
    quiet: bool,
    only_rules: bool,
    plan_file: Path | None,
) -> None:
    """Answer PROMPT. Text piped in is material to work on; with - or no PROMPT, it is the prompt."""
    text, piped, passed_over_pipe = _with_piped_text(prompt)
    messages, material = read_prompt(text), Material.of(files, piped)
    options |= RunOptions(material=material.text) if material.text else RunOptions()
    if plan_file:
        options["plan"] = str(Outline.of(read_text(plan_file)))
        Options(plan=options["plan"], plain=options["plain"], requirements=options["requirements"])
    if only_rules:
        _show_rules(choice.load().preview_rules(messages, **options), as_json)
        return
    display = Display(show_text=not as_json, quiet=quiet, material=material)
    unfinished = Unfinished.of(text, comparable(options) | {"model": choice.model})
    options |= unfinished.options()
    result = display.show(unfinished.keeping(choice.load().stream(messages, **options)))
    result = failed_if_broken(result, options.get("requirements"))
    if as_json:
        click.echo(to_json(result.to_dict()))
    if result.error == INTERRUPTED:
        if unfinished.path.exists():
            click.echo(f"The finished parts are in {unfinished.path}. The same command goes on.", err=True)
        raise click.Abort
    if passed_over_pipe and stdin.has_come():
        raise click.ClickException("standard input came too late for this answer; save it, and pass --file")
    if result.error:
        raise click.ClickException(result.error)


def _with_piped_text(prompt: str | None) -> tuple[str, str, bool]:
    """The prompt, its material, and whether a silent pipe was passed over."""
    if prompt == "-" or (prompt is None and not stdin.is_terminal()):
        return stdin.read_all() or "", "", False
    if not prompt or stdin.is_terminal():
        return prompt or "", "", False
    if (piped := stdin.read_all(_PIPE_WAIT_SECONDS)) is None:
        click.echo(f"Nothing came in {_PIPE_WAIT_SECONDS} seconds, so only the prompt is read.", err=True)
    return prompt, piped or "", piped is None


def _show_rules(rules: list[RequirementResult], as_json: bool) -> None:
    if as_json:
        click.echo(to_json([{"text": rule.text, "source": rule.source} for rule in rules]))
        return
    lines = (rule.text + f"\n    from: {rule.source}" * bool(rule.source) for rule in rules)
    click.echo("\n".join(lines) or "No rules.")
