"""A character's reply, with a hint on whether the message is beyond what it can know."""

from dataclasses import replace

from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.task import Task
from deliberate_decoding.verify.setting import message_fits, strange_in

BEYOND = (
    '({name} has never heard of "{strange}", and makes no guess at it. Be puzzled by that alone, '
    "in {name}'s own voice, and answer whatever else was asked.)"
)
# Told that it "knows of this", a character invents what it has no way to know.
_FAMILIAR = "(Nothing in this is strange to {name}. Reply in {name}'s own voice.)"


def with_hint(task: Task, world: WithinWorld) -> Work[Task]:
    """After a few puzzled replies, a small model copies them for any message.

    So within a conversation it is also told when a message is not beyond the character.
    """
    fits = yield from message_fits(task, world)
    if fits is False:
        strange = yield from strange_in(task, world)
        asks = (f'Say that {world.name} has never heard of "{strange.words}", and answer the rest',)
        return replace(
            task.with_note(BEYOND.format(name=world.name, strange=strange.words)), strange=strange, asks=asks
        )
    if fits and any(earlier.role == "user" for earlier in task.messages[:-1]):
        task = task.with_note(_FAMILIAR.format(name=world.name))
    return task if task.budget.is_long else replace(task, asks=(f"Answer as {world.name}",))
