"""Checks JSON against a schema in the way that the mask reads that schema."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry

from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.schema_mask import MASKED_FORMATS

# The model is told of this many faults, each in this many characters.
MOST_FAULTS, LONGEST_FAULT = 5, 300
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


@dataclass(frozen=True)
class Reading:
    """An answer's value, or else what is wrong with it."""

    value: Any = None
    faults: tuple[str, ...] = ()


def reader_for(schema_json: str) -> Callable[[str], Reading]:
    schema = json.loads(schema_json)
    if '"patternProperties": {' in schema_json:  # its check could take exponential time
        raise InvalidInputError("the schema's keyword patternProperties is not supported")
    dialect = validators.validator_for(schema, Draft202012Validator)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise InvalidInputError(f"the schema is not valid at {error.json_path}: {error.message}") from None
    schema = json.loads(schema_json, object_hook=_without_dialect)
    ours = {name: partial(_by_the_mask, name) for name in ("pattern", "format")}
    references = {name: dialect.VALIDATORS[name] for name in _REFERENCES if name in dialect.VALIDATORS}

    def read(answer: str) -> Reading:
        once = {name: partial(_once, follow, {}) for name, follow in references.items()}
        extended = validators.extend(dialect, ours | once | {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
        validator = extended(schema, registry=Registry())  # an empty registry fetches nothing from anywhere
        try:
            value = json.loads(answer, parse_constant=int)  # NaN is not JSON
            errors = islice(validator.iter_errors(value), MOST_FAULTS)
            faults = tuple(f"{error.json_path}: {error.message}"[:LONGEST_FAULT] for error in errors)
        except (ValueError, RecursionError):
            faults = ("it is not valid JSON",)
        return Reading(faults=faults) if faults else Reading(value)

    return read


def _without_dialect(part: dict[str, Any]) -> dict[str, Any]:
    """A part that names its dialect would be checked without our keywords, and a reference can reach any."""
    return {key: value for key, value in part.items() if key != "$schema" or not isinstance(value, str)}


def _once(
    follow: Any, seen: dict[tuple[int, int], Any], validator: Any, reference: str, value: Any, schema: Any
) -> Iterator[Exception]:
    """A few references that each name the next twice would make millions of paths."""
    key = id(schema), id(value)
    if key not in seen:
        error = next(iter(follow(validator, reference, value, schema)), None)
        # The value is kept, so that no other takes its id.
        seen[key] = error and (error.message, tuple(error.path)), value
    if fault := seen[key][0]:
        yield ValidationError(fault[0], path=fault[1])


def _by_the_mask(keyword: str, _validator: Any, rule: str, value: Any, _schema: Any) -> Iterator[Exception]:
    """Its engine knows the formats, and no pattern takes it more than linear time."""
    if keyword == "format" and rule not in MASKED_FORMATS:
        return  # by the standard, an unknown format is only a remark
    string = Constraint(schema=json.dumps({"type": "string", keyword: rule}))
    if isinstance(value, str) and not matches(string, json.dumps(value, ensure_ascii=False)):
        yield ValidationError(f"{value!r} does not have the {keyword} {rule}")


def _multiple_of(validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Exception]:
    """In binary floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")
