"""Joins the pieces in which a server streams its model's calls of tools."""

from collections.abc import Iterable

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.core.tools import ToolCall

_OPENAIS_OWN = ("index", "id", "type", "function")


def calls_in(pieces: Iterable[Body]) -> tuple[ToolCall, ...]:
    """Pieces of one call share its index. Some servers number every call 0, or not at all."""
    calls: list[list[Body]] = []
    latest: dict[int | None, list[Body]] = {}
    for piece in pieces:
        index = piece.get("index")
        if index not in latest or _starts_another(piece, latest[index]):
            latest[index] = []
            calls.append(latest[index])
        latest[index].append(piece)
    return tuple(map(_joined, calls))


def _starts_another(piece: Body, so_far: list[Body]) -> bool:
    if piece.get("id") and so_far[0].get("id"):
        return bool(piece["id"] != so_far[0]["id"])
    return piece.get("index") is None and bool((piece.get("function") or {}).get("name"))


def _joined(pieces: list[Body]) -> ToolCall:
    functions = [piece.get("function") or {} for piece in pieces]
    return ToolCall(
        next((function["name"] for function in functions if function.get("name")), ""),
        "".join(function.get("arguments") or "" for function in functions),
        next((piece["id"] for piece in pieces if piece.get("id")), ""),
        {name: value for piece in pieces for name, value in piece.items() if name not in _OPENAIS_OWN},
    )
