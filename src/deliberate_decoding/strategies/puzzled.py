"""A character's reply to a word that it cannot know.

A model that knows the word cannot help guessing right, so it is shown a stand-in. The reply opens with an
echo of the player's own word, where the model has echoed the stand-in.
"""

from dataclasses import replace
from functools import partial

import regex

from deliberate_decoding.core import sentences
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.strategies import ways
from deliberate_decoding.strategies.answer import Answer
from deliberate_decoding.strategies.draft import Draft
from deliberate_decoding.strategies.in_character import BEYOND
from deliberate_decoding.strategies.plain import left_alone
from deliberate_decoding.strategies.span import Span
from deliberate_decoding.task import Strange, Task

# A model copies a blank or a label into its reply. A made-up word it takes for one that it does not know.
_STAND_IN = "zorbel"
_SCRIPTS = ("LATIN", "CYRILLIC")  # in another, the stand-in could be said unnoticed
_SAYS_STAND_IN = regex.compile(r"(?i)\b(?:zor|зорь?б)")
_UNSAYABLE = (
    "({name} has never heard of such a thing, and cannot say the word again. Be puzzled by that alone, "
    "in {name}'s own voice, and answer whatever else was asked.)"
)
_MOST_WORDS_IN_A_NAME = 4
_SECOND_CLAUSE = regex.compile(r"(?:[.!?,:;…—–\n]|\s-\s)\W*\w")


def word_to_hide(task: Task) -> Strange | None:
    """No mask holds for the echo, and a thought or a tool's result would give the word away."""
    strange, last = task.strange, task.messages[-1]
    if not strange or strange.is_shown or task.language.script not in _SCRIPTS:
        return None
    if task.rules.constraint or task.thought or task.options.material or last.begun or last.sequel:
        return None
    is_taken = any(_SAYS_STAND_IN.search(said.content) for said in task.messages)
    length = len(words(_as_said(task, strange)))
    is_a_name = 0 < length <= _MOST_WORDS_IN_A_NAME and length < len(words(task.request))
    return strange if task.abilities.continues and is_a_name and not is_taken else None


def with_the_word_shown(task: Task) -> Task:
    return replace(task, strange=task.strange and replace(task.strange, is_shown=True))


def puzzled(strange: Strange, task: Task, answer: Answer) -> Work[None]:
    said = _as_said(task, strange)
    echo = Span.of(f"{said.capitalize() if said.islower() else said}? ")
    answer.kept_back = round(echo.tokens)
    draft = yield from Draft(task, _unheard(task, strange), answer).finish()
    answer.kept_back = 0
    echo = echo[:-1] if draft.text[:1].isspace() else echo
    if not _adds_a_sentence(task, draft, echo.text):
        return (yield from left_alone(task, answer))
    yield from answer.announce()
    yield from answer.add(echo)
    answer.note(f"echoed a strange word, which the model was not shown: {said}")
    yield from draft.release_all()


def _adds_a_sentence(task: Task, draft: Draft, echo: str) -> bool:
    """Whether the budget, the stop texts and a greatest length leave more than the echo."""
    first = sentences.next_piece(echo, draft.text) or draft.text * (draft.ending == "stop")
    is_stopped = any(stop in (echo + first).rstrip() for stop in task.options.stops)
    return bool(first.strip()) and not is_stopped and not task.rules.passed_by(echo, first)


def _as_said(task: Task, strange: Strange) -> str:
    found = _mentions(task, strange).search(task.request)
    return found[0] if found else ""


def _mentions(task: Task, strange: Strange) -> regex.Pattern[str]:
    """The model may name a word without the ending that it has in the message."""
    start = rf"(?i)(?<!\w){regex.escape(strange.words)}"
    whole = regex.compile(rf"{start}(?!\w)")
    return whole if whole.search(task.request) else regex.compile(rf"{start}\w*")


def _unheard(task: Task, strange: Strange) -> ways.Way:
    mentions, hint = _mentions(task, strange), _UNSAYABLE.format(name=strange.character)
    open_hint = BEYOND.format(name=strange.character, strange=strange.words)

    def hidden(said: Message) -> Message:
        return replace(said, content=mentions.sub(_STAND_IN, said.content.replace(open_hint, hint)))

    messages = tuple(said if said.role == "system" else hidden(said) for said in task.messages)
    prefix = f"{_STAND_IN.title()}?"
    return ways.Way("unheard", messages, ways.sampling(task), prefix, ends_at=partial(_before_stand_in, task))


def _before_stand_in(task: Task, reply: str) -> int | None:
    """Nothing is kept if the rest of the message may be answered later, and there is time to try."""
    if not (said := _SAYS_STAND_IN.search(reply)):
        return None
    kept = sentences.whole_sentences(reply[: said.start()])
    may_lose = _SECOND_CLAUSE.search(task.request) and task.clock.allows_a_rewrite
    return 0 if may_lose or kept.count("*") % 2 else len(kept)  # an action in asterisks is not left open
