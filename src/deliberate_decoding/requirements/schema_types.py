"""A Pydantic model, or any type that Pydantic reads, as a schema, a narrower mask and a check."""

from decimal import Decimal
from typing import Any, get_origin

from pydantic import BaseModel, PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from deliberate_decoding.backends.grammar import matcher_for
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.requirements import schema_formats as formats
from deliberate_decoding.requirements.schema_check import LONGEST_FAULT, MOST_FAULTS, Reading
from deliberate_decoding.requirements.schema_mask import Schema, parts_of, spell_out_format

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

    def narrowed(self) -> Schema | None:
        """The schema says less than Pydantic demands: by it, any string is a Decimal.

        None for a model that writes its schema in a way of its own.
        """
        if self.schema != self._adapter.json_schema():
            return None
        schema = self._adapter.json_schema(schema_generator=_Narrowing)
        for part in parts_of(schema):
            if part.get("format") in formats.OF_FORMAT:
                spell_out_format(part)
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


class _Narrowing(GenerateJsonSchema):
    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        string = super().str_schema(schema)
        if "pattern" in string and matcher_for(Constraint((string["pattern"].strip("^$"),))).is_error():
            del string["pattern"]  # such as one with look-around
        return string

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        digits, places, given = schema.get("max_digits"), schema.get("decimal_places"), dict(schema)
        bounds = {word: float(str(given[name])) for name, word in _BOUNDS.items() if name in given}
        if not bounds and "multiple_of" not in schema:
            string = _string(formats.decimal(digits, places))
            return {"anyOf": [{"type": "number"}, string]} if digits is None and places is None else string
        # Only a number can be held within bounds.
        number: Schema = {"type": "number"} | bounds
        if step := schema.get("multiple_of") or (places is not None and Decimal(10) ** -places):
            number["multipleOf"] = float(step)
        if digits is None:
            return number
        limit = 10 ** (digits - (places or 0))
        return {"allOf": [number, {"exclusiveMinimum": -limit, "exclusiveMaximum": limit}]}

    def complex_schema(self, schema: Any) -> Schema:
        return _string(formats.COMPLEX)

    def url_schema(self, schema: core_schema.UrlSchema) -> Schema:
        return _string(formats.url(schema.get("allowed_schemes")))

    def multi_host_url_schema(self, schema: core_schema.MultiHostUrlSchema) -> Schema:
        return _string(formats.url(schema.get("allowed_schemes")))

    def time_schema(self, schema: core_schema.TimeSchema) -> Schema:
        is_naive = schema.get("tz_constraint") == "naive"
        return _string(formats.NAIVE_TIME) if is_naive else super().time_schema(schema)

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> Schema:
        is_naive = schema.get("tz_constraint") == "naive"
        return _string(formats.NAIVE_DATETIME) if is_naive else super().datetime_schema(schema)

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        """A key is always a string in JSON, so a key of another type is that type's spelling."""
        mapping = super().dict_schema(schema)
        keys = self.generate_inner(schema["keys_schema"]) if "keys_schema" in schema else {}
        if "patternProperties" in mapping:
            mapping["additionalProperties"] = False
        elif "enum" in keys or "const" in keys:
            mapping["propertyNames"] = keys
        elif isinstance(keys.get("type"), str) and keys["type"] in _AS_KEY:
            mapping["propertyNames"] = _string(_AS_KEY[keys["type"]])
        elif "anyOf" in keys:
            mapping.pop("propertyNames", None)
        return mapping
