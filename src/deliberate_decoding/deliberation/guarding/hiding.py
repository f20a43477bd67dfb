"""Takes secrets out of what the model is shown."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import regex

from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.prompts.policy import WITHHELD
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.spelling import spells

_IN_A_WORD = rf"[^\W_{UNSPACED}]"


def unseeing(task: Task, guards: Sequence[Guard]) -> Task:
    """For the first draft, without the values that it has no need of."""
    if not (values := [value for guard in guards for value in guard.unseen]):
        return task
    hide = partial(_without_values, values=values)
    return replace(
        task,
        messages=_each(task.messages, hide),
        conversation=_each(task.conversation, hide),
        request=hide(task.request),
    )


def without_secrets(messages: Messages, guards: Sequence[Guard]) -> Messages:
    """For a rewrite. Around a code or a price there are often public ones, so only the value is taken out."""

    def hide(text: str) -> str:
        for sentence in (one for guard in guards if not guard.is_all_in_figures for one in guard.hidden):
            text = regex.sub(r"\s+".join(map(regex.escape, sentence.split())), "", text)
        return _without_values(text, [value for guard in guards for value in guard.values])

    return _each(messages, hide)


def _each(messages: Messages, hide: Callable[[str], str]) -> Messages:
    return tuple(replace(one, content=hide(one.content), sequel=_each(one.sequel, hide)) for one in messages)


def _without_values(text: str, values: Sequence[str]) -> str:
    for value in sorted(values, key=len, reverse=True):  # one may hold another
        text = _without(text, value)
    return text


def _without(text: str, value: str) -> str:
    """A longer word goes too if it spells the value, as a declined name does."""

    @cache
    def shown(word: str) -> str:
        return WITHHELD if len(word) == len(value) or spells(word, value, ()) else word

    before, after = (_IN_A_WORD if regex.match(_IN_A_WORD, end) else "" for end in (value[0], value[-1]))
    pattern = f"(?<!{before})" * bool(before) + regex.escape(value) + f"{after}*" * bool(after)
    return regex.sub(pattern, lambda found: shown(found[0]), text, flags=regex.IGNORECASE)
