"""Reads a server's stream into chunks and odds."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.requests import Choose, Chunk, Generate, ModelRequest, Odds
from deliberate_decoding.core.results import Usage

_BYTES_PER_TOKEN = 4
_THINK_OPEN, _THINK_CLOSE = "<think>", "</think>"


class Preamble:
    """Takes off what a reply may start with that is not new text: a think block, and an echo of the prefix."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._held: str | None = ""

    def pass_on(self, text: str) -> str:
        if self._held is None:
            return text
        held = self._held = self._held + text
        if held.lstrip().startswith(_THINK_OPEN):
            if _THINK_CLOSE not in held:
                return ""
            held = held.partition(_THINK_CLOSE)[2].lstrip()
        echo = self._prefix.strip()
        if _THINK_OPEN.startswith(held.lstrip()) or self._prefix.lstrip().startswith(held.lstrip()):
            return ""
        self._held = None
        if echo and held.lstrip().startswith(echo):
            return held.lstrip()[len(echo) :].removeprefix(self._prefix[len(self._prefix.rstrip()) :])
        return held


def read_stream(events: Iterable[Any], request: Generate) -> Iterator[Chunk]:
    """Servers count tokens only at the end, which an abandoned stream never reaches.

    So each chunk carries an estimate, and the last one the difference from the server's own count.
    """
    preamble = Preamble(request.prefix)
    estimate = Usage(prompt_tokens=_prompt_estimate(request))
    yield Chunk(usage=estimate)
    counted, finish = None, None
    for event in events:
        counted = event.usage or counted
        for choice in event.choices or ():
            finish = choice.finish_reason or finish
            if choice.delta and (text := preamble.pass_on(choice.delta.content or "")):
                tokens = min(_tokens_in(text), request.max_tokens - estimate.completion_tokens)
                usage = Usage(completion_tokens=tokens)
                estimate += usage
                yield Chunk(text, usage)
    if not (finish or estimate.completion_tokens):
        raise ServerError("the server's reply was empty")
    exact = _usage(counted) if counted else estimate
    correction = exact + Usage(-estimate.prompt_tokens, 0, -estimate.completion_tokens)
    yield Chunk(usage=correction, finish="length" if finish == "length" else "stop")


def read_odds(events: Iterable[Any], request: Choose) -> Odds:
    """From the log-probabilities of the first word, or, where there are none, from the word itself."""
    preamble, text = Preamble(request.prefix), ""
    usage = Usage(_prompt_estimate(request), completion_tokens=1)
    tokens: list[Any] = []
    for event in events:
        usage = _usage(event.usage) if event.usage else usage
        for choice in event.choices or ():
            text += preamble.pass_on((choice.delta and choice.delta.content) or "")
            tokens += (choice.logprobs and choice.logprobs.content) or ()
    options = {_first_word(option): option for option in request.options}
    if _first_word(text) not in options:
        return Odds({}, usage)
    weights = dict.fromkeys(request.options, 0.0)
    deciding = next((token for token in tokens if _first_word(token.token) == _first_word(text)), None)
    for candidate in (deciding and deciding.top_logprobs) or ():
        if option := options.get(_first_word(candidate.token)):
            weights[option] += math.exp(candidate.logprob)
    if not any(weights.values()):
        weights[options[_first_word(text)]] = 1.0
    return Odds({option: weight / sum(weights.values()) for option, weight in weights.items()}, usage)


def _first_word(text: str) -> str:
    return next(iter(re.findall(r"[^\W_]+", text.casefold())), "")


def _tokens_in(text: str) -> int:
    """Most servers send a token at a time, and a single word is taken for one."""
    size = len(text.encode(errors="replace"))
    return 1 if len(text.split()) <= 1 and size <= 24 else math.ceil(size / _BYTES_PER_TOKEN)


def _prompt_estimate(request: ModelRequest) -> int:
    return sum(map(_tokens_in, (request.prefix, *(message.content for message in request.messages))))


def _usage(counted: Any) -> Usage:
    details = counted.prompt_tokens_details
    cached = (details and details.cached_tokens) or 0
    return Usage(counted.prompt_tokens or 0, cached, counted.completion_tokens or 0)
