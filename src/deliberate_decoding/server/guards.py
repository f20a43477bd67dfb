"""What a request must pass before it reaches a route."""

import asyncio
import ipaddress
import secrets
from collections.abc import Collection, Mapping

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deliberate_decoding.server.errors import RefusedError, refusal

MAX_BODY_BYTES = 4_000_000
UPLOAD_SECONDS = 30.0
# Large uploads share this much memory. A small one is always taken, so stalled ones shut no one out.
_ALL_UPLOADS_BYTES, _SMALL_UPLOAD_BYTES = 256_000_000, 256_000
# No one on the internet can make these names lead here. Containers reach their host by the last two.
_LOCAL_NAMES = ("localhost", "host.docker.internal", "host.containers.internal")


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host in _LOCAL_NAMES or host.endswith(".localhost")


class HostCheck:
    """A web page can point its own name at loopback, and the browser then lets it use this server."""

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, set(map(_name_in, hosts))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = _name_in(Headers(scope=scope).get("host", "localhost")) if scope["type"] == "http" else None
        if host is None or is_local(host) or host in self._hosts:
            return await self._app(scope, receive, send)
        message = f"this server is not {host[:80]}; start it with --allow-host or --api-key"
        return await refusal(403, message)(scope, receive, send)


def _name_in(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdigit() else host.lower()).removesuffix(".")


class KeyCheck:
    def __init__(self, app: ASGIApp, api_key: str, open_paths: Collection[str]) -> None:
        self._app, self._key, self._open_paths = app, api_key.encode(), open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in self._open_paths:
            given = Headers(scope=scope).get("authorization", "").partition(" ")[2]
            if not secrets.compare_digest(given.encode("latin-1"), self._key):
                return await refusal(401, "the API key is missing or wrong")(scope, receive, send)
        return await self._app(scope, receive, send)


class WholeBody:
    """A route is called only once its whole body has come, within limits of size and time."""

    def __init__(self, app: ASGIApp, larger: Mapping[str, int]) -> None:
        self._app, self._larger = app, larger
        self._held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            unread = [await self._read(Request(scope, receive))]
        except ClientDisconnect:
            return None
        except RefusedError as error:
            return await refusal(error.status, str(error))(scope, receive, send)

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        return await self._app(scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        most, data = self._larger.get(request.scope["path"], MAX_BODY_BYTES), bytearray()
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for piece in request.stream():
                    data += piece
                    self._held += len(piece)
                    if len(data) > most:
                        raise RefusedError(413, f"the body is larger than {most:,} bytes")
                    if len(data) > _SMALL_UPLOAD_BYTES and self._held > _ALL_UPLOADS_BYTES:
                        raise RefusedError(429, "too many large uploads are under way; try again soon")
        except TimeoutError:
            raise RefusedError(408, f"the body did not come within {UPLOAD_SECONDS:g} seconds") from None
        finally:
            self._held -= len(data)
        return bytes(data)
