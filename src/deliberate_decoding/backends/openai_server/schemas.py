"""A schema in the forms that OpenAI's structured outputs take."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

import regex
from referencing.jsonschema import DRAFT202012

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.deltas import Delta

_KEY = "whole_answer"
_OPENING = regex.compile(rf'\s*\{{\s*"{_KEY}"\s*:\s*(?=\S)')
_CLOSING = regex.compile(r"(?r)\s*(?:\}\s*)?\Z")
_DEFINITIONS = ("$defs", "definitions")
_NOT_AT_THE_ROOT = {"anyOf", "oneOf", "allOf", "enum", "const", "not"}
_NOT_STRICT = {"allOf", "oneOf", "not", "if", "patternProperties", "dependentRequired", "dependentSchemas"}


def strictly(schema: Body) -> Body | None:
    """With its objects closed, as strict mode demands. None if that mode would force or bar a named key."""
    closed = deepcopy(schema)
    for part in _parts(closed):
        if part.keys() & _NOT_STRICT or not part.keys() & {"type", "anyOf", "$ref"}:
            return None
        if "properties" in part or "object" in _types(part):
            listed = part.get("properties", {})
            is_open = part.get("additionalProperties", not listed) is not False or "anyOf" in part
            if is_open or set(part.get("required", ())) != listed.keys():
                return None
            part["additionalProperties"] = False
    return closed


def within_an_object(schema: Body) -> Body:
    """As the only property of one, unless it is a plain object already."""
    if schema.get("type") == "object" and not schema.keys() & _NOT_AT_THE_ROOT:
        return schema
    inner = deepcopy(schema)
    for part in _parts(inner):
        root, *path = str(part.get("$ref")).split("/")
        if root == "#" and not (path and path[0] in _DEFINITIONS):
            part["$ref"] = "/".join([root, "properties", _KEY, *path])
    kept = {name: inner.pop(name) for name in ("$schema", "$id", *_DEFINITIONS) if name in inner}
    return {
        "type": "object",
        "properties": {_KEY: inner},
        "required": [_KEY],
        "additionalProperties": False,
    } | kept


def without_the_object(deltas: Iterable[Delta]) -> Iterator[Delta]:
    """Takes off what `within_an_object` had the model write around its answer, if that is there."""
    rest, held = iter(deltas), ""
    for delta in rest:
        held += delta.text
        yield replace(delta, text="")
        opening = _OPENING.match(held, partial=True)
        if opening and not opening.partial:
            yield from _up_to_the_last_brace(held[opening.end() :], rest)
            return
        if not opening:
            break
    yield Delta(held)
    yield from rest


def _up_to_the_last_brace(held: str, rest: Iterator[Delta]) -> Iterator[Delta]:
    delta: Delta | None = Delta()
    while delta:
        held += delta.text
        sure = next(_CLOSING.finditer(held)).start()
        yield replace(delta, text=held[:sure])
        held, delta = held[sure:], next(rest, None)


def _types(part: Body) -> list[str]:
    named = part.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def _parts(schema: Any) -> Iterator[Body]:
    if isinstance(schema, dict):
        yield schema
        for part in DRAFT202012.subresources_of(schema):
            yield from _parts(part)
