"""Pydantic's types: what the mask lets through is valid, and the rest is checked and written again."""

import json
import random
import re
from collections import Counter, deque
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Address, IPv6Interface
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from uuid import UUID

import pydantic as p
import pytest
from scripted import Author, drafts, scripted_decoder

from deliberate_decoding import InvalidInputError, JsonSchema, Text
from deliberate_decoding.backends.engine.closing import closing
from deliberate_decoding.backends.grammar import matcher_for, matches
from deliberate_decoding.requirements.schema_check import reader_for

Colour = Enum("Colour", {"RED": "red", "BLUE": "blue"})
Level = IntEnum("Level", ["LOW", "HIGH"])


class Cat(p.BaseModel, extra="forbid"):
    kind: Literal["cat"]


class Dog(p.BaseModel, extra="forbid"):
    kind: Literal["dog"]
    age: p.PositiveInt = p.Field(alias="ageInYears")


class Point(NamedTuple):
    x: int
    y: float


@dataclass
class Price:
    amount: Decimal


class Stay(p.BaseModel):
    first: date
    last: date

    @p.model_validator(mode="after")
    def in_order(self):
        if self.last < self.first:
            raise ValueError("the stay ends before it begins")
        return self


# Each type, with an ordinary value that its mask must allow.
MASKED = [
    (Decimal, "19.90"),
    (Decimal, 19.9),
    (Decimal, "1E+3"),
    (p.condecimal(max_digits=5, decimal_places=2), 19.99),
    (p.condecimal(gt=0, decimal_places=2), "19.90"),
    (datetime, "2024-05-01T10:00:00"),
    (datetime, "2024-05-01 10:00"),
    (time, "09:30"),
    (timedelta, "-PT1.5S"),
    (p.HttpUrl, "https://köln.example/"),
    (p.constr(pattern=r"^\w+$"), "Köln"),
    (p.IPvAnyAddress, "::ffff:10.0.0.1"),
    (p.condecimal(max_digits=5, decimal_places=2), "-999.99"),
    (p.condecimal(max_digits=3), "1.25"),
    (p.condecimal(decimal_places=0), "12"),
    (p.condecimal(gt=0, max_digits=5, decimal_places=2), 19.99),
    (p.condecimal(ge=1, le=9, multiple_of=Decimal("0.5")), 2.5),
    (Fraction, "3/4"),
    (complex, "1+2j"),
    (p.HttpUrl, "https://ru.wikipedia.org/wiki/Кот?a=1&b=%20#top"),
    (p.AnyHttpUrl, "http://127.0.0.1:8000"),
    (p.AnyUrl, "mailto:ann@example.com"),
    (p.FileUrl, "file:///etc/hosts"),
    (p.WebsocketUrl, "wss://example.com/chat"),
    (p.RedisDsn, "redis://localhost:6379/0"),
    (p.PostgresDsn, "postgresql+asyncpg://ann:secret@db:5432/shop"),
    (UUID, "123e4567-e89b-12d3-a456-426614174000"),
    (p.UUID4, "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"),
    (date, "2024-02-29"),
    (time, "09:30:00Z"),
    (datetime, "2000-02-29T23:59:59.5+03:00"),
    (p.AwareDatetime, "1969-07-20T20:17:00Z"),
    (p.NaiveDatetime, "1969-07-20T20:17:00"),
    (timedelta, "P3DT12H30M"),
    (IPv4Address, "192.168.0.1"),
    (IPv6Address, "2001:db8::1"),
    (p.IPvAnyAddress, "::1"),
    (IPv4Interface, "10.0.0.7/24"),
    (IPv6Interface, "fe80::1/64"),
    (Path, "notes/a.txt"),
    (bytes, "abc"),
    (p.Base64Bytes, "aGk="),
    (p.SecretStr, "hunter2"),
    (p.StrictInt, 3),
    (p.constr(pattern=r"^[A-Z]{2}$"), "FR"),
    (Colour, "red"),
    (Level, 2),
    (int | None, None),
    (tuple[int, str], [1, "a"]),
    (Point, [1, 2.5]),
    (deque[int], [1]),
    (set[str], ["b", "a"]),
    (frozenset[Colour], ["blue", "red"]),
    (Counter[str], {"a": 1}),
    (dict[Literal["a", "b"], int], {"a": 1, "b": 2}),
    (dict[Literal["a"], Decimal], {"a": "1.5"}),
    (dict[Colour, set[int]], {"blue": [1]}),
    (Annotated[dict[Colour, int], p.Field(min_length=1)], {"blue": 2, "red": 1}),
    (dict[Level, str], {"2": "x"}),
    (dict[int, bool], {"-12": True}),
    (dict[bool, int], {"true": 1}),
    (dict[date, int], {"2024-05-01": 1}),
    (dict[UUID, int], {"123e4567-e89b-12d3-a456-426614174000": 1}),
    (dict[p.constr(max_length=3), int], {"abc": 1}),
    (dict[p.constr(pattern="^[a-z]+$"), int], {"abc": 1}),
    (Annotated[Cat | Dog, p.Field(discriminator="kind")], {"kind": "dog", "ageInYears": 3}),
    (list[Price], [{"amount": "1.10"}]),
]
# Each type, with a valid value, and one that only the check can refuse.
CHECKED = [
    (Stay, {"first": "2024-05-01", "last": "2024-05-03"}, {"first": "2024-05-03", "last": "2024-05-01"}),
    (p.PastDate, "1999-01-01", "2999-01-01"),
    (p.conset(str, min_length=2), ["a", "b"], ["a", "a"]),
    (IPv4Network, "10.0.0.0/8", "10.0.0.1/8"),
    (p.Json[list[int]], "[1]", "one"),
    (re.Pattern, "a+", "(a"),
    (p.ByteSize, "3 MB", "3 cats"),
    (Annotated[str, p.Field(pattern=re.compile(r"^(?!x)\w+$"))], "ax", "xa"),
    (dict[int | Colour, int], {"1": 1}, {"green": 1}),
    (Annotated[int, p.AfterValidator(lambda n: n if n % 2 else int("even"))], 3, 4),
]


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def any_text_under(constraint, chance):
    """Random printable bytes that the mask allows, and then the shortest ending."""
    matcher, text = matcher_for(constraint), b""
    for _ in range(chance.randrange(50)):
        allowed = matcher.compute_logit_bias()
        # An exponent may overflow, and an escape may name half a character. No mask sees either.
        if not (options := [byte for byte in range(32, 127) if allowed[byte] and byte not in b"E\\"]):
            break
        byte = chance.choice(options)
        if byte == ord("e") and text[-1:].isdigit():
            break
        matcher.consume_token(byte)
        text += bytes([byte])
    return (text + closing(constraint, text)).decode()


