"""Which secret values the model may see as it writes. It cannot translate what it is not shown."""

from collections.abc import Sequence
from dataclasses import replace

from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.options import Options
from deliberate_decoding.prompts import policy as say
from deliberate_decoding.requirements.policies import Policy
from deliberate_decoding.runtime.questions import Questions, one_line
from deliberate_decoding.runtime.works import if_it_fits
from deliberate_decoding.verifiers.policy.guard import LIKELY, Guard
from deliberate_decoding.verifiers.policy.reading import Term
from deliberate_decoding.verifiers.policy.spelling import is_an_amount

_CHARACTERS_AT_EACH_SIDE = 600


def with_sight_settled(
    ask: Questions, guards: Sequence[Guard], messages: Messages, options: Options
) -> Work[list[Guard]]:
    if not any(map(_hideable, guards)):
        return list(guards)
    orders = [one.content for one in messages if one.role == "system"]
    orders += [rule.text for rule in options.rules.requirements if isinstance(rule, Policy)]
    said = "\n".join(one.content for one in messages if one.role == "user").casefold()
    turns = [turn.content for one in messages for turn in (one, *one.sequel)]
    facts = [options.material or "", options.context or "", *(one.text for one in options.inserts)]
    told, settled = "\n".join([*orders, *turns, *facts]).casefold(), list[Guard]()
    for guard in guards:
        unseen, seen = list[str](), list[str]()
        for value in (one for one in _hideable(guard) if one.casefold() in told):
            # The user may be giving a password.
            is_needed = value.casefold() in said or (yield from _is_used(ask, "\n".join(orders), value))
            (seen if is_needed else unseen).append(value)
        settled.append(replace(_minding(guard, seen), unseen=tuple(unseen)))
    return settled


def _hideable(guard: Guard) -> list[str]:
    """A character must know her secret. An amount is needed for sums, and code finds it in any language."""
    return [] if guard.is_from_a_card else [one for one in guard.values if not is_an_amount(one)]


def _is_used(ask: Questions, orders: str, value: str) -> Work[bool]:
    """Whether the bot must check a guess, give a clue or the like. In doubt, it may have to."""
    at = orders.casefold().find(value.casefold())
    start = max(0, at - _CHARACTERS_AT_EACH_SIDE)
    if not (passage := one_line(orders[start : start + 2 * _CHARACTERS_AT_EACH_SIDE])):
        return False
    asked = ask.label(say.USE_OF_A_SECRET, passage, say.USES)
    only_keeps = (yield from if_it_fits(asked)) if ask.abilities.plans else None
    return (only_keeps or 0) < LIKELY


def _minding(guard: Guard, seen: Sequence[str]) -> Guard:
    """Nothing says what a caller's `Secret` stands for, so the model is asked about the value itself."""
    if guard.words or not seen:
        return guard
    return replace(
        guard, terms=(Term("secret", say.NAME_IT.format(*seen), values=tuple(seen), least=LIKELY),)
    )
