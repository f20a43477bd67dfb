from hypothesis import given
from hypothesis import strategies as st
from scripted import LOCAL

from deliberate_decoding import InvalidInputError
from deliberate_decoding.core.requests import Generate
from deliberate_decoding.runtime.unfolding import unfolded
from deliberate_decoding.server.requests.turns import conversation

CALLS = {"tool_calls": [{"id": "1", "function": {"name": "clock"}}]}
SHAPES = [{"role": role} for role in ("system", "user", "assistant", "tool")] + [
    {"role": "assistant"} | CALLS
]


@given(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=8))
def test_in_any_order_of_turns_the_writer_sees_all_and_the_rest_no_result(shapes):
    turns = [shape | {"content": f"<{number}>"} for number, shape in enumerate(shapes)]
    spoken = [turn for turn in turns if turn["role"] != "system"]
    try:
        messages = conversation(turns)
    except InvalidInputError:
        assert "tool_calls" in spoken[-1]
        return
    assert messages[-1].role == "user"
    assert not any(message.calls for message in messages)
    request = unfolded(Generate(messages, 1), LOCAL)
    shown = "".join(message.content for message in request.messages) + request.prefix
    assert all(shown.count(turn["content"]) == 1 for turn in turns)
    places = [shown.index(turn["content"]) for turn in spoken]
    assert places == sorted(places)
