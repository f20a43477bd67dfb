"""Tools whose schemas come from JavaScript, and hold more than a mask can keep."""

import json
from dataclasses import replace

import pytest
from scripted import LOCAL, Author, scripted_decoder

from deliberate_decoding.backends.grammar import matches
from deliberate_decoding.core.tools import HERMES, ToolCall, ToolHabits

PARAMETERS = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "to": {"type": "string", "format": "email", "pattern": r"^(?!\.)(?!.*--)[\w-.]+@[\w-.]+\b$"},
        "town": {"anyOf": [{"not": {}}, {"type": "string", "pattern": r"^\p{L}+$"}]},
        "pair": {"type": "array", "items": [{"type": "integer"}, {"$ref": "#/properties/town"}]},
    },
    "if": {"required": ["pair"]},
    "then": {"required": ["town"]},
}
VALID = r'{"pair": [1e3, "Bonn"], "town": "K\u00f6ln", "to": "ann@a.example"}'


@pytest.mark.parametrize("first", [VALID, '{"to": "a--n@a.example"}', '{"pair": [1]}', '{"town": "K1"}'])
def test_a_call_is_held_to_all_of_its_schema(serve, first):
    model = Author(lambda request: VALID if request.constraint else HERMES.spell(ToolCall("send", first)))
    decoder = scripted_decoder(model, replace(LOCAL, tools=ToolHabits(lists_tools=True)))
    reply = serve(decoder).chat.completions.create(
        model="any",
        messages=[{"role": "user", "content": "Write to Ann."}],
        tools=[{"type": "function", "function": {"name": "send", "parameters": PARAMETERS}}],
    )
    [call] = reply.choices[0].message.tool_calls
    assert json.loads(call.function.arguments) == json.loads(VALID)
    masks = [request.constraint for request in decoder.scheduler.backend.requests if request.constraint]
    assert [matches(mask, VALID) for mask in masks] == [True] * (first != VALID)
