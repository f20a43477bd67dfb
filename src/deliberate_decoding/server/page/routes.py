"""Serves the page's files, and does for it what a browser cannot. Answers come from the chat API."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError

from deliberate_decoding.characters.card_files import BUILT_IN
from deliberate_decoding.characters.character import Character
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.documents.files import read_document
from deliberate_decoding.requirements.schema_wrappers import unwrapped
from deliberate_decoding.server.errors import Json, RefusedError
from deliberate_decoding.server.page.markdown import as_html

MAX_MARKDOWN_CHARACTERS = 50_000
_LONGEST_SUMMARY = 400
# Any other keyword binds one kind of value only, and is a likely name for a field of a sample.
_SHAPING_KEYWORDS = {"type", "properties", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"}
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {f"/page/{file.name}": file for file in _STATIC.iterdir() if file.suffix in _TYPES}
_FILES["/"] = _FILES.pop("/page/index.html")
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# A browser sends no key when it opens a page.
OPEN_PATHS = frozenset(_FILES)

Body = TypeVar("Body", bound=BaseModel)


class _Markdown(BaseModel):
    text: str = Field(max_length=MAX_MARKDOWN_CHARACTERS)


class _Form(BaseModel):
    given: Any


def page_routes(model: str, defaults: RunOptions) -> APIRouter:
    router = APIRouter()
    # Its own few threads, or a busy page would use up the pool that chat requests need.
    in_thread = partial(anyio.to_thread.run_sync, limiter=anyio.CapacityLimiter(2))
    for path in _FILES:
        router.add_api_route(path, _file(_FILES[path]))

    @router.get("/page/setup")
    def setup() -> Json:
        characters = [_summary(Character.load(file)) | {"id": name} for name, file in BUILT_IN.items()]
        own = defaults.get("character")
        return {
            "model": model,
            "characters": characters,
            "character": own and {"name": own.name, "about": "", "greeting": own.greeting},
            "effort": defaults.get("effort"),
            "max_tokens": defaults.get("max_tokens"),
        }

    @router.post("/page/markdown")
    async def markdown(request: Request) -> Json:
        return {"html": await in_thread(as_html, (await _read(request, _Markdown)).text)}

    @router.post("/page/schema")
    async def schema(request: Request) -> Json:
        _refuse_a_sample((await _read(request, _Form)).given)
        return {}

    @router.post("/page/card")
    async def card(request: Request, name: str = "") -> Json:
        data = await _body(request, "application/octet-stream")
        return await in_thread(_read_card, data, name)

    @router.post("/page/document")
    async def document(request: Request, name: str = "") -> Json:
        data = await _body(request, "application/octet-stream")
        return await in_thread(_read_document, data, name)

    return router


def _file(path: Path) -> Any:
    content = path.read_bytes()

    async def send() -> Response:
        return Response(content, media_type=_TYPES[path.suffix], headers=_HEADERS)

    return send


async def _body(request: Request, content_type: str) -> bytes:
    # A page on another site can post a form's types to loopback without the browser asking first.
    if request.headers.get("content-type") != content_type:
        raise RefusedError(415, f"send the body as {content_type}")
    return await request.body()


async def _read(request: Request, shape: type[Body]) -> Body:
    try:
        return shape.model_validate_json(await _body(request, "application/json"))
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(": ".join([*map(str, first["loc"]), first["msg"]])) from None


def _refuse_a_sample(given: Any) -> None:
    """A sample of the answer is a valid schema too, but one that any answer would meet."""
    schema = unwrapped(given)
    if not (isinstance(schema, dict) and schema.keys() & _SHAPING_KEYWORDS):
        raise InvalidInputError(
            "the schema in Settings gives no type, so it would not hold the answer to a form. "
            "In place of a sample of the answer, write a schema, such as "
            '{"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}'
        )


@contextmanager
def _uploaded(data: bytes, name: str) -> Iterator[Path]:
    """Of the file's name only the ending is used, which tells the formats apart."""
    ending = "".join(filter(str.isalnum, Path(name).suffix[:10]))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"upload.{ending or 'txt'}")
        file.write_bytes(data)
        try:
            yield file
        except InvalidInputError as error:
            raise InvalidInputError(str(error).replace(str(file), name[:80])) from None


def _read_document(data: bytes, name: str) -> Json:
    with _uploaded(data, name) as file:
        return {"text": read_document(file)}


def _read_card(data: bytes, name: str) -> Json:
    with _uploaded(data, name) as file:
        character = Character.load(file)
    fields = character.stored(in_use_only=True)
    if not is_text(json.dumps(fields, ensure_ascii=False)):
        raise InvalidInputError("the card is not valid Unicode text")
    return _summary(character) | {"fields": fields}


def _summary(character: Character) -> Json:
    about = character.fill(character.description or character.scenario or character.personality)
    shortened = about if len(about) <= _LONGEST_SUMMARY else f"{about[:_LONGEST_SUMMARY]}…"
    return {"name": character.name, "about": shortened, "greeting": character.greeting}
