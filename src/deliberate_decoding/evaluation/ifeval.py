"""`eval ifeval`: instructions that code can verify. The decoder is given the prompt's text alone."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deliberate_decoding.core.errors import first_line
from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task, shares_by_kind
from deliberate_decoding.evaluation.ifeval_checks import CHECKS
from deliberate_decoding.evaluation.judge import score_all
from deliberate_decoding.evaluation.row_log import RowLog

BUDGET = 1280
FIGURES = ("prompt_strict", "instruction_strict", "prompt_loose", "instruction_loose", "coherence")


@dataclass(frozen=True)
class Instruction:
    kind: str
    check: Callable[[str], bool]

    def is_followed(self, response: str) -> bool:
        return bool(response.strip() and self.check(response))


def read_tasks(path: Path) -> list[Task[list[Instruction]]]:
    return [
        Task(record.text("prompt"), _instructions(record), {"max_tokens": BUDGET}, record.get("key"))
        for record in read_records(path)
    ]


def _instructions(record: Record) -> list[Instruction]:
    kinds, arguments = record.get("instruction_id_list"), record.get("kwargs")
    if not (isinstance(kinds, list) and isinstance(arguments, list) and 0 < len(kinds) == len(arguments)):
        raise record.error("'instruction_id_list' and 'kwargs' must be lists of the same length")
    instructions = []
    for kind, given in zip(kinds, arguments, strict=True):
        if str(kind) not in CHECKS:
            raise record.error(f"{kind!r} is not one of IFEval's instructions")
        try:
            # The copy on the Hugging Face Hub lists every argument, with null for those not in use.
            check = partial(
                CHECKS[kind], **{name: value for name, value in given.items() if value is not None}
            )
            check("A trial.")
        except (TypeError, AttributeError, LookupError, re.error) as error:
            raise record.error(f"wrong kwargs for {kind}: {first_line(error)}") from None
        instructions.append(Instruction(kind, check))
    return instructions


def _loose_readings(response: str) -> set[str]:
    """With and without its first line, its last line and its asterisks."""
    lines = response.split("\n")
    trimmed = [response, *("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))]
    return {*trimmed, *(text.replace("*", "") for text in trimmed)}


def _verdict(attempt: Attempt[list[Instruction]]) -> Row:
    instructions, readings = attempt.task.expected, _loose_readings(attempt.response)
    strict = [instruction.is_followed(attempt.response) for instruction in instructions]
    loose = [any(map(instruction.is_followed, readings)) for instruction in instructions]
    return {
        "key": attempt.task.key,
        "instruction_id_list": [instruction.kind for instruction in instructions],
        "strict": strict,
        "loose": loose,
        "prompt_strict": all(strict),
        "instruction_strict": strict,
        "prompt_loose": all(loose),
        "instruction_loose": loose,
    }


def grade(
    coherence: bool, attempts: Sequence[Attempt[list[Instruction]]], judge: Model, log: RowLog
) -> list[Row]:
    verdicts = list(map(_verdict, attempts))
    if not coherence:
        return verdicts
    judged = score_all([(attempt.task.prompt, attempt.response) for attempt in attempts], judge, log)
    return [verdict | scores for verdict, scores in zip(verdicts, judged, strict=True)]


def by_kind(verdicts: Sequence[Row]) -> Row:
    pairs = (zip(row["instruction_id_list"], row["strict"], strict=True) for row in verdicts)
    return shares_by_kind(pair for some in pairs for pair in some)


def benchmark(coherence: bool) -> Benchmark[list[Instruction]]:
    return Benchmark("ifeval", FIGURES, read_tasks, partial(grade, coherence), by_kind, "prompt_strict")
