"""Reads a server's reply to a Choose into odds."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.deltas import Delta
from deliberate_decoding.backends.openai_server.replies import prompt_estimate
from deliberate_decoding.core.requests import Choose, Odds
from deliberate_decoding.core.results import Usage

_WORD = re.compile(r"[^\W_]+")
_ENOUGH_CHARACTERS = 200  # of a reply that was left without a limit, to give it room to reason


@dataclass(frozen=True)
class Reading:
    odds: Odds
    from_logprobs: bool
    strayed: bool  # it was still saying something else when it was cut off


def read_odds(deltas: Iterable[Delta], request: Choose) -> Reading:
    """From the log-probabilities of the first word, or, where there are none, from the word itself.

    After reasoning the model has made up its mind, so the word says all that there is to know.
    """
    text, reasoned, cut_off = "", False, False
    usage = Usage(prompt_estimate(request), completion_tokens=1)
    tokens: list[Body] = []
    for delta in deltas:
        text += delta.text
        tokens += delta.tokens
        reasoned |= delta.shows_reasoning or delta.inline
        if counted := delta.counted:
            usage = Usage(counted.prompt_tokens, counted.cached_tokens, counted.completion_tokens)
        cut_off |= delta.finish == "length" or len(text) > _ENOUGH_CHARACTERS
        if len(text) > _ENOUGH_CHARACTERS:
            break
    said = _option_named(text, request.options)
    strayed = cut_off and not (said or reasoned)
    weights = {} if reasoned else _weights(tokens, request.options)
    if total := sum(weights.values()):
        shares = {option: weight / total for option, weight in weights.items()}
        return Reading(Odds(shares, usage), True, strayed)
    shares = {option: float(option == said) for option in request.options} if said else {}
    return Reading(Odds(shares, usage), False, strayed)


def _weights(tokens: Sequence[Body], options: Sequence[str]) -> dict[str, float]:
    """At the first token that says something, as a model may begin with `**`, or else at the first."""
    weights = dict.fromkeys(options, 0.0)
    telling = (one for one in tokens if _first_word(one["token"]) or _option_named(one["token"], options))
    for candidate in next(chain(telling, tokens), {}).get("top_logprobs") or ():
        if option := _option_named(candidate["token"], options):
            weights[option] += math.exp(candidate["logprob"])
    return weights


def _option_named(text: str, options: Sequence[str]) -> str | None:
    """An option may be a mark, such as an opening quote, and a token may hold only the start of a word."""
    word = _first_word(text)
    marks = [one for one in options if not _first_word(one) and text.lstrip().startswith(one.strip())]
    named = [one for one in options if word and _first_word(one) == word]
    begun = [one for one in options if len(word) > 1 and _first_word(one).startswith(word)]
    found = marks or named or begun
    return found[0] if len(found) == 1 else None


def _first_word(text: str) -> str:
    return next(iter(_WORD.findall(text.casefold())), "")
