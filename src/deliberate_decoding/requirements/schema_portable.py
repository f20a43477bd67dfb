"""A schema as it is sent to a server: without what their masks refuse, and allowing all that it allowed."""

import json

from deliberate_decoding.backends.grammar import servers_can_mask
from deliberate_decoding.backends.json_masks.scalars import DIGITS_ONLY, QUOTED_TOO
from deliberate_decoding.requirements.schema_formats import OF_FORMAT, STANDARD, whole
from deliberate_decoding.requirements.schema_parts import Schema, followed, members, parts_of

_LEFT_OUT = {
    *("not", "if", "then", "else", "contains", "minContains", "maxContains", "uniqueItems", "propertyNames"),
    *("dependencies", "dependentRequired", "dependentSchemas", "unevaluatedItems", "unevaluatedProperties"),
    *(DIGITS_ONLY, QUOTED_TOO),
}


def portable(schema_json: str) -> str:
    root = json.loads(schema_json)
    parts = list(parts_of(root))
    referred_to = {step for part in parts for step in part.get("$ref", "").split("/")}
    for part in parts:
        if "oneOf" in part and "anyOf" not in part and "oneOf" not in referred_to:
            part["anyOf"] = part.pop("oneOf")
        if "propertyNames" in part and "patternProperties" not in part:
            _list_the_keys(part, followed(root, part["propertyNames"]))
        for keyword in part.keys() & (_LEFT_OUT - referred_to):
            del part[keyword]
        if part.get("properties", {}).keys() - set(part.get("required") or ()):
            part.pop("minProperties", None)  # their masks cannot count optional properties
            part.pop("maxProperties", None)
        if "pattern" in part and not servers_can_mask(part["pattern"]):
            del part["pattern"]
        if not all(map(servers_can_mask, part.get("patternProperties", ()))):
            del part["patternProperties"]
            part.pop("additionalProperties", None)
        if (
            "format" in part
            and part["format"] not in STANDARD
            and (pattern := OF_FORMAT.get(part.pop("format")))
        ):
            part.setdefault("pattern", whole(pattern))
    return json.dumps(root, ensure_ascii=False)


def _list_the_keys(part: Schema, names: Schema) -> None:
    values, named = part.get("additionalProperties", True), part.get("properties", {})
    if (choices := members(names)) is not None:
        keys = [key if isinstance(key, str) else json.dumps(key) for key in choices]
        part |= {"properties": {key: named.get(key, values) for key in keys}, "additionalProperties": False}
    elif "pattern" in names and servers_can_mask(names["pattern"]):
        part |= {"patternProperties": {names["pattern"]: values}, "additionalProperties": False}
