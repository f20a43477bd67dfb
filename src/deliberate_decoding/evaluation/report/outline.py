"""The report from top to bottom, with the parts that are prose."""

import re
from collections.abc import Iterator

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.methods import METHODS, PLAIN_TOLD, TOLD
from deliberate_decoding.evaluation.report import examples, tables
from deliberate_decoding.evaluation.report.document import Bullets, Paragraph, Section, Table
from deliberate_decoding.evaluation.report.evidence import Evidence, estimates_of
from deliberate_decoding.evaluation.report.targets import (
    Target,
    decoder_targets,
    is_above_zero,
    judge_targets,
)
from deliberate_decoding.evaluation.roleplay.plain_rules import FAULTS
from deliberate_decoding.evaluation.statistics import Estimate, mean

TITLE = "Deliberate decoding: does it help?"
APPROACH = (
    "A model that answers token by token cannot see that it is running out of room or repeating itself. "
    "Deliberate decoding has it list what the request asks for, and then write freely. Reviews hold the asks "
    "that are left against the tokens that are left, and step in only where the answer would fall short."
)
_LOSSES_SHOWN = 3
_PROMPT_SHOWN = 90


def sections(evidence: Evidence, notes: str = "") -> list[Section]:
    parts = (
        _approach,
        _targets,
        tables.coherence,
        tables.gains,
        tables.comparisons,
        tables.cost,
        tables.reviews,
        tables.other_measurements,
        examples.side_by_side,
        _where_it_does_not_help,
    )
    measured = [section for part in parts for section in part(evidence)]
    return [*measured, *_notes(notes), *_conclusions(evidence)]


def _notes(text: str) -> Iterator[Section]:
    """What no figure shows, in the author's own words."""
    untitled, *titled = re.split(r"(?m)^#+ ", text)
    for title, _, body in (part.partition("\n") for part in (f"Notes\n{untitled}", *titled)):
        if paragraphs := list(filter(None, (" ".join(part.split()) for part in re.split(r"\n\s*\n", body)))):
            yield Section(title.strip(), list(map(Paragraph, paragraphs)))


def _approach(evidence: Evidence) -> Iterator[Section]:
    results = evidence.results
    settings = results.rows[0]["settings"]
    setup = f"{settings.get('model')} ({settings.get('engine')}) answered {len(results.rows)} prompts."
    if evidence.judge:
        setup += f" The main judge is {evidence.judge}, which the decoder never consults."
    methods = Table(["method", "what it is"], [[name, METHODS[name].description] for name in results.methods])
    yield Section("The approach", [Paragraph(APPROACH), Paragraph(setup), methods])


def _targets(evidence: Evidence) -> Iterator[Section]:
    yield _target_table("Targets", list(decoder_targets(evidence)))
    if targets := list(judge_targets(evidence)):
        yield _target_table("Can the judges be trusted?", targets)


def _target_table(title: str, targets: list[Target]) -> Section:
    rows = [[target.claim, target.figure, target.verdict] for target in targets]
    return Section(title, [Table(["claim", "measured (95% interval)", "verdict"], rows)])


def _where_it_does_not_help(evidence: Evidence) -> Iterator[Section]:
    ours, rivals = evidence.ours, evidence.rivals
    findings = [
        f"By {judge}, {ours} is {_standing(gain)} {method}: {gain:+.2f}."
        for judge in evidence.results.judges
        for method in evidence.results.methods
        if method != ours and (gain := evidence.gain(ours, method, judge)).count and not is_above_zero(gain)
    ]
    findings += [finding for summary in evidence.summaries for finding in _no_clear_gains(summary)]
    if rivals:
        findings += _losses(
            evidence, next((told.name for told in (TOLD, PLAIN_TOLD) if told.name in rivals), rivals[-1])
        )
    if (ratio := evidence.time_ratio(ours)) and ratio > 1:
        findings.append(f"It takes {ratio:.2f} times as long as the baseline.")
    yield Section("Where it does not help", [Bullets(findings or ["These measurements show no such case."])])


def _no_clear_gains(summary: Row) -> Iterator[str]:
    """A fault is better the rarer it is, and a reply's length is neither good nor bad."""
    for name, change in estimates_of(summary, "gain").items():
        gain = -change if name in FAULTS else change
        if name != "words" and gain.count and not is_above_zero(gain):
            where = f"{name.replace('_', ' ')} on {summary.get('data')}"
            yield f"In {where}, it is {_standing(gain)} plain: {change:+.2f}."


def _losses(evidence: Evidence, rival: str) -> Iterator[str]:
    gains = evidence.gains_by_row(rival)
    for label in ("kind", "language"):
        for group in dict.fromkeys(row[label] for _, row in gains if label in row):
            gain = mean(gain for gain, row in gains if row.get(label) == group)
            if (gain.value or 0) <= 0:
                yield f"For the {label} “{group}” (n = {gain.count}), its gain over {rival} is {gain:+.2f}."
    if losses := [(gain, row["prompt"]) for gain, row in gains if gain < 0]:
        worst = "; ".join(f"“{_shortened(prompt)}” ({gain:+.2f})" for gain, prompt in losses[:_LOSSES_SHOWN])
        yield f"It scores below {rival} on {len(losses)} of {len(gains)} prompts. The worst: {worst}."


def _conclusions(evidence: Evidence) -> Iterator[Section]:
    ours, targets = evidence.ours, list(decoder_targets(evidence))
    findings = [f"{sum(target.met is True for target in targets)} of {len(targets)} targets are met."]
    for rival in evidence.rivals:
        gain = evidence.gain(ours, rival)
        findings.append(f"In coherence, {ours} is {_standing(gain)} {rival}: {gain:+.2f}.")
    findings += [f"{target.verdict.capitalize()}: {target.claim}." for target in targets if not target.met]
    trials = list(judge_targets(evidence))
    if missed := sum(target.met is False for target in trials):
        findings.append(
            f"The judges miss {missed} of their own {len(trials)} targets, so weigh their scores."
        )
    elif not trials:
        findings.append("No test of the judge is part of this report.")
    if evidence.judge == evidence.results.rows[0]["settings"].get("model"):
        findings.append("The main judge is the model that wrote every answer, the plain ones included.")
    if not evidence.of_benchmark("ratings"):
        findings.append("No blind ratings are part of this report.")
    yield Section("Conclusions", [Bullets(findings)])


def _standing(gain: Estimate) -> str:
    if is_above_zero(gain):
        return "ahead of"
    return "behind" if gain.interval and gain.interval[1] < 0 else "not clearly different from"


def _shortened(prompt: str) -> str:
    return prompt if len(prompt) <= _PROMPT_SHOWN else f"{prompt[:_PROMPT_SHOWN].rstrip()}…"
