"""Masks on a model with random weights, which would break any rule that it could, and on a real one."""

import json
import re

import pytest
from driving import write
from pydantic import BaseModel

from deliberate_decoding import (
    Choice,
    DeliberateDecoder,
    InvalidInputError,
    JsonSchema,
    MaxWordLength,
    Regex,
    Text,
    Vocabulary,
)
from deliberate_decoding.backends.engine.closing import closing
from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.core.constraints import Constraint


class Pet(BaseModel):
    name: str
    age: int
    toys: list[str]
    owner: "Pet | None"


WORDS = ["the", "cat", "they're", "кот", "спит", "猫"]
OWNER = Pet(name="", age=0, toys=[], owner=None)
PET = Pet(name='Бо "x"', age=-12, toys=["a", "b"], owner=OWNER)


@pytest.fixture(scope="module")
def noise(tiny_folder):
    return DeliberateDecoder.from_pretrained(
        tiny_folder, precision="float32", max_plan_tokens=4, step_max_tokens=7
    )


def answers(decoder, requirements, max_tokens, **options):
    settings = {"requirements": requirements, "max_tokens": max_tokens, "temperature": 2.0} | options
    results = decoder.run_many([f"Say {number}" for number in range(4)], seed=1, **settings)
    assert [result.error for result in results] == [None] * 4
    assert all(rule.met for result in results for rule in result.requirements)
    return [result.answer for result in results]


@pytest.mark.parametrize("plain", [False, True])
def test_word_rules_hold_across_tokens_and_steps(noise, plain):
    for answer in answers(noise, [Vocabulary(WORDS[:5]), MaxWordLength(4)], 41, plain=plain):
        assert set(re.findall(r"\w+", answer.lower())) <= {"the", "cat", "кот", "спит"}


def test_a_choice(noise):
    assert set(answers(noise, Choice("да", "a.b"), 9)) <= {"да", "a.b"}


@pytest.mark.parametrize(
    "pattern", [r"^\d{3}-[а-я]{2}$", r"[a-z ]+ END\.", r".*foo.*bar", r"([a-z]+\n){2}", "a/b+"]
)
def test_a_pattern_is_finished_within_the_budget(noise, pattern):
    assert all(re.fullmatch(pattern, answer) for answer in answers(noise, Regex(pattern), 16))


def test_json_closes_within_the_budget(noise):
    schema = {
        "type": "object",
        "properties": {"a": {"type": "string"}, "b": {"type": "array"}},
        "required": ["a", "b"],
    }
    assert all(json.loads(answer).keys() >= {"a", "b"} for answer in answers(noise, JsonSchema(schema), 30))


def test_json_can_be_closed_from_any_byte():
    constraint, whole = JsonSchema(Pet).constraint, json.dumps(PET.model_dump(), ensure_ascii=False).encode()
    for size in range(len(whole)):
        ending = closing(constraint, whole[:size])
        assert len(ending) < 100
        Pet.model_validate_json(whole[:size] + ending)


@pytest.mark.parametrize(
    "rule",
    [
        *(JsonSchema({"type": "string", "format": name}) for name in ("email", "date-time", "uri", "uuid")),
        JsonSchema({"type": "array", "minItems": 2, "items": {"type": "string", "pattern": "cat"}}),
        JsonSchema({"type": "string", "minLength": 2500}),
        Regex(r"[\s\S]*Answer: (yes|no)"),
        Regex(r"(?s).*\nAnswer: [A-D]"),
        Regex(r"(\p{L}+ )+\d"),
    ],
)
def test_a_closing_is_found_where_no_single_byte_leads_out(rule):
    assert rule.is_met(closing(rule.constraint, b"").decode())


def test_a_budget_too_small_for_any_answer_is_an_error(noise):
    with pytest.raises(InvalidInputError, match="max_tokens=3 is too small"):
        noise.run("Hi", requirements=Regex("[ab]{40}"), max_tokens=3)


@pytest.mark.parametrize(
    ("rule", "text", "allowed"),
    [
        (MaxWordLength(6), "They're here.", True),
        (MaxWordLength(5), "They’re here.", False),
        (MaxWordLength(5), "well-known", False),
        (MaxWordLength(3), "«Кот, — сын!»", True),
        (Vocabulary(WORDS), 'THE Cat: "They’re!"\n\nКот спит.', True),
        (Vocabulary(WORDS), "the cats", False),
        (Vocabulary(WORDS), "thecat", False),
        (Vocabulary(["猫", "睡觉"]), "猫睡觉。猫", True),
        (Vocabulary([f"w{number}" for number in range(10_000)]), "W9999 w7.", True),
    ],
)
def test_a_word_rules_mask_and_check_agree(rule, text, allowed):
    assert matches(rule.constraint, text) == rule.is_met(text) == allowed


def test_a_real_model_thinks_freely_and_answers_under_the_mask(small_model):
    decoder = DeliberateDecoder(*small_model, max_plan_tokens=20)
    *events, last = decoder.stream("Is ice cold?", requirements=[Choice(["Yes", "No"])], max_tokens=1)
    assert [event.text for event in events if isinstance(event, Text)] == [last.result.answer]
    assert last.result.answer in ("Yes", "No")
    assert last.result.usage.reasoning_tokens > 1


def test_a_real_model_neither_says_a_barred_word_nor_spells_around_it(small_decoder):
    backend, asked = (
        small_decoder.scheduler.backend,
        {"prompt": "What is the capital of France?", "max_tokens": 14},
    )
    assert "Paris" in write(backend, **asked).text
    barred = write(backend, **asked, constraint=Constraint(barred=("paris", "the"), whole=False)).text
    assert barred.strip()
    assert not re.search(r"(?i)\bparis|\bthe\b", barred)


def test_a_mask_bars_the_other_forms_of_a_word(small_decoder):
    backend, asked = small_decoder.scheduler.backend, {"prompt": "What is a bakery for?", "max_tokens": 30}
    said = re.compile(r"(?i)\bbak(?:ed|ing)\b")
    assert said.search(write(backend, **asked).text)
    assert not said.search(
        write(backend, **asked, constraint=Constraint(barred=("bakes",), whole=False)).text
    )


@pytest.mark.parametrize(
    ("document", "types"),
    [
        (r'{"town": "K\u00f6ln"}', {"town": "string"}),
        ('{"min_price": 600, "max_price": 900}', {"max_price": "integer", "min_price": "integer"}),
    ],
)
def test_a_real_model_copies_a_document_unchanged(small_decoder, document, types):
    schema = {"type": "object", "properties": {key: {"type": kind} for key, kind in types.items()}}
    rule = JsonSchema(schema | ({"required": ["town"]} if "town" in types else {}))
    result = small_decoder.run(
        f"Copy this JSON exactly: {document}", requirements=rule, plain=True, max_tokens=50
    )
    assert result.parsed == json.loads(document)
