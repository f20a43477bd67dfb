"""Whether a character's reply keeps to what it can know, in its own voice."""

import regex

from deliberate_decoding.core.candidates import Candidate
from deliberate_decoding.core.language import stem, stems, words
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Work
from deliberate_decoding.requirements.base import WithinWorld
from deliberate_decoding.runtime.questions import one_line, shortened
from deliberate_decoding.runtime.works import gather, if_it_fits
from deliberate_decoding.task import Task
from deliberate_decoding.verify.base import Verdict
from deliberate_decoding.verify.quality import as_score
from deliberate_decoding.verify.setting import fits_setting, odds_of_anachronism

# A wrong doubt about a reply has it written again, so it must be greater than one about a message.
_DOUBT_IN_A_REPLY = 0.5
_EXCHANGE = (
    "Character: {portrait}\n\nSomeone says: {request}\n\n{name} replies: {reply}\n\n"
    "---\n{question} Yes or No."
)
_OWN_VOICE = "Does this reply make sense, and answer what was said in {}'s own voice?"


def keeps_to_world(task: Task, world: WithinWorld, reply: str) -> Work[bool | None]:
    doubt = yield from _doubt_in_reply(task, world, reply)
    return (yield from fits_setting(task, world, doubt, _DOUBT_IN_A_REPLY))


def is_in_character(task: Task, candidate: Candidate) -> Work[Verdict]:
    """A reply that only just passes is still copied in later turns, so the least doubt is sought."""
    if not (world := task.rules.find(WithinWorld)):
        return Verdict()
    voice = _odds_about(task, world, candidate.text, _OWN_VOICE.format(world.name))
    doubt, own_voice = yield from gather([_doubt_in_reply(task, world, candidate.text), voice])
    return Verdict((1 - (doubt or 0)) * as_score([own_voice]))


def _doubt_in_reply(task: Task, world: WithinWorld, reply: str) -> Work[float | None]:
    """To repeat a strange word while asking what it means is no leak. To guess near its meaning is.

    Asked whether a reply guesses, a small model cannot tell, so the words of its own explanation are sought.
    """
    if not task.strange:
        return (yield from odds_of_anachronism(task, world, reply))
    if stems(reply) & task.strange.giveaways:
        return 1.0
    return (yield from odds_of_anachronism(task, world, _without_echoes(reply, task.strange.words)))


def _odds_about(task: Task, world: WithinWorld, reply: str, question: str) -> Work[float | None]:
    if not task.may_ask:
        return None
    asked = _EXCHANGE.format(
        portrait=shortened(world.portrait),
        request=one_line(task.request),
        name=world.name,
        reply=reply,
        question=question,
    )
    return (yield from if_it_fits(task.questions.odds_of_yes((Message("user", asked),))))


def _without_echoes(reply: str, strange: str) -> str:
    heard = {stem(word) for word in words(strange)}
    return regex.sub(r"\w+", lambda word: "…" if stem(word[0]) in heard else word[0], reply)
