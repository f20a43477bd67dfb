"""A schema's mask admits every valid document, however it is spelled, and still bars the invalid ones."""

import json
import random
import re
from decimal import Decimal
from fractions import Fraction

import pytest

from deliberate_decoding import JsonSchema
from deliberate_decoding.backends.engine.closing import closing
from deliberate_decoding.backends.grammar import matches

LETTERS = "abZ09 _-/\\\"'<&\n\t\x00\x7föß猫Ж\u2028😀𝒳"
PATTERNS = {
    r"^[A-Z]{2}\d{1,3}$": ["DE7", "FR123"],
    r"^\p{L}+$": ["Köln", "猫𝒳"],
    r"^[\w-.]+/[^/]*$": ["a-b.c/😀\n", "x/"],
    r"\bö|cat\b": ["a cat!", "xö"],
    r'^(?!\.)["\\].$': ['"😀', "\\/"],
    r"(^a|b$)|^(?<x>[é-ü])\k<x>$": ["a/", "/b", "öö"],
}
FORMATS = {"uri": "https://a.example/x?y=1&z=%20#top", "email": "o'neil+x@a.example", "date": "2024-02-29"}


def text(chance):
    return "".join(chance.choices(LETTERS, k=chance.randrange(5)))


def number(chance):
    return Decimal(chance.randrange(-300, 300)).scaleb(chance.choice([0, 0, 0, -1, -2, -7, 1, 3, 18]))


def as_python(value):
    return int(value) if value == int(value) else float(value)


def a_number(chance):
    value = number(chance)
    schema = {"type": "integer" if value == int(value) and chance.random() < 0.7 else "number"}
    for keyword, sign in (("Minimum", -1), ("Maximum", 1)):
        end = as_python(value + sign * abs(number(chance)) * chance.randrange(2))
        if chance.random() < 0.5 and sign * (Decimal(str(end)) - value) >= 0:
            schema[
                keyword.lower() if end == float(value) or chance.random() < 0.5 else f"exclusive{keyword}"
            ] = end
    steps = [step for step in (0.01, 0.25, 0.5, 2, 3, 5, 100) if not Fraction(value) % Fraction(str(step))]
    if steps and chance.random() < 0.4:
        schema["multipleOf"] = chance.choice(steps)
    return schema, as_python(value)


def a_string(chance):
    schema, value = {"type": "string"}, text(chance)
    if chance.random() < 0.4:
        schema["pattern"] = chance.choice(list(PATTERNS))
        value = chance.choice(PATTERNS[schema["pattern"]])
    elif chance.random() < 0.2:
        schema["format"], value = chance.choice(list(FORMATS.items()))
    if chance.random() < 0.5:
        schema |= {"minLength": len(value), "maxLength": len(value) + chance.randrange(2)}
    return schema, value


def an_object(chance, depth):
    members = {text(chance): a_case(chance, depth - 1) for _ in range(chance.randrange(6))}
    present = [key for key in members if chance.random() < 0.8]
    value = {key: members[key][1] for key in present}
    schema = {
        "type": "object",
        "properties": {key: part for key, (part, _) in members.items()},
        "required": [key for key in present if chance.random() < 0.5],
        "additionalProperties": False,
    }
    if chance.random() < 0.4:
        schema["additionalProperties"], value["other ö"] = a_case(chance, depth - 1)
    if chance.random() < 0.2:
        schema |= {"minProperties": len(value), "maxProperties": len(value)}
    return schema, value


def an_array(chance, depth):
    first, (rest, item) = (
        [a_case(chance, depth - 1) for _ in range(chance.randrange(3))],
        a_case(chance, depth - 1),
    )
    value = [one for _, one in first] + [item] * chance.randrange(3)
    schema = {"type": "array", "items": rest} | (
        {"prefixItems": [part for part, _ in first]} if first else {}
    )
    sizes = {"minItems": chance.randint(0, len(value)), "maxItems": len(value) + chance.randrange(2)}
    return schema | (sizes if chance.random() < 0.5 else {}), value


