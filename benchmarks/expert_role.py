"""Does an expert's role in the system prompt help? Takes a file of word problems and a log to resume from."""

import json
import sys
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.core.files import Row
from deliberate_decoding.deliberate_decoder import default_model
from deliberate_decoding.evaluate import read_prompts
from deliberate_decoding.evaluation import word_problems
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import DELIBERATE, PLAIN, Task, generate
from deliberate_decoding.evaluation.judge import score_all
from deliberate_decoding.evaluation.methods import BUDGET
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.evaluation.statistics import paired_gain

WRITER = "You are a leading expert on this subject, and an accomplished writer."
MATHEMATICIAN = "You are an expert mathematician who teaches word problems."
PROBLEMS = slice(50, 150)  # the first 50 rows of GSM8K and MGSM were used in tuning


def main(problems_file: Path, log_file: Path) -> Row:
    decoder = DeliberateDecoder.from_pretrained()
    model = Model(default_model(), {"model": default_model()}, lambda: decoder)
    log = RowLog(log_file, model.settings)
    essays = [Task(row["prompt"], None, {"max_tokens": BUDGET}) for row in read_prompts()]
    problems = word_problems.read_problems(problems_file)[PROBLEMS]

    def coherence(method: str, role: str | None) -> list[float]:
        attempts = generate(essays, method, model, log, {"system": role})
        answers = [(attempt.task.prompt, attempt.response) for attempt in attempts]
        return [scores["coherence"] for scores in score_all(answers, model, log)]

    def accuracy(method: str, role: str | None) -> list[float]:
        attempts = generate(problems, method, model, log, {"system": role})
        return [verdict["accuracy"] for verdict in word_problems.grade(attempts, model, log)]

    summary: Row = {"benchmark": "expert_role"}
    for method in (PLAIN, DELIBERATE):
        for measure, role in ((coherence, WRITER), (accuracy, MATHEMATICIAN)):
            gain = paired_gain(measure(method, role), measure(method, None))
            summary.setdefault(method, {}).update(gain.named(f"{measure.__name__}_gained_by_the_role"))
    return summary


if __name__ == "__main__":
    print(json.dumps(main(*map(Path, sys.argv[1:]))))
