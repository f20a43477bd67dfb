"""Servers differ in what they take. What one refuses by name is changed or left out, and that is said."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from deliberate_decoding.backends.openai_server.bodies import MOST_LOGPROBS, thought_as_notes
from deliberate_decoding.backends.openai_server.calls import calls_in
from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.thinking import ROOM_TO_REASON
from deliberate_decoding.core.errors import DeliberateError, PromptTooLongError, ServerError
from deliberate_decoding.core.messages import Message, alternating, as_dicts
from deliberate_decoding.core.tools import ToolCall

logger = logging.getLogger(__name__)

_REFUSING = (400, 403, 422, 500)  # a chat template's complaint comes as a 500
REMEMBERED_SECONDS = 600
_FEW_LOGPROBS = 5
# A complaint of a value's range is for the caller to hear, and is not among these.
_UNKNOWN = r"(?=.*(?:support|unknown|unrecogni[sz]ed|not allowed|not permitted))"
_EFFORT = r"reasoning.effort|think value"
_SAMPLING = ("temperature", "top_p", "seed", "top_k", "min_p", "logit_bias")
_PENALTIES = ("frequency_penalty", "presence_penalty", "repetition_penalty")
_NEUTRAL = {
    "top_p": 1,
    "top_k": 0,
    "min_p": 0,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "repetition_penalty": 1,
}


@dataclass(frozen=True)
class Concession:
    complaint: str  # a pattern
    change: Callable[[Body], Body]
    loss: str | None = None  # what the answer goes without, where the caller should know
    believed_after: float = 1  # refusals in a row, after which it is made without asking


def _without(*names: str) -> Callable[[Body], Body]:
    return lambda body: {name: value for name, value in body.items() if name not in names}


def _instead(name: str, refused: object, value: object) -> Callable[[Body], Body]:
    return lambda body: body | {name: value} if body.get(name) == refused else body


def _without_neutral(name: str) -> Callable[[Body], Body]:
    return lambda body: _without(name)(body) if body.get(name) == _NEUTRAL[name] else body


def _limit_with_reasoning(body: Body) -> Body:
    """OpenAI's reasoning models want this name. They show that they reasoned only at a reply's end."""
    limit = {"max_completion_tokens": body["max_tokens"] + ROOM_TO_REASON} if "max_tokens" in body else {}
    return _without("max_tokens")(body) | limit


def _alternating(body: Body) -> Body:
    body = thought_as_notes(body)
    turns = tuple(Message(turn["role"], turn["content"], _calls(turn)) for turn in body["messages"])
    return body | {"messages": as_dicts(alternating(turns))}


def _calls(turn: Body) -> tuple[ToolCall, ...]:
    return calls_in(turn.get("tool_calls", ()))


def _without_earlier_thoughts(body: Body) -> Body:
    *earlier, last = body["messages"]
    return body | {"messages": [*map(_without("reasoning_content"), earlier), last]}


def _with_earlier_thoughts(body: Body) -> Body:
    """A blank stands in where the client kept none. Some servers take an empty text for a missing one."""
    *earlier, last = body["messages"]
    turns = [{"reasoning_content": " "} | turn if turn["role"] == "assistant" else turn for turn in earlier]
    return body | {"messages": [*turns, last]}


def _without_idle_tools(body: Body) -> Body:
    return (
        _without("tools", "tool_choice", "parallel_tool_calls")(body)
        if body.get("tool_choice") == "none"
        else body
    )


# In the order in which they are tried and made.
_CONCESSIONS = (
    Concession(rf"^{_UNKNOWN}.*max_completion_tokens", _limit_with_reasoning),
    # vLLM and SGLang refuse a limit that the window has no room for. We keep the limit ourselves anyway.
    Concession(
        r"max_(?:completion_|new_)?tokens|(?:in|for) the completion|output tokens",
        _without("max_tokens", "max_completion_tokens"),
        believed_after=math.inf,
    ),
    # llama.cpp takes neither a grammar nor log-probabilities together with tools.
    Concession(r"\btools\b", _without_idle_tools, believed_after=math.inf),
    Concession(r"stream_options", _without("stream_options")),
    Concession(r"prefill|continue_final_message", thought_as_notes),
    Concession(r"alternate|system role|roles are supported", _alternating),
    Concession(r"^(?=.*(?:missing|passed back|is required)).*reasoning_content", _with_earlier_thoughts),
    Concession(r"^(?!.*(?:missing|passed back|is required)).*reasoning_content", _without_earlier_thoughts),
    Concession(_EFFORT, _instead("reasoning_effort", "none", "minimal")),
    Concession(_EFFORT, _instead("reasoning_effort", "minimal", "low")),
    Concession(_EFFORT, _without("reasoning_effort")),
    Concession(
        r"top_logprobs|max.*logprobs|logprobs.*max", _instead("top_logprobs", MOST_LOGPROBS, _FEW_LOGPROBS)
    ),
    # A refusal of these two may be about the one request, and they are too useful to give up for that.
    Concession(r"log.?prob", _without("logprobs", "top_logprobs"), "log-probabilities", believed_after=3),
    Concession(
        # A fault in a schema is for its caller to hear.
        r"^(?!.*(?:invalid (?:json.)?schema|schema (?:error|conversion|contains)|features not supp))"
        r".*(?:response_format|json_schema)",
        _without("response_format"),
        "the schema as a constraint",
        believed_after=3,
    ),
    # A value that asks for nothing is not worth a failure, whatever the server has against it.
    *(Concession(name.replace("_", ".?"), _without_neutral(name)) for name in _NEUTRAL),
    *(
        Concession(rf"^{_UNKNOWN}.*\b{name}\b", _without(name), name)
        for name in (*_SAMPLING, *_PENALTIES, "chat_template_kwargs")
    ),
)


class Concessions:
    """Those that one server has asked for. They lapse, since a server can be set up anew."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._refusals: Counter[Concession] = Counter()
        self._believed_until: dict[Concession, float] = {}
        self._told: set[Concession] = set()

    def standing(self) -> list[Concession]:
        now = time.monotonic()
        return [one for one in _CONCESSIONS if self._believed_until.get(one, now) > now]

    def note_success(self, body: Body, new: Sequence[Concession]) -> None:
        """`body` was taken. A refusal counts only now, once giving way to it has proved to help."""
        for one in list(self._refusals):
            if one.change(body) != body:
                self._refusals[one] = 0
        for one in new:
            self._refusals[one] += 1
            if self._refusals[one] >= one.believed_after:
                self._believed_until[one] = time.monotonic() + REMEMBERED_SECONDS
            if one.loss and one not in self._told:
                self._told.add(one)
                logger.warning("Going without %s, which %s refused", one.loss, self._server)


def with_concessions(body: Body, made: Iterable[Concession]) -> Body:
    for one in sorted(made, key=_CONCESSIONS.index):
        body = one.change(body)
    return body


def concession_to(error: DeliberateError, body: Body) -> Concession | None:
    """The first one that meets the complaint, and has not been made in `body` yet."""
    if isinstance(error, PromptTooLongError) or (
        isinstance(error, ServerError) and error.status in _REFUSING
    ):
        said = str(error).lower()
        return next(
            (one for one in _CONCESSIONS if re.search(one.complaint, said) and one.change(body) != body), None
        )
    return None
