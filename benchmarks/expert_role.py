"""Does an expert's role in the system prompt help? Takes GSM8K's file, and a log to resume from."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.language import Language
from deliberate_decoding.deliberate_decoder import default_model
from deliberate_decoding.evaluate import read_prompts
from deliberate_decoding.evaluation import word_problems
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import DELIBERATE, PLAIN, Expected, Task, generate
from deliberate_decoding.evaluation.judge import score_all
from deliberate_decoding.evaluation.methods import BUDGET
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import estimate, paired_gain

WRITER = (
    "You are a leading expert on this subject, and an accomplished writer.",
    "Ты ведущий специалист по этой теме и опытный автор.",
)
MATHEMATICIAN = (
    "You are an expert mathematician who teaches word problems.",
    "Ты опытный математик и учишь решать текстовые задачи.",
)
PROBLEMS = slice(150, 174)  # earlier rows were used in tuning, or for the report


def in_role(tasks: Sequence[Task[Expected]], role: tuple[str, str] | None) -> list[Task[Expected]]:
    """The role is given in the prompt's language, so that it changes nothing else."""
    return [
        replace(
            task, options=task.options | {"system": role and role[Language.of(task.prompt).name == "Russian"]}
        )
        for task in tasks
    ]


def main(problems_file: Path, log_file: Path) -> Row:
    decoder = DeliberateDecoder.from_pretrained()
    model = Model(default_model(), {"model": default_model()}, lambda: decoder)
    log = RowLog(log_file, model.settings)
    essays = [Task(row["prompt"], None, {"max_tokens": BUDGET}) for row in read_prompts()]
    problems = word_problems.read_problems(problems_file)[PROBLEMS]

    def coherence(method: str, role: tuple[str, str] | None) -> list[float]:
        attempts = generate(in_role(essays, role), method, model, log, {})
        answers = [(attempt.task.prompt, attempt.response) for attempt in attempts]
        return [scores["coherence"] for scores in score_all(answers, model, log)]

    def accuracy(method: str, role: tuple[str, str] | None) -> list[float]:
        attempts = generate(in_role(problems, role), method, model, log, {})
        return [verdict["accuracy"] for verdict in word_problems.grade(attempts, model, log)]

    summary: Row = {"benchmark": "expert_role"}
    for method in (PLAIN, DELIBERATE):
        for measure, role in ((coherence, WRITER), (accuracy, MATHEMATICIAN)):
            name, own, usual = measure.__name__, measure(method, role), measure(method, None)
            figures = estimate(own).named(f"{name}_with_the_role") | estimate(usual).named(f"{name}_without")
            summary.setdefault(method, {}).update(figures | paired_gain(own, usual).named(f"{name}_gained"))
    return summary


if __name__ == "__main__":
    print(json.dumps(main(*map(Path, sys.argv[1:]))))
