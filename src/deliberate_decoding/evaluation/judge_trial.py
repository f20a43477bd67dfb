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


def read_intact(path: Path = INTACT_ANSWERS, *, for_tuning: bool = False) -> list[list[Case]]:
    """Each good answer with its damaged versions."""
    groups = []
    for number, record in enumerate(read_records(path)):
        prompt, response = record.text("prompt"), record.text("response")
        try:
            texts = versions(response)
        except InvalidInputError as error:
            raise record.error(str(error)) from None
        if (record.get("split") == "tuning") == for_tuning:
            groups.append([Case(number, prompt, text, version=name) for name, text in texts.items()])
    return groups


def judge_groups(groups: Sequence[Sequence[Case]], judge: Model, log: RowLog) -> list[list[Row]]:
    cases = [case for group in groups for case in group]
    scores = iter(score_all([(case.prompt, case.response) for case in cases], judge, log))
    return [[next(scores) | {"case": vars(case)} for case in group] for group in groups]


def agreement(articles: Sequence[Sequence[Row]]) -> Row:
    """Mean correlations within an article. The two with length tell whether the judge favours it unduly."""
    scored = [[(row["coherence"], row["case"]) for row in article] for article in articles]
    sides = [
        [(ours, case["expert"], len(case["response"].split())) for ours, case in article if ours is not None]
        for article in scored
    ]
    summary: Row = {}
    for name, (a, b) in {
        "spearman": (0, 1),
        "judge_with_length": (0, 2),
        "experts_with_length": (1, 2),
    }.items():
        summary |= rank_agreement([(one[a], one[b]) for one in article] for article in sides).named(name)
    return summary


def sensitivity(groups: Sequence[Sequence[Row]]) -> Row:
    """How good answers score, and how often each is ranked strictly above its damaged versions."""
    scores = [{row["case"]["version"]: row["coherence"] for row in group} for group in groups]
    intact = [group["intact"] for group in scores]
    summary = mean(intact).named("intact")
    for damage in DAMAGES:
        above = (one["intact"] > one[damage] for one in scores if None not in (one["intact"], one[damage]))
        summary |= share(above).named(f"above_{damage}")
    return summary | paired_gain([group["padded"] for group in scores], intact).named("gain_from_padding")
