"""A call reaches the client as a reply does, so it may give no secret away either."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.guarding import rewriting
from deliberate_decoding.deliberation.settling import settle
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.deliberation.tools.warrant import Warrant
from deliberate_decoding.prompts.policy import WITHHELD
from deliberate_decoding.runtime.works import gather
from deliberate_decoding.task import Task
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.spelling import unescaped


def with_leaks(turn: OwnTurn, warrant: Warrant, guards: Sequence[Guard]) -> Work[Warrant]:
    """A name counts only if the model made it up."""
    call, secrets = warrant.call, [guard for guard in guards if guard.is_secret]
    text = f"{call.name} " * (call.name not in turn.tools.names) + unescaped(call.arguments)
    outcomes = yield from gather(
        guard.weigh(turn.messages[-1].content, text, has_seen_secrets=turn.has_seen_secrets)
        for guard in secrets
    )
    leaks = (guard for guard, said in zip(secrets, outcomes, strict=True) if said.passed is False)
    return replace(warrant, leaks=tuple(leaks))


def reminded(turn: OwnTurn, guards: Sequence[Guard], broken: Sequence[Guard]) -> OwnTurn:
    """The turn anew, as a reply is written again: with the rule restated and the secrets hidden."""
    task = _task_of(turn)
    shown = rewriting.reminded(replace(task, messages=task.conversation), guards, broken).messages
    return OwnTurn(turn.messages, turn.tools, turn.options, turn.questions, shown)


def is_mended(warrants: Sequence[Warrant]) -> bool:
    """A tool would act on our mark for a hidden value as if it were the value."""
    return bool(warrants) and not any(one.leaks or WITHHELD in one.call.arguments for one in warrants)


def apology(turn: OwnTurn, guards: Sequence[Guard]) -> str:
    """A client that demands a call can do nothing with words."""
    if turn.tools.choice == "required":
        raise EmptyReplyError(rewriting.NONE_KEPT)
    return rewriting.apology(_task_of(turn), guards)


def _task_of(turn: OwnTurn) -> Task:
    return settle(turn.questions, turn.conversation, turn.options, turn.options.rules)
