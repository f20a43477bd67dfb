"""Checks JSON against a schema in the way that the mask reads that schema."""

import json
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError


def checker_for(schema_json: str) -> Callable[[str], bool]:
    schema = json.loads(schema_json)
    if '"patternProperties": {' in schema_json:  # its check could take exponential time
        raise InvalidInputError("the schema's keyword patternProperties is not supported")
    dialect = validators.validator_for(schema, Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise InvalidInputError(f"the schema is not valid at {error.json_path}: {error.message}") from None
    ours = {name: partial(_by_the_mask, name) for name in ("pattern", "format")} | {
        "multipleOf": _multiple_of
    }
    # An empty registry fetches no reference from anywhere.
    validator = validators.extend(dialect, ours)(schema, registry=Registry())  # type: ignore[no-untyped-call]

    def is_valid(answer: str) -> bool:
        try:
            return bool(validator.is_valid(json.loads(answer, parse_constant=int)))  # NaN is not JSON
        except (ValueError, RecursionError):
            return False

    return is_valid


def _by_the_mask(keyword: str, _validator: Any, rule: str, value: Any, _schema: Any) -> Iterator[Exception]:
    """Its engine knows the formats, and no pattern takes it more than linear time."""
    string = Constraint(schema=json.dumps({"type": "string", keyword: rule}))
    if isinstance(value, str) and not matches(string, json.dumps(value, ensure_ascii=False)):
        yield ValidationError(keyword)


def _multiple_of(validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Exception]:
    """In binary floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("multipleOf")
