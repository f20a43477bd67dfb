"""Takes a schema's references and logic apart, into alternatives that are each a list of plain parts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT4, DRAFT6, DRAFT7, DRAFT202012, specification_with

from deliberate_decoding.core.errors import InvalidInputError

Schema = dict[str, Any]

# A value has at most this many more ways than the schema spells out. Further choices are left to the check.
MOST_COMBINATIONS = 64
_NOT_PLAIN = {"$ref", "$defs", "allOf", "anyOf", "oneOf", "if", "then", "else", "title", "description"}
_NOTHING: Schema = {"enum": []}
_ANYTHING: Schema = {}


@dataclass(frozen=True)
class Part:
    """A schema within the whole one, which is known by its place there."""

    place: int
    schema: Schema = field(compare=False)
    resolver: Any = field(compare=False)


Parts = tuple[Part, ...]


class Document:
    def __init__(self, root: Schema) -> None:
        self._dialect = specification_with(str(root.get("$schema")), default=DRAFT202012)
        self.has_whole_floats = self._dialect is not DRAFT4  # there, 1.0 is no integer
        self.root = _part(root, Registry[Any]().resolver_with_root(self._dialect.create_resource(root)))
        self._known: dict[Part, list[Parts]] = {}
        self._most_ways = MOST_COMBINATIONS

    def within(self, parent: Part, schema: Schema | bool) -> Part:
        if isinstance(schema, bool):
            return _part(schema, parent.resolver)
        return _part(schema, parent.resolver.in_subresource(self._dialect.create_resource(schema)))

    def alternatives(self, parts: Iterable[Part]) -> list[Parts]:
        """A value that meets all the parts meets the plain keywords of all those in one alternative."""
        return self._product(map(self._of_one, parts))

    def _of_one(self, part: Part) -> list[Parts]:
        if part not in self._known:
            self._known[part] = []  # a reference that comes back to itself adds no way
            self._known[part] = self._product(self._choices(part))
        return self._known[part]

    def _choices(self, part: Part) -> Iterator[list[Parts]]:
        schema = part.schema

        def all_of(*schemas: Any) -> list[Parts]:
            return self.alternatives(self.within(part, one) for one in schemas)

        if "$ref" in schema:
            yield self._of_one(self._referred(part))
            if self._dialect in (DRAFT4, DRAFT6, DRAFT7):  # these ignore what stands beside a reference
                return
        yield [(part,) if schema.keys() - _NOT_PLAIN else ()]
        yield all_of(*schema.get("allOf", ()))
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                self._most_ways += len(schema[keyword])
                yield [way for branch in schema[keyword] for way in all_of(branch)]
        if {"if", "else"} <= schema.keys() and self._dialect not in (DRAFT4, DRAFT6):
            yield all_of(schema["if"], schema.get("then", True)) + all_of(schema["else"])

    def _product(self, choices: Iterable[list[Parts]]) -> list[Parts]:
        ways: list[Parts] = [()]
        for choice in choices:
            if len(ways) * len(choice) <= self._most_ways:
                ways = list(
                    dict.fromkeys(tuple(dict.fromkeys(way + more)) for way in ways for more in choice)
                )
        return ways

    def _referred(self, part: Part) -> Part:
        try:
            found = part.resolver.lookup(part.schema["$ref"])
        except Unresolvable:
            raise InvalidInputError(
                f"the schema cannot be used: it lacks {part.schema['$ref'][:80]}"
            ) from None
        return _part(found.contents, found.resolver)


def _part(schema: Schema | bool, resolver: Any) -> Part:
    schema = _ANYTHING if schema is True else _NOTHING if schema is False else schema
    return Part(id(schema), schema, resolver)
