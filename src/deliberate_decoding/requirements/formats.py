"""Requirements that shape the whole answer."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from deliberate_decoding.backends.grammar import check_usable, escape, matches
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError, first_line
from deliberate_decoding.core.messages import is_text
from deliberate_decoding.core.pattern_syntax import compact
from deliberate_decoding.requirements.base import Requirement

MAX_CHOICES = 10_000
MAX_PATTERN_CHARACTERS = 10_000
MAX_SCHEMA_CHARACTERS = 100_000
_ANCHORS = re.compile(r"\A((?:\(\?[a-zA-Z-]+\))*)(?:\^|\\A)|(?<!\\)(?:\$|\\[Zz])\Z")


class Choice(Requirement):
    """The answer is exactly one of the options, given as a list or one by one."""

    constraint: Constraint

    def __init__(self, options: Iterable[str] | str, *more: str) -> None:
        given = (
            [*options, *more] if isinstance(options, Iterable) and not is_text(options) else [options, *more]
        )
        if isinstance(options, str) and "," in options and not more:
            raise InvalidInputError("Choice takes a list of options, not one string with commas")
        if not 0 < len(given) <= MAX_CHOICES or not all(is_text(one) and str(one).strip() for one in given):
            raise InvalidInputError(f"Choice needs from 1 to {MAX_CHOICES:,} options, each of them some text")
        self.options = tuple(dict.fromkeys(str(one).strip() for one in given))
        self.text = f"Reply with exactly one of: {', '.join(self.options)}"
        self.constraint = Constraint(("|".join(map(escape, self.options)),), choices=self.options)

    @property
    def identity(self) -> object:
        return self.options

    def is_met(self, answer: str) -> bool:
        return answer in self.options


class Regex(Requirement):
    """The whole answer matches the pattern. Look-around and backreferences cannot be masked."""

    constraint: Constraint

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        flags, of_python = "", isinstance(pattern, re.Pattern)
        if isinstance(pattern, re.Pattern):
            letters = {"i": re.IGNORECASE, "s": re.DOTALL, "x": re.VERBOSE}
            flags = "".join(f"(?{letter})" for letter, flag in letters.items() if pattern.flags & flag)
            pattern = pattern.pattern
        if not is_text(pattern) or not 0 < len(pattern) <= MAX_PATTERN_CHARACTERS:
            raise InvalidInputError(f"Regex needs a pattern of 1 to {MAX_PATTERN_CHARACTERS:,} characters")
        self.text = f"The whole reply matches the regular expression {flags}{pattern}"
        # A mask's grammar holds a pattern on one line, where a comment would never end.
        bare = _ANCHORS.sub(r"\1", compact(flags + pattern, of_python=of_python))
        self.constraint = Constraint((bare,))
        check_usable(self.constraint, f"the pattern {pattern[:80]!r}")

    @property
    def identity(self) -> object:
        return self.constraint.patterns

    def is_met(self, answer: str) -> bool:
        return matches(self.constraint, answer)


class JsonSchema(Requirement):
    """The answer is JSON that is valid under a schema, a Pydantic model, or any type that Pydantic reads."""

    constraint: Constraint
    fully_masked = False  # the mask admits all that is valid, and the check has the last word

    def __init__(self, schema: Any) -> None:
        from deliberate_decoding.requirements import schema_check, schema_mask, schema_types

        self.text = "Reply with JSON that is valid under the schema"
        typed = schema_types.Typed(schema) if schema_types.is_type(schema) else None
        self._json = _as_json(typed.schema if typed else schema)
        try:
            self._read = typed.read if typed else schema_check.reader_for(self._json)
            masked = json.dumps(typed.narrowed(), ensure_ascii=False) if typed else self._json
            self.constraint = schema_mask.mask_for(masked, of_pydantic=bool(typed))
        except InvalidInputError:
            raise
        except (TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InvalidInputError(f"the schema cannot be used: {first_line(error)}") from None
        self.may_be_slow = bool(typed) or '"pattern' in self._json  # validators, and patterns that backtrack

    @property
    def instruction(self) -> str:
        return f"Reply with JSON alone, under this schema: {self._json}"

    @property
    def identity(self) -> object:
        return self._json

    def is_met(self, answer: str) -> bool:
        return not self._read(answer).faults

    def parse(self, answer: str) -> Any:
        """None if the answer is not valid."""
        return self._read(answer).value

    def complaint(self, answer: str) -> str:
        return f"Reply with JSON alone, and put this right: {'; '.join(self._read(answer).faults)}"


def _as_json(schema: Any) -> str:
    from deliberate_decoding.requirements.schema_wrappers import is_a_sample, unwrapped

    try:
        parsed = unwrapped(json.loads(schema) if isinstance(schema, str) else schema)
        text = json.dumps(dict(parsed) if isinstance(parsed, Mapping) else parsed, ensure_ascii=False)
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInputError(f"the schema is not JSON: {first_line(error)}") from None
    if not (text.startswith("{") and is_text(text)):
        raise InvalidInputError("a schema is a JSON object or a Pydantic model")
    if is_a_sample(parsed):
        raise InvalidInputError(
            "the schema has no schema keyword that limits the answer. In place of a sample, write a "
            'schema, such as {"type": "object", "properties": {"name": {"type": "string"}}}'
        )
    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise InvalidInputError(f"the schema is longer than {MAX_SCHEMA_CHARACTERS:,} characters")
    return text
