"""A character's reply to a word that it cannot know.

A model that knows the word cannot help guessing right, so it is shown a stand-in. The reply opens with an
echo of the player's own word, where the model has echoed the stand-in.
"""

from dataclasses import replace

import regex

from deliberate_decoding.characters.setting import Strange
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import whole_sentences
from deliberate_decoding.core.span import Span
from deliberate_decoding.deliberation.policies.whole import Whole
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts.characters import BEYOND, STAND_IN, UNSAYABLE
from deliberate_decoding.task import Task

_SCRIPTS = ("LATIN", "CYRILLIC")  # in another, the stand-in could be said unnoticed
_SAYS_STAND_IN = regex.compile(r"(?i)\b(?:zor|зорь?б)")
_MOST_WORDS_IN_A_NAME = 4
_SECOND_CLAUSE = regex.compile(r"(?:[.!?,:;…—–\n]|\s-\s)\W*\w")


class Puzzled(Whole):
    """A repair is shown the word, since the echo may be its fault."""

    def __init__(self, strange: Strange) -> None:
        self._strange = strange

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        task, said = draft.task, _as_said(draft.task, self._strange)
        if not (task.is_repair or task.thought or task.rules.constraint):  # no mask holds for the echo
            echoed = yield from replace(draft, muted=True).add(
                Span.of(f"{said.capitalize() if said.islower() else said}?")
            )
            echoed = echoed.noting(f"echoed a strange word, which the model was not shown: {said}")
            blind = yield from write(echoed, _unheard(task, self._strange))
            if _is_usable(blind):
                return [replace(blind, began=0, notes=echoed.notes).with_steps_done()]
        return (yield from super().propose(draft))


def can_hide(task: Task, strange: Strange) -> bool:
    """Material or a tool's result would give the word away."""
    last, length = task.messages[-1], len(words(_as_said(task, strange)))
    if task.language.script not in _SCRIPTS or task.options.material or last.begun or last.sequel:
        return False
    is_taken = any(_SAYS_STAND_IN.search(said.content) for said in task.messages)
    is_a_name = 0 < length <= _MOST_WORDS_IN_A_NAME and length < len(words(task.request))
    return task.abilities.continues and is_a_name and not (is_taken or task.rules.constraint)


def _is_usable(blind: Draft) -> bool:
    """It must add to the echo. Ended at the stand-in, it may lose an answer, or leave an action open."""
    task, added = blind.task, blind.prose.text[blind.began :]
    may_lose = _SECOND_CLAUSE.search(task.request) and task.clock.allows_a_rewrite
    is_cut = blind.ran_on and (may_lose or added.count("*") % 2)
    return bool(added.strip() if blind.ending == "stop" else whole_sentences(added)) and not is_cut


def _as_said(task: Task, strange: Strange) -> str:
    found = _mentions(task, strange).search(task.request)
    return found[0] if found else ""


def _mentions(task: Task, strange: Strange) -> regex.Pattern[str]:
    """The model may name a word without the ending that it has in the message."""
    start = rf"(?i)(?<!\w){regex.escape(strange.words)}"
    whole = regex.compile(rf"{start}(?!\w)")
    return whole if whole.search(task.request) else regex.compile(rf"{start}\w*")


def _unheard(task: Task, strange: Strange) -> Way:
    mentions, hint = _mentions(task, strange), UNSAYABLE.format(name=strange.character)
    open_hint = BEYOND.format(name=strange.character, strange=strange.words)

    def hidden(said: Message) -> Message:
        return replace(said, content=mentions.sub(STAND_IN, said.content.replace(open_hint, hint)))

    messages = tuple(said if said.role == "system" else hidden(said) for said in task.messages)
    return Way(
        "unheard", messages, task.sampling(), f"{STAND_IN.title()}?", gap=" ", ends_at=_before_stand_in
    )


def _before_stand_in(reply: str) -> int | None:
    said = _SAYS_STAND_IN.search(reply)
    return len(whole_sentences(reply[: said.start()])) if said else None
