"""A character's reply to a word that it cannot know.

A model that knows the word cannot help guessing right, so it is shown a stand-in. The reply may open with an
echo of the player's own word, where the model has echoed the stand-in.
"""

from dataclasses import replace
from itertools import pairwise, starmap

import regex

from deliberate_decoding.characters.setting import Strange
from deliberate_decoding.core.language import Language, words
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.sentences import whole_sentences
from deliberate_decoding.core.span import Span
from deliberate_decoding.deliberation import ways
from deliberate_decoding.deliberation.policies.whole import Whole
from deliberate_decoding.deliberation.writing import write
from deliberate_decoding.draft import Draft, Way
from deliberate_decoding.prompts.characters import IN_LANGUAGE, IN_PASSING, STAND_IN, UNSAYABLE
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.base import Fix, Outcome, Verifier, Weight

_SCRIPTS = ("LATIN", "CYRILLIC", None)  # in another, the stand-in could be said unnoticed
_SAYS_STAND_IN = regex.compile(r"(?i)\b(?:zor|зорь?б)")
_ECHOED_STAND_IN = f"{STAND_IN.title()}?"
_MOST_WORDS_IN_A_NAME = 4
_SAME_WORDS = 0.75  # this share of a reply, if an earlier one had it
_STALE = 0.7  # the score of such a reply
_SAMPLE = 300
_SECOND_CLAUSE = regex.compile(r"(?:[.!?,:;…—–\n]|\s-\s)\W*\w")


class Puzzled(Whole):
    """A repair is shown the word, since the echo may be its fault."""

    def __init__(self, strange: Strange) -> None:
        self._strange = strange

    def propose(self, draft: Draft) -> Work[list[Draft]]:
        task = draft.task
        if task.is_repair or task.thought or task.rules.constraint:  # no mask holds for the echo
            return (yield from super().propose(draft))
        return [(yield from write(draft, _unheard(task, self._strange, 0))).with_steps_done()]


class AddsToTheEcho(Verifier):
    """A puzzled reply must be whole and new. It gets two more tries without the word, then one with it."""

    kind, weight, tries = "puzzled", Weight.CONTENT, 2

    def __init__(self, strange: Strange) -> None:
        self._strange, self._has_sampled = strange, False

    def holds(self, draft: Draft, piece: Span) -> bool:
        return True

    def check(self, draft: Draft) -> Work[Outcome]:
        yield from ()
        said = draft.text.removeprefix(draft.way.opening if draft.way else "")
        if _is_blind(draft) and not _is_whole(draft, said, asks_more(draft.task, self._strange)):
            return Outcome(False, "the draft was incomplete without the strange words")
        # An echo does not make it new.
        if _repeats_a_reply(draft.task, _mentions(draft.task, self._strange).sub("", said)):
            return Outcome(None, "the draft repeats an earlier reply", _STALE)
        return Outcome(True)

    def fix(self, draft: Draft, outcome: Outcome) -> Work[Fix | None]:
        yield from ()
        task = draft.task
        if not _is_blind(draft):
            return None
        if not self._has_sampled:
            self._has_sampled = True
            tries = tuple(_unheard(task, self._strange, attempt) for attempt in (1, 2))
            return Fix(outcome.reason, may_lose_asks=False, ways=tries)
        if outcome.passed is None:  # a repeat does less harm than a guess
            return None
        return Fix(outcome.reason, may_lose_asks=False, ways=(ways.own(task),))


def can_hide(task: Task) -> bool:
    """Material or a tool's result would give the word away."""
    last = task.messages[-1]
    if task.language.script not in _SCRIPTS or task.options.material or last.begun or last.sequel:
        return False
    is_taken = any(_SAYS_STAND_IN.search(said.content) for said in task.messages)
    return task.abilities.continues and not (is_taken or task.rules.constraint)


def asks_more(task: Task, strange: Strange) -> bool:
    """Whether the message has a clause besides the strange one."""
    return bool(_SECOND_CLAUSE.search(_with_stand_in(task, strange)))


