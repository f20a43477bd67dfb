"""The mask for a schema. What no mask can keep is left out of it, and is checked afterwards."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from deliberate_decoding.backends.grammar import check_usable
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.schema_formats import OF_FORMAT, whole

Schema = dict[str, Any]

MASKED_FORMATS = ("date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uri", "uuid")
_OF_A_NAME = {"type", "title", "description", "enum", "const", "pattern", "format", "minLength", "maxLength"}


def mask_for(schema_json: str, narrowed: Schema | None = None) -> Constraint:
    """The first of these that can be compiled: the narrowed schema, the schema itself, a looser one."""
    forms = [_loosened(json.dumps(narrowed))] if narrowed else []
    *better, last = dict.fromkeys([*forms, schema_json, _loosened(schema_json)])
    for form in better:
        with suppress(InvalidInputError):
            return _usable(form)
    return _usable(last)


def _usable(schema_json: str) -> Constraint:
    constraint = Constraint(schema=schema_json)
    check_usable(constraint, "the schema")
    return constraint


def parts_of(schema: Any) -> Iterator[Schema]:
    """The schema and those within it. A part may be changed before the next is drawn."""
    if isinstance(schema, dict):
        yield schema
        for part in DRAFT202012.subresources_of(schema):
            yield from parts_of(part)


def _loosened(schema_json: str) -> str:
    root = json.loads(schema_json)
    for part in list(parts_of(root)):
        if "oneOf" in part and "anyOf" not in part:
            part["anyOf"] = part.pop("oneOf")
        if part.pop("uniqueItems", False) and "prefixItems" not in part:
            _bound_by_its_members(part, _followed(root, part.get("items")))
        if "propertyNames" in part:
            _name_the_keys(part, _followed(root, part["propertyNames"]))
        if part.get("properties", {}).keys() - set(part.get("required") or ()):
            part.pop("minProperties", None)  # a mask cannot count optional properties
            part.pop("maxProperties", None)
        if "format" in part and part["format"] not in MASKED_FORMATS:
            spell_out_format(part)
    return json.dumps(root, ensure_ascii=False)


def spell_out_format(part: Schema) -> None:
    if pattern := OF_FORMAT.get(part.pop("format")):
        part.setdefault("pattern", whole(pattern))


def _followed(root: Schema, part: Any) -> Schema:
    if isinstance(part, dict) and "$ref" in part:
        with suppress(Unresolvable):
            resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(root))
            part = resolver.lookup(part["$ref"]).contents
    return part if isinstance(part, dict) else {}


def _members(part: Schema) -> list[Any] | None:
    return [part["const"]] if "const" in part else part.get("enum")


def _bound_by_its_members(array: Schema, items: Schema) -> None:
    if members := _members(items):
        array["maxItems"] = min(len(members), array.get("maxItems", len(members)))


def _name_the_keys(part: Schema, names: Schema) -> None:
    """A rule for keys, as the properties that it allows. An intricate rule stays, and is refused."""
    if not names.keys() <= _OF_A_NAME or "patternProperties" in part:
        return
    del part["propertyNames"]
    values, named = part.get("additionalProperties", True), part.get("properties", {})
    if (members := _members(names)) is not None:
        keys = [key if isinstance(key, str) else json.dumps(key) for key in members]
        part["properties"] = {key: named.get(key, values) for key in keys}
    else:
        length = f"(?s:.){{{names.get('minLength', 0)},{names.get('maxLength', '')}}}"
        part["patternProperties"] = {
            names.get("pattern") or whole(OF_FORMAT.get(names.get("format", ""), length)): values
        }
    part["additionalProperties"] = False
