"""Changes to a body that a server has refused. Each leaves alone a body that it does not bear on."""

from collections.abc import Callable

from deliberate_decoding.backends.openai_server.bodies import merged, thought_as_notes
from deliberate_decoding.backends.openai_server.calls import calls_in
from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.schemas import within_an_object
from deliberate_decoding.backends.openai_server.thinking import ROOM_TO_REASON
from deliberate_decoding.core.messages import Message, alternating, as_dicts
from deliberate_decoding.core.tools import ToolCall

NEUTRAL = {
    "top_p": 1,
    "top_k": 0,
    "min_p": 0,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repetition_penalty": 1,
}


def without(*names: str) -> Callable[[Body], Body]:
    return lambda body: {name: value for name, value in body.items() if name not in names}


def instead(name: str, refused: object, value: object) -> Callable[[Body], Body]:
    return lambda body: body | {name: value} if body.get(name) == refused else body


def without_neutral(name: str) -> Callable[[Body], Body]:
    return lambda body: without(name)(body) if body.get(name) == NEUTRAL[name] else body


def limit_with_reasoning(body: Body) -> Body:
    """OpenAI's reasoning models want this name. They show that they reasoned only at a reply's end."""
    limit = {"max_completion_tokens": body["max_tokens"] + ROOM_TO_REASON} if "max_tokens" in body else {}
    return without("max_tokens")(body) | limit


def in_alternating_turns(body: Body) -> Body:
    body = thought_as_notes(body)
    turns = tuple(Message(turn["role"], turn["content"], _calls(turn)) for turn in body["messages"])
    return body | {"messages": as_dicts(alternating(turns))}


def _calls(turn: Body) -> tuple[ToolCall, ...]:
    return calls_in(turn.get("tool_calls", ()))


def without_earlier_thoughts(body: Body) -> Body:
    *earlier, last = body["messages"]
    return body | {"messages": [*map(without("reasoning_content"), earlier), last]}


def with_earlier_thoughts(body: Body) -> Body:
    """A blank stands in where the client kept none. Some servers take an empty text for a missing one."""
    *earlier, last = body["messages"]
    turns = [{"reasoning_content": " "} | turn if turn["role"] == "assistant" else turn for turn in earlier]
    return body | {"messages": [*turns, last]}


def without_idle_tools(body: Body) -> Body:
    return (
        without("tools", "tool_choice", "parallel_tool_calls")(body)
        if body.get("tool_choice") == "none"
        else body
    )


def no_reasoning_with_tools(body: Body) -> Body:
    return body | {"reasoning_effort": "none"} if "tools" in body else body


def no_thinking_in_a_begun_turn(body: Body) -> Body:
    is_begun = body["messages"][-1]["role"] == "assistant"
    return merged(body, {"chat_template_kwargs": {"enable_thinking": False}}) if is_begun else body


def no_switch_in_a_begun_turn(body: Body) -> Body:
    """Some builds of llama.cpp refuse it even when it is off."""
    if body["messages"][-1]["role"] != "assistant" or "chat_template_kwargs" not in body:
        return body
    return body | {"chat_template_kwargs": without("enable_thinking")(body["chat_template_kwargs"])}


def of_the_schema(change: Callable[[Body], Body]) -> Callable[[Body], Body]:
    def changed(body: Body) -> Body:
        if not (form := body.get("response_format")):
            return body
        return body | {"response_format": form | {"json_schema": change(form["json_schema"])}}

    return changed


def with_an_object_at_the_root(named: Body) -> Body:
    return named | {"schema": within_an_object(named["schema"])}


def with_typed_parameters(body: Body) -> Body:
    def typed(tool: Body) -> Body:
        parameters = {"type": "object"} | tool["function"].get("parameters", {})
        return tool | {"function": tool["function"] | {"parameters": parameters}}

    return body | {"tools": list(map(typed, body["tools"]))} if "tools" in body else body
