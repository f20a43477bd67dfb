"""The model's own answer to the request as it stands."""

from deliberate_decoding.core.requests import Chunk, More, Work
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.task import Task


def plain(task: Task, answer: Answer) -> Work[None]:
    """Ordinary decoding, token by token, with nothing looked at."""
    chunk: Chunk = yield task.writing(task.messages, answer.room, ways.sampling(task))
    while True:
        yield from answer.append(chunk.text, chunk.usage.completion_tokens)
        if answer.stopped or chunk.finish or task.clock.used >= 1:
            answer.finish = "stop" if answer.stopped else chunk.finish or "length"
            return
        chunk = yield More()


def left_alone(task: Task, answer: Answer) -> Work[None]:
    """For a program or a character's reply, where any note of ours could only do harm.

    It differs from plain decoding in ending a loop, and in ending at a boundary when the budget runs out.
    """
    yield from answer.announce()
    yield from Draft(task, ways.as_asked(task), answer).release_all()


def unplanned(task: Task, answer: Answer) -> Work[None]:
    """For a request that fills the model's window, and may still fit without any note of ours."""
    yield from answer.announce([])
    yield from left_alone(task, answer)
