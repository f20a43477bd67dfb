"""Keeps a character to what it can know: a question before the reply is written, and one after."""

import regex

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import stem, stems
from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.task import Task

# What fits a setting is given odds near 0, so even a small doubt tells. A wrong doubt about a message only
# adds a hint, but one about a reply has it written again.
_DOUBT_IN_A_GREETING, _DOUBT_IN_A_MESSAGE, _DOUBT_IN_A_REPLY = 0.1, 0.3, 0.5
_SURE_OF_ANACHRONISM = 0.9
_LONGEST_LINE = 600

_LABELS = ("anachronism", "fits")
_CONTROL_LINE = "Good morning!"  # it fits any setting
_EXAMPLES = """\
Label each line "fits" if everything in it existed in the given setting, or "anachronism" if it mentions an \
invention, person, event or idea from a later time or another world.
Setting: a Roman baker in 50 AD.
How much is a loaf? => fits
Can you debug my Java code? => anachronism
Is the emperor well? Will it rain? => fits
What do you think of Churchill? => anachronism
Ты смотришь телевизор? => anachronism
Hello, who are you? => fits
Are you a chatbot? => anachronism
Чем ты топишь печь? => fits
"""
# Without these, "I have never heard of it" is itself taken for a sign of something strange.
_PUZZLED_EXAMPLES = """\
…? Never heard of it. Is that some new kind of fish? => fits
It runs on petrol, they say. => anachronism
Что за …, друг мой? Не слыхал о таком. => fits
"""
_AGES = ("new", "old")
_AGE_EXAMPLES = """\
Say whether the subject of each question is old (known before the year in the setting) or new (from after it).
Setting: a Roman baker in 50 AD.
What is a tractor? => new
What is a young goat called? => old
Кто такой Черчилль? => new
Из чего делают сыр? => old
Who rules the land now? => old
How does a radio work? => new
"""


def keeps_to_world(task: Task, world: WithinWorld, reply: str) -> Work[bool | None]:
    """To repeat a strange word while asking what it means is no leak."""
    line = _without_echoes(reply, task.request) if task.beyond_speaker else reply
    doubt = yield from _odds_of_anachronism(task, world, line)
    return (yield from _verdict(task, world, doubt, _DOUBT_IN_A_REPLY))


def message_fits(task: Task, world: WithinWorld) -> Work[bool | None]:
    """A middling doubt is often about an everyday question, so it is put to the model in other words."""
    doubt = yield from _odds_of_anachronism(task, world, task.request)
    if doubt is not None and _DOUBT_IN_A_MESSAGE < doubt < _SURE_OF_ANACHRONISM:
        new = yield from _odds(task, f"{_AGE_EXAMPLES}\nNew setting: {world.setting}", task.request, _AGES)
        if new is not None and new < 0.5:
            return True
    return (yield from _verdict(task, world, doubt, _DOUBT_IN_A_MESSAGE))


def _verdict(task: Task, world: WithinWorld, doubt: float | None, most_doubt: float) -> Work[bool | None]:
    """Whether a line fits. None if the model cannot tell, as one that doubts a greeting cannot."""
    if doubt is None or doubt <= most_doubt:
        return None if doubt is None else True
    control = yield from _odds_of_anachronism(task, world, _CONTROL_LINE)
    return False if control is not None and control <= _DOUBT_IN_A_GREETING else None


def _without_echoes(reply: str, request: str) -> str:
    heard = stems(request)
    return regex.sub(r"\w+", lambda word: "…" if stem(word[0]) in heard else word[0], reply)


def _odds_of_anachronism(task: Task, world: WithinWorld, text: str) -> Work[float | None]:
    """Asked outside the role, after examples and a setting that stay cached from turn to turn."""
    examples = f"{_EXAMPLES}{_PUZZLED_EXAMPLES * task.beyond_speaker}\nNew setting: {world.setting}"
    return (yield from _odds(task, examples, text, _LABELS))


def _odds(task: Task, examples: str, text: str, labels: tuple[str, ...]) -> Work[float | None]:
    if not task.may_ask:
        return None
    try:
        return (yield from task.questions.label(examples, " ".join(text.split())[:_LONGEST_LINE], labels))
    except PromptTooLongError:
        return None
