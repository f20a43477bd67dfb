"""The life of one request: its place in the queue, its reply, and a client that hangs up."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.server.apis.exchange import data_line
from deliberate_decoding.server.errors import Json, RefusedError, error_reply

JSON, EVENTS = "application/json", "text/event-stream"
MAX_VALUES, MAX_DEPTH = 250_000, 100
# A client that reads nothing for this long has hung up.
SEND_SECONDS = 60.0


class Places:
    def __init__(self, count: int) -> None:
        self._count, self._taken = count, 0

    @contextmanager
    def take(self) -> Iterator[None]:
        if self._taken >= self._count:
            raise RefusedError(429, f"{self._count} requests are already open; try again soon")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1


class Reply:
    def __init__(self, send: Send) -> None:
        self._send, self._begun = send, False
        self.error_line: Callable[[Json], str] = data_line  # for an error after the status has gone out

    async def write(self, data: bytes, content_type: str, status: int = 200) -> None:
        if not self._begun:
            self._begun = True
            headers = [(b"content-type", content_type.encode()), (b"cache-control", b"no-store")]
            await self._send_in_time({"type": "http.response.start", "status": status, "headers": headers})
        await self._send_in_time({"type": "http.response.body", "body": data, "more_body": True})

    async def fail(self, error: Exception) -> None:
        status, body = error_reply(error)
        await self.write((self.error_line(body) if self._begun else json.dumps(body)).encode(), JSON, status)

    async def _send_in_time(self, message: Message) -> None:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await self._send(message)
        except TimeoutError:
            raise ClientDisconnect from None


class Endpoint:
    """Bare ASGI, since a reply's status is known only with its first event."""

    def __init__(self, answer: Callable[[Json, Reply], Awaitable[None]], places: Places) -> None:
        self._answer, self._places = answer, places

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reply = Reply(send)
        try:
            with self._places.take():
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


async def _read_body(request: Request) -> Json:
    # A page on another site can post other types to loopback without the browser asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != JSON:
        raise RefusedError(415, f"send the body as {JSON}")
    try:
        body = json.loads(await request.body(), parse_constant=int)  # NaN is not JSON
    except (ValueError, RecursionError):
        raise InvalidInputError("the body is not valid JSON") from None
    if not isinstance(body, dict):
        raise InvalidInputError("the body must be a JSON object")
    _check_shape(body)
    return body


def _check_shape(body: Json) -> None:
    """Checking a request costs time for each of its values, and stack for each level."""
    level: list[Any] = [body]
    left = MAX_VALUES
    for _ in range(MAX_DEPTH):
        holders = [value for value in level if isinstance(value, dict | list)]
        if not holders:
            return
        if (left := left - sum(map(len, holders))) < 0:
            raise RefusedError(413, f"the body holds more than {MAX_VALUES:,} values")
        level = [value for held in holders for value in (held.values() if isinstance(held, dict) else held)]
    raise InvalidInputError(f"the body is nested more than {MAX_DEPTH} deep")
