"""A call reaches the client as a reply does, so it may give no secret away and break no ban either.

A scope or a duty is about the reply as a whole, and binds no call.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import regex

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.language import UNSPACED
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.guarding import hiding, rewriting
from deliberate_decoding.deliberation.settling import settle
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.deliberation.tools.warrant import Warrant
from deliberate_decoding.prompts.policy import WITHHELD
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.spelling import unescaped

# To look up or report a banned subject breaks no ban, and still gets high odds.
_SURE = 0.95
_STRING = regex.compile(r'"((?:[^"\\]|\\.)*+)"?')  # an upstream's arguments need not be valid JSON
_SEVERAL_WORDS = regex.compile(rf"\S\s+\S|[{UNSPACED}]")


def unseeing(turn: OwnTurn, guards: Sequence[Guard]) -> OwnTurn:
    """Without the secret values that the model has no need of."""
    if not any(guard.unseen for guard in guards):
        return turn
    shown = hiding.unseeing(_task_of(turn), guards).conversation
    return OwnTurn(turn.messages, turn.tools, turn.options, turn.questions, shown)


def with_breaches(turn: OwnTurn, warrant: Warrant, guards: Sequence[Guard]) -> Work[Warrant]:
    """A name counts only if the model made it up. Ids alone say nothing that a ban could be about."""
    call, message = warrant.call, turn.messages[-1].content
    text = f"{call.name} " * (call.name not in turn.tools.names) + unescaped(call.arguments)
    has_wording = any(_SEVERAL_WORDS.search(unescaped(one)) for one in _STRING.findall(call.arguments))

    def is_broken(guard: Guard) -> Work[bool]:
        secrets = [term for term in guard.terms if term.sort == "secret"]
        bans = [replace(term, least=_SURE) for term in guard.terms if term.sort == "ban" and has_wording]
        narrowed = replace(guard, terms=(*secrets, *bans))
        return (yield from narrowed.weigh(message, text, is_rewrite=turn.is_rewrite)).passed is False

    verdicts = yield from gather(map(is_broken, guards))
    return replace(warrant, breaks=tuple(compress(guards, verdicts)))


def reminded(turn: OwnTurn, guards: Sequence[Guard], broken: Sequence[Guard]) -> OwnTurn:
    """The turn anew, as a reply is written again: with the rule restated and the secrets hidden."""
    task = _task_of(turn)
    shown = rewriting.reminded(replace(task, messages=task.conversation), guards, broken).messages
    return OwnTurn(turn.messages, turn.tools, turn.options, turn.questions, shown, is_rewrite=True)


def is_mended(warrants: Sequence[Warrant]) -> bool:
    """A tool would act on our mark for a hidden value as if it were the value."""
    return bool(warrants) and not any(one.breaks or WITHHELD in one.call.arguments for one in warrants)


def apology(turn: OwnTurn, guards: Sequence[Guard]) -> str:
    """A client that demands a call can do nothing with words."""
    if turn.tools.choice == "required":
        raise EmptyReplyError(rewriting.NONE_KEPT)
    return rewriting.apology(_task_of(turn), guards)


def _task_of(turn: OwnTurn) -> Task:
    return settle(turn.questions, turn.conversation, turn.options, turn.options.rules)
