"""A model that has a text in mind, and writes it under a schema's mask a byte at a time."""

import json
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest
from llguidance.hf import from_tokenizer
from tiny_models import tiny_tokenizer

from deliberate_decoding import JsonSchema
from deliberate_decoding.backends.engine.json_writing import JsonWriting
from deliberate_decoding.backends.engine.masking import Mask
from deliberate_decoding.backends.engine.sampler import Sampler
from deliberate_decoding.backends.matchers import byte_vocabulary
from deliberate_decoding.core.requests import GREEDY


def job_for(mask, vocabulary, context):
    sampler, text = Sampler(GREEDY, vocabulary.vocab_size, [], []), SimpleNamespace(add=lambda token: "")
    return JsonWriting(mask, context, 200, sampler, text, {vocabulary.eos_token}, None, rewinds=True)


def written(schema, meant):
    """Where it cannot go on as it meant to, it likes to close the object, or else to write a 4."""
    vocabulary, mask, context = byte_vocabulary(), Future(), []
    mask.set_result(Mask(JsonSchema(schema).constraint, vocabulary, ""))
    job = job_for(mask, vocabulary, context)
    while not job.done:
        logits = np.zeros(vocabulary.vocab_size, np.float32)
        logits[[ord("4"), ord("}")]] = 1, 2
        if meant.encode().startswith(bytes(context)):
            logits[[*meant.encode(), vocabulary.eos_token][len(context)]] = 9
        chunk = job.accept(logits)
    assert chunk.finish == "stop"
    return chunk.text


def holding(**properties):
    return {"type": "object", "properties": properties, "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        (holding(town={"type": "string"}), r'{"town": "K\u00f6ln"}'),
        (holding(max_price={}, min_price={}), '{"min_price": 600, "max_price": 900}'),
        (holding(n={"type": "integer"}), ' {\n  "n": 2.5e3\n}\n'),
        (holding(n={"type": "number", "maximum": 1}), '{"n": 7.5e-05}'),
        ({"type": "integer"}, "120"),
    ],
)
def test_a_valid_value_comes_out_as_it_was_meant(schema, meant):
    assert written(schema, meant) == meant.strip()


def test_a_token_that_would_also_close_the_call_closes_the_arguments():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["}}"])
    vocabulary, mask = from_tokenizer(tokenizer), Future()
    mask.set_result(Mask(JsonSchema(holding(n={"type": "integer"})).constraint, vocabulary, '{"n":9'))
    logits = np.zeros(vocabulary.vocab_size, np.float32)
    logits[tokenizer.convert_tokens_to_ids(["0", "}}"])] = 1, 9
    assert job_for(mask, vocabulary, []).accept(logits).text == "}"


@pytest.mark.parametrize(("wanted", "key"), [("properties", "town"), ("country", "country")])
@pytest.mark.parametrize(
    ("schema", "opening"),
    [
        ({"properties": {"town": {}}}, '{"'),
        (
            {"items": {"properties": {"a": {"properties": {"town": {}}, "required": ["town"]}}}},
            '[{"a":{"b":1,"',
        ),
    ],
)
def test_an_unlisted_key_may_come_early_unless_it_begins_a_copy_of_the_schema(schema, opening, wanted, key):
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["properties", "town", "country"])
    vocabulary, mask, context = from_tokenizer(tokenizer), Future(), []
    mask.set_result(Mask(JsonSchema(schema).constraint, vocabulary, ""))
    job = job_for(mask, vocabulary, context)
    for token in tokenizer.convert_tokens_to_ids([*opening, wanted]):
        job.accept(np.eye(1, vocabulary.vocab_size, token, np.float32)[0])
    assert vocabulary.decode_str(context) == opening + key


@pytest.mark.parametrize(
    ("number", "meant", "value"),
    [({"type": "integer"}, "2.5", 2), ({"type": "number", "minimum": 0, "maximum": 5}, "7.5", 4)],
)
def test_an_invalid_number_is_not_made_valid_by_an_exponent(number, meant, value):
    assert json.loads(written(holding(n=number), f'{{"n": {meant}}}')) == {"n": value}
