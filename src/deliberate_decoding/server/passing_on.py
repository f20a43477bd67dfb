"""An agent's request that cannot be deliberated, such as one with images, may be the upstream's to answer."""

import json
import threading
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from typing import Any

import anyio
from pydantic import Field

from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.options import Options
from deliberate_decoding.server.endpoint import EVENTS, JSON, Reply
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.passed_secrets import keep_secrets, words_in
from deliberate_decoding.server.requests.chat import ChatRequest
from deliberate_decoding.server.requests.tools import MAX_TOOLS

Relay = Callable[[Json, Callable[[], bool]], Iterator[Json]]  # it asks whether the client has left


class _Passable(ChatRequest):
    """An unknown field is refused here too, since it could name another model or lift a limit."""

    tools: list[Any] = Field(default=[], max_length=MAX_TOOLS)
    tool_choice: Any = None
    functions: list[Any] = Field(default=[], max_length=MAX_TOOLS)
    function_call: Any = None
    logprobs: bool = False
    top_logprobs: int = 0


class PassingOn:
    """No setting of the operator's can be kept for such a request, and no format checked in its reply."""

    def __init__(self, decoder: DeliberateDecoder, relay: Relay) -> None:
        self._decoder, self._relay = decoder, relay
        self._places = anyio.Semaphore(decoder.scheduler.batch_size)

    @classmethod
    def of(cls, decoder: DeliberateDecoder, defaults: RunOptions) -> "PassingOn | None":
        """None for a local model, and where the operator has set anything."""
        relay = getattr(decoder.scheduler.backend, "relay", None)
        unset = all(value in (None, (), [], getattr(Options, name, None)) for name, value in defaults.items())
        return cls(decoder, relay) if relay and unset else None

    def takes(self, body: Json) -> bool:
        """It raises for a request that breaks a limit."""
        if not _uses_tools(body) or body.get("deliberate"):
            return False
        options = _Passable.read(meant(body)).options(RunOptions())
        self._decoder.answerer(**options)
        return not options["requirements"]

    async def answer(self, body: Json, reply: Reply) -> None:
        form, kind = ("data: {}\n\n", EVENTS) if body.get("stream") else ("{}", JSON)
        async with aclosing(self._guarded(body)) as events:
            async for event in events:
                await reply.write(form.format(json.dumps(event)).encode(), kind)
        if body.get("stream"):
            await reply.write(form.format("[DONE]").encode(), kind)

    async def _guarded(self, body: Json) -> AsyncGenerator[Json, None]:
        """Where there is a secret to keep, nothing goes out before all of the reply is checked."""
        messages, finish = words_in(body["messages"]), self._decoder.pump.finish
        guards = await finish(await anyio.to_thread.run_sync(self._decoder.guards, messages, Options()))
        secrets, held = [guard for guard in guards if guard.is_secret], list[Json]()
        async with aclosing(self._relayed(body)) as events:
            async for event in events:
                if secrets:
                    held.append(event)
                else:
                    yield event
        if held:
            await finish(keep_secrets(held, messages, secrets))
        for event in held:
            yield event

    async def _relayed(self, body: Json) -> AsyncGenerator[Json, None]:
        async with self._places:
            # A thread of its own, or slow upstream replies would use up the pool that other requests need.
            thread, left = anyio.CapacityLimiter(1), threading.Event()
            events = self._relay(body, left.is_set)

            def read() -> Json | None:
                return next(events, None)

            try:
                while True:
                    event = await anyio.to_thread.run_sync(read, abandon_on_cancel=True, limiter=thread)
                    if event is None:
                        return
                    yield event
            finally:
                left.set()


def _uses_tools(body: Json) -> bool:
    messages = body.get("messages")
    turns = [turn for turn in messages if isinstance(turn, dict)] if isinstance(messages, list) else []
    in_history = any(turn.get("role") in ("tool", "function") or turn.get("tool_calls") for turn in turns)
    return bool(body.get("tools") or body.get("functions") or in_history)