def _repeats_a_reply(task: Task, reply: str) -> bool:
    said = set(words(reply))
    earlier = (set(words(one.content)) for one in task.conversation if one.role == "assistant")
    return any(len(said & one) >= _SAME_WORDS * len(said) for one in earlier)


def _is_blind(draft: Draft) -> bool:
    return draft.way is not None and draft.way.prefix == _ECHOED_STAND_IN


def _is_whole(blind: Draft, added: str, may_lose: bool) -> bool:
    """Ended at the stand-in, it may lose an answer, or leave an action open."""
    is_cut = blind.ran_on and (may_lose or added.count("*") % 2)
    return bool(added.strip() if blind.ending == "stop" else whole_sentences(added)) and not is_cut


def _echo(task: Task, strange: Strange) -> tuple[str, str]:
    """It tells which part of a message is strange, but turn after turn it would be a tic. With its record."""
    name = _name_in(task, strange)
    is_tic = any(starmap(_echoes, pairwise(task.messages[-5:]))) and not asks_more(task, strange)
    if not name or is_tic:
        return "", f"did not show the model strange words: {strange.words}"
    echo = f"{name.capitalize() if name.islower() else name}?"
    return echo, f"echoed a strange word, which the model was not shown: {name}"


def _echoes(said: Message, reply: Message) -> bool:
    opening, mark, _ = reply.content.partition("?")
    is_short = 0 < len(words(opening)) <= _MOST_WORDS_IN_A_NAME
    return reply.role == "assistant" and bool(mark) and is_short and opening.lower() in said.content.lower()


def _name_in(task: Task, strange: Strange) -> str:
    """As the message has it, or nothing if the strange part is more than a name."""
    found = _mentions(task, strange).search(task.request)
    length = len(words(found[0])) if found else 0
    return (
        found[0] if found and 0 < length <= min(_MOST_WORDS_IN_A_NAME, len(words(task.request)) - 1) else ""
    )


def _mentions(task: Task, strange: Strange) -> regex.Pattern[str]:
    """The model may name a word without the ending that it has in the message."""
    start = rf"(?i)(?<!\w){regex.escape(strange.words)}"
    whole = regex.compile(rf"{start}(?!\w)")
    return whole if whole.search(task.request) else regex.compile(rf"{start}\w*")


def _with_stand_in(task: Task, strange: Strange) -> str:
    """The message as the model is shown it. Strange words that cannot be found stand for all of it."""
    hidden, count = _mentions(task, strange).subn(STAND_IN, task.request)
    return hidden if count else STAND_IN


def _unheard(task: Task, strange: Strange, attempt: int) -> Way:
    mentions, shown = _mentions(task, strange), _with_stand_in(task, strange)
    hint = UNSAYABLE.format(
        name=strange.character,
        manner=IN_PASSING if asks_more(task, strange) else strange.manner(attempt),
        language=_language(task) * (len(words(shown)) < 3),
    )

    def hidden(said: Message) -> Message:
        text = said.content.replace(strange.hint, hint).replace(task.request, shown)
        return replace(said, content=mentions.sub(STAND_IN, text))

    messages = tuple(said if said.role == "system" else hidden(said) for said in task.messages)
    sampling = task.sampling(strange.turn + attempt, varied=attempt > 0)
    echo, act = _echo(task, strange)
    return Way(
        "unheard",
        messages,
        sampling,
        _ECHOED_STAND_IN,
        gap=" ",
        ends_at=_before_stand_in,
        opening=echo,
        act=act,
    )


def _language(task: Task) -> str:
    """Code is in Latin letters whatever its writer speaks, so there the character's own language is taken."""
    own = [said.content for said in task.conversation if said.role == "assistant"] or [task.options.persona]
    language = Language.of(own[-1][-_SAMPLE:]) if task.language.script in ("LATIN", None) else task.language
    return IN_LANGUAGE.format(language.name) if language.name else ""


def _before_stand_in(reply: str) -> int | None:
    said = _SAYS_STAND_IN.search(reply)
    return len(whole_sentences(reply[: said.start()])) if said else None