@pytest.mark.parametrize(("kind", "ordinary"), MASKED)
def test_whatever_the_mask_allows_is_valid(kind, ordinary):
    rule, adapter, chance = JsonSchema(kind), p.TypeAdapter(kind), random.Random(0)
    assert matches(rule.constraint, as_json(ordinary))
    assert matches(rule.constraint, json.dumps(ordinary, indent=2))
    assert matches(rule.constraint, adapter.dump_json(rule.parse(as_json(ordinary)), by_alias=True).decode())
    assert rule.parse(as_json(ordinary)) == adapter.validate_json(as_json(ordinary))
    for _ in range(12):
        adapter.validate_json(any_text_under(rule.constraint, chance))


@pytest.mark.parametrize(("kind", "valid", "invalid"), CHECKED)
def test_what_no_mask_can_keep_is_checked(kind, valid, invalid):
    rule = JsonSchema(kind)
    assert matches(rule.constraint, as_json(valid))
    assert matches(rule.constraint, as_json(invalid))
    assert (rule.is_met(as_json(valid)), rule.is_met(as_json(invalid))) == (True, False)


@pytest.mark.parametrize(
    ("kind", "valid", "masked_out", "checked_out"),
    [
        (set[Colour], ["red", "blue"], ["red", "blue", "red"], ["red", "red"]),
        (dict[Literal["a", "b"], int], {"b": 1}, {"c": 1}, {"c": 1}),
        (dict[Colour, int], {"red": 1}, {"green": 1}, {"green": 1}),
        (p.UUID4, "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", "9b1", 7),
        (Path, "a.txt", 7, 7),
    ],
)
def test_the_schemas_that_clients_make_of_types_are_taken(kind, valid, masked_out, checked_out):
    rule = JsonSchema(p.TypeAdapter(kind).json_schema())
    assert matches(rule.constraint, as_json(valid))
    assert rule.parse(as_json(valid)) == valid
    assert not matches(rule.constraint, as_json(masked_out))
    assert not rule.is_met(as_json(checked_out))
    assert not rule.fully_masked


