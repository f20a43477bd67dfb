"""Patterns and keywords that no mask can keep whole are masked as far as they can be, and checked."""

import json
import random
import re

import pytest
from scripted import Author, drafts, scripted_decoder

from deliberate_decoding import InvalidInputError, JsonSchema
from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.requirements import schema_patterns

EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
PARCEL = {"if": {"properties": {"by": {"const": "post"}}}, "then": {"required": ["zip"]}}


def string(pattern):
    return {"type": "string", "pattern": pattern}


@pytest.mark.parametrize(
    ("schema", "valid", "masked_out", "checked_out"),
    [
        (string(EMAIL), "a.b@c.org", "ab.org", "a..b@c.org"),
        (string(r"\bcat\b"), "a cat", "a dog", "cats"),
        (string(r"^\p{L}+\P{L}$"), "Köln1", "K1n", None),
        (string(r"^\p{Script=Greek}+$"), "αβ", "ab", None),
        (string(r"^[\w-.]+$"), "a-b.c", "ö", None),
        (string(r"^[+-\d]+$"), "-1", ",", None),
        (string(r"^\d+$"), "12", "12\n", None),
        (string(r"^(?<q>['\"]).*\k<q>$"), "'a'", "a", "'a\""),
        (string(r"(?<![a-z])\d{2,}(?<=0)"), "A10", "A1", "a10"),
        (string(r"^[^]\u{1F600}\uD83D\uDE00\cJ\/\-{a}[[]$"), "\n😀😀\n/-{a}[", "", None),
        (string(r"(?i)^köln[[:digit:]]\z"), "KÖLN1", "koln1", None),
        ({"type": "string", "not": {"enum": ["root"]}}, "ann", "root", None),
        ({"type": "string", "not": {"pattern": r"^\p{Lu}"}}, "ann", 1, "Ann"),
        ({"anyOf": [{"not": {}}, {"type": "string"}]}, "a", 1, None),
        ({"type": "object", **PARCEL}, {"zip": 1, "by": "post"}, 1, {"by": "post"}),
        (PARCEL | {"else": {"required": ["desk"]}}, {"by": "hand", "desk": 1}, {"by": "hand"}, None),
        ({"type": "array", "contains": {"const": 1}}, [2, 1], 1, [2]),
        ({"type": "object", "dependentRequired": {"a": ["b"]}}, {"b": 1, "a": 1}, 1, {"a": 1}),
        (
            {"type": "object", "unevaluatedProperties": False, "allOf": [{"properties": {"a": {}}}]},
            {"a": 1},
            1,
            {"b": 1},
        ),
        (
            {"patternProperties": {r"^\p{Ll}$": {"const": 1}}, "additionalProperties": False},
            {"ö": 1},
            {"Ö": 1},
            None,
        ),
        ({"patternProperties": {"^(?!x)": {"const": 1}}}, {"a": 1, "x": 2}, None, {"a": 2}),
        ({"propertyNames": {"pattern": "^(?!x)[a-z]$"}}, {"a": 1}, {"A": 1}, {"x": 1}),
    ],
)
def test_what_can_be_masked_is_masked_and_the_rest_is_checked(schema, valid, masked_out, checked_out):
    def verdicts(value):
        return matches(rule.constraint, json.dumps(value)), rule.is_met(json.dumps(value))

    rule = JsonSchema(schema)
    assert verdicts(valid) == (True, True)
    assert masked_out is None or verdicts(masked_out) == (False, False)
    assert checked_out is None or verdicts(checked_out) == (True, False)


def test_an_answer_that_only_the_check_refuses_is_written_again():
    decoder = scripted_decoder(Author('"a..b@c.org"', more=['"a.b@c.org"']))
    assert decoder.run("Her address?", requirements=JsonSchema(string(EMAIL))).parsed == "a.b@c.org"
    assert "does not have the pattern" in drafts(decoder.scheduler.backend)[-1].messages[-1].content


def test_a_server_is_sent_only_what_its_mask_can_take():
    schema = {
        "properties": {"a": string(EMAIL), "b": string(r"[\w-.]"), "c": string("^x$")},
        "not": {},
    } | PARCEL
    sent = json.loads(JsonSchema(schema | {"not": {"required": ["d"]}}).constraint.schema)
    assert sent == {"properties": {"a": {"type": "string"}, "b": {"type": "string"}, "c": string("^x$")}}


def test_a_pattern_that_backtracks_without_end_fails_the_answer_even_under_not(monkeypatch):
    monkeypatch.setattr(schema_patterns, "MOST_SECONDS", 0.01)
    rule = JsonSchema({"not": {"pattern": r"^(a|a|aa)+\1(?=b)"}})
    assert "takes too long" in rule.complaint(json.dumps("a" * 5000))


@pytest.mark.parametrize("pattern", ["[a", "a)", "*a", "a\\", r"\p{Nope}", "[z-a]", "(a{9999}){9999}", r"\2"])
def test_a_pattern_that_cannot_be_read_is_refused_by_name(pattern):
    with pytest.raises(InvalidInputError, match=r"pattern .* cannot be used"):
        JsonSchema({"not": string(pattern)})


def test_random_patterns_are_read_as_python_reads_them():
    chance = random.Random(0)
    pieces = [
        *"ab1 .|^$",
        "a*",
        "b?",
        "[^a]",
        "[a-b]+",
        r"\d",
        r"\W",
        r"\b",
        "(a|b1){1,2}",
        "(^a|b$)",
        "(?!a)",
        "()",
    ]
    for _ in range(60):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 4)))
        rule = JsonSchema({"pattern": pattern})
        for text in ("".join(chance.choices("ab1 ", k=size)) for size in (0, 1, 2, 3, 3)):
            found = bool(re.search(pattern, text))
            assert rule.is_met(json.dumps(text)) == found, (pattern, text)
            assert matches(rule.constraint, json.dumps(text)) >= found, (pattern, text)


@pytest.mark.parametrize(
    "sample",
    [
        {"name": "Bo", "age": 3},
        '{"id": 1}',
        {"title": "Dune", "description": "A novel.", "year": 1965},
        {"type": "json_schema", "json_schema": {"schema": {"a": "text"}}},
    ],
)
def test_a_sample_is_no_schema(sample):
    with pytest.raises(InvalidInputError, match="no schema keyword"):
        JsonSchema(sample)


@pytest.mark.parametrize("schema", [{}, {"description": "Anything"}, {"minimum": 1, "x-unit": "kg"}])
def test_a_schema_may_still_be_loose(schema):
    assert JsonSchema(schema).is_met("7")
