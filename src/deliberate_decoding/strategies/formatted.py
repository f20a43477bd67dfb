"""An answer under a `Choice`, a pattern or a schema: the model reasons in the plan, and writes one piece."""

import re
from dataclasses import dataclass, replace
from functools import partial

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.messages import with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import DraftResult
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.works import whole_reply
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
    is_valid: bool


def formatted(task: Task, answer: Answer) -> Work[None]:
    """A choice is voted on. A deadline cuts nothing short: half a value would be worth nothing."""
    constraint, reasons = task.rules.constraint, task.abilities.plans and not task.options.plain
    count = VOTERS[task.options.effort] if reasons and constraint and constraint.choices else 1
    voters = [_reasoned(task, answer, number, count, reasons) for number in range(count)]
    ended, winners = yield from vote(task, voters, lambda one: one.value if one.is_valid else None)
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
    notes: list[str] = []
    if reasons:
        notes = yield from planning.notes(task, ways.sampling(task, number, varied=number > 0))
    messages = with_note(task.messages, _FROM_NOTES.format("; ".join(notes)) if notes else "")
    request = task.writing(messages, answer.room, ways.sampling(task, number))
    whole = yield from whole_reply(replace(request, logprobs=count > 1))
    reply = Candidate(whole.text, whole.finish, whole.logprob, whole.usage.completion_tokens)
    read, is_slow = partial(_value_in, task, reply.text), any(rule.may_be_slow for rule in task.rules.masked)
    value, is_valid = (yield from aside(read)) if is_slow else read()
    return _Reasoned(notes, reply, value, is_valid)


def _value_in(task: Task, text: str) -> tuple[str, bool]:
    """The value, and whether it is valid.

    A model that nothing forces often wraps a good one in a code block, quotes or a full stop.
    """
    unwrapped = (text.strip(), *_FENCED.findall(text), text.strip(" \n*`\"'."))
    readings = (text,) if task.abilities.masks else unwrapped
    for reading in readings:
        if all(rule.is_met(reading) for rule in task.rules.masked):
            return reading, True
    return readings[0], False
