"""A client's messages, as a conversation that ends with the user's request."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import Message, Messages, read_message, read_prompt
from deliberate_decoding.core.tools import ToolCall, after_thought
from deliberate_decoding.server.requests.fields import OpenFields

MAX_MESSAGES = 10_000
_SILENCE = Message("user", "...")


class _Called(OpenFields):
    name: str
    arguments: str | dict[str, Any] = "{}"


class _Call(OpenFields):
    id: str = ""
    function: _Called


class _WithTools(OpenFields):
    tool_calls: list[_Call] = Field(default=[])
    tool_call_id: str = ""
    reasoning_content: str = ""


def conversation(items: Sequence[Any], *, continues: bool = True) -> Messages:
    """Tools' calls and results, and a last reply to continue, are folded into the user's turns."""
    turns = _ending_with_a_speaker([_read(item, number) for number, item in enumerate(items, 1)])
    system = [turn for turn in turns if turn.role == "system"]
    exchanges: list[list[Message]] = []
    for turn in (turn for turn in turns if turn.role != "system"):
        if turn.role == "user" or not exchanges:
            exchanges.append([])
        exchanges[-1].append(turn)
    if not exchanges:
        raise InvalidInputError("the prompt is empty")
    if not continues and exchanges[-1][-1].role == "assistant" and not exchanges[-1][-1].calls:
        exchanges.append([_SILENCE])
    *earlier, last = exchanges
    return read_prompt([*system, *(turn for exchange in earlier for turn in _past(exchange)), _open(last)])


def _ending_with_a_speaker(turns: list[Message]) -> list[Message]:
    """A system turn that ends a chat, and follows no request, is the request: "[Continue the story.]"."""
    turns = [turn for turn in turns if turn.role != "system" or turn.content.strip()]
    spoken = [turn for turn in turns if turn.role != "system"]
    if turns and turns[-1].role == "system" and (not spoken or spoken[-1].role == "assistant"):
        turns[-1] = Message("user", turns[-1].content)
    return turns


def _past(exchange: list[Message]) -> list[Message]:
    """The request with its calls and their results, and then what was said in words."""
    if not any(turn.calls for turn in exchange):
        return exchange
    asked, *rest = _from_the_user(exchange)
    end = 1 + max(at for at, turn in enumerate(rest) if turn.calls)
    return [replace(asked, sequel=tuple(rest[:end])), *rest[end:]]


def _open(exchange: list[Message]) -> Message:
    asked, *rest = _from_the_user(exchange)
    if rest and rest[-1].role == "assistant":
        if rest[-1].calls:
            raise InvalidInputError("the last message calls tools, so their results must follow it")
        asked = replace(asked, begun=rest.pop().content)
    return replace(asked, sequel=tuple(rest))


def _from_the_user(exchange: list[Message]) -> list[Message]:
    return exchange if exchange[0].role == "user" else [_SILENCE, *exchange]


def _read(item: Any, number: int) -> Message:
    role = item.get("role") if isinstance(item, dict) else None
    if role not in ("assistant", "tool"):
        message = read_message(item, number)
        # SillyTavern gives each line of its example dialogues as a system turn, under the speaker's name.
        named = message.role == "system" and isinstance(item.get("name"), str)
        return replace(message, content=f"{item['name']}: {message.content}") if named else message
    try:
        fields = _WithTools.read(item)
    except InvalidInputError as error:
        raise InvalidInputError(f"message {number}: {error}") from None
    content = read_message(item | {"role": "assistant", "content": item.get("content") or ""}, number).content
    if role == "tool":
        return Message("tool", content, (ToolCall("", "", fields.tool_call_id),))
    return Message(
        "assistant", content, after_thought(fields.reasoning_content, list(map(_call, fields.tool_calls)))
    )


def _call(call: _Call) -> ToolCall:
    given = call.function.arguments
    arguments = given or "{}" if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    extra = {name: value for name, value in (call.model_extra or {}).items() if name not in ("type", "index")}
    return ToolCall(call.function.name, arguments, call.id, extra)
