from dataclasses import replace

import pytest
from scripted import LOCAL
from scripted_witness import Witness

from deliberate_decoding.core.tools import HERMES, ToolCall, ToolHabits

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
CALL = {"name": "weather", "arguments": {"city": "Oslo"}}
COMMAND = ("eval", "tools", "turns.jsonl", "--json")


def turn(asked="The weather in Oslo?", **more):
    return {"messages": [{"role": "user", "content": asked}], "tools": TOOLS, "call": CALL} | more


def test_an_invented_argument_fails_only_where_the_call_goes_out(lab):
    spelled = HERMES.spell(ToolCall("weather", '{"city": "10115"}'))
    lab.backend.script = witness = Witness()
    witness.text = lambda request: "Which city?" if "told you" in request.messages[-1].content else spelled
    lab.backend.abilities = replace(LOCAL, tools=ToolHabits(lists_tools=True, shows_results=True))
    given = turn("The weather in 10115?", call=CALL | {"arguments": {"city": "10115"}})
    lab.write("turns.jsonl", [given, turn("The weather?", call=None, kind="missing")])
    (summary,) = lab(*COMMAND, "--log", "log.jsonl").rows
    assert [summary[method]["by_kind"]["call"] for method in ("plain", "deliberate")] == [1, 1]
    assert [summary[method]["by_kind"]["missing"] for method in ("plain", "deliberate")] == [0, 1]
    assert lab(*COMMAND, "--responses", "log.jsonl").rows[0]["gain"] == summary["gain"]
    assert (lab(*COMMAND, "--log", "log.jsonl").rows, lab.loaded) == ([summary], [])


@pytest.mark.parametrize(
    ("response", "figures"),
    [
        ('```\n{"name": "weather", "arguments": {"city": "oslo", "for": {"name": "Ann"}}}', (1, 1)),
        ('{"name": "weather", "arguments": {"city": "Rome"}}', (0, 1)),
        ('{"name": "weather", "arguments": "Oslo"}', (0, 1)),
        ('{"name": "weather", "arguments": {"ci', (0, 1)),
        ("It rains.", (0, 0)),
    ],
)
def test_a_call_counts_however_it_is_wrapped(lab, response, figures):
    lab.write("turns.jsonl", [turn()])
    (summary,) = lab(*COMMAND, "--responses", lab.write("given.jsonl", [{"response": response}])).rows
    assert (summary["responses"]["right"], summary["responses"]["right_tools"]) == figures


@pytest.mark.parametrize("fault", [{"tools": []}, {"messages": None}, {"call": CALL | {"name": "other"}}])
def test_a_bad_row_is_named_before_the_model_loads(lab, fault):
    lab.write("turns.jsonl", [turn(**fault)])
    outcome = lab(*COMMAND)
    assert "line 1" in outcome.err and next(iter(fault)) in outcome.err and not lab.loaded
