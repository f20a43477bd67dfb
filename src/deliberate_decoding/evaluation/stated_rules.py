"""`eval rules`: rules in people's own words, each with a Python expression over `text` as its key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle
from pathlib import Path

from deliberate_decoding.core.files import Record, Row, read_records
from deliberate_decoding.core.messages import Prompt
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.evaluation.answering import Model
from deliberate_decoding.evaluation.harness import PLAIN, Attempt, Benchmark, Task
from deliberate_decoding.evaluation.row_log import RowLog
from deliberate_decoding.runtime.sandbox import CannotRunError, evaluate

MAX_TOKENS, EARLIER_MAX_TOKENS = 200, 120
FIGURES = ("kept", "listed", "read", "shown_as_met_but_broken", "given_a_rule")


@dataclass(frozen=True)
class Preview:
    """A request that sets no rule needs no answer to show whether one is read into it."""

    prompt: str

    def __call__(self, decoder: DeliberateDecoder, options: RunOptions) -> Work[Result]:
        return Result(requirements=(yield from decoder.previewing(self.prompt, **options)))


def read_tasks(path: Path) -> list[Task[str]]:
    """In a file without any `check` or chat, the requests set no rule."""
    records = read_records(path)
    if any(record.get("check", "turns") is not None for record in records):
        return list(map(_task, records))
    prompts = ((record.text("prompt"), record.get("id")) for record in records)
    return [Task(prompt, "", {}, key, work=Preview(prompt)) for prompt, key in prompts]


def _task(record: Record) -> Task[str]:
    """A chat has the user's `turns`, and either the `replies` to all but the last or none."""
    turns, replies = record.get("turns") or [record.text("prompt")], record.get("replies") or []
    are_texts = all(
        isinstance(some, list) and all(isinstance(one, str) for one in some) for some in (turns, replies)
    )
    if not are_texts or len(replies) not in (0, len(turns) - 1):
        raise record.error("'turns' must be a list of texts, and 'replies' one for each but the last")
    check = record.text("check")
    try:
        compile(check, "check", "eval")
    except (SyntaxError, ValueError):
        raise record.error("'check' must be a Python expression over text") from None
    texts = chain.from_iterable(zip(turns, replies, strict=False)) if replies else turns[:-1]
    roles = cycle(("user", "assistant") if replies else ("user",))
    earlier = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    return Task(turns[-1], check, {"max_tokens": MAX_TOKENS}, record.get("id"), earlier=earlier)


def with_replies(tasks: list[Task[str]], model: Model, log: RowLog) -> list[Task[str]]:
    """The earlier turns that lack a reply get a plain one, so that both methods go on from the same chat."""
    chats = [list(task.earlier) for task in tasks]
    options = RunOptions(max_tokens=EARLIER_MAX_TOKENS, plain=True)
    unanswered = [chat for chat in chats if chat and chat[-1]["role"] == "user"]
    at = 1
    while waiting := [chat for chat in unanswered if len(chat) >= at]:
        jobs: list[tuple[Prompt, RunOptions]] = [(chat[:at], options) for chat in waiting]
        for chat, reply in zip(waiting, log.fill("replies", jobs, repr, model.answer_all), strict=True):
            chat.insert(at, {"role": "assistant", "content": reply["answer"]})
        at += 2
    return [replace(task, earlier=chat) for task, chat in zip(tasks, chats, strict=True)]


def _verdict(attempt: Attempt[str]) -> Row:
    """An answer on which the check raises, such as one with too few lines, has not kept the rule."""
    if not attempt.task.expected:
        rules = attempt.details.get("requirements")
        return {"given_a_rule": None if rules is None else bool(rules)}
    try:
        kept = bool(evaluate(f"import re\ntext = {attempt.response!r}\nbool({attempt.task.expected}\n)"))
    except CannotRunError:
        kept = False
    if attempt.method == PLAIN or "requirements" not in attempt.details:
        return {"kept": kept}
    met = [rule["met"] for rule in attempt.details["requirements"]]
    return {
        "kept": kept,
        "listed": bool(met),
        "read": any(verdict is not None for verdict in met),
        "shown_as_met_but_broken": not kept if met and all(met) else None,
    }


def grade(attempts: Sequence[Attempt[str]], judge: Model, log: RowLog) -> list[Row]:
    return list(map(_verdict, attempts))


BENCHMARK = Benchmark("rules", FIGURES, read_tasks, grade, passing="kept", prepare=with_replies)