def a_case(chance, depth):
    """A schema, and a value that is valid under it."""
    if depth > 0 and chance.random() < 0.7:
        schema, value = chance.choice([an_object, an_object, an_array])(chance, depth)
    else:
        schema, value = chance.choice([a_number, a_string] * 3 + [lambda _: ({"type": "boolean"}, True)])(
            chance
        )
    wrapped = [
        {"const": value},
        {"enum": [text(chance), value, None, 1]},
        {"anyOf": [a_string(chance)[0], schema, a_number(chance)[0]]},
        {"allOf": [schema, {"not": {"type": "null"}}]},
        {"if": {"type": schema["type"]}, "then": schema, "else": False},
        schema | {"type": [schema["type"], "null"]},
        {},
    ]
    return chance.choice(wrapped) if chance.random() < 0.3 else schema, value


def spelled_number(value, chance):
    exact = Decimal(str(value)).normalize()
    plain = f"{exact:f}"
    scientific = [f"{exact:e}", f"{exact:E}", f"{exact:e}".replace("+", ""), f"{float(value):.6e}"]
    return chance.choice([json.dumps(value), plain, plain + ("0" if "." in plain else ".0"), *scientific])


def spelled_string(value, chance):
    def spelled(character):
        units = character.encode("utf-16-be").hex()
        escapes = [
            "".join(f"\\u{unit}" for unit in re.findall("....", case)) for case in (units, units.upper())
        ]
        usual = json.dumps(character, ensure_ascii=False)[1:-1]
        return chance.choice([usual, usual.replace("/", "\\/"), *escapes])

    return f'"{"".join(map(spelled, value))}"'


def spelled_freely(value, chance):
    def joined(items):
        return ",".join(f"{space()}{item}{space()}" for item in items) or space()

    def space():
        return chance.choice(["", "", " ", "\n    ", "\r\n\t"])

    if isinstance(value, dict):
        members = chance.sample(list(value.items()), len(value))
        pairs = (
            f"{spelled_string(key, chance)}{space()}:{space()}{spelled_freely(one, chance)}"
            for key, one in members
        )
        return f"{{{joined(pairs)}}}"
    if isinstance(value, list):
        return f"[{joined(spelled_freely(one, chance) for one in value)}]"
    if isinstance(value, str):
        return spelled_string(value, chance)
    return json.dumps(value) if isinstance(value, bool) else spelled_number(value, chance)


def spellings(value, chance):
    yield json.dumps(value)
    yield json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    yield json.dumps(value, indent=chance.choice([2, 4, "\t"])) + "\n"
    yield from (spelled_freely(value, chance) for _ in range(3))


@pytest.mark.parametrize("seed", range(80))
def test_any_valid_document_passes_its_own_mask(seed):
    chance = random.Random(seed)
    schema, value = a_case(chance, depth=seed % 3)
    rule = JsonSchema(schema)
    for spelling in spellings(value, chance):
        assert rule.is_met(spelling), (schema, spelling)
        assert matches(rule.constraint, spelling), (schema, spelling)
    begun = spelling.encode()[: chance.randrange(len(spelling))]
    assert matches(rule.constraint, (begun + closing(rule.constraint, begun)).decode()), (schema, begun)


@pytest.mark.parametrize("seed", range(30))
def test_the_mask_and_the_check_agree_on_numbers(seed):
    chance = random.Random(seed)
    schema, value = a_number(chance)
    schema.update({"multipleOf": 0.5} if schema.get("multipleOf") == 3 else {})
    rule, ends = JsonSchema(schema), [end for end in schema.values() if not isinstance(end, str)]
    near = [
        Decimal(str(end)) + Decimal(step)
        for end in (value, *ends)
        if abs(end) < 1e6
        for step in ("0", "1", "-.01")
    ]
    for other in (*near, *(number(chance) for _ in range(10))):
        spelling = spelled_number(as_python(other), chance)
        assert matches(rule.constraint, spelling) == rule.is_met(spelling), (schema, spelling)


