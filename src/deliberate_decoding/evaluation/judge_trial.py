"""`eval judge`: does a judge agree with SummEval's experts, and does it notice damage?"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.damage import DAMAGES, versions
from deliberate_decoding.evaluation.judge import score_all
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import mean, paired_gain, rank_agreement, share

# Model-written. Those whose `split` is "tuning" helped to fix the judge, and are never reported on.
INTACT_ANSWERS = Path(__file__).with_name("intact_answers.json")
SUMMARY_REQUEST = "Summarise a news article."
_CORRELATIONS = ("spearman", "judge_with_length", "experts_with_length")


@dataclass(frozen=True)
class Case:
    """A text to score. Those of one `group` are ranked against each other."""

    group: int
    prompt: str
    response: str
    expert: float | None = None
    version: str | None = None


def read_articles(path: Path) -> list[list[Case]]:
    articles = []
    for number, record in enumerate(read_records(path)):
        listed = record.get("summaries")
        if not (isinstance(listed, list) and len(listed) > 1 and all(isinstance(s, dict) for s in listed)):
            raise record.error("'summaries' must list two or more objects with a summary and its coherence")
        summaries = [Record(fields, record.where) for fields in listed]
        articles.append(
            [Case(number, SUMMARY_REQUEST, s.text("summary"), s.number("coherence")) for s in summaries]
        )
    return articles


def read_intact(path: Path = INTACT_ANSWERS) -> list[list[Case]]:
    """Each good answer with its damaged versions."""
    groups = []
    for number, record in enumerate(read_records(path)):
        prompt, response = record.text("prompt"), record.text("response")
        try:
            texts = versions(response)
        except InvalidInputError as error:
            raise record.error(str(error)) from None
        if record.get("split") != "tuning":
            groups.append([Case(number, prompt, text, version=name) for name, text in texts.items()])
    return groups


def judge_groups(groups: Sequence[Sequence[Case]], judge: Model, log: RowLog) -> list[list[Row]]:
    cases = [case for group in groups for case in group]
    scores = iter(score_all([(case.prompt, case.response) for case in cases], judge, log))
    return [[next(scores) | {"case": vars(case)} for case in group] for group in groups]


def agreement(articles: Sequence[Sequence[Row]]) -> Row:
    """Mean correlations within an article. The two with length tell whether the judge favours it unduly."""
    found: dict[str, list[list[tuple[float, float]]]] = {}
    for article in articles:
        scored = [row for row in article if row["coherence"] is not None]
        ours = [row["coherence"] for row in scored]
        experts = [row["case"]["expert"] for row in scored]
        lengths = [len(row["case"]["response"].split()) for row in scored]
        for name, sides in zip(
            _CORRELATIONS, ((ours, experts), (ours, lengths), (experts, lengths)), strict=True
        ):
            found.setdefault(name, []).append(list(zip(*sides, strict=True)))
    return {
        key: value
        for name in _CORRELATIONS
        for key, value in rank_agreement(found.get(name, [])).named(name).items()
    }


def sensitivity(groups: Sequence[Sequence[Row]]) -> Row:
    """How good answers score, and how often each is ranked strictly above its damaged versions."""
    scores = [{row["case"]["version"]: row["coherence"] for row in group} for group in groups]
    intact = [group["intact"] for group in scores]
    summary = mean(intact).named("intact")
    for damage in DAMAGES:
        pairs = [(group["intact"], group[damage]) for group in scores]
        summary |= share(good > bad for good, bad in pairs if None not in (good, bad)).named(
            f"above_{damage}"
        )
    return summary | paired_gain([group["padded"] for group in scores], intact).named("gain_from_padding")
