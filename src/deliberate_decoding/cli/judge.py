"""`deliberate judge`: score answers, or compare them in pairs."""

from pathlib import Path

import click

from deliberate_decoding.cli.measuring import (
    INPUT_FILE,
    Models,
    json_option,
    limit_option,
    log_option,
    logs,
    resumable,
)
from deliberate_decoding.cli.options import ModelChoice, model_options
from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.files import Record, Row, read_records, to_line
from deliberate_decoding.evaluation.judge import caveat, score_all
from deliberate_decoding.evaluation.pairwise import Pair, compare_all


@click.command()
@click.argument("file", type=INPUT_FILE)
@click.option("--against", metavar="FIELD", help="Compare each response blind with this field of its row.")
@limit_option
@log_option
@json_option
@model_options
def judge(
    file: Path, against: str | None, limit: int | None, log: Path | None, as_json: bool, choice: ModelChoice
) -> None:
    """Score the coherence and structure of FILE's rows, JSON lines with a prompt and a response."""
    records = read_records(file)[:limit]
    answers = [
        (record.text("prompt"), record.text("response", "answer", may_be_empty=True)) for record in records
    ]
    model = Models(choice, logs(log, "judge")).main
    with resumable(log, "judge", model.settings, file) as saved:
        if against:
            rivals = [record.text(against.casefold(), may_be_empty=True) for record in records]
            pairs = [Pair(*answer, rival) for answer, rival in zip(answers, rivals, strict=True)]
            verdicts = compare_all(pairs, model, saved)
        else:
            verdicts = score_all(answers, model, saved)
    for record, verdict in zip(records, verdicts, strict=True):
        click.echo(to_line(record.fields | verdict) if as_json else _described(record, verdict), nl=False)
    if not against:
        click.echo(caveat(model.name, (verdict["version"] for verdict in verdicts)), err=True)
    unscored = [(record, v["unscored"]) for record, v in zip(records, verdicts, strict=True) if v["unscored"]]
    if unscored:
        record, reason = unscored[0]
        raise DeliberateError(
            f"{len(unscored)} of {len(records)} rows have no score; {record.where}: {reason}"
        )


def _described(record: Record, verdict: Row) -> str:
    if verdict["unscored"]:
        return f"{record.where}: no score, as {verdict['unscored']}\n"
    if "winner" in verdict:
        return f"{record.where}: winner {verdict['winner']}, preference {verdict['preference']:.2f}\n"
    return f"{record.where}: coherence {verdict['coherence']:.2f}, structure {verdict['structure']:.2f}\n"
