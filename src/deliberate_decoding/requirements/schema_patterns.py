"""The keywords of a schema that hold a pattern, checked as JavaScript reads it and within a time limit."""

import time
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from deliberate_decoding.backends.json_masks.patterns import compiled
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.schema_formats import STANDARD, whole
from deliberate_decoding.requirements.schema_parts import Schema, parts_of

# For all the patterns in one answer. Only one that backtracks without end comes near it.
MOST_SECONDS = 2.0


def check_patterns(schema: Schema) -> None:
    """Refuse those that cannot be read, before any answer is written."""
    keywords: set[str] = set()
    for part in parts_of(schema):
        keywords.update(part)
        for pattern in (part.get("pattern", ""), *part.get("patternProperties", ())):
            compiled(pattern)
    if {
        "patternProperties",
        "unevaluatedProperties",
    } <= keywords:  # the library would match these with no limit
        raise InvalidInputError("a schema cannot hold both patternProperties and unevaluatedProperties")


class PatternKeywords:
    """For one answer. They raise TimeoutError once its time is spent."""

    def __init__(self) -> None:
        self._seconds_left = MOST_SECONDS
        self.by_name = {
            "pattern": self._pattern,
            "format": self._format,
            "patternProperties": self._pattern_properties,
            "additionalProperties": self._additional_properties,
        }

    def _holds(self, text: str, pattern: str) -> bool:
        expression, start = compiled(pattern), time.thread_time()
        try:
            return bool(expression.search(text, timeout=max(self._seconds_left, 0), concurrent=True))
        except TimeoutError:
            raise TimeoutError(f"{text[:80]!r} takes too long to match with the pattern {pattern}") from None
        finally:
            self._seconds_left -= time.thread_time() - start

    def _pattern(self, _validator: Any, pattern: str, value: Any, _schema: Schema) -> Iterator[Exception]:
        if isinstance(value, str) and not self._holds(value, pattern):
            yield ValidationError(f"{value!r} does not have the pattern {pattern}")

    def _format(self, _validator: Any, name: str, value: Any, _schema: Schema) -> Iterator[Exception]:
        """By the standard, an unknown format is only a remark."""
        if isinstance(value, str) and name in STANDARD and not self._holds(value, whole(STANDARD[name])):
            yield ValidationError(f"{value!r} does not have the format {name}")

    def _pattern_properties(
        self, validator: Any, rules: Schema, value: Any, _schema: Schema
    ) -> Iterator[Exception]:
        for key in value if isinstance(value, dict) else ():
            for pattern, rule in rules.items():
                if self._holds(key, pattern):
                    yield from validator.descend(value[key], rule, path=key)

    def _additional_properties(
        self, validator: Any, rule: Any, value: Any, schema: Schema
    ) -> Iterator[Exception]:
        listed, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
        for key in value if isinstance(value, dict) else ():
            if key in listed or any(self._holds(key, pattern) for pattern in patterns):
                continue
            if rule is False:
                yield ValidationError(f"the property {key!r} is not allowed")
            else:
                yield from validator.descend(value[key], rule, path=key)