PRICES = {
    "type": "object",
    "properties": {"max_price": {"type": "integer"}, "min_price": {"type": "integer"}},
}


@pytest.mark.parametrize(
    ("schema", "invalid"),
    [
        (PRICES, '{"min_price": 1, "min_price": 2}'),
        (PRICES, r'{"\u006din_price": "600"}'),
        (PRICES, '{"min_price": 1,}'),
        (PRICES, '{"min_price": 2.5}'),
        (PRICES, "{" + " " * 500 + "}"),
        (PRICES | {"required": ["max_price"]}, '{"min_price": 600}'),
        (PRICES | {"additionalProperties": False}, '{"price": 600}'),
        ({"additionalProperties": {}, "maxProperties": 1}, '{"a": 1, "b": 2}'),
        ({"additionalProperties": {}, "minProperties": 1}, "{}"),
        ({"type": "string"}, r'"\ud83d"'),
        ({"maxLength": 1}, r'"\u00f6\u00f6"'),
        ({"minLength": 2}, r'"\ud83d\ude00"'),
        ({"pattern": "^[a-z]+$"}, r'"\u0041"'),
        ({"enum": ["ö"]}, r'"\u00f7"'),
        ({"multipleOf": 3}, "7"),
        ({"prefixItems": [{}], "items": False}, "[1, 2]"),
        ({"minItems": 2}, "[1]"),
    ],
)
def test_an_invalid_document_is_barred_in_any_spelling(schema, invalid):
    assert not matches(JsonSchema(schema).constraint, invalid)


@pytest.mark.parametrize(("count", "required"), [(64, 64), (65, 65), (300, 100), (2500, 3)])
def test_a_wide_object_takes_its_keys_in_any_order(count, required):
    keys = [f"k{number}" for number in range(count)]
    properties = {key: {"type": ("integer", "null")[at % 2]} for at, key in enumerate(keys)}
    rule = JsonSchema({"properties": properties, "required": keys[:required], "additionalProperties": False})
    document = {key: (1, None)[int(key[1:]) % 2] for key in random.Random(0).sample(keys, count)}
    whole = json.dumps(document)
    assert matches(rule.constraint, whole)
    assert not matches(
        rule.constraint, json.dumps({key: document[key] for key in keys if key != keys[required - 1]})
    )
    begun = whole[: whole.index(",", 200)].encode()
    assert rule.is_met((begun + closing(rule.constraint, begun)).decode())


def test_an_integer_is_parsed_as_one_however_it_is_spelled():
    rule = JsonSchema({"prefixItems": [{"type": "integer"}, {"type": "integer"}, {"type": "number"}]})
    assert repr(rule.parse("[1e3, 2.0, 2.0]")) == "[1000, 2, 2.0]"
    assert not rule.is_met("[1, 1, 1e999]")


def test_choices_that_multiply_are_left_to_the_check():
    either = [{"anyOf": [{"required": [f"a{number}"]}, {"required": [f"b{number}"]}]} for number in range(24)]
    rule, document = JsonSchema({"allOf": either}), {f"b{number}": 1 for number in range(24)}
    assert matches(rule.constraint, json.dumps(document))
    assert not rule.is_met(json.dumps({key: 1 for key in document if key != "b23"}))


def test_references_are_followed_wherever_they_lead():
    tree = {"properties": {"on": {"format": "date"}, "next": {"$ref": "#/parts/tree"}}, "type": "object"}
    rule = JsonSchema({"parts": {"tree": tree}, "$ref": "#/parts/tree"})
    assert matches(rule.constraint, '{"next": {"next": {}, "on": "2024-05-01"}}')
    assert not matches(rule.constraint, '{"next": {"on": "May"}}')
