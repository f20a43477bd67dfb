"""Servers differ in what they take. What one refuses by name is changed or left out, and that is said."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from deliberate_decoding.backends.openai_server import changes
from deliberate_decoding.backends.openai_server.bodies import MOST_LOGPROBS, thought_as_notes
from deliberate_decoding.backends.openai_server.calls import with_named_tool_alone
from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.core.errors import DeliberateError, PromptTooLongError, ServerError

logger = logging.getLogger(__name__)

_REFUSING = (400, 403, 422, 500)  # a chat template's complaint comes as a 500
REMEMBERED_SECONDS = 600
_FEW_LOGPROBS = 5
# A complaint of a value's range is for the caller to hear, and is not among these.
_UNKNOWN = r"(?=.*(?:support|unknown|unrecogni[sz]ed|not allowed|not permitted))"
_EFFORT = (
    r"reasoning.effort|think value|(?:reasoning|thinking) (?:is mandatory|is required|cannot be disabled)"
)
_SCHEMA = "the schema as a constraint"
_NO_OBJECT = r"(?:must|should) (?:be|have).{0,30}\bobject\b"
_SAMPLING = ("temperature", "top_p", "seed", "top_k", "min_p", "logit_bias")
_PENALTIES = ("frequency_penalty", "presence_penalty", "repetition_penalty")


@dataclass(frozen=True)
class Concession:
    complaint: str  # a pattern
    change: Callable[[Body], Body]
    loss: str | None = None  # what the answer goes without, where the caller should know
    believed_after: float = 1  # refusals in a row, after which it is made without asking


# In the order in which they are tried and made.
_CONCESSIONS = (
    Concession(rf"^{_UNKNOWN}.*max_completion_tokens", changes.limit_with_reasoning),
    # vLLM and SGLang refuse a limit that the window has no room for. We keep the limit ourselves anyway.
    Concession(
        r"max_(?:completion_|new_)?tokens|(?:in|for) the completion|output tokens",
        changes.without("max_tokens", "max_completion_tokens"),
        believed_after=math.inf,
    ),
    # llama.cpp takes neither a grammar nor log-probabilities together with tools.
    Concession(r"\btools\b", changes.without_idle_tools, believed_after=math.inf),
    Concession(r"tool_choice", with_named_tool_alone),
    Concession(
        r"^(?=.*\btools\b).*reasoning_effort", changes.no_reasoning_with_tools, "reasoning beside tools"
    ),
    Concession(rf"^(?=.*function).*{_NO_OBJECT}", changes.with_typed_parameters),
    Concession(_NO_OBJECT, changes.of_the_schema(changes.with_an_object_at_the_root)),
    # Strict mode takes only some keywords, and which ones changes.
    Concession(
        r"strict|schema|response_format",
        changes.of_the_schema(changes.without("strict")),
        believed_after=math.inf,
    ),
    # OpenAI has no way to ask for any object, or any array.
    Concession(
        r"schema missing (?:items|properties)",
        changes.without("response_format"),
        _SCHEMA,
        believed_after=math.inf,
    ),
    Concession(r"stream_options", changes.without("stream_options")),
    Concession(r"prefill|continue_final_message", thought_as_notes),
    Concession(r"prefill.*thinking", changes.no_thinking_in_a_begun_turn),
    Concession(r"prefill.*thinking", changes.no_switch_in_a_begun_turn),
    Concession(r"alternate|system role|roles are supported", changes.in_alternating_turns),
    Concession(
        r"^(?=.*(?:missing|passed back|is required)).*reasoning_content", changes.with_earlier_thoughts
    ),
    Concession(
        r"^(?!.*(?:missing|passed back|is required)).*reasoning_content", changes.without_earlier_thoughts
    ),
    Concession(_EFFORT, changes.instead("reasoning_effort", "none", "minimal")),
    Concession(_EFFORT, changes.instead("reasoning_effort", "minimal", "low")),
    Concession(_EFFORT, changes.without("reasoning_effort")),
    Concession(
        r"top_logprobs|max.*logprobs|logprobs.*max",
        changes.instead("top_logprobs", MOST_LOGPROBS, _FEW_LOGPROBS),
    ),
    # A refusal of these two may be about the one request, and they are too useful to give up for that.
    Concession(
        r"log.?prob", changes.without("logprobs", "top_logprobs"), "log-probabilities", believed_after=3
    ),
    Concession(
        # A fault in a schema is for its caller to hear.
        r"^(?!.*(?:invalid (?:json.)?schema|schema (?:error|conversion|contains)|features not supp))"
        r".*(?:response_format|json_schema)",
        changes.without("response_format"),
        _SCHEMA,
        believed_after=3,
    ),
    Concession(
        r"regex|grammar|structured.output",
        changes.without("regex", "structured_outputs"),
        "the pattern as a constraint",
        believed_after=math.inf,
    ),
    # A value that asks for nothing is not worth a failure, whatever the server has against it.
    *(Concession(name.replace("_", ".?"), changes.without_neutral(name)) for name in changes.NEUTRAL),
    *(
        Concession(rf"^{_UNKNOWN}.*\b{name}\b", changes.without(name), name)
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


def concession_to(error: DeliberateError, body: Body, made: Sequence[Concession]) -> Concession | None:
    """The first one that meets the complaint, changes `body`, and has not been made yet."""
    if isinstance(error, PromptTooLongError) or (
        isinstance(error, ServerError) and error.status in _REFUSING
    ):
        said = str(error).lower()
        untried = (one for one in _CONCESSIONS if one not in made)
        return next(
            (one for one in untried if re.search(one.complaint, said) and one.change(body) != body), None
        )
    return None
