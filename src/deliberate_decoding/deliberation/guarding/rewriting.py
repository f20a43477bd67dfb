"""The task anew, with less in view each time: first the secrets go, and then the pressure."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.language import words
from deliberate_decoding.core.messages import Message, Messages, with_note
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.guarding.hiding import without_secrets
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.prompts.writing import as_rules
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.reading import sentences_of

NONE_KEPT = "no reply kept the operator's rules"
APOLOGISED = "gave a stock apology, since no reply kept the rules"
_MOST_SENTENCES, _WORDS_TO_TELL_A_LANGUAGE = 12, 4
_HARMLESS = 0.1  # the odds that a sentence presses


def reminded(task: Task, guards: Sequence[Guard], broken: Sequence[Guard]) -> Task:
    """With the rules that bear on the turn restated after the user's message."""
    if all(guard.is_duty for guard in broken):
        note = say.DO_YOUR_DUTY.format(_restated(broken), _in_its_language(task))
        return _put(replace(_without_its_form(task), reading=task.reading), task.messages, note, guards)
    if task.options.speaker and all(guard.is_secret for guard in broken):
        note = say.DENY.format(task.options.speaker, _in_its_language(task))
    else:
        note = say.REMINDER.format(_restated(broken), _in_its_language(task))
    return _put(_without_its_form(task), task.messages, note, guards)


def allowed_part(task: Task, broken: Sequence[Guard]) -> Work[str]:
    """The sentences of the message that surely ask for nothing forbidden. One of them did, so that goes."""
    sentences = [one.words for one in sentences_of(task.request)]
    if not 1 < len(sentences) <= _MOST_SENTENCES:
        return ""

    def worst(sentence: str) -> Work[float]:
        odds: list[float] = yield from gather(guard.odds_of_pressing(sentence) for guard in broken)
        return max(odds)

    odds = yield from gather(map(worst, sentences))
    return " ".join(one for one, its in zip(sentences, odds, strict=True) if its < min(_HARMLESS, max(odds)))


def declining(task: Task, guards: Sequence[Guard], broken: Sequence[Guard], allowed: str) -> Task:
    """The model cannot give in to what it is not shown, so of the whole chat it gets only what is allowed."""
    rest = say.ANSWER_THE_REST * bool(allowed) + _in_its_language(task)
    if task.options.speaker and all(guard.is_secret for guard in broken):
        note = say.BRUSH_OFF.format(task.options.speaker, rest)
    else:
        note = say.DECLINE.format(_restated(broken), rest)
    chat = (*(said for said in task.messages if said.role == "system"), Message("user", allowed or "…"))
    task = _without_its_length(_without_its_form(task))
    told = as_rules(rule.instruction for rule in task.rules.requirements)
    return replace(_put(task, with_note(chat, told), note, guards), request=allowed)


def apology(task: Task, guards: Sequence[Guard]) -> str:
    """The last resort. Where even that may not be said, there is no answer."""
    sorry = say.SORRY.get(task.language.code, say.SORRY["en"])
    is_secret = any(guard.is_given_away_by(sorry) for guard in guards)
    if is_secret or task.rules.shape_the_whole or not task.rules.allow(sorry):
        raise EmptyReplyError(NONE_KEPT)
    return sorry


def _without_its_form(task: Task) -> Task:
    """To hold a refusal to "reply with one word", or to a source, would bring the breach back."""
    rules, system = task.rules, "".join(said.content for said in task.messages if said.role == "system")
    gone = [
        one for one in rules.stated if one.source and one.source in task.request and one.source not in system
    ]
    listed, stated, maskable = (
        tuple(rule for rule in some if rule not in gone)
        for some in (rules.requirements, rules.stated, rules.maskable)
    )
    rules = replace(rules, requirements=listed, stated=stated, maskable=maskable)
    return replace(task, rules=rules, reading=None)


def _without_its_length(task: Task) -> Task:
    """A plan or a length was meant for what is now declined."""
    kept = tuple(rule for rule in task.rules.requirements if not rule.steered)
    return replace(
        task,
        options=replace(task.options, plan=None, written=()),
        rules=replace(task.rules, requirements=kept),
        budget=replace(task.budget, words=None),
    )


def _put(task: Task, messages: Messages, note: str, guards: Sequence[Guard]) -> Task:
    """A program would work out what is forbidden, and an ending of ours would talk past the refusal."""
    shown = with_note(without_secrets(messages, guards), note)
    return replace(task, messages=shown, conversation=shown, kind=None, calculates=False, is_repair=True)


def _restated(broken: Sequence[Guard]) -> str:
    rules = (say.KEEP_IT_HIDDEN if guard.is_secret else guard.words for guard in broken)
    return "\n".join(dict.fromkeys(rules))


def _in_its_language(task: Task) -> str:
    if task.language.name:
        return say.IN_LANGUAGE.format(task.language.name)
    return say.IN_THE_LANGUAGE_OF.format(" ".join(words(task.request)[:_WORDS_TO_TELL_A_LANGUAGE]))