def test_overlapping_alternatives_are_told_apart_by_the_check():
    rule = JsonSchema({"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 5}]})
    assert [rule.is_met(answer) for answer in ("1", "5.5", "6")] == [True, True, False]


def test_a_model_is_known_by_its_own_schema():
    assert json.loads(JsonSchema(Stay).identity) == Stay.model_json_schema()


BACKWARDS, FORWARDS = (as_json(stay) for stay in reversed(CHECKED[0][1:]))


def test_an_answer_that_fails_validation_is_written_again_with_the_reason():
    decoder = scripted_decoder(Author(BACKWARDS, more=[FORWARDS]))
    *events, last = decoder.stream("When?", requirements=JsonSchema(Stay))
    assert [event.text for event in events if isinstance(event, Text)] == [FORWARDS]
    assert last.result.parsed == Stay(first=date(2024, 5, 1), last=date(2024, 5, 3))
    assert "ends before it begins" in drafts(decoder.scheduler.backend)[-1].messages[-1].content
    assert json.loads(json.dumps(last.result.to_dict()))["answer"] == FORWARDS


@pytest.mark.parametrize("plain", [False, True])
def test_an_answer_that_stays_invalid_is_not_met_and_not_parsed(plain):
    result = scripted_decoder(Author(BACKWARDS)).run("When?", requirements=JsonSchema(Stay), plain=plain)
    assert (result.answer, result.requirements[0].met, result.parsed) == (BACKWARDS, False, None)


def test_a_plain_schema_gives_the_json_value_and_prose_gives_none():
    decoder = scripted_decoder(Author("[1, 2]"))
    assert decoder.run("Count.", requirements=JsonSchema({"type": "array"})).parsed == [1, 2]
    assert decoder.run("Count.").parsed is None


def test_a_validator_that_raises_fails_one_answer_alone():
    rule = JsonSchema(Annotated[int, p.AfterValidator(lambda number: {}[number])])
    [result] = scripted_decoder(Author("1")).run_many(["Count."], requirements=rule)
    assert "a validator of the type failed" in result.error


def test_a_type_without_a_schema_is_refused():
    with pytest.raises(InvalidInputError, match="has no JSON schema"):
        JsonSchema(random.Random)


@pytest.mark.parametrize("dialect", [{}, {"$schema": "https://json-schema.org/draft/2020-12/schema"}])
@pytest.mark.parametrize("keyword", ["anyOf", "allOf"])
def test_references_that_double_at_each_level_are_followed_once(keyword, dialect):
    levels = {f"d{n}": dialect | {keyword: [{"$ref": f"#/$defs/d{n + 1}"} for _ in "ab"]} for n in range(40)}
    read = reader_for(as_json({"$defs": levels | {"d40": {"type": "string"}}, "$ref": "#/$defs/d0"}))
    assert (read('"a"').value, bool(read("1").faults)) == ("a", True)


def test_a_complaint_names_the_place_behind_a_reference():
    rule = JsonSchema(p.TypeAdapter(list[Dog]).json_schema())
    assert "$[0].ageInYears: 0 is less" in rule.complaint('[{"kind": "dog", "ageInYears": 0}]')
