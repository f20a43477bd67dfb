"""A Pydantic model, or any type that Pydantic reads, as a schema, a narrower mask and a check."""

from decimal import Decimal
from typing import Any, get_origin

from pydantic import BaseModel, PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from deliberate_decoding.backends.json_masks.scalars import DIGITS_ONLY, QUOTED_TOO
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.requirements import schema_formats as formats
from deliberate_decoding.requirements.schema_check import LONGEST_FAULT, MOST_FAULTS, Reading
from deliberate_decoding.requirements.schema_parts import Schema, parts_of

_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_AS_KEY = {"integer": formats.INTEGER, "number": formats.NUMBER, "boolean": "true|false"}


def is_type(given: object) -> bool:
    return isinstance(given, type | BaseModel) or get_origin(given) is not None


class Typed:
    def __init__(self, kind: Any) -> None:
        kind = type(kind) if isinstance(kind, BaseModel) else kind
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(kind)
            self.schema: Schema = getattr(kind, "model_json_schema", self._adapter.json_schema)()
        except (PydanticUserError, PydanticUndefinedAnnotation) as error:
            raise InvalidInputError(f"the type has no JSON schema: {first_line(error)}") from None

    def narrowed(self) -> Schema:
        """The schema says less than Pydantic demands: by it, any string is a Decimal.

        A model that writes its schema in a way of its own is taken at its word.
        """
        if self.schema != self._adapter.json_schema():
            return self.schema
        schema = self._adapter.json_schema(schema_generator=_Narrowing)
        for part in parts_of(schema):
            if part.get("format") in formats.OF_FORMAT:
                part.setdefault("pattern", formats.whole(formats.OF_FORMAT[part.pop("format")]))
        return schema

    def read(self, answer: str) -> Reading:
        try:
            return Reading(self._adapter.validate_json(answer))
        except ValidationError as error:
            return Reading(faults=tuple(map(_fault, error.errors()[:MOST_FAULTS])))
        except Exception as error:  # one answer's failure must not sink a batch
            raise InvalidInputError(f"a validator of the type failed: {first_line(error)}") from error


def _fault(error: Any) -> str:
    place = ".".join(map(str, ["$", *error["loc"]]))
    return f"{place}: {error['msg']}"[:LONGEST_FAULT]


def _string(pattern: str) -> Schema:
    return {"type": "string", "pattern": formats.whole(pattern)}


def _zone(demanded: object) -> str:
    return f"{formats.ZONE}?" if demanded is None else "" if demanded == "naive" else formats.ZONE


def _with_digits(before: int, after: int) -> Schema:
    return {
        "exclusiveMinimum": -(10**before),
        "exclusiveMaximum": 10**before,
        "multipleOf": float(f"1e-{after}"),
    }


class _Narrowing(GenerateJsonSchema):
    def int_schema(self, schema: core_schema.IntSchema) -> Schema:
        is_strict = schema.get("strict", self._config.strict)
        return super().int_schema(schema) | ({DIGITS_ONLY: True} if is_strict else {})

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        digits, places, given = schema.get("max_digits"), schema.get("decimal_places"), dict(schema)
        bounds = {word: float(str(given[name])) for name, word in _BOUNDS.items() if name in given}
        number: Schema = {"type": "number", QUOTED_TOO: True} | bounds
        if step := schema.get("multiple_of") or (places is not None and Decimal(10) ** -places):
            number["multipleOf"] = float(step)
        if digits is None:
            return number
        # Each digit that is not before the point may be after it.
        splits = range(digits + 1) if places is None else [places]
        return number | {"anyOf": [_with_digits(digits - after, after) for after in splits]}

    def complex_schema(self, schema: Any) -> Schema:
        return _string(formats.COMPLEX)

    def url_schema(self, schema: core_schema.UrlSchema) -> Schema:
        return _string(formats.url(schema.get("allowed_schemes")))

    def multi_host_url_schema(self, schema: core_schema.MultiHostUrlSchema) -> Schema:
        return _string(formats.url(schema.get("allowed_schemes")))

    def time_schema(self, schema: core_schema.TimeSchema) -> Schema:
        return _string(formats.NAIVE_TIME + _zone(schema.get("tz_constraint")))

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> Schema:
        return _string(formats.NAIVE_DATETIME + _zone(schema.get("tz_constraint")))

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        """A key is always a string in JSON, so a key of another type is that type's spelling."""
        mapping = super().dict_schema(schema)
        keys = self.generate_inner(schema["keys_schema"]) if "keys_schema" in schema else {}
        if "patternProperties" in mapping:
            mapping["additionalProperties"] = False
        elif keys.keys() & {"enum", "const", "pattern"}:
            mapping["propertyNames"] = keys
        elif isinstance(keys.get("type"), str) and keys["type"] in _AS_KEY:
            mapping["propertyNames"] = _string(_AS_KEY[keys["type"]])
        elif "anyOf" in keys:
            mapping.pop("propertyNames", None)
        return mapping
