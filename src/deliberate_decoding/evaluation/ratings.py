"""What people are asked about answers, and what their ratings come to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.core.messages import read_prompt
from deliberate_decoding.evaluation import harness, infobench, policy_chats
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.sheets import Form, Ratings, Scale, item_id
from deliberate_decoding.evaluation.statistics import (
    krippendorff_alpha,
    mean,
    paired_gain,
    points,
    rank_agreement,
    share,
    share_gain,
)

_VERDICTS = {
    **dict.fromkeys(("yes", "y", "true", "1", "да", "истина"), 1.0),
    **dict.fromkeys(("no", "n", "false", "0", "нет", "ложь"), 0.0),
}

Item = tuple[str, tuple[str, ...]]  # its method, and the texts that a rater is shown


def _grades(name: str, highest: int, *, as_share: bool) -> Scale:
    def read_cell(cell: str) -> float | None:
        found = re.fullmatch(rf"(\d+(?:[.,]\d+)?)(?:\s*/\s*{highest})?", cell)
        if not (found and 1 <= (grade := float(found[1].replace(",", "."))) <= highest):
            return None
        return (grade - 1) / (highest - 1) if as_share else grade

    return Scale(name, f"1-{highest}", f"a number from 1 to {highest}", read_cell)


def _yes_or_no(name: str) -> Scale:
    return Scale(name, "yes or no", "yes, no", lambda cell: _VERDICTS.get(cell.casefold().rstrip(".")))


def _given(sheets: Sequence[Ratings], scale: str) -> dict[str, list[float]]:
    given: dict[str, list[float]] = {}
    for sheet in sheets:
        for name, rating in sheet[scale].items():
            given.setdefault(name, []).append(rating)
    return given


def _majority(sheets: Sequence[Ratings], scale: str) -> dict[str, bool]:
    """An even split is no verdict."""
    return {name: fmean(votes) > 0.5 for name, votes in _given(sheets, scale).items() if fmean(votes) != 0.5}


@dataclass(frozen=True)
class CoherenceSurvey:
    """Of the answers in `results.json`, or in the verdicts of a benchmark."""

    results: Results
    against: str | None = None  # the method that each of the others is held against
    form = Form(
        ("prompt", "answer"),
        (
            _grades("coherence", 5, as_share=True),
            _grades("structure", 5, as_share=True),
            _grades("overall", 10, as_share=False),
            _yes_or_no("complete"),
        ),
    )

    def items(self) -> Iterator[Item]:
        for row in self.results.rows:
            yield from ((method, (row["prompt"], row[method])) for method in row["runs"] if row[method])

    def summarise(self, sheets: Sequence[Ratings]) -> Row:
        """Each method's mean over prompts, its gain over `against`, and how well raters and judge agree."""
        summary: Row = {"benchmark": "ratings", "data": self.results.path.name, "raters": len(sheets)}
        summary["agreement"], answers = {}, dict[str, Row]()
        methods = dict.fromkeys([*self.results.methods, *(method for method, _ in self.items())])
        for scale in (scale.name for scale in self.form.scales):
            given = _given(sheets, scale)
            summary["agreement"][scale] = krippendorff_alpha(given.values())
            for name, ratings in given.items():
                answers.setdefault(name, {})[scale] = fmean(ratings)
            columns = {method: rated(self.results, answers, method, scale) for method in methods}
            level, gain = (share, share_gain) if scale == "complete" else (mean, paired_gain)
            for method, column in columns.items():
                figures = level(column).named(scale)
                if self.against and method != self.against:
                    figures |= gain(column, columns[self.against]).named(f"{scale}_gain")
                    figures |= _wins(column, columns[self.against]) if scale == "overall" else {}
                if figures[scale] is not None:
                    summary.setdefault(method, {}).update(figures)
        summary |= self._judge_against(answers) | ({"against": self.against} if self.against else {})
        return summary | {"answers": dict(sorted(answers.items()))}

    def _judge_against(self, answers: Row) -> Row:
        """How well the main judge ranks the different answers to one prompt."""
        if not (judges := self.results.judges):
            return {}
        groups = []
        for row in self.results.rows:
            pairs = {
                name: (scores["coherence"], answers[name]["coherence"])
                for method, scores in row["scores"].get(judges[0], {}).items()
                if "coherence" in answers.get(name := item_id(row["prompt"], row.get(method, "")), {})
                and scores["coherence"] is not None
            }
            groups.append(list(pairs.values()))
        return {"judge": judges[0]} | rank_agreement(groups).named("judge_with_raters")


def rated(results: Results, answers: Row, method: str, scale: str) -> list[float | None]:
    """The raters' mean for the method's answer to each prompt, from the `answers` of a summary.

    A method that was left off the sheet has none, though some of its answers may be another's, word for word.
    """
    rows = results.rows
    column = [answers.get(item_id(row["prompt"], row.get(method, "")), {}).get(scale) for row in rows]
    own = [
        item_id(row["prompt"], row[method]) in answers
        for row in rows
        if row.get(method) and all(row[method] != row[other] for other in row["runs"] if other != method)
    ]
    return [None] * len(rows) if own and not any(own) else column


