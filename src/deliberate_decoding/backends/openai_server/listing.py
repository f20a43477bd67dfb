"""Finds out from a server's list of models which one is meant, and what kind of server it is."""

from dataclasses import dataclass
from typing import Any

from deliberate_decoding.backends.openai_server import ollama
from deliberate_decoding.backends.openai_server.connection import Body, Connection
from deliberate_decoding.backends.openai_server.dialects import BY_OWNER, OLLAMA, OPENAI, Dialect
from deliberate_decoding.backends.openai_server.failures import StrayReplyError
from deliberate_decoding.core.errors import InvalidInputError, ServerError

_NO_SUCH_ROUTE = (400, 403, 404, 405, 501)
_WRONG_KEY, _LOADING = 401, 503
_REDIRECTS = range(300, 400)
_MOST_NAMED = 8


@dataclass(frozen=True)
class Listing:
    model_name: str
    dialect: Dialect = OPENAI
    window: int | None = None
    settled: bool = True  # False after a failure that may pass, so that the server is asked again


def look_up(server: Connection, name: str | None) -> Listing:
    try:
        listed = _listed(server)
    except ServerError as error:
        is_down = error.status in (None, _WRONG_KEY, _LOADING) and not isinstance(error, StrayReplyError)
        if is_down or not name:
            raise
        return Listing(name, settled=error.status in _NO_SUCH_ROUTE)  # not every server lists its models
    models = [one for one in listed or () if _is_model(one)]
    name = name or _only_name(server, models)
    named = [model for model in models if model["id"] == name]
    if not (model := next(iter(named or models), None)):
        return Listing(name, settled=bool(listed))  # an empty Ollama may yet be given the model
    if ollama.may_have_listed(model) and _has_ollamas_routes(server):
        return Listing(name, OLLAMA)
    window = model.get("max_model_len") or (model.get("meta") or {}).get("n_ctx")
    is_its_own = isinstance(window, int) and (named or len(models) == 1)
    return Listing(name, BY_OWNER.get(str(model.get("owned_by")), OPENAI), window if is_its_own else None)


def _listed(server: Connection) -> list[Any] | None:
    listed = server.fetch("/models").get("data", "")
    if listed is None or isinstance(listed, list):
        return listed
    raise StrayReplyError(f"{server.name} answered with no list of models")


def _is_model(listed: object) -> bool:
    return isinstance(listed, dict) and isinstance(listed.get("id"), str)


def _only_name(server: Connection, models: list[Body]) -> str:
    names: list[str] = [model["id"] for model in models]
    if len(names) == 1:
        return names[0]
    shown = f": {', '.join(names)}" if 0 < len(names) <= _MOST_NAMED else ""
    raise InvalidInputError(f"name a model: {server.name} lists {len(names)}{shown}")


def _has_ollamas_routes(server: Connection) -> bool:
    """A proxy may let only OpenAI's through."""
    try:
        return "version" in server.fetch(server.root + ollama.VERSION)
    except ServerError as error:
        if isinstance(error, StrayReplyError) or error.status in (*_NO_SUCH_ROUTE, _WRONG_KEY, *_REDIRECTS):
            return False
        raise
