"""Finds a thought that has only its closing tag, because the template put the opening one in the prompt.

Until that tag comes, such a thought reads like an answer. So a model's habit is read from its template, where
the server shows that, or else learnt from its replies.
"""

import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import chain, islice

from deliberate_decoding.backends.openai_server.connection import Body, Connection
from deliberate_decoding.backends.openai_server.deltas import THINK_CLOSE, THINK_OPEN, Delta
from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.requests import Generate, ModelRequest

# The start of a model's first long reply is held back for this long, in case a thought ends in it.
GLIMPSE_SECONDS = 0.5
_QUOTES = tuple("`'\"")
_OPENING = Delta(THINK_OPEN)
_MARK = "Qz"


def opens_a_thought(server: Connection, model_name: str, variables: Body) -> bool | None:
    """Whether vLLM's prompt for a new turn ends within one. None if it does not say."""
    messages = [{"role": "user", "content": _MARK}]
    body = {"model": model_name, "messages": messages, "chat_template_kwargs": variables}
    try:
        tokens = server.fetch(f"{server.root}/tokenize", body | {"return_token_strs": True}).get("token_strs")
    except ServerError:  # a proxy may let only OpenAI's routes through
        return None
    _, found, opening = "".join(map(str, tokens or ())).rpartition(_MARK)
    return opening.rfind(THINK_OPEN) > opening.rfind(THINK_CLOSE) if found else None


class UnopenedThoughts:
    """Of one model, with its thinking switched one way."""

    def __init__(self, by_template: bool | None = None) -> None:
        self.expected = self._by_template = by_template

    def are_expected_in(self, request: ModelRequest) -> bool:
        return bool(self.expected) and not request.prefix

    def opened(self, deltas: Iterable[Delta], request: ModelRequest) -> Generator[Delta, None, None]:
        """With the opening tag put in front, where the reply is found to begin in a thought."""
        rest = iter(deltas)
        is_the_topic = any(
            THINK_CLOSE in turn.content for turn in request.messages if turn.role != "assistant"
        )
        if request.prefix or (is_the_topic and not self.expected):
            yield from rest
            return
        for first in rest:
            if first.thought:  # the server sets thoughts apart itself
                self.expected = False
                yield from chain([first], rest)
            elif first.text.strip():
                watched = _Watched(chain([first], rest))
                yield from self._held(watched, request) if self.expected else self._released(watched)
            else:
                yield first

    def _held(self, reply: "_Watched", request: ModelRequest) -> Iterator[Delta]:
        """Until the tag. A reply that the limit cuts off before it was all thought."""
        seen: list[Delta] = []
        for delta in reply:
            seen.append(delta)
            if reply.is_settled:
                break
            yield Delta()
        is_bound = isinstance(request, Generate) and (request.constraint or request.tools)
        is_cut_off = not (reply.is_settled or is_bound) and any(one.finish == "length" for one in seen)
        if reply.ends_a_thought or is_cut_off:
            yield _OPENING
        elif not is_bound and any(one.finish for one in seen):
            self.expected = self._by_template
        yield from chain(seen, reply)

    def _released(self, reply: "_Watched") -> Iterator[Delta]:
        """A tag that comes too late for this reply still tells of the next ones."""
        glimpse = _Glimpse(reply, GLIMPSE_SECONDS if self.expected is None else 0)
        try:
            seen = glimpse.so_far()
            if reply.ends_a_thought:
                self.expected = True
                yield _OPENING
            elif glimpse.is_alive():
                self.expected = self.expected or False
            yield from seen
        finally:
            glimpse.finish()
        for delta in chain(glimpse.after(seen), reply):
            if reply.ends_a_thought:
                self.expected = True
            yield delta


class _Watched(Iterator[Delta]):
    """A reply, with what its first tag has shown."""

    def __init__(self, deltas: Iterator[Delta]) -> None:
        self.is_settled = self.ends_a_thought = False
        self._deltas, self._tail = deltas, ""

    def __next__(self) -> Delta:
        delta = next(self._deltas)
        if not self.is_settled:
            text = self._tail + delta.text
            before, tag, _ = text.partition(THINK_CLOSE)
            is_ordinary = THINK_OPEN in before or before.endswith(_QUOTES)
            self.ends_a_thought = bool(tag) and not is_ordinary
            self.is_settled = bool(tag) or THINK_OPEN in before
            self._tail = text[-len(THINK_CLOSE) :]
        return delta


class _Glimpse(threading.Thread):
    """Reads ahead on a thread of its own, so that a server that stalls cannot keep back what has come."""

    def __init__(self, reply: _Watched, seconds: float) -> None:
        super().__init__(daemon=True)
        self._reply, self._seconds = reply, seconds
        self._seen = list(islice(reply, 1))
        self._is_over = False
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            while not (self._is_over or self._reply.is_settled) and (delta := next(self._reply, None)):
                self._seen.append(delta)
        except Exception as error:
            self._error = error

    def so_far(self) -> Sequence[Delta]:
        if self._seconds:
            self.start()
            self.join(self._seconds)
        self._is_over = True
        return list(self._seen)

    def finish(self) -> None:
        if self.is_alive():
            self.join()

    def after(self, seen: Sequence[Delta]) -> Iterator[Delta]:
        yield from self._seen[len(seen) :]
        if self._error:
            raise self._error
