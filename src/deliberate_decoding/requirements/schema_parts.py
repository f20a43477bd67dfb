"""Walks the schemas within a schema."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT7, DRAFT202012

Schema = dict[str, Any]


def parts_of(root: Schema) -> Iterator[Schema]:
    """The schema, and each that it holds or refers to. A part may be changed before the next is drawn."""
    parts, seen = [root], set()
    for part in parts:
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            parts += [*DRAFT202012.subresources_of(part), *DRAFT7.subresources_of(part)]
            parts += [followed(root, part)] if "$ref" in part else []


def followed(root: Schema, part: Any) -> Schema:
    if isinstance(part, dict) and "$ref" in part:
        with suppress(Unresolvable):
            resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(root))
            part = resolver.lookup(part["$ref"]).contents
    return part if isinstance(part, dict) else {}


def members(part: Schema) -> list[Any] | None:
    return [part["const"]] if "const" in part else part.get("enum")
