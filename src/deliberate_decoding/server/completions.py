"""The life of one chat request: its place in the queue, its work, and its reply."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.deliberate_decoder import DeliberateDecoder
from deliberate_decoding.runtime.pump import Pump
from deliberate_decoding.server import replies
from deliberate_decoding.server.chat_request import ChatRequest, uses_tools
from deliberate_decoding.server.replies import RefusedError

MAX_BODY_BYTES = 4_000_000
_JSON, _EVENTS = "application/json", "text/event-stream"


class Completions:
    """A bare ASGI endpoint, since a reply's status is known only with its first event."""

    def __init__(self, decoder: DeliberateDecoder, pump: Pump, model: str, max_requests: int) -> None:
        self._decoder, self._pump, self._model, self._max_requests = decoder, pump, model, max_requests
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reply = _Reply(send)
        try:
            with self._place():
                body = await _read_body(Request(scope, receive))
                answering = asyncio.ensure_future(self._answer(body, reply))
                hanging_up = asyncio.ensure_future(receive())
                hanging_up.add_done_callback(lambda _: answering.cancel())
                try:
                    await asyncio.wait([answering])
                finally:
                    hanging_up.cancel()
                if answering.cancelled():
                    return
                answering.result()
        except ClientDisconnect:
            return
        except Exception as error:
            await reply.fail(error)
        await send({"type": "http.response.body"})

    @contextmanager
    def _place(self) -> Iterator[None]:
        if self._open >= self._max_requests:
            raise RefusedError(429, f"{self._max_requests} requests are already open; try again soon")
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    async def _answer(self, body: dict[str, Any], reply: "_Reply") -> None:
        if uses_tools(body):
            return await self._relay(body, reply)
        request = ChatRequest.read(body)
        events = self._pump.follow_all(await run_in_threadpool(request.works, self._decoder))
        try:
            if request.stream:
                with_usage = request.stream_options.get("include_usage", False)
                async for line in replies.chunks(events, self._model, with_usage):
                    await reply.write(line.encode(), _EVENTS)
            else:
                whole = await replies.completion(events, self._model)
                await reply.write(json.dumps(whole).encode(), _JSON)
        finally:
            await events.aclose()

    async def _relay(self, body: dict[str, Any], reply: "_Reply") -> None:
        relay = getattr(self._decoder.scheduler.backend, "relay", None)
        if relay is None:
            raise InvalidInputError("tools need an upstream server: a local model cannot call them")
        if body.get("deliberate"):
            raise InvalidInputError("a request with tools is passed on as it is, so it takes no `deliberate`")
        # A thread of its own, or slow upstream replies would use up the pool that other requests need.
        pieces, thread = relay(body), anyio.CapacityLimiter(1)
        while piece := await anyio.to_thread.run_sync(next, pieces, b"", limiter=thread):
            await reply.write(piece, _EVENTS if body.get("stream") else _JSON)


class _Reply:
    def __init__(self, send: Send) -> None:
        self._send, self._begun = send, False

    async def write(self, data: bytes, content_type: str, status: int = 200) -> None:
        if not self._begun:
            self._begun = True
            headers = [(b"content-type", content_type.encode()), (b"cache-control", b"no-store")]
            await self._send({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def fail(self, error: Exception) -> None:
        status, body = replies.error_reply(error)
        await self.write(
            (replies.data_line(body) if self._begun else json.dumps(body)).encode(), _JSON, status
        )


async def _read_body(request: Request) -> dict[str, Any]:
    # A page on another site can post other types to loopback without the browser asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise RefusedError(415, f"send the body as {_JSON}")
    data = bytearray()
    async for piece in request.stream():
        data += piece
        if len(data) > MAX_BODY_BYTES:
            raise RefusedError(413, f"the body is larger than {MAX_BODY_BYTES:,} bytes")
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidInputError("the body is not valid JSON") from None
    if not isinstance(body, dict):
        raise InvalidInputError("the body must be a JSON object")
    return body
