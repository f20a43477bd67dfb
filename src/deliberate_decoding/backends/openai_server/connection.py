"""HTTP to one server, and to no other. Every failure leaves here as one of our errors."""

import asyncio
import json
import math
import weakref
from collections.abc import Awaitable, Callable, Generator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any

import httpx2

from deliberate_decoding.backends.openai_server import background
from deliberate_decoding.backends.openai_server.background import Abandoned
from deliberate_decoding.backends.openai_server.credentials import Credentials
from deliberate_decoding.backends.openai_server.failures import Failures
from deliberate_decoding.backends.openai_server.framing import adds_to_completion, objects_in
from deliberate_decoding.backends.openai_server.retrying import PassingError, passing_or_final, tries
from deliberate_decoding.backends.openai_server.silence import Silence, Watch
from deliberate_decoding.core.addresses import Address
from deliberate_decoding.core.errors import DeliberateError, InvalidInputError, ServerError

Body = dict[str, Any]
_Deliver = Callable[[Body], None]
_Read = Callable[[httpx2.Response, Watch, _Deliver], Awaitable[None]]

_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "deliberate-decoding",
}
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100)  # the batch's size is the limit
_MOST_REDIRECTS = 5


class Connection:
    """A route is a path under the base URL, or a URL under `root`."""

    def __init__(
        self, base_url: str, api_key: str | None, timeout: float, max_retries: int, headers: Mapping[str, str]
    ) -> None:
        self._address = Address.parse(base_url)
        if not 0 < timeout < math.inf or max_retries < 0:
            raise InvalidInputError("timeout must be above 0 seconds, and max_retries 0 or more")
        credentials = Credentials(self._address, api_key, headers)
        self.name = f"the server at {self._address.host}"
        self.root = self._address.base.removesuffix("/v1")  # where a server's own routes are, beside OpenAI's
        self.failures = Failures(self.name, credentials)
        self._headers, self._max_retries = _HEADERS | credentials.headers, max_retries
        self._silence = Silence(timeout)
        self._clients: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}
        weakref.finalize(self, _close, self._clients).atexit = False

    def fetch(self, route: str, body: Body | None = None) -> Body:
        """The one JSON object that a route gives. With a body, that is posted."""
        values: list[Body] = list(
            background.delivered_by(partial(self._exchange, route, body, self._read_object))
        )
        return values[0]

    def events(self, route: str, body: Body, abandoned: Abandoned) -> Generator[Body, None, None]:
        """A completion's objects as they come. Once it is abandoned, we hang up and try no more."""
        return background.delivered_by(partial(self._exchange, route, body, self._read_completion), abandoned)

    async def _read_object(self, response: httpx2.Response, _watch: Watch, deliver: _Deliver) -> None:
        value = _json_or_text(await response.aread())
        if isinstance(value, list) and value:  # some servers list their models bare
            value = {"data": value}
        if not isinstance(value, dict):
            raise self.failures.stray(response, "JSON object")
        deliver(value)

    async def _read_completion(self, response: httpx2.Response, watch: Watch, deliver: _Deliver) -> None:
        held: list[Body] = []  # until the reply proves to be a completion, it can still be asked for again
        async with aclosing(objects_in(response)) as events:
            async for event in events:
                if event.get("error"):
                    raise self.failures.complaint(event["error"], None)
                held.append(event)
                if adds_to_completion(event):
                    self._silence.heard(watch)
                while held and watch.began is not None:
                    deliver(held.pop(0))
        if watch.began is None:
            raise self.failures.stray(response, "completion")

    async def _exchange(self, route: str, body: Body | None, read: _Read, deliver: _Deliver) -> None:
        try:
            await tries(self._max_retries)(self._try, route, body, read, deliver)
        except Exception as error:
            failure = error.error if isinstance(error, PassingError) else self.failures.explain(error)
        else:
            return
        raise failure from None  # a traceback would show the server's words unblotted

    async def _try(self, route: str, body: Body | None, read: _Read, deliver: _Deliver) -> None:
        async def send_and_read() -> None:
            async with aclosing(await self._send(route, body)) as response:
                if not response.is_success:
                    raise await self._refusal(response)
                await read(response, watch, deliver)

        failure: DeliberateError
        with self._silence.watching() as watch:
            reading = asyncio.create_task(send_and_read())
            try:
                while (seconds := self._silence.seconds_left(watch)) > 0:
                    await asyncio.wait([reading], timeout=seconds)
                    if reading.done():
                        return reading.result()
                failure = ServerError(f"{self.name} did not answer in {self._silence.timeout} seconds")
            except httpx2.TransportError as error:
                failure = self.failures.explain(error)
            finally:
                reading.cancel()
        raise PassingError(failure) if watch.began is None else failure

    async def _send(self, route: str, body: Body | None) -> httpx2.Response:
        """A redirect is followed only within the server, and only if it keeps the request as it is."""
        client, base, query = self._client(), self._address.base, self._address.query
        url = (base + route if route.startswith("/") else route) + f"?{query}" * bool(query)
        # Half a character, which UTF-8 cannot hold, goes as JSON's escape for it.
        content = body and json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        request = client.build_request("POST" if body else "GET", url, content=content or None)
        for _ in range(1 + _MOST_REDIRECTS):
            request.url = _Unlogged(request.url, self.failures.credentials)
            response = await client.send(request, stream=True)
            if (onward := response.next_request) is None:
                return response
            await response.aclose()
            if (onward.url.origin, onward.method) != (request.url.origin, request.method):
                raise self.failures.redirect(response.status_code, onward.url)
            request = onward
        raise ServerError(f"{self.name} redirects more than {_MOST_REDIRECTS} times", response.status_code)

    async def _refusal(self, response: httpx2.Response) -> Exception:
        said = _json_or_text(await response.aread())
        complaint = (said.get("error") or said) if isinstance(said, dict) else said
        error = self.failures.complaint(complaint or response.reason_phrase, response.status_code)
        return passing_or_final(error, response)

    def _client(self) -> httpx2.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            self._clients[loop] = httpx2.AsyncClient(headers=self._headers, timeout=None, limits=_LIMITS)
        return self._clients[loop]


class _Unlogged(httpx2.URL):
    """The HTTP client logs each URL as text, and sends it from its parts."""

    def __init__(self, url: httpx2.URL, credentials: Credentials) -> None:
        super().__init__(url)
        self._credentials = credentials

    def __str__(self) -> str:
        return f"{self.scheme}://{self.netloc.decode()}{self._credentials.blotted(self.path)}"

    def join(self, url: httpx2.URL | str) -> httpx2.URL:
        return httpx2.URL(self).join(url)


def _json_or_text(content: bytes) -> object:
    try:
        return json.loads(content)
    except ValueError:
        return content.decode(errors="replace")


def _close(clients: Mapping[asyncio.AbstractEventLoop, httpx2.AsyncClient]) -> None:
    for loop, client in clients.items():
        asyncio.run_coroutine_threadsafe(client.aclose(), loop)
