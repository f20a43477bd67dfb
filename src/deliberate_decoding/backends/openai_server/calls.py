"""Joins the pieces in which a server streams its model's calls of tools."""

import json
from collections.abc import Iterable

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.deltas import with_whole_characters
from deliberate_decoding.core.tools import ToolCall

_OPENAIS_OWN = ("index", "id", "type", "function")


def calls_in(pieces: Iterable[Body]) -> tuple[ToolCall, ...]:
    """Pieces of one call share its index. Some servers number every call 0, or not at all."""
    calls: list[list[Body]] = []
    latest: dict[int | None, list[Body]] = {}
    for piece in pieces:
        index = piece.get("index")
        if index not in latest or _starts_another(piece, latest[index]):
            # A second call of one tool may show only by its arguments, a piece after its name.
            name = _name(piece) or (_name(latest[index][0]) if index in latest and _text(piece) else "")
            piece = piece | {"function": _function(piece) | {"name": name}}
            latest[index] = []
            calls.append(latest[index])
        latest[index].append(piece)
    return tuple(map(_joined, calls))


def _starts_another(piece: Body, so_far: list[Body]) -> bool:
    """A name alone does not tell, since some servers repeat it in every piece."""
    first = so_far[0]
    if _name(piece) and _name(first) and _name(piece) != _name(first):
        return True
    if piece.get("id") and first.get("id"):
        goes_on = _text(piece) and not _name(piece) and not _is_whole(so_far)
        return piece["id"] != first["id"] and not goes_on
    if _name(piece) and _name(first) and not _text(piece):
        return not any(map(_text, so_far))  # a tool that takes no arguments is called twice
    is_announced = _function(so_far[-1]).get("arguments") == {} and not _name(piece)
    return not is_announced and _text(piece).lstrip().startswith("{") and _is_whole(so_far)


def _is_whole(pieces: list[Body]) -> bool:
    try:
        json.loads(_arguments(pieces))
    except (ValueError, RecursionError):
        return False
    return True


def _joined(pieces: list[Body]) -> ToolCall:
    return ToolCall(
        next(filter(None, map(_name, pieces)), ""),
        _arguments(pieces) or "{}",
        next((piece["id"] for piece in pieces if piece.get("id")), ""),
        {name: value for piece in pieces for name, value in piece.items() if name not in _OPENAIS_OWN},
    )


def _arguments(pieces: list[Body]) -> str:
    told = [piece for piece in pieces if _function(piece).get("arguments")] or pieces[:1]
    return with_whole_characters("".join(map(_text, told)))


def _text(piece: Body) -> str:
    """Some servers give the arguments as an object, and not as its text."""
    given = _function(piece).get("arguments")
    return given or "" if isinstance(given, str | None) else json.dumps(given, ensure_ascii=False)


def _name(piece: Body) -> str:
    return _function(piece).get("name") or ""


def _function(piece: Body) -> Body:
    return piece.get("function") or {}


def with_named_tool_alone(body: Body) -> Body:
    """For a server that cannot be told which tool to call, but only that it must call one."""
    if not isinstance(choice := body.get("tool_choice"), dict):
        return body
    tools = [tool for tool in body.get("tools", ()) if _name(tool) == _name(choice)]
    return body | {"tools": tools, "tool_choice": "required"}
