"""Answers a request's body with one decoder, under the operator's defaults."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import aclosing

import anyio
from starlette.concurrency import run_in_threadpool

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import RequirementResult, Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.server.apis.chat import Chat
from deliberate_decoding.server.apis.exchange import Exchange
from deliberate_decoding.server.endpoint import EVENTS, JSON, Reply
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.requests.works import Prepared

Ready = tuple[Exchange, list[Work[Result]], float]


class Answering:
    def __init__(self, decoder: DeliberateDecoder, model: str, defaults: RunOptions) -> None:
        self._decoder, self._model, self._defaults = decoder, model, defaults

    async def answer(self, api: type[Exchange], body: Json, reply: Reply) -> None:
        try:
            exchange, works, due = await run_in_threadpool(self._prepare, api, body, time.monotonic())
        except InvalidInputError:
            relay = getattr(self._decoder.scheduler.backend, "relay", None)
            if api is Chat and relay and _uses_tools(body) and not body.get("deliberate"):
                return await _pass_on(relay, body, reply)
            raise
        reply.error_line = exchange.error_line
        async with aclosing(self._decoder.pump.follow_all(works, start_by=due)) as events:
            if exchange.requests[0].stream:
                async for line in exchange.lines(events):
                    await reply.write(line.encode(), EVENTS)
            else:
                await reply.write(json.dumps(await exchange.whole(events)).encode(), JSON)
        return None

    async def preview_rules(self, body: Json, reply: Reply) -> None:
        """The body is that of a chat."""

        def work() -> Work[list[RequirementResult]]:
            [request] = Chat(body, self._model).requests
            prepared = Prepared.of(request, self._decoder, self._defaults, time.monotonic())
            return self._decoder.previewing(prepared.messages, **prepared.options)

        rules = await self._decoder.pump.finish(await run_in_threadpool(work))
        listed = [{"text": rule.text, "source": rule.source} for rule in rules]
        await reply.write(json.dumps({"rules": listed}).encode(), JSON)

    def _prepare(self, api: type[Exchange], body: Json, came: float) -> Ready:
        exchange = api(body, self._model)
        first, *others = exchange.requests
        prepared = Prepared.of(first, self._decoder, self._defaults, came)
        alike = [prepared, *(prepared.with_messages(other) for other in others)]
        return exchange, [work for one in alike for work in one.works(first.n)], prepared.due


def _uses_tools(body: Json) -> bool:
    messages = body.get("messages")
    turns = [turn for turn in messages if isinstance(turn, dict)] if isinstance(messages, list) else []
    in_history = any(turn.get("role") in ("tool", "function") or turn.get("tool_calls") for turn in turns)
    return bool(body.get("tools") or body.get("functions") or in_history)


async def _pass_on(
    relay: Callable[[Json, Callable[[], bool]], Iterator[bytes]], body: Json, reply: Reply
) -> None:
    """An agent's request that we cannot deliberate, such as one with images, is the upstream's to answer."""
    # A thread of its own, or slow upstream replies would use up the pool that other requests need.
    thread, left = anyio.CapacityLimiter(1), threading.Event()
    pieces = relay(body, left.is_set)
    try:
        while piece := await anyio.to_thread.run_sync(
            next, pieces, b"", abandon_on_cancel=True, limiter=thread
        ):
            await reply.write(piece, EVENTS if body.get("stream") else JSON)
    finally:
        left.set()
