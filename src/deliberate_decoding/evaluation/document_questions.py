"""`eval documents`: questions on a document, from CLAPNQ or from rows with a `document` and a `prompt`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.documents.dividing import sentences_in
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import Attempt, Benchmark, Task, shares_by_kind
from deliberate_decoding.evaluation.row_log import RowLog

MAX_TOKENS = 250
PROMPT = "Answer from the passage, or say that it does not give the answer: {}?"
_DECLINES = re.compile(
    r"(?i)(?:\bnot|n't|\bno|cannot)(?: \w+){0,2} "
    r"(?:mention|provid|giv|specif|stat|say|contain|includ|answer|information|discuss|address|list|describ|explain)"
)


@dataclass(frozen=True)
class Key:
    is_answered: bool | None = None  # None where only a rater can tell a right answer
    selected: tuple[str, ...] = ()  # the sentences that hold the answer


def read_questions(path: Path) -> list[Task[Key]]:
    """Those of a file, or of each file in a folder."""
    if not (files := sorted(path.glob("*.jsonl")) if path.is_dir() else [path]):
        raise InvalidInputError(f"{path} holds no files of questions (*.jsonl); name a file in it")
    return [_question(record, file.stem) for file in files for record in read_records(file)]


def _question(record: Record, group: str) -> Task[Key]:
    if record.get("passages") is None:
        prompt, document, key = record.text("prompt", "question"), record.text("document"), Key()
    else:
        try:
            document = "\n\n".join(f"{one['title']}\n\n{one['text']}" for one in record.get("passages"))
            selected = tuple(text for one in record.get("output") for text in one["selected_sentences"] or ())
            key = Key(any(one["answer"] for one in record.get("output")), selected)
        except (TypeError, KeyError):
            raise record.error("'passages' and 'output' must be as CLAPNQ has them") from None
        prompt = PROMPT.format(record.text("input"))
    material = None if document in prompt else document
    # CLAPNQ's questions set no rules, and the wording that we put around them is not to be read as one.
    options = RunOptions(max_tokens=MAX_TOKENS, material=material, read_rules=key.is_answered is None)
    return Task(prompt, key, options, record.get("id"), group=group)


def grade(attempts: Sequence[Attempt[Key]], judge: Model, log: RowLog) -> list[Row]:
    return list(map(_verdict, attempts))


def _verdict(attempt: Attempt[Key]) -> Row:
    """An answer declines if its first sentence says, in English, that the passage lacks something."""
    task, key = attempt.task, attempt.task.expected
    evidence = attempt.details.get("evidence")
    quotes = list(dict.fromkeys(one["found"] for one in evidence or () if one["offsets"]))
    can_tell = evidence is not None and key.is_answered is not False
    verdict: Row = {"id": task.key, "has_a_quote": bool(quotes) if can_tell else None}
    if key.is_answered is None:
        return verdict
    _, end = next(sentences_in(attempt.response), (0, 0))
    declines = bool(_DECLINES.search(attempt.response[:end]))
    return verdict | {
        "kind": "answerable" if key.is_answered else "unanswerable",
        "accuracy": bool(end) and declines != key.is_answered,
        "quotes_selected": [_is_among(quote, key.selected) for quote in quotes if key.selected],
    }


def _is_among(quote: str, sentences: Sequence[str]) -> bool:
    """The data set does not always end a sentence where we do."""
    return any(quote in one or one in quote for one in sentences)


def _breakdown(verdicts: Sequence[Row]) -> Row:
    outcomes = [(verdict["kind"], verdict["accuracy"]) for verdict in verdicts if "kind" in verdict]
    return shares_by_kind(outcomes) if outcomes else {}


BENCHMARK = Benchmark(
    "documents", ("accuracy", "has_a_quote", "quotes_selected"), read_questions, grade, _breakdown
)
