"""A character's reply, which keeps to what the character can know."""

from dataclasses import replace

import regex

from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import whole_sentences
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.runtime.questions import one_line
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.strategies.plain import left_alone
from deliberate_decoding.strategies.span import Span
from deliberate_decoding.task import Task
from deliberate_decoding.verify.setting import message_fits, strange_in

_BEYOND = (
    '({name} has never heard of "{strange}", and makes no guess at it. Be puzzled by that alone, '
    "in {name}'s own voice, and answer whatever else was asked.)"
)
# Told that it "knows of this", a character invents what it has no way to know.
_FAMILIAR = "(Nothing in this is strange to {name}. Reply in {name}'s own voice.)"
_UNSAYABLE = (
    "({name} has never heard of such a thing, and cannot say the word again. Be puzzled by that alone, "
    "in {name}'s own voice, and answer whatever else was asked.)"
)
# A model copies a blank or a label into its reply. A made-up word it takes for one that it does not know.
_STAND_IN = "zorbel"
_SPELLINGS = {"LATIN": "zorb", "CYRILLIC": "зорб"}  # in another script, it could be said unnoticed
_SAID_AGAIN = regex.compile("|".join(_SPELLINGS.values()), regex.IGNORECASE)
_MOST_WORDS_IN_A_NAME = 4
_SECOND_CLAUSE = regex.compile(r"[.!?,:;\n]\s*\p{L}")


def with_hint(task: Task, world: WithinWorld) -> Work[Task]:
    """After a few puzzled replies, a small model copies them for any message.

    So within a conversation it is also told when a message is not beyond the character.
    """
    fits = yield from message_fits(task, world)
    if fits is False:
        strange = yield from strange_in(task, world)
        asks = (f'Say that {world.name} has never heard of "{strange.words}", and answer the rest',)
        return replace(
            task.with_note(_BEYOND.format(name=world.name, strange=strange.words)), strange=strange, asks=asks
        )
    if fits and any(earlier.role == "user" for earlier in task.messages[:-1]):
        task = task.with_note(_FAMILIAR.format(name=world.name))
    return task if task.budget.is_long else replace(task, asks=(f"Answer as {world.name}",))


def can_hide_the_strange(task: Task) -> bool:
    """The echo that opens such a reply is written by code, so no mask would hold for it."""
    is_free = task.abilities.continues and not (task.rules.constraint or task.messages[-1].begun)
    return is_free and task.language.script in _SPELLINGS and bool(_as_said(task))


def puzzled(task: Task, answer: Answer) -> Work[None]:
    """A model that knows a word cannot help guessing right, so it replies without having seen the word.

    The reply opens with an echo of the player's own words, where the model has its stand-in.
    """
    world = task.rules.find(WithinWorld)
    if not (world and task.strange) or answer.is_last_try:  # the echo itself may be what breaks a rule
        return (yield from left_alone(task, answer))
    words = _as_said(task)
    echo = Span.of(f"{words[0].upper()}{words[1:]}? ")
    answer.kept_back = round(echo.tokens)
    draft = yield from Draft(task, _unheard(task, world.name, task.strange.words), answer).finish()
    answer.kept_back = 0
    if not draft.text.strip():
        return (yield from left_alone(task, answer))
    yield from answer.announce()
    yield from answer.add(echo[:-1] if draft.text[0].isspace() else echo)
    answer.note(f"echoed what {world.name} cannot know, which the model was not shown: {words}")
    yield from draft.release_all()


def _as_said(task: Task) -> str:
    """The strange words with their ending, unless they are the whole message or too many for a name."""
    found = task.strange and _mentions(task.strange.words).search(task.request)
    said = found[0] if found else ""
    return said if said != one_line(task.request) and len(said.split()) <= _MOST_WORDS_IN_A_NAME else ""


def _mentions(words: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?i)(?<!\w){regex.escape(words)}\w*")


def _unheard(task: Task, name: str, words: str) -> ways.Way:
    def before_the_stand_in(reply: str) -> int | None:
        """Where more was said, the answer to that may come later, so nothing is kept."""
        if not (said := _SAID_AGAIN.search(reply)):
            return None
        return 0 if _SECOND_CLAUSE.search(task.request) else len(whole_sentences(reply[: said.start()]))

    *earlier, last = task.messages
    told = last.content.replace(_BEYOND.format(name=name, strange=words), _UNSAYABLE.format(name=name))
    messages = (*earlier, replace(last, content=_mentions(words).sub(_STAND_IN, told)))
    prefix = f"{_STAND_IN.title()}?"
    return ways.Way("unheard", messages, ways.sampling(task), prefix, ends_at=before_the_stand_in)
