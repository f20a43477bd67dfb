"""The report from top to bottom, with the parts that are prose."""

import re
from collections.abc import Iterator

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.methods import METHODS
from deliberate_decoding.evaluation.report import examples, tables
from deliberate_decoding.evaluation.report.document import Bullets, Paragraph, Section, Table
from deliberate_decoding.evaluation.report.evidence import Evidence, estimates_of, source_of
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


def findings(evidence: Evidence, notes: str = "") -> list[Section]:
    parts = (
        _approach,
        tables.ratings,
        tables.coherence,
        tables.quality_and_time,
        examples.side_by_side,
        _where_it_does_not_help,
    )
    measured = [section for part in parts for section in part(evidence)]
    return [*measured, *_notes(notes), *_conclusions(evidence)]


def further_tables(evidence: Evidence) -> list[Section]:
    parts = (
        _targets,
        tables.more_coherence,
        tables.gains,
        tables.comparisons,
        tables.cost,
        tables.reviews,
        tables.other_measurements,
    )
    return [section for part in parts for section in part(evidence)]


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
    yield _target_table("The project's targets", list(decoder_targets(evidence)))
    if targets := list(judge_targets(evidence)):
        yield _target_table("Can the judges be trusted?", targets)


def _target_table(title: str, targets: list[Target]) -> Section:
    rows = [[target.claim, target.figure, target.verdict] for target in targets]
    return Section(title, [Table(["claim", "measured (95% interval)", "verdict"], rows)])


def _where_it_does_not_help(evidence: Evidence) -> Iterator[Section]:
    ours = evidence.ours
    found = list(_losses(evidence))
    found += [finding for summary in evidence.summaries for finding in _no_clear_gains(summary)]
    if (ratio := evidence.time_ratio(ours, evidence.rival)) and ratio > 1:
        found.append(f"{ours} takes {ratio:.2f} times as long as {evidence.rival}.")
    yield Section("Where it does not help", [Bullets(found or ["These measurements show no such case."])])


def _no_clear_gains(summary: Row) -> Iterator[str]:
    """A fault is better the rarer it is, and a reply's length is neither good nor bad."""
    for name, change in estimates_of(summary, "gain").items():
        gain = -change if name in FAULTS else change
        if name != "words" and gain.count and not is_above_zero(gain):
            where = f"{name.replace('_', ' ')}{source_of(summary)}"
            yield f"In {where}, it is {_standing(gain)} plain: {change:+.2f}."


def _losses(evidence: Evidence) -> Iterator[str]:
    ours, rival = evidence.ours, evidence.rival
    gains = [(gain, evidence.results.rows[number]) for gain, number in evidence.gains_by_row(ours)]
    if same := sum(row[ours] == row[rival] for _, row in gains):
        yield f"On {same} of {len(gains)} prompts, {ours} gives the very answer that {rival} does."
    for label in ("kind", "language"):
        groups = dict.fromkeys(row[label] for _, row in gains if label in row)
        means = {group: mean(gain for gain, row in gains if row.get(label) == group) for group in groups}
        if behind := [
            f"{group}, {gain:+.2f}, n = {gain.count}"
            for group, gain in means.items()
            if (gain.value or 0) <= 0
        ]:
            yield f"By {label} of prompt, it gains nothing over {rival} on: {'; '.join(behind)}."
    if losses := [(gain, row["prompt"]) for gain, row in gains if gain < 0]:
        worst = "; ".join(f"“{_shortened(prompt)}” ({gain:+.2f})" for gain, prompt in losses[:_LOSSES_SHOWN])
        yield f"It scores below {rival} on {len(losses)} of {len(gains)} prompts. The worst: {worst}."


def _conclusions(evidence: Evidence) -> Iterator[Section]:
    found = [
        f"In {evidence.quality_name}, {method} is {_standing(gain)} {evidence.rival}: {gain:+.2f}."
        for method in evidence.results.methods
        if METHODS[method].rounds and (gain := evidence.quality_gain(method)).count
    ]
    targets = list(decoder_targets(evidence))
    for verdict in dict.fromkeys(target.verdict for target in targets if target.met is not None):
        claims = [
            target.claim[0].lower() + target.claim[1:] for target in targets if target.verdict == verdict
        ]
        found.append(
            f"The project's targets {verdict}, {len(claims)} of {len(targets)}: {'; '.join(claims)}."
        )
    if evidence.judge == evidence.results.rows[0]["settings"].get("model"):
        found.append("The main judge is the model that wrote every answer, the plain ones included.")
    if not evidence.ratings:
        found.append("No blind ratings are part of this report.")
    yield Section("Conclusions", [Bullets(found)])


def _standing(gain: Estimate) -> str:
    if is_above_zero(gain):
        return "ahead of"
    return "behind" if gain.interval and gain.interval[1] < 0 else "not clearly different from"


def _shortened(prompt: str) -> str:
    return prompt if len(prompt) <= _PROMPT_SHOWN else f"{prompt[:_PROMPT_SHOWN].rstrip()}…"
