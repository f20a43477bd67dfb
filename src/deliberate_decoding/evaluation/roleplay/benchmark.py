"""Puts the ways of scoring a reply together."""

from collections.abc import Sequence
from functools import partial

from deliberate_decoding.core.files import Row
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import DELIBERATE, PLAIN, RESPONSES, Attempt, Benchmark
from deliberate_decoding.evaluation.pairwise import FIRST, Pair, compare_all
from deliberate_decoding.evaluation.roleplay import judging, plain_rules
from deliberate_decoding.evaluation.roleplay.scenes import Scene, read_scenes
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import mean

NOT_COMPARABLE = "The judge is not CharacterEval's reward model, so these are not comparable with its table."

Attempts = Sequence[Attempt[Scene]]


def benchmark(judged: bool) -> Benchmark[Scene]:
    figures = (*plain_rules.FIGURES, *judging.COMPARISONS)
    return Benchmark("roleplay", figures, read_scenes, partial(_grade, judged), _breakdown)


def _grade(judged: bool, attempts: Attempts, judge: Model, log: RowLog) -> list[Row]:
    verdicts = [
        {"role": attempt.task.role, "card": judging.card_of(attempt.task.expected.character)}
        | plain_rules.examine(attempt.task.expected, attempt.response)
        for attempt in attempts
    ]
    if judged:
        for add in (_compare, _rate):
            add(list(zip(attempts, verdicts, strict=True)), judge, log)
    return verdicts


def _compare(graded: list[tuple[Attempt[Scene], Row]], judge: Model, log: RowLog) -> None:
    """A deliberate reply meets the plain one. A reply from a file meets the reference."""
    plain = {(one.task.role, one.task.prompt): one.response for one, _ in graded if one.method == PLAIN}
    places, pairs = [], []
    for attempt, verdict in graded:
        task = attempt.task
        rivals = {
            DELIBERATE: plain.get((task.role, task.prompt)),
            RESPONSES: next(iter(task.expected.references), None),
        }
        if (rival := rivals.get(attempt.method)) is not None:
            for name in judging.COMPARISONS:
                places.append((verdict, name))
                pairs.append(
                    Pair(
                        task.prompt, attempt.response, rival, judging.brief_for(task.expected.character, name)
                    )
                )
    for (verdict, name), compared in zip(places, compare_all(pairs, judge, log), strict=True):
        verdict[name] = compared["winner"] and compared["winner"] == FIRST


def _rate(graded: list[tuple[Attempt[Scene], Row]], judge: Model, log: RowLog) -> None:
    rated = [(attempt, verdict) for attempt, verdict in graded if attempt.task.expected.aspects]
    rows = log.fill(
        "aspects",
        [(attempt.task.expected, attempt.task.prompt, attempt.response) for attempt, _ in rated],
        lambda case: (judge.name, judging.ASPECTS, repr(case)),
        lambda missing: judge.finish_all(judging.rate_aspects(*case) for case in missing),
    )
    for (_, verdict), grades in zip(rated, rows, strict=True):
        verdict["aspects"] = grades


def _breakdown(verdicts: Sequence[Row]) -> Row:
    summary: Row = {}
    for aspect in sorted({aspect for row in verdicts for aspect in row.get("aspects", ())}):
        summary |= mean(row.get("aspects", {}).get(aspect) for row in verdicts).named(aspect)
    if summary:
        summary["note"] = NOT_COMPARABLE
    summary["by_kind"] = {}
    for role in dict.fromkeys(row["role"] for row in verdicts):
        summary["by_kind"] |= mean(row["words"] for row in verdicts if row["role"] == role).named(
            f"words of {role}"
        )
    return summary
