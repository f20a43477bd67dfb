"""Reads a server's stream into chunks and odds."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from openai.types.chat import ChatCompletionChunk

from deliberate_decoding.core.errors import EmptyReplyError, ServerError
from deliberate_decoding.core.requests import Choose, Chunk, Generate, ModelRequest, Odds
from deliberate_decoding.core.results import Usage

_BYTES_PER_TOKEN = 4
_LONGEST_TOKEN = 24
_WORD = re.compile(rf"\s*\S{{1,{_LONGEST_TOKEN}}}(?:\s+$)?")
_THINK_OPEN, _THINK_CLOSE = "<think>", "</think>"


class Preamble:
    """Takes a think block and an echo of the prefix off the start of a reply."""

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

    def flush(self) -> str:
        """What is still held when the reply ends: it began like the prefix, and was no echo after all."""
        held = self._held or ""
        return "" if held.lstrip().startswith(_THINK_OPEN) or held.strip() == self._prefix.strip() else held


def events_of(stream: Any) -> Iterable[Any]:
    """A stream's events. A server that ignores `stream` sends one object, which becomes one event."""
    if "application/json" not in stream.response.headers.get("content-type", ""):
        return (event for event in stream)
    whole = json.loads(stream.response.read())
    choices = [choice | {"delta": choice.get("message")} for choice in whole["choices"]]
    return [ChatCompletionChunk.construct(choices=choices, usage=whole.get("usage"))]


def read_stream(events: Iterable[Any], request: Generate) -> Iterator[Chunk]:
    """Servers count tokens only at the end, which an abandoned stream never reaches.

    So each chunk carries an estimate, and the last one the difference from the server's own count.
    """
    reply = _Reply(events, request.prefix)
    estimate = Usage(prompt_tokens=_prompt_estimate(request))
    yield Chunk(usage=estimate)
    for number, (text, tokens) in enumerate(reply.pieces(), 1):
        spent = estimate.completion_tokens
        # A piece is one token at least, so only a server that ignores the limit is cut short here.
        if number > request.max_tokens or (spent >= request.max_tokens and reply.exceeds(request.max_tokens)):
            yield Chunk(finish="length")
            return
        usage = Usage(completion_tokens=min(tokens, request.max_tokens - spent))
        estimate += usage
        yield Chunk(text, usage, logprob=reply.take_logprob())
    if not (reply.finish or estimate.completion_tokens):
        raise EmptyReplyError("the server's reply was empty")
    if not reply.finish:
        raise ServerError("the server's reply broke off before its end")
    correction = (reply.counted or estimate) + Usage(-estimate.prompt_tokens, 0, -estimate.completion_tokens)
    yield Chunk(usage=correction, finish="length" if reply.finish == "length" else "stop")


class _Reply:
    """A reply's new text, and what the server has said about it so far."""

    def __init__(self, events: Iterable[Any], prefix: str) -> None:
        self.counted: Usage | None = None
        self.finish: str | None = None
        self._events, self._preamble = events, Preamble(prefix)
        self._logprob = 0.0

    def take_logprob(self) -> float:
        """Of the tokens that have come since it was last taken."""
        logprob, self._logprob = self._logprob, 0.0
        return logprob

    def pieces(self) -> Iterator[tuple[str, int]]:
        for event in self._events:
            self.counted = _usage(event.usage) if event.usage else self.counted
            for choice in event.choices or ():
                self.finish = choice.finish_reason or self.finish
                tokens = (choice.logprobs and choice.logprobs.content) or ()
                self._logprob += sum(token.logprob or 0.0 for token in tokens)
                yield from _split(self._preamble.pass_on((choice.delta and choice.delta.content) or ""))
        yield from _split(self._preamble.flush())

    def exceeds(self, tokens: int) -> bool:
        return self.counted is not None and self.counted.completion_tokens > tokens


def _split(text: str) -> Iterator[tuple[str, int]]:
    """Text with its estimated tokens. A long text goes on word by word, so that a step can end in it."""
    if _is_one_token(text):
        yield from [(text, 1)] if text else []
        return
    owed = 0.0
    for word in _WORD.findall(text):
        owed += _size(word) / _BYTES_PER_TOKEN
        tokens = max(1, round(owed))
        owed -= tokens
        yield word, tokens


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
    text += preamble.flush()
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


def _is_one_token(text: str) -> bool:
    """Most servers send a token at a time, and a single word is taken for one."""
    return len(text.split()) <= 1 and len(text.strip()) <= _LONGEST_TOKEN


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _prompt_estimate(request: ModelRequest) -> int:
    texts = (request.prefix, *(message.content for message in request.messages))
    return math.ceil(sum(map(_size, texts)) / _BYTES_PER_TOKEN)


def _usage(counted: Any) -> Usage:
    details = counted.prompt_tokens_details
    cached = (details and details.cached_tokens) or 0
    return Usage(counted.prompt_tokens or 0, cached, counted.completion_tokens or 0)
