"""The reasoning behind an upstream model's calls reaches the client, and goes back with their results."""

import pytest

from deliberate_decoding import DeliberateDecoder

THOUGHT = "The user wants the weather, so I look it up."
FUNCTION = {"name": "weather", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": FUNCTION}]
CALL = {"id": "abc", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
ASKED = {"role": "user", "content": "Weather?"}
RESULT = {"role": "tool", "tool_call_id": "abc", "content": "Rain."}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}


def calls_once(body):
    is_new = body.get("tools") and len(body["messages"]) == 1
    return {"reasoning": THOUGHT, "tool_calls": [CALL]} if is_new else "It rains."


def turns_with_calls(server):
    return [turn for body in server.requests for turn in body["messages"] if "tool_calls" in turn]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("owner", "field"),
    [
        ("someone", "reasoning_content"),
        ("llamacpp", "reasoning_content"),
        ("vllm", "reasoning"),
        ("ollama", "thinking"),
    ],
)
def test_it_travels_both_ways_in_a_chat(serve, server, owner, field, stream):
    server.pose_as(owner)
    server.reply = calls_once
    create = serve(DeliberateDecoder.from_server(server.url)).chat.completions.create
    reply = create(model="ours", messages=[ASKED], tools=TOOLS, stream=stream)
    parts = [chunk.choices[0].delta for chunk in reply] if stream else [reply.choices[0].message]
    assert "".join(getattr(part, "reasoning_content", "") for part in parts) == THOUGHT
    create(model="ours", messages=[ASKED, CALLED | {"reasoning_content": THOUGHT}, RESULT], tools=TOOLS)
    assert {turn.get(field) for turn in turns_with_calls(server)} == {THOUGHT}


@pytest.mark.parametrize("stream", [False, True])
def test_it_travels_both_ways_in_a_response(serve, server, stream):
    server.reply = calls_once
    responses = serve(DeliberateDecoder.from_server(server.url)).responses
    asked = {"model": "ours", "tools": [{"type": "function", **FUNCTION}]}
    if stream:
        with responses.stream(input=[ASKED], **asked) as events:
            output = events.get_final_response().output
    else:
        output = responses.create(input=[ASKED], **asked).output
    result = {"type": "function_call_output", "call_id": "abc", "output": "Rain."}
    responses.create(input=[ASKED, *output, result], **asked)
    assert {turn.get("reasoning_content") for turn in turns_with_calls(server)} == {THOUGHT}


@pytest.mark.parametrize(
    ("kept", "refusal"),
    [
        (THOUGHT, "messages.1.assistant.reasoning_content: property is unsupported"),
        (None, "The `reasoning_content` in the thinking mode must be passed back to the API."),
        (None, "thinking is enabled but reasoning_content is missing in assistant tool call message"),
    ],
)
def test_a_server_that_forbids_or_demands_it_still_answers(serve, server, kept, refusal):
    def reply(body):
        turns = [turn for turn in body["messages"] if "tool_calls" in turn]
        is_wrong = any(bool(turn.get("reasoning_content")) == bool(kept) for turn in turns)
        return (400, refusal) if is_wrong else "It rains."

    server.reply = reply
    create = serve(DeliberateDecoder.from_server(server.url)).chat.completions.create
    answer = create(model="ours", messages=[ASKED, CALLED | {"reasoning_content": kept}, RESULT], tools=TOOLS)
    assert answer.choices[0].message.content == "It rains."
