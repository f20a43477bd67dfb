"""Finds the objects in a reply's bytes, and tells those of a completion from keep-alives and strays."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from typing import Any

import httpx2

_EVENTS = "text/event-stream"
_SECONDS_TO_CLOSE = 0.1


async def objects_in(response: httpx2.Response) -> AsyncGenerator[dict[str, Any], None]:
    """From server-sent events, lines of JSON, or a single one."""
    kind = response.headers.get("content-type", "").lower()
    if "ndjson" in kind:
        values = _lines(response)
    elif "application/json" in kind:
        values = _whole(response)
    else:
        values = _server_sent(response)
    async for value in values:
        if isinstance(value, dict):
            yield value


def adds_to_completion(event: dict[str, Any]) -> bool:
    """Whether it holds something that the model wrote, or its ending, in OpenAI's form or in Ollama's."""
    choices = event.get("choices")
    if isinstance(choices, list):
        return any(_adds(choice) for choice in choices if isinstance(choice, dict))
    said = event.get("message")
    wrote = isinstance(said, dict) and any(map(said.get, ("content", "thinking", "tool_calls")))
    return bool(wrote or event.get("logprobs") or event.get("done") is True)


def _adds(choice: dict[str, Any]) -> bool:
    said = choice.get("delta") or choice.get("message")
    wrote = isinstance(said, dict) and any(value for name, value in said.items() if name != "role")
    logprobs = choice.get("logprobs")
    tokens = isinstance(logprobs, dict) and logprobs.get("content")
    is_chat = isinstance(said, dict) or not choice.get("text")  # and no completion of bare text
    return is_chat and bool(wrote or tokens or choice.get("finish_reason"))


async def _whole(response: httpx2.Response) -> AsyncIterator[object]:
    with suppress(ValueError):  # what is no JSON holds no objects
        yield json.loads(await response.aread())


async def _lines(response: httpx2.Response) -> AsyncIterator[object]:
    """The HTTP client's own lines also end at characters that JSON strings may hold."""
    rest = b""
    async for piece in response.aiter_bytes():
        *lines, rest = (rest + piece).split(b"\n")
        for line in filter(bytes.strip, lines):
            yield json.loads(line)
    if rest.strip():
        yield json.loads(rest)


async def _server_sent(response: httpx2.Response) -> AsyncIterator[object]:
    # Some servers call their events plain text, and the reader insists on the type and heeds its charset.
    unlabelled = httpx2.Response(
        200, headers={"content-type": _EVENTS}, content=response.aiter_bytes(), request=response.request
    )
    events = aiter(httpx2.EventSource(unlabelled, max_event_size=None))
    async for event in events:
        if event.data.startswith("[DONE]"):
            break
        if event.data.strip():
            value = event.json()
            is_bare_error = event.event == "error" and not (isinstance(value, dict) and "error" in value)
            yield {"error": value} if is_bare_error else value
    # A connection can be used again only if it was read to its end, which a server may never send.
    with suppress(TimeoutError, httpx2.TransportError):
        async with asyncio.timeout(_SECONDS_TO_CLOSE):
            async for _ in events:
                pass
