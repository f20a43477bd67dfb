"""An agent's request that cannot be deliberated, such as one with images, may be the upstream's to answer."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import anyio
from pydantic import Field

from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.options import Options
from deliberate_decoding.server.endpoint import EVENTS, JSON, Reply
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.requests.chat import ChatRequest
from deliberate_decoding.server.requests.tools import MAX_TOOLS

Relay = Callable[[Json, Callable[[], bool]], Iterator[bytes]]  # it asks whether the client has left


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
        async with self._places:
            # A thread of its own, or slow upstream replies would use up the pool that other requests need.
            thread, left = anyio.CapacityLimiter(1), threading.Event()
            read = partial(next, self._relay(body, left.is_set), b"")
            try:
                while piece := await anyio.to_thread.run_sync(read, abandon_on_cancel=True, limiter=thread):
                    await reply.write(piece, EVENTS if body.get("stream") else JSON)
            finally:
                left.set()


def _uses_tools(body: Json) -> bool:
    messages = body.get("messages")
    turns = [turn for turn in messages if isinstance(turn, dict)] if isinstance(messages, list) else []
    in_history = any(turn.get("role") in ("tool", "function") or turn.get("tool_calls") for turn in turns)
    return bool(body.get("tools") or body.get("functions") or in_history)