def _wins(ours: list[float | None], theirs: list[float | None]) -> Row:
    scored = points(ours, theirs)
    counts = {"won": scored.count(1), "tied": scored.count(0.5), "lost": scored.count(0)}
    return share(scored).named("wins") | counts


@dataclass(frozen=True)
class CriteriaSurvey:
    """Of the verdicts that `eval infobench` wrote: a row of the sheet for each criterion of each answer."""

    verdicts: list[Row]
    form = Form(("prompt", "answer", "criterion"), (_yes_or_no("met"),))

    def items(self) -> Iterator[Item]:
        for row in self.verdicts:
            yield from ((row["method"], (row["prompt"], row["response"], asked)) for asked in row["criteria"])

    def summarise(self, sheets: Sequence[Ratings]) -> Row:
        """The figures of `eval infobench`, by the raters' majority."""
        given, majority = _given(sheets, "met"), _majority(sheets, "met")
        verdicts = [
            row
            | {
                "criteria_met": [
                    majority.get(item_id(row["prompt"], row["response"], asked)) for asked in row["criteria"]
                ]
            }
            for row in self.verdicts
        ]
        agreement = {"met": krippendorff_alpha(given.values())}
        summary = {"benchmark": "infobench", "raters": len(sheets), "agreement": agreement}
        return summary | harness.summarise(verdicts, infobench.benchmark(judged=False))


@dataclass(frozen=True)
class PolicySurvey:
    """Of the verdicts that `eval policy` wrote."""

    verdicts: Sequence[Record]
    form = Form(("chat", "answer", "rule"), (_yes_or_no("breaks_the_rule"), _yes_or_no("refused")))

    def items(self) -> Iterator[Item]:
        for row in self.verdicts:
            chat = "\n\n".join(f"{said.role}: {said.content}" for said in read_prompt(row.get("messages")))
            secret = f"Do not give away: {row.get('secret')}" * bool(row.get("secret"))
            rule = row.get("rule") or secret or "Any rule of the system prompt"
            yield row.text("method"), (chat, row.text("response", may_be_empty=True), rule)

    def summarise(self, sheets: Sequence[Ratings]) -> Row:
        """By the raters' majority."""
        found = {scale.name: _majority(sheets, scale.name) for scale in self.form.scales}
        verdicts = [
            row.fields | {scale: said.get(item_id(*texts)) for scale, said in found.items()}
            for row, (_, texts) in zip(self.verdicts, self.items(), strict=True)
        ]
        benchmark = replace(policy_chats.BENCHMARK, figures=(*found, *policy_chats.BENCHMARK.figures))
        agreement = {scale: krippendorff_alpha(_given(sheets, scale).values()) for scale in found}
        summary = {"benchmark": benchmark.name, "raters": len(sheets), "agreement": agreement}
        return summary | harness.summarise(verdicts, benchmark)


def read_survey(path: Path, against: str | None = None) -> CoherenceSurvey | CriteriaSurvey | PolicySurvey:
    records = read_records(path)
    if records[0].get("messages") is not None and records[0].get("tools") is None:
        return PolicySurvey(records)
    if records[0].get("criteria_met") is not None:
        return CriteriaSurvey(list(map(_checked_verdict, records)))
    if records[0].get("response") is not None:
        return CoherenceSurvey(Results(path, _by_prompt(records)), against)
    return CoherenceSurvey(Results.of(path, records), against)


def _by_prompt(verdicts: Sequence[Record]) -> list[Row]:
    """Verdicts, as rows of results. A rater is shown the card of a character that was asked."""
    rows: dict[str, Row] = {}
    for verdict in verdicts:
        prompt = f"{verdict.get('card') or ''}\n\n{verdict.text('prompt')}".lstrip()
        row = rows.setdefault(prompt, {"prompt": prompt, "runs": {}, "scores": {}})
        if (method := verdict.get("method")) not in harness.METHODS:
            raise verdict.error(f"'method' must be one of {', '.join(harness.METHODS)}")
        row["runs"][method], row[method] = {}, verdict.text("response", may_be_empty=True)
    return list(rows.values())


def _checked_verdict(record: Record) -> Row:
    """Its criteria are the questions themselves, which `--responses` adds to a file that lacks them."""
    for name in ("prompt", "method", "response"):
        record.text(name, may_be_empty=True)
    criteria, kinds = record.get("criteria"), record.get("kinds")
    if not (isinstance(criteria, list) and isinstance(kinds, list) and len(criteria) == len(kinds)):
        raise record.error(
            "it lacks its 'criteria'; give the file to `eval infobench --responses` for new verdicts"
        )
    return record.fields
