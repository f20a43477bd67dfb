"""Keeps a character to what it can know: a question before the reply is written, and one after."""

import regex

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.language import stem, stems
from deliberate_decoding.core.messages import with_note
from deliberate_decoding.decoding import speaker_wording as wording
from deliberate_decoding.decoding.turn import Turn, Work
from deliberate_decoding.requirements.base import WithinWorld

# What fits a setting is given odds near 0, so even a small doubt tells. A wrong doubt about a message only
# adds a hint, but one about a reply has it written again.
_DOUBT_IN_A_GREETING, _DOUBT_IN_A_MESSAGE, _DOUBT_IN_A_REPLY = 0.1, 0.3, 0.5
_SURE_OF_ANACHRONISM = 0.9
_LONGEST_LINE = 600


def plan_reply(turn: Turn, world: WithinWorld) -> Work[list[str]]:
    """A one-step plan. If the message is beyond the character, the model is told so.

    After a few such replies, a small model copies them for any message. So within a conversation it is
    also told when a message is not beyond the character.
    """
    fits = yield from _message_fits(turn, world)
    turn.beyond_speaker = fits is False
    if turn.beyond_speaker:
        turn.messages = with_note(turn.messages, wording.beyond(world.name))
    elif fits and any(earlier.role == "user" for earlier in turn.messages[:-1]):
        turn.messages = with_note(turn.messages, wording.familiar(world.name))
    return [wording.reply_step(world.name, turn.beyond_speaker)]


def keeps_to_world(turn: Turn, world: WithinWorld, reply: str) -> Work[bool | None]:
    """To repeat a strange word while asking what it means is no leak."""
    line = _without_echoes(reply, turn.request) if turn.beyond_speaker else reply
    doubt = yield from _odds_of_anachronism(turn, world, line)
    return (yield from _verdict(turn, world, doubt, _DOUBT_IN_A_REPLY))


def _message_fits(turn: Turn, world: WithinWorld) -> Work[bool | None]:
    """A middling doubt is often about an everyday question, so it is put to the model in other words."""
    doubt = yield from _odds_of_anachronism(turn, world, turn.request)
    if doubt is not None and _DOUBT_IN_A_MESSAGE < doubt < _SURE_OF_ANACHRONISM:
        new = yield from _odds(turn, wording.date_lines(world.setting), turn.request, wording.AGES)
        if new is not None and new < 0.5:
            return True
    return (yield from _verdict(turn, world, doubt, _DOUBT_IN_A_MESSAGE))


def _verdict(turn: Turn, world: WithinWorld, doubt: float | None, most_doubt: float) -> Work[bool | None]:
    """Whether a line fits. None if the model cannot tell, as one that doubts a greeting cannot."""
    if doubt is None or doubt <= most_doubt:
        return None if doubt is None else True
    control = yield from _odds_of_anachronism(turn, world, wording.CONTROL_LINE)
    return False if control is not None and control <= _DOUBT_IN_A_GREETING else None


def _without_echoes(reply: str, request: str) -> str:
    heard = stems(request)
    return regex.sub(r"\w+", lambda word: "…" if stem(word[0]) in heard else word[0], reply)


def _odds_of_anachronism(turn: Turn, world: WithinWorld, text: str) -> Work[float | None]:
    """Asked outside the role, after examples and a setting that stay cached from turn to turn."""
    examples = wording.label_lines(world.setting, puzzled=turn.beyond_speaker)
    return (yield from _odds(turn, examples, text, wording.LABELS))


def _odds(turn: Turn, examples: str, text: str, labels: tuple[str, ...]) -> Work[float | None]:
    if not turn.abilities.plans or turn.time_used >= 1:
        return None
    try:
        return (yield from turn.label(examples, " ".join(text.split())[:_LONGEST_LINE], labels))
    except PromptTooLongError:
        return None
