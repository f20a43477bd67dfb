"""/v1/responses. A reply is a list of items, and its stream tells how each one grows."""

from collections.abc import AsyncIterator, Iterator
from itertools import count

from deliberate_decoding.core.events import Event, Finished, Planned, Text
from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.core.results import Usage
from deliberate_decoding.core.tools import ToolCall
from deliberate_decoding.deliberation.tools.turn import Called
from deliberate_decoding.server.apis.exchange import Events, Exchange, data_line, reasoning, record
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.items import RecentItems
from deliberate_decoding.server.requests.response_tools import custom_input
from deliberate_decoding.server.requests.responses import ResponsesRequest

Update = tuple[str, Json]  # a streamed event's type after "response.", and its fields


class Responses(Exchange):
    def __init__(self, body: Json, model: str, recent: RecentItems) -> None:
        super().__init__(body, model)
        self._asked = ResponsesRequest.read(meant(body))
        self.requests = [self._asked.as_chat(recent)]
        self._recent = None if body.get("store") is False else recent
        self._metadata = body.get("metadata") or {}
        self._items: list[Json] = []  # those that are done
        self._text: str | None = None  # of the message that is open
        self._numbers = count()
        self._begun = False

    async def whole(self, events: Events) -> Json:
        updates = [
            update
            async for _, event in events
            if not isinstance(event, Text)
            for update in self._updates(event)
        ]
        response: Json = updates[-1][1]["response"]
        return response

    async def lines(self, events: Events) -> AsyncIterator[str]:
        async for _, event in events:
            for kind, fields in self._updates(event):
                if not self._begun:
                    self._begun = True
                    for opening in ("created", "in_progress"):
                        yield self._line(f"response.{opening}", {"response": self._response("in_progress")})
                yield self._line(f"response.{kind}", fields)

    def error_line(self, error: Json) -> str:
        """OpenAI's own client raises only on `error`, and the others read the fields beside it."""
        return self._line("error", error["error"] | error)

    def is_valid_call(self, call: ToolCall) -> bool:
        tool = self._asked.tool(call.name)
        return tool.takes(call.arguments) if tool.type == "custom" else super().is_valid_call(call)

    def _line(self, kind: str, fields: Json) -> str:
        return f"event: {kind}\n" + data_line(fields | {"type": kind, "sequence_number": next(self._numbers)})

    def _updates(self, event: Event) -> Iterator[Update]:
        if isinstance(event, Text):
            yield from self._write(event.text)
        elif isinstance(event, Finished):
            yield from self._finish(event)
        # Only on request, since much code takes the first item for the answer.
        elif (
            isinstance(event, Planned) and event.plan and self._asked.reasoning.summary and self._text is None
        ):
            yield from self._summary(reasoning(event))

    def _where(self, prefix: str) -> Json:
        return {"item_id": f"{prefix}_{self.id}{len(self._items)}", "output_index": len(self._items)}

    def _added(self, item: Json) -> Update:
        return "output_item.added", {"output_index": len(self._items), "item": item}

    def _done(self, item: Json) -> Update:
        self._items.append(item)
        if self._recent:
            self._recent.keep(item)
        return "output_item.done", {"output_index": len(self._items) - 1, "item": item}

    def _summary(self, text: str) -> Iterator[Update]:
        where, part = self._where("rs") | {"summary_index": 0}, {"type": "summary_text", "text": text}
        item: Json = {"id": where["item_id"], "type": "reasoning", "summary": []}
        yield self._added(item)
        yield "reasoning_summary_part.added", where | {"part": part | {"text": ""}}
        yield "reasoning_summary_text.delta", where | {"delta": text}
        yield "reasoning_summary_text.done", where | {"text": text}
        yield "reasoning_summary_part.done", where | {"part": part}
        yield self._done(item | {"summary": [part]})

    def _thought(self, text: str) -> Iterator[Update]:
        """That of an upstream's model, which the client sends back with the calls that it led to."""
        where = self._where("rs") | {"content_index": 0}
        item: Json = {"id": where["item_id"], "type": "reasoning", "summary": [], "content": []}
        yield self._added(item)
        yield "reasoning_text.delta", where | {"delta": text}
        yield "reasoning_text.done", where | {"text": text}
        yield self._done(item | {"content": [{"type": "reasoning_text", "text": text}]})

    def _message(self, status: str, content: list[Json]) -> Json:
        name = self._where("msg")["item_id"]
        return {"id": name, "type": "message", "role": "assistant", "status": status, "content": content}

    def _write(self, text: str) -> Iterator[Update]:
        where = self._where("msg") | {"content_index": 0}
        if self._text is None:
            self._text = ""
            yield self._added(self._message("in_progress", []))
            yield "content_part.added", where | {"part": _part("")}
        self._text += text
        yield "output_text.delta", where | {"delta": text, "logprobs": []}

    def _call(self, call: ToolCall, status: str) -> Iterator[Update]:
        tool = self._asked.tool(call.name)
        if tool.type == "custom":
            prefix, kind, field, text = "ctc", "custom_tool_call", "input", custom_input(call.arguments) or ""
        else:
            prefix, kind, field, text = "fc", "function_call", "arguments", call.arguments
        where = self._where(prefix)
        item = {"id": where["item_id"], "type": kind, "call_id": call.id, "name": tool.name}
        item |= {"namespace": tool.namespace} if tool.namespace else {}
        yield self._added(item | {field: "", "status": "in_progress"})
        yield f"{kind}_{field}.delta", where | {"delta": text}
        yield f"{kind}_{field}.done", where | {"name": tool.name, field: text}
        yield self._done(item | {field: text, "status": status})

    def _finish(self, event: Finished) -> Iterator[Update]:
        result, calls = event.result, event.calls if isinstance(event, Called) else ()
        status = "incomplete" if result.finish_reason == "length" else "completed"
        if self._text is None and (result.answer or not calls):
            yield from self._write(result.answer)
        if self._text is not None:
            where = self._where("msg") | {"content_index": 0}
            yield "output_text.done", where | {"text": self._text, "logprobs": []}
            yield "content_part.done", where | {"part": _part(self._text)}
            yield self._done(self._message(status, [_part(self._text)]))
        for call in calls:
            yield from self._thought(call.thought) if call.thought else ()
            yield from self._call(call, status)
        ending = {"output": self._items, "usage": _usage(result.usage), "deliberate": record(result)}
        yield status, {"response": self._response(status) | ending}

    def _response(self, status: str) -> Json:
        asked, chat = self._asked, self.requests[0]
        return {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": self.created,
            "model": self.model,
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
            "output": [],
            "store": False,
            "metadata": self._metadata,
            **asked.model_dump(include={"instructions", "max_output_tokens", "text", "tools", "tool_choice"}),
            **chat.model_dump(include={"parallel_tool_calls", "temperature", "top_p"}),
        }


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": usage.completion_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
    }
