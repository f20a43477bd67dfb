"""What people are asked about answers, and what their ratings come to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation import harness, infobench
from deliberate_decoding.evaluation.results_file import Results
from deliberate_decoding.evaluation.sheets import Form, Ratings, item_id
from deliberate_decoding.evaluation.statistics import krippendorff_alpha, mean

LOWEST, HIGHEST = 1, 5
_GRADE = re.compile(rf"(\d+(?:[.,]\d+)?)(?:\s*/\s*{HIGHEST})?")
_VERDICTS = {
    **dict.fromkeys(("yes", "y", "true", "1", "да", "истина"), 1.0),
    **dict.fromkeys(("no", "n", "false", "0", "нет", "ложь"), 0.0),
}

Item = tuple[str, tuple[str, ...]]  # its method, and the texts that a rater is shown


def _share_of_grade(cell: str) -> float | None:
    found = _GRADE.fullmatch(cell)
    if found and LOWEST <= (grade := float(found[1].replace(",", "."))) <= HIGHEST:
        return (grade - LOWEST) / (HIGHEST - LOWEST)
    return None


def _given(sheets: Sequence[Ratings], scale: str) -> dict[str, list[float]]:
    given: dict[str, list[float]] = {}
    for sheet in sheets:
        for name, rating in sheet[scale].items():
            given.setdefault(name, []).append(rating)
    return given


@dataclass(frozen=True)
class CoherenceSurvey:
    """Of the answers in `results.json`."""

    results: Results
    form = Form(
        ("prompt", "answer"),
        ("coherence", "structure"),
        f"{LOWEST}-{HIGHEST}",
        f"a number from {LOWEST} to {HIGHEST}",
        _share_of_grade,
    )

    def items(self) -> Iterator[Item]:
        for row in self.results.rows:
            yield from ((method, (row["prompt"], row[method])) for method in row["runs"] if row[method])

    def summarise(self, sheets: Sequence[Ratings]) -> Row:
        """Each method's mean over prompts, on the judge's scale of 0 to 1, and the raters' agreement."""
        summary: Row = {"benchmark": "ratings", "raters": len(sheets), "agreement": {}}
        for scale in self.form.scales:
            given = _given(sheets, scale)
            summary["agreement"][scale] = krippendorff_alpha(given.values())
            for method in self.results.methods:
                names = [item_id(*texts) for own, texts in self.items() if own == method]
                if means := [fmean(given[name]) for name in names if name in given]:
                    summary.setdefault(method, {}).update(mean(means).named(scale))
        return summary


@dataclass(frozen=True)
class CriteriaSurvey:
    """Of the verdicts that `eval infobench` wrote: a row of the sheet for each criterion of each answer."""

    verdicts: list[Row]
    form = Form(
        ("prompt", "answer", "criterion"),
        ("met",),
        "yes or no",
        "yes, no",
        lambda cell: _VERDICTS.get(cell.casefold().rstrip(".")),
    )

    def items(self) -> Iterator[Item]:
        for row in self.verdicts:
            yield from ((row["method"], (row["prompt"], row["response"], asked)) for asked in row["criteria"])

    def summarise(self, sheets: Sequence[Ratings]) -> Row:
        """The figures of `eval infobench`, by the raters' majority. An even split is no verdict."""
        given = _given(sheets, "met")
        majority = {name: fmean(votes) > 0.5 for name, votes in given.items() if fmean(votes) != 0.5}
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
        return summary | harness.summarise(verdicts, infobench.BENCHMARK)


def read_survey(path: Path) -> CoherenceSurvey | CriteriaSurvey:
    records = read_records(path)
    if records[0].get("criteria_met") is None:
        return CoherenceSurvey(Results.of(path, records))
    return CriteriaSurvey(list(map(_checked_verdict, records)))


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
