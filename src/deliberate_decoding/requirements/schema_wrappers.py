"""Finds the schema inside the wrappers that model APIs put around it."""

from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator

_HOLDERS = (
    *("response_format", "json_schema", "schema", "text", "format"),
    *("function", "parameters", "input_schema", "inputSchema", "response_schema", "responseSchema"),
)
_TYPES_OF_WRAPPER = ("json_schema", "json_object", "function")
_WITH_NO_VALIDATOR = {
    "$schema", "$id", "$anchor", "$dynamicAnchor", "$vocabulary", "$comment", "$defs", "definitions",
    "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "then", "else",
    "minContains", "maxContains", "contentEncoding", "contentMediaType", "contentSchema", "dependencies",
}  # fmt: skip


def unwrapped(value: Any) -> Any:
    """A wrapper has no keyword of its own, so as a schema it would allow anything."""
    if not isinstance(value, Mapping) or constrains(value):
        return value
    for name in _HOLDERS:
        if isinstance(value.get(name), Mapping):
            return unwrapped(value[name])
    return {"type": "object"} if value.get("type") == "json_object" else value


def is_a_sample(value: Mapping[str, Any]) -> bool:
    """A sample of the answer is a valid schema that anything meets. Its `title` may pass for a keyword."""
    return not constrains(value) and bool(value.keys() - _WITH_NO_VALIDATOR)


def constrains(schema: Mapping[str, Any]) -> bool:
    keywords = schema.keys() & Draft202012Validator.VALIDATORS.keys()
    if schema.get("type") in _TYPES_OF_WRAPPER:
        keywords.discard("type")
    if isinstance(schema.get("format"), Mapping):
        keywords.discard("format")
    return bool(keywords)
