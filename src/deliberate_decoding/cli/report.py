"""`deliberate report`: make `REPORT.md`."""

from pathlib import Path

import click

from deliberate_decoding.cli.extras import needs_extra
from deliberate_decoding.cli.measuring import INPUT_FILE, OUTPUT_FILE, refuse_overwriting
from deliberate_decoding.core.files import read_text
from deliberate_decoding.core.saving import write_whole
from deliberate_decoding.evaluation.results_file import Results


@click.command()
@click.argument("results_path", metavar="[RESULTS]", type=INPUT_FILE, default="results.json")
@click.argument("summaries", type=INPUT_FILE, nargs=-1)
@click.option(
    "--named",
    type=(str, INPUT_FILE),
    metavar="NAME SUMMARY",
    multiple=True,
    help="One more, under this name.",
)
@click.option("-o", "--output", type=OUTPUT_FILE, default="REPORT.md", show_default=True)
@click.option("--traces", type=OUTPUT_FILE, help="Also write four answers, step by step, to this page.")
@click.option("--log", "logs", type=INPUT_FILE, multiple=True, help="A log of `eval`, as a source of traces.")
@click.option("--notes", type=INPUT_FILE, help="Your conclusions, in paragraphs under `# ` headings.")
@click.option(
    "--appendix",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write every other figure, plots and slides to this folder.",
)
def report(
    results_path: Path,
    summaries: tuple[Path, ...],
    named: tuple[tuple[str, Path], ...],
    output: Path,
    traces: Path | None,
    logs: tuple[Path, ...],
    notes: Path | None,
    appendix: Path | None,
) -> None:
    """Report on RESULTS, and on SUMMARIES that `eval --json` or `rate read --json` printed."""
    with needs_extra("eval"):
        from deliberate_decoding.evaluation.report import findings, markdown
        from deliberate_decoding.evaluation.report.traces import traces as traced
        from deliberate_decoding.evaluation.summaries import read_summaries

        if appendix:
            from deliberate_decoding.evaluation.report.appendix import files as further

    if logs and not traces:
        raise click.UsageError("--log is read only for --traces")
    sources = [*(("", path) for path in summaries), *named]
    results, measured = Results.read(results_path), read_summaries(sources)
    sections = list(findings.findings(results, measured, read_text(notes) if notes else ""))
    files, links = [], []
    if traces:
        files.append((traces, markdown.page("Traces", traced(results, logs))))
        links.append(f"{markdown.link('The traces', traces, output)} follow some answers step by step.")
    if appendix:
        files += [(appendix / name, text) for name, text in further(results, measured, sections).items()]
        links.append(
            f"{markdown.link('Further tables', appendix / 'tables.md', output)} has every other figure."
        )
    files.insert(0, (output, markdown.page(findings.TITLE, [*sections, *links])))
    if len({path.resolve() for path, _ in files}) < len(files):
        raise click.UsageError("--output, --traces and --appendix must name different files")
    for path, _ in files:
        refuse_overwriting(path, results_path, notes, *logs, *(source for _, source in sources))
    for path, text in files:
        write_whole(path, text)
        click.echo(path)
