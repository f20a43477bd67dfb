"""Compiles a schema. A keyword that it does not know is left out, so no valid value is barred."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from deliberate_decoding.backends.json_masks.alternatives import Document, Part, Parts, Schema
from deliberate_decoding.backends.json_masks.scalars import Scalars, is_number, size_limits
from deliberate_decoding.backends.json_masks.shapes import PUNCTUATION, Array, Object
from deliberate_decoding.backends.json_masks.terminals import Terminals
from deliberate_decoding.core.errors import InvalidInputError

MOST_SHAPES = 20_000
_TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})

Shape = str | Array | Object  # a string is a terminal


def lark_of(schema: Schema, *, of_pydantic: bool, marked: bool) -> str:
    return _Compiler(schema, of_pydantic).grammar(marked)


class _Compiler:
    def __init__(self, schema: Schema, of_pydantic: bool) -> None:
        self._document, self._terminals = Document(schema), Terminals()
        self._scalars = Scalars(
            self._terminals, of_pydantic=of_pydantic, has_whole_floats=self._document.has_whole_floats
        )
        self._names: dict[frozenset[Parts], str] = {}
        self._values: list[tuple[str, list[Parts]]] = []
        self._alike: dict[str, Part] = {}

    def grammar(self, marked: bool) -> str:
        root = self._value([self._document.root])
        shapes: list[tuple[str, Shape]] = []
        for name, alternatives in self._values:  # it grows as shapes name their own values
            for parts in alternatives:
                shapes += [(name, shape) for shape in self._shapes(parts)]
                if len(shapes) > MOST_SHAPES:
                    raise InvalidInputError("the schema cannot be used: it is too costly")
        possible = _possible(shapes)
        if root not in possible:
            raise InvalidInputError(
                "the schema cannot be used: no value satisfies it, as when a minimum is above its maximum"
            )
        rules, ways = [f"start: GAP? {root} GAP?"], defaultdict(list)
        for number, (name, shape) in enumerate(shapes):
            if isinstance(shape, str):
                ways[name].append(shape)
            elif shape.needs <= possible:
                ways[name].append(own := f"shape{number}")
                if isinstance(shape, Array):
                    rules += shape.rules(own, possible)
                else:
                    rules += shape.rules(own, possible, self._scalars.strings, marked)
        rules += [f"{name}: {' | '.join(dict.fromkeys(own))}" for name, own in ways.items()]
        return self._terminals.grammar("\n".join(rules)) + PUNCTUATION

    def _value(self, parts: Iterable[Part]) -> str:
        """The name of the rule for a value that meets all these parts."""
        alternatives = self._document.alternatives(map(self._shared, parts))
        if (key := frozenset(alternatives)) not in self._names:
            self._names[key] = f"value{len(self._names)}"
            self._values.append((self._names[key], alternatives))
        return self._names[key]

    def _shared(self, part: Part) -> Part:
        """Parts that say the same have one rule. What a reference says depends on where it stands."""
        said = {key: value for key, value in part.schema.items() if key not in ("title", "description")}
        text = json.dumps(said)
        return self._alike.setdefault(f"{text}{part.place}" if '"$ref"' in text else text, part)

    def _shapes(self, parts: Parts) -> Iterator[Shape]:
        schemas = [part.schema for part in parts]
        types, members = _types(schemas), _members(schemas)
        for kind, constant in (("null", None), ("boolean", True), ("boolean", False)):
            if kind in types and (members is None or any(one is constant for one in members)):
                yield f'"{json.dumps(constant)}"'
        if types & {"integer", "number"}:
            yield from self._scalars.number(schemas, members, whole="number" not in types)
        if "string" in types:
            yield from self._scalars.string(schemas, members)
        for kind, of, build in (("array", list, self._array), ("object", dict, self._object)):
            if kind in types and members is None:
                yield from build(parts)
            elif kind in types and members:
                for one in (one for one in members if isinstance(one, of)):
                    yield from build(
                        (*parts, self._shared(self._document.within(parts[0], _spelled_out(one))))
                    )

    def _array(self, parts: Parts) -> Iterator[Shape]:
        def item(at: int) -> str:
            return self._value(
                self._document.within(part, first[at] if at < len(first) else rest)
                for part, first, rest in rules
            )

        rules = [(part, *_items(part.schema)) for part in parts]
        count = max((len(first) for _, first, _ in rules), default=0)
        least, most = size_limits([part.schema for part in parts], "Items")
        if most is None or least <= most:
            yield Array(tuple(map(item, range(count))), item(count), least, most)

    def _object(self, parts: Parts) -> Iterator[Shape]:
        schemas = [part.schema for part in parts]
        needed = dict.fromkeys(key for one in schemas for key in one.get("required", ()))
        listed = dict.fromkeys(key for one in schemas for key in one.get("properties", ())) | needed
        values = {key: self._value(self._for_key(parts, key)) for key in listed}
        least, most = size_limits(schemas, "Properties")
        if most is not None and most < max(least, len(needed)):
            return
        optional = {key: value for key, value in values.items() if key not in needed}
        yield Object(
            {key: values[key] for key in needed},
            optional if most != len(needed) else {},
            dict(self._other_keys(parts, list(listed))) if most != len(needed) else {},
            max(least - len(listed), 0),
            None if most is None else most - len(needed),
        )

    def _for_key(self, parts: Parts, key: str) -> Iterator[Part]:
        """A listed key that a pattern may take too is held to that by the check."""
        for part in parts:
            if key in part.schema.get("properties", ()):
                yield self._document.within(part, part.schema["properties"][key])
            elif not part.schema.get("patternProperties"):
                yield self._document.within(part, part.schema.get("additionalProperties", True))

    def _other_keys(self, parts: Parts, listed: list[str]) -> Iterator[tuple[str, str]]:
        """Terminals for the keys that no part lists, each with the rule for its value."""
        within, scalars = self._document.within, self._scalars
        unlisted = [f"~{scalars.strings.one_of(listed)}"] if listed else []
        names = [
            within(part, part.schema["propertyNames"]) for part in parts if "propertyNames" in part.schema
        ]
        plain = [part for part in parts if not part.schema.get("patternProperties")]
        always = [within(part, part.schema.get("additionalProperties", True)) for part in plain]
        if any(part.schema.get("additionalProperties") is False for part in plain):
            return
        # Of several parts with patterns, all but the first are left to the check.
        patterned = next((part for part in parts if part not in plain), None)
        for conditions, values in self._by_pattern(patterned) if patterned else [([], [])]:
            for way in self._document.alternatives(names):
                schemas = [part.schema for part in way]
                members = _members(schemas)
                for key in scalars.string(
                    schemas, members and list(map(_as_key, members)), *unlisted, *conditions
                ):
                    yield key, self._value(always + values)

    def _by_pattern(self, part: Part) -> Iterator[tuple[list[str], list[Part]]]:
        """A key that several patterns take is held to all of them by the check."""
        rest = []
        for pattern, value in part.schema["patternProperties"].items():
            taken = self._scalars.holding(pattern)
            yield [taken] if taken else [], [self._document.within(part, value)]
            if taken and self._scalars.is_exact(pattern):
                rest.append(f"~{taken}")
        yield rest, [self._document.within(part, part.schema.get("additionalProperties", True))]


def _possible(shapes: list[tuple[str, Shape]]) -> set[str]:
    """The values that some text can finish."""
    possible: set[str] = set()
    while True:
        count = len(possible)
        for name, shape in reversed(shapes):
            if name not in possible and (isinstance(shape, str) or shape.needs <= possible):
                possible.add(name)
        if len(possible) == count:
            return possible


def _named_types(schema: Schema) -> frozenset[str]:
    named = schema.get("type", _TYPES)
    types = frozenset([named] if isinstance(named, str) else named)
    return types | {"integer"} if "number" in types else types


def _types(schemas: list[Schema]) -> frozenset[str]:
    types = _TYPES.intersection(*map(_named_types, schemas))
    for negated in (one.get("not", False) for one in schemas):
        if negated is True:
            return frozenset()
        if isinstance(negated, dict) and negated.keys() <= {"type"}:
            types -= _named_types(negated)
    return types


def _members(schemas: list[Schema]) -> list[Any] | None:
    """None if no part lists its values. Arrays and objects are held to the first list only."""

    def identity(value: Any) -> Any:
        return type(value) if isinstance(value, list | dict) else (is_number(value), value)

    lists = [
        [one["const"]] if "const" in one else one["enum"] for one in schemas if one.keys() & {"const", "enum"}
    ]
    if not lists:
        return None
    shared = set.intersection(*(set(map(identity, members)) for members in lists))
    return [one for one in lists[0] if identity(one) in shared]


def _as_key(member: Any) -> str:
    """Pydantic lists the numbers that a key may spell."""
    return member if isinstance(member, str) else json.dumps(member)


def _spelled_out(value: list[Any] | dict[str, Any]) -> Schema:
    if isinstance(value, list):
        return {"prefixItems": [{"const": one} for one in value], "minItems": len(value), "items": False}
    properties = {key: {"const": one} for key, one in value.items()}
    return {"properties": properties, "required": list(value), "additionalProperties": False}


def _items(schema: Schema) -> tuple[list[Any], Any]:
    """The schemas of an array's first items, and that of the rest."""
    if isinstance(schema.get("items"), list):  # as drafts before 2020 have it
        return schema["items"], schema.get("additionalItems", True)
    return schema.get("prefixItems", []), schema.get("items", True)
