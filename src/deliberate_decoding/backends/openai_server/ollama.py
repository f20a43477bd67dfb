"""Ollama's own chat route. Its OpenAI route has no way to forbid dropping messages, and no `top_k`."""

import json
import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.deltas import Delta
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.results import Usage

logger = logging.getLogger(__name__)

CHAT, VERSION, RUNNING = "/api/chat", "/api/version", "/api/ps"
_SAME_NAME = ("temperature", "top_p", "top_k", "min_p", "seed", "frequency_penalty", "presence_penalty")
_OPTIONS = {name: name for name in _SAME_NAME} | {
    "max_tokens": "num_predict",
    "repetition_penalty": "repeat_penalty",
}


def may_have_listed(model: Body) -> bool:
    """It lists `name:tag`, and gives the name's namespace as the owner."""
    *path, name = model["id"].split("/")
    return ":" in name and model.get("owned_by") == ["library", *path][-1]


def window_in(running: Body, model_name: str) -> int | None:
    names = (model_name.casefold(), f"{model_name}:latest".casefold())
    models = [model for model in running.get("models") or () if str(model.get("name")).casefold() in names]
    return models[0].get("context_length") if models else None


def spell(body: Body) -> Body:
    """Fields that are not OpenAI's, such as a caller's `keep_alive`, pass as they are."""
    own = {name: value for name, value in body.items() if name not in (*_OPTIONS, "stream_options")}
    variables = dict(own.pop("chat_template_kwargs", {}))
    think = variables.pop("enable_thinking", False)
    if effort := own.pop("reasoning_effort", None):
        think = effort != "none" and effort
    if own.pop("logit_bias", None):
        _warn("logit_bias")
    if variables:
        _warn("variables for the chat template")
    form = own.pop("response_format", None) or {}
    if schema := form.get("json_schema"):
        own["format"] = schema["schema"]
    elif form.get("type") == "json_object":
        own["format"] = "json"
    if choice := own.pop("tool_choice", None):
        own["tools"] = _tools_to_offer(own.get("tools", []), choice)
    own["messages"] = _messages(own["messages"])
    options = {theirs: body[ours] for ours, theirs in _OPTIONS.items() if ours in body}
    if stop := own.pop("stop", None):
        options["stop"] = [stop] if isinstance(stop, str) else stop
    # Left to itself, it drops the oldest messages, and the oldest tokens as it writes, and does not say so.
    defaults = {"think": think, "truncate": False, "shift": False}
    return defaults | own | {"options": options | own.get("options", {})}


def trial_of(body: Body) -> Body:
    """A request to the OpenAI route, as one for a single token that is refused if its prompt does not fit."""

    def in_one_part(turn: Body) -> Body:
        if not isinstance(parts := turn.get("content"), list):
            return turn
        images = [part["image_url"] for part in parts if part.get("image_url")]
        urls = [image["url"] if isinstance(image, dict) else image for image in images]
        text = "\n".join(part["text"] for part in parts if part.get("text"))
        return turn | {"content": text, "images": [url.partition(",")[2] for url in urls]}

    turns = [{name: value for name, value in turn.items() if value is not None} for turn in body["messages"]]
    asked = {"model": body["model"], "messages": list(map(in_one_part, turns)), "tools": body.get("tools")}
    return spell(asked | {"max_tokens": 1})


def _tools_to_offer(tools: list[Body], choice: str | Body) -> list[Body]:
    """It cannot be made to call a tool, so the most that can be done is to offer no other."""
    if choice not in ("auto", "none"):
        _warn("demand to call a tool")
    if isinstance(choice, dict):
        return [tool for tool in tools if tool["function"]["name"] == choice["function"]["name"]]
    return [] if choice == "none" else tools


def _messages(messages: list[Body]) -> list[Body]:
    """A call's arguments are an object, its thought has another name, and a result names its tool."""
    names = {call["id"]: call["function"]["name"] for turn in messages for call in turn.get("tool_calls", ())}

    def spelled(turn: Body) -> Body:
        if "tool_call_id" in turn:
            return turn | {"tool_name": names.get(turn["tool_call_id"], "")}
        calls = [_with_arguments(call, _as_object) for call in turn.get("tool_calls", ())]
        renamed = {"thinking" if name == "reasoning_content" else name: value for name, value in turn.items()}
        return renamed | {"tool_calls": calls} if calls else turn

    return list(map(spelled, messages))


def _with_arguments(call: Body, convert: Callable[[Any], object]) -> Body:
    function = call["function"]
    return call | {
        "function": {"name": function["name"], "arguments": convert(function.get("arguments") or {})}
    }


def _as_object(arguments: str | Body) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        raise InvalidInputError(
            "Ollama takes an earlier call of a tool only with JSON as its arguments"
        ) from None


@cache
def _warn(what: str) -> None:
    logger.warning("Ollama takes no %s, so the answer is written without", what)


def read(event: Body) -> Delta:
    said, done = event.get("message") or {}, event.get("done")
    counted = Usage(event.get("prompt_eval_count") or 0, 0, event.get("eval_count") or 0)
    return Delta(
        text=said.get("content") or "",
        thought=said.get("thinking") or "",
        tokens=event.get("logprobs") or (),
        calls=[_with_arguments(call, dict) for call in said.get("tool_calls") or ()],
        finish=(event.get("done_reason") or "stop") if done else None,
        counted=counted if done else None,
    )
