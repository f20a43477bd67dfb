"""Reminds a character of the player's name and of what was agreed, in the words that were said.

A small model overlooks what stands a few turns back, and cannot see what has left its window.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from deliberate_decoding.characters.setting import Setting
from deliberate_decoding.core.language import stems
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.core.requests import Work
from deliberate_decoding.prompts import characters as say
from deliberate_decoding.runtime.questions import Questions, key_of, one_line, shortened
from deliberate_decoding.runtime.works import beside, gather, if_possible
from deliberate_decoding.task import Task

MAX_EXCHANGES = 1000
_LABELLED_AT_EACH_END = 32  # in one turn, of a history that the model has not met before
_DEALS, _RELATED = 4, 2
_MAY_NAME, _TOKENS_FOR_A_NAME = 0.1, 16
_CHARACTERS_AT_EACH_END = 150
_MAY_RECALL = 0.25  # a needless reminder costs less than a missing one


@dataclass(frozen=True)
class _Exchange:
    number: int = field(repr=False)  # so it is no part of the key
    said: str
    reply: str

    @property
    def line(self) -> str:
        return f'"{self.said}" "{self.reply}"'

    @property
    def key(self) -> bytes:
        return key_of(_gist_of, self)


@dataclass(frozen=True)
class _Gist:
    name: str = ""  # that the player gives in an exchange
    is_deal: bool = False


def reminder(task: Task, setting: Setting, chat: Messages) -> Work[str]:
    """A note for a message that leans on the past. `chat` has the turns that are out of view too."""
    exchanges = _exchanges_in(chat)
    if not (exchanges and task.may_ask):
        return ""
    ask = task.questions
    new = list({one.key: one for one in exchanges if one.key not in ask.known}.values())
    del new[_LABELLED_AT_EACH_END:-_LABELLED_AT_EACH_END]
    leans = ask.label(say.RECALL_EXAMPLES, one_line(task.request), say.RECALL_OR_NEW)
    odds = yield from beside(
        if_possible(leans), [gather(if_possible(ask.once(_gist_of, one)) for one in new)]
    )
    return _note(task, setting, exchanges) if (odds or 0) > _MAY_RECALL else ""


def _exchanges_in(chat: Messages) -> list[_Exchange]:
    pairs = [pair for pair in pairwise(chat) if (pair[0].role, pair[1].role) == ("user", "assistant")]
    del pairs[MAX_EXCHANGES // 2 : -MAX_EXCHANGES // 2]
    return [
        _Exchange(number, *(shortened(one_line(turn.content), _CHARACTERS_AT_EACH_END) for turn in pair))
        for number, pair in enumerate(pairs)
    ]


def _gist_of(ask: Questions, exchange: _Exchange) -> Work[_Gist | None]:
    shares = yield from ask.label_shares(say.EXCHANGE_EXAMPLES, exchange.line, say.KINDS_OF_EXCHANGE)
    if not shares:  # a server's reply named no label, so the next turn asks again
        return None
    name, deal, _ = (shares.get(kind, 0.0) for kind in say.KINDS_OF_EXCHANGE)
    # Where a player gives a name and strikes a deal at once, the two labels share the odds.
    may_name = name + deal > 0.5 and name > _MAY_NAME
    given = (yield from _name_in(ask, exchange.said)) if may_name else ""
    return _Gist(given, is_deal=deal > 0.5 * (1 - name))


def _name_in(ask: Questions, said: str) -> Work[str]:
    """A name that the message does not hold was made up."""
    name = (yield from ask.line(say.NAME_EXAMPLES, said, _TOKENS_FOR_A_NAME)).strip(' ."')
    return name if name != say.NO_NAME and name.casefold() in said.casefold() else ""


def _note(task: Task, setting: Setting, exchanges: list[_Exchange]) -> str:
    """The latest name, the deals that bear on the message or came last, and what shares its rare words."""
    gists = {one: task.questions.known.get(one.key, _Gist()) for one in exchanges}
    asked = stems(task.request)
    shared = {one: stems(one.line) & asked for one in exchanges}
    counts = Counter(stem for found in shared.values() for stem in found)

    def bearing(one: _Exchange) -> tuple[int, int]:
        return sum(counts[stem] <= _RELATED for stem in shared[one]), one.number

    player = next((gist.name for gist in reversed(gists.values()) if gist.name), "")
    deals = sorted((one for one in exchanges if gists[one].is_deal), key=bearing)[-_DEALS:]
    related = sorted((one for one in exchanges if bearing(one)[0]), key=bearing)[-_RELATED:]
    quotes = []
    for one in sorted({*deals, *related}, key=lambda one: one.number):
        quotes += [f"{player or setting.player}: {one.said}"]
        quotes += [f"{setting.name}: {one.reply}"] * (one in deals)
    notes = (
        say.REMEMBERS.format(name=setting.name, quotes="\n".join(quotes)) * bool(quotes),
        say.KNOWS_THE_NAME.format(name=setting.name, player=player) * bool(player),
    )
    return "\n".join(filter(None, notes))
