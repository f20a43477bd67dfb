"""Events and errors in OpenAI's shapes."""

import json
import logging
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from typing import Any

from deliberate_decoding.core.errors import (
    DeliberateError,
    EmptyReplyError,
    InvalidInputError,
    PromptTooLongError,
    ServerError,
)
from deliberate_decoding.core.events import Event, Finished, Planned, Reviewed, Text
from deliberate_decoding.core.results import Result, Usage

logger = logging.getLogger(__name__)

Json = dict[str, Any]
Events = AsyncIterator[tuple[int, Event]]
_UNANSWERABLE, _BAD_GATEWAY = 422, 502
# An upstream 401 or 404 is about this server's own settings, and no fault of the client's.
_PASSED_ON = (400, 413, 422, 429)


class RefusedError(DeliberateError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def error_reply(error: Exception) -> tuple[int, Json]:
    status, message = 500, str(error)
    if isinstance(error, RefusedError):
        status = error.status
    elif isinstance(error, InvalidInputError):
        status = 400
    elif isinstance(error, EmptyReplyError):
        status = _UNANSWERABLE
    elif isinstance(error, ServerError):
        status = error.status if error.status and error.status in _PASSED_ON else _BAD_GATEWAY
    elif not isinstance(error, DeliberateError):
        logger.error("A request failed", exc_info=error)
        message = "the server failed"
    kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, "invalid_request_error")
    code = "context_length_exceeded" if isinstance(error, PromptTooLongError) else None
    return status, {
        "error": {
            "message": message,
            "type": kind if status < 500 else "server_error",
            "param": None,
            "code": code,
        }
    }


def _reasoning(event: Event) -> str:
    match event:
        case Planned(plan) if plan:
            return f"Plan:\n{_numbered(plan)}"
        case Reviewed(after_step, verdict, reason, plan):
            line = f"Review after step {after_step}: {verdict}{f' ({reason})' if reason else ''}\n"
            return line + (_numbered(plan) if verdict == "revise" else "")
    return ""


def _numbered(plan: Sequence[str]) -> str:
    return "".join(f"{number}. {step}\n" for number, step in enumerate(plan, 1))


def _head(kind: str, model: str) -> Json:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": kind, "created": int(time.time()), "model": model}


def _ending(result: Result) -> Json:
    fields = result.to_dict()
    ours = {name: fields[name] for name in ("plan", "plan_source", "revisions", "requirements", "drafts")}
    return {"finish_reason": result.finish_reason, "logprobs": None, "deliberate": ours}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }


async def completion(events: Events, model: str) -> Json:
    reasoning: dict[int, str] = {}
    choices, usage = {}, Usage()
    async for index, event in events:
        reasoning[index] = reasoning.get(index, "") + _reasoning(event)
        if isinstance(event, Finished):
            message = {
                "role": "assistant",
                "content": event.result.answer,
                "reasoning_content": reasoning[index] or None,
            }
            choices[index] = {"index": index, "message": message} | _ending(event.result)
            usage += event.result.usage
    return _head("chat.completion", model) | {
        "choices": [choices[i] for i in sorted(choices)],
        "usage": _usage(usage),
    }


async def chunks(events: Events, model: str, with_usage: bool) -> AsyncIterator[str]:
    """Nothing is sent before there is something to say, so that an early error can still set the status."""
    head, usage = _head("chat.completion.chunk", model), Usage()
    begun: set[int] = set()
    async for index, event in events:
        choice: Json = {"index": index, "delta": {}, "finish_reason": None}
        if isinstance(event, Text):
            choice["delta"]["content"] = event.text
        elif isinstance(event, Finished):
            choice |= _ending(event.result)
            usage += event.result.usage
        elif thought := _reasoning(event):
            choice["delta"]["reasoning_content"] = thought
        else:
            continue
        if index not in begun:
            begun.add(index)
            choice["delta"]["role"] = "assistant"
        yield data_line(head | {"choices": [choice]})
    if with_usage:
        yield data_line(head | {"choices": [], "usage": _usage(usage)})
    yield "data: [DONE]\n\n"


def data_line(value: Json) -> str:
    return f"data: {json.dumps(value)}\n\n"
