"""An answer under a `Choice`, a pattern or a schema: the model reasons in the plan, and writes one piece."""

import re
from dataclasses import dataclass, replace

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.requests import Chunk, More, Work
from deliberate_decoding.core.results import DraftResult
from deliberate_decoding.strategies import planning, ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.vote import VOTERS, vote
from deliberate_decoding.task import Task

_FROM_NOTES = "(Your notes: {}. Now give the answer alone.)"
_FENCED = re.compile(r"(?s)```\w*\n(.*?)\n?```")


@dataclass(frozen=True)
class _Reasoned:
    notes: list[str]
    reply: Candidate
    value: str


def formatted(task: Task, answer: Answer) -> Work[None]:
    """A choice is voted on. A deadline cuts nothing short: half a value would be worth nothing."""
    constraint, reasons = task.rules.constraint, task.abilities.plans and not task.options.plain
    count = VOTERS[task.options.effort] if reasons and constraint and constraint.choices else 1
    voters = [_reasoned(task, answer, number, count, reasons) for number in range(count)]
    ended, winners = yield from vote(
        task, voters, lambda one: one.value if _is_valid(task, one.value) else None
    )
    best = max(winners or ended, key=lambda one: one.reply.logprob)
    for one in ended if count > 1 else ():
        share = sum(other.value == one.value for other in ended) / len(ended)
        answer.drafts.append(
            DraftResult("from notes", one.value, share, one is best, thought="; ".join(one.notes))
        )
    if not task.options.plain:
        yield from answer.announce(best.notes, "model")
    yield from answer.append(best.value, best.reply.tokens)
    answer.finish = "length" if best.reply.ending == "length" else "stop"
    if best.value.strip() != best.reply.text.strip():
        answer.note("took the value from the text around it")


def _reasoned(task: Task, answer: Answer, number: int, count: int, reasons: bool) -> Work[_Reasoned]:
    notes = answer.plan  # an answer that is written again keeps its notes
    if reasons and not notes:
        notes = yield from planning.notes(task, ways.sampling(task, number, varied=number > 0))
    messages = with_note(task.messages, _FROM_NOTES.format("; ".join(notes)) if notes else "")
    request = task.writing(messages, answer.room, ways.sampling(task, number))
    whole: Chunk = yield replace(request, logprobs=count > 1)
    while not whole.finish:
        whole += yield More()
    reply = Candidate(whole.text, whole.finish, whole.logprob, whole.usage.completion_tokens)
    return _Reasoned(notes, reply, reply.text if task.abilities.masks else _unwrapped(task, reply.text))


def _is_valid(task: Task, value: str) -> bool:
    return all(rule.is_met(value) for rule in task.rules.requirements if rule.constraint)


def _unwrapped(task: Task, text: str) -> str:
    """A model that nothing forces often wraps a good value in a code block, quotes or a full stop."""
    readings = (text.strip(), *_FENCED.findall(text), text.strip(" \n*`\"'."))
    return next((reading for reading in readings if _is_valid(task, reading)), readings[0])
