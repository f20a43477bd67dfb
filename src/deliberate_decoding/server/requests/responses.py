"""A request to the Responses API, as a chat. It holds its whole conversation."""

from functools import cached_property
from typing import Literal

from pydantic import Field

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.items import RecentItems
from deliberate_decoding.server.requests.chat import ChatRequest
from deliberate_decoding.server.requests.fields import Fields, OpenFields
from deliberate_decoding.server.requests.response_tools import (
    ResponseTool,
    custom_arguments,
    full_name,
    read_tools,
)
from deliberate_decoding.server.requests.tools import MAX_TOOLS
from deliberate_decoding.server.requests.turns import MAX_MESSAGES

_NEEDS_STORAGE = ("previous_response_id", "conversation", "prompt", "background")


class _Text(Fields):
    format: Json = Field(default={"type": "text"})
    verbosity: str = "medium"  # of no effect, as in a chat


class _Reasoning(OpenFields):
    effort: str | None = None
    summary: str | None = None


class ResponsesRequest(OpenFields):
    """Its other fields are those of a chat."""

    input: str | list[Json] = Field(default=[])
    instructions: str | None = None
    max_output_tokens: int | None = None
    text: _Text = _Text()
    reasoning: _Reasoning = _Reasoning()
    tools: list[Json] = Field(default=[], max_length=MAX_TOOLS)
    tool_choice: str | Json = "auto"
    include: list[str] = Field(default=[])
    truncation: Literal["auto", "disabled"] = "disabled"  # a prompt that is too long is refused either way

    @cached_property
    def offered(self) -> list[ResponseTool]:
        return list(read_tools(self.tools))

    def tool(self, name: str) -> ResponseTool:
        """The one that the model calls by this name. An upstream's model may make one up."""
        named = (tool for tool in self.offered if full_name(tool.namespace, tool.name) == name)
        return next(named, ResponseTool(type="function", name=name))

    def as_chat(self, recent: RecentItems) -> ChatRequest:
        rest = self.model_extra or {}
        if stored := [name for name in _NEEDS_STORAGE if name in rest]:
            raise InvalidInputError(
                f"{stored[0]}: this server stores no conversation, so send all of it as input"
            )
        if unfit := sorted(
            rest.keys() & {"messages", "n"} | {name for name in self.include if "logprobs" in name}
        ):
            raise InvalidInputError(f"{unfit[0][:80]}: this is not supported")
        form = self.text.format
        chat = {
            "messages": self._messages(recent),
            "max_completion_tokens": self.max_output_tokens,
            "reasoning_effort": self.reasoning.effort,
            "response_format": {"type": form.get("type"), "json_schema": form},
            "tools": [tool.as_function() for tool in self.offered],
            "tool_choice": _choice(self.tool_choice),
        }
        return ChatRequest.read(rest | meant(chat) | {"messages": chat["messages"]})

    def _messages(self, recent: RecentItems) -> list[Json]:
        items: list[Json] = (
            [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input
        )
        if len(items) > MAX_MESSAGES:
            raise InvalidInputError(f"input: it holds at most {MAX_MESSAGES:,} items")
        messages: list[Json] = [{"role": "system", "content": self.instructions or ""}]
        thought = ""
        for item in recent.written_out(items):
            match item.get("type") or "message":
                case "message":
                    messages.append({name: item.get(name) for name in ("role", "content", "refusal")})
                case "function_call" | "custom_tool_call":
                    if messages[-1]["role"] != "assistant":
                        messages.append({"role": "assistant"})
                    if thought:
                        messages[-1]["reasoning_content"], thought = thought, ""
                    messages[-1].setdefault("tool_calls", []).append(_call(item))
                case "function_call_output" | "custom_tool_call_output":
                    content = item.get("output")
                    messages.append({"role": "tool", "tool_call_id": item.get("call_id"), "content": content})
                case "reasoning":  # its summary is an earlier answer's plan, and no part of the conversation
                    thought = _thought(item.get("content"))
                case kind:
                    raise InvalidInputError(f"input: an item of the type {str(kind)[:80]} is not supported")
        return messages


def _thought(parts: object) -> str:
    listed = parts if isinstance(parts, list) else []
    return "".join(str(part.get("text") or "") for part in listed if isinstance(part, dict))


def _call(item: Json) -> Json:
    is_custom = item["type"] == "custom_tool_call"
    arguments = custom_arguments(item.get("input")) if is_custom else item.get("arguments")
    name = full_name(item.get("namespace"), item.get("name"))
    return {"id": item.get("call_id"), "function": {"name": name, "arguments": arguments}}


def _choice(choice: str | Json) -> str | Json:
    if isinstance(choice, str):
        return choice
    if choice.get("type") == "allowed_tools" and isinstance(choice.get("tools"), list):
        allowed = [tool.as_function() for tool in read_tools(choice["tools"])]
        return {"type": "allowed_tools", "allowed_tools": {"mode": choice.get("mode"), "tools": allowed}}
    if choice.get("type") not in ("function", "custom"):
        raise InvalidInputError("tool_choice: it may name only a function or a custom tool")
    return next(read_tools([choice])).as_function()
