"""The routes, and the key that guards them."""

import secrets
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from deliberate_decoding.characters.card_files import BUILT_IN
from deliberate_decoding.deliberate_decoder import DeliberateDecoder
from deliberate_decoding.runtime.pump import Pump
from deliberate_decoding.server.completions import Completions
from deliberate_decoding.server.replies import Json, RefusedError, error_reply

_PAGE = Path(__file__).with_name("page.html")
_OPEN_PATHS = ("/", "/health")
_NO_NETWORK = "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; style-src 'unsafe-inline'"


def create_app(decoder: DeliberateDecoder, model: str, api_key: str | None, max_requests: int) -> FastAPI:
    pump = Pump(decoder.scheduler)

    app = FastAPI(openapi_url=None)
    app.router.routes.append(
        Route("/v1/chat/completions", Completions(decoder, pump, model, max_requests), methods=["POST"])
    )
    if api_key:
        app.add_middleware(_KeyCheck, api_key=api_key)

    @app.get("/v1/models")
    async def models() -> Json:
        return {
            "object": "list",
            "data": [{"id": model, "object": "model", "created": 0, "owned_by": "deliberate"}],
        }

    @app.get("/health")
    async def health() -> Json:
        return {"status": "ok"}

    @app.get("/")
    async def page() -> HTMLResponse:
        characters = "".join(f"<option>{name}</option>" for name in BUILT_IN)
        html = _PAGE.read_text(encoding="utf-8").replace("<!-- characters -->", characters)
        return HTMLResponse(html, headers={"content-security-policy": _NO_NETWORK})

    @app.exception_handler(HTTPException)
    async def no_such_route(_: Request, error: HTTPException) -> JSONResponse:
        return _refusal(error.status_code, error.detail)

    return app


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse(error_reply(RefusedError(status, message))[1], status)


class _KeyCheck:
    def __init__(self, app: ASGIApp, api_key: str) -> None:
        self._app, self._key = app, api_key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in _OPEN_PATHS:
            given = Headers(scope=scope).get("authorization", "").partition(" ")[2]
            if not secrets.compare_digest(given.encode("latin-1"), self._key):
                await _refusal(401, "the API key is missing or wrong")(scope, receive, send)
                return
        await self._app(scope, receive, send)
