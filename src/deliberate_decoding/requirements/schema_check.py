"""Checks JSON against a schema, with the keywords that no mask can keep."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.schema_patterns import PatternKeywords, check_patterns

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
    dialect = validators.validator_for(schema, Draft202012Validator)
    try:
        # Its format checker would read the patterns as Python does.
        dialect.check_schema(schema, format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        raise InvalidInputError(f"the schema is not valid at {error.json_path}: {error.message}") from None
    schema = json.loads(schema_json, object_hook=_without_dialect)
    check_patterns(schema)
    references = {name: dialect.VALIDATORS[name] for name in _REFERENCES if name in dialect.VALIDATORS}

    def read(answer: str) -> Reading:
        once = {name: partial(_once, follow, {}) for name, follow in references.items()}
        integers: set[int] = set()
        ours = {"multipleOf": _multiple_of, "type": partial(_type, dialect.VALIDATORS["type"], integers)}
        extended = validators.extend(dialect, PatternKeywords().by_name | once | ours)  # type: ignore[no-untyped-call]
        validator = extended(schema, registry=Registry())  # an empty registry fetches nothing from anywhere
        try:
            value = json.loads(answer, parse_constant=_finite, parse_float=_finite)
            errors = islice(validator.iter_errors(value), MOST_FAULTS)
            if faults := tuple(f"{error.json_path}: {error.message}"[:LONGEST_FAULT] for error in errors):
                return Reading(faults=faults)
            return Reading(_with_integers(value, integers) if integers else value)
        except (ValueError, RecursionError):
            return Reading(faults=("it is not valid JSON",))
        except TimeoutError as error:
            return Reading(faults=(str(error)[:LONGEST_FAULT],))
        except Unresolvable as error:
            raise InvalidInputError(f"the schema cannot be used: it lacks {error.ref[:80]}") from None

    return read


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no number of JSON")
    return number


def _type(check: Any, integers: set[int], validator: Any, types: Any, value: Any, schema: Any) -> Any:
    """Notes each float that stands for an integer, as 1e3 may."""
    if isinstance(value, float) and value.is_integer() and "integer" in types and "number" not in types:
        integers.add(id(value))
    return check(validator, types, value, schema)


def _with_integers(value: Any, integers: set[int]) -> Any:
    if isinstance(value, dict):
        return {key: _with_integers(one, integers) for key, one in value.items()}
    if isinstance(value, list):
        return [_with_integers(one, integers) for one in value]
    return int(Fraction(str(value))) if id(value) in integers else value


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


def _multiple_of(validator: Any, step: float, value: Any, _schema: Any) -> Iterator[Exception]:
    """In binary floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")
