"""`deliberate report`: make `REPORT.md` and a page of slides."""

import os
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
@click.option("-o", "--output", type=OUTPUT_FILE, default="REPORT.md", show_default=True)
@click.option("--traces", type=OUTPUT_FILE, help="Also write four answers, step by step, to this page.")
@click.option("--notes", type=INPUT_FILE, help="Your own findings, in paragraphs under `# ` headings.")
@click.option(
    "--appendix",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the further tables, the plots and the slides, which keeps the report short.",
)
def report(
    results_path: Path,
    summaries: tuple[Path, ...],
    output: Path,
    traces: Path | None,
    notes: Path | None,
    appendix: Path | None,
) -> None:
    """Report on RESULTS, and on SUMMARIES that `eval --json` or `rate read --json` printed.

    Beside the Markdown go its plots, in a folder, and one HTML page that can be shown as slides.
    """
    with needs_extra("eval"):
        from deliberate_decoding.evaluation.report import examples, outline, render
        from deliberate_decoding.evaluation.report.document import Plot
        from deliberate_decoding.evaluation.report.evidence import Evidence, read_summaries

    page = appendix / "slides.html" if appendix else output.with_suffix(".html")
    plots = appendix or output.with_name(f"{output.stem.lower()}-plots")
    tables = appendix / "tables.md" if appendix else None
    if output in (page, tables):
        raise click.UsageError(
            f"--output names the report's Markdown file, and {output} is another of its pages"
        )
    for path in (output, page, tables, traces):
        refuse_overwriting(path, results_path, notes, *summaries)
    results = Results.read(results_path)
    evidence = Evidence(results, read_summaries(summaries))
    findings = outline.findings(evidence, read_text(notes) if notes else "")
    further = outline.further_tables(evidence)
    folder = Path(os.path.relpath(plots, output.parent)).as_posix()
    files = {
        output: render.to_markdown(outline.TITLE, findings if tables else findings + further, folder),
        page: render.to_slides(outline.TITLE, findings + further),
    }
    if tables:
        files[output] += (
            f"\n{render.link('Further tables', f'{folder}/{tables.name}')} has every other figure.\n"
        )
        files[tables] = render.to_markdown("Further tables", further, ".")
    for section in findings + further:
        files |= {
            plots / f"{block.name}.svg": block.svg for block in section.blocks if isinstance(block, Plot)
        }
    if traces:
        files[traces] = render.to_markdown("Traces", list(examples.traces(results)))
    for path, text in files.items():
        write_whole(path, text)
        click.echo(path)
