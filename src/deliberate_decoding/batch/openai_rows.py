"""Reads the request in a row of OpenAI's batch format."""

from typing import Any

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.options import REASONING_EFFORTS

_PROMPTS = ("messages", "prompt", "input")
_NAMED_ALIKE = (
    "temperature", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty", "repetition_penalty",
    "seed", "stop", "max_tokens",
)  # fmt: skip
_OPTIONS = {
    **{name: name for name in _NAMED_ALIKE},
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "instructions": "system",
    "reasoning_effort": "effort",
    "response_format": "schema",
}
_WITHOUT_EFFECT = {"model", "stream", "truncation", "include", "parallel_tool_calls"}
_NEUTRAL = {"response_format": {"type": "text"}, "tool_choice": "none"}


def read_request(url: object, body: Row) -> tuple[Any, Row]:
    """The prompt and the options. A setting that cannot be honoured is refused, and never dropped."""
    if url and not str(url).rstrip("/").endswith(("completions", "responses")):
        raise InvalidInputError(f"a request to {str(url)[:80]} is not a request for text")
    given = {name: value for name, value in meant(_as_chat(body)).items() if value != _NEUTRAL.get(name)}
    prompts = [name for name in _PROMPTS if name in given]
    if len(prompts) != 1:
        raise InvalidInputError(f"the body must have one of {', '.join(_PROMPTS)}, and has {len(prompts)}")
    known = {*_PROMPTS, *_OPTIONS, *_WITHOUT_EFFECT}
    if unknown := [name for name, value in given.items() if value and name not in known]:
        raise InvalidInputError(f"a batch cannot honour the body's {', '.join(unknown)}")
    options = {_OPTIONS[name]: value for name, value in given.items() if name in _OPTIONS}
    if isinstance(effort := options.get("effort"), str):
        options["effort"] = REASONING_EFFORTS.get(effort, effort)
    return given[prompts[0]], options


def _as_chat(body: Row) -> Row:
    """The Responses API nests what a chat request has at its top."""
    chat = dict(body)
    if isinstance(text := chat.get("text"), dict) and text.keys() <= {"format", "verbosity"}:
        chat["response_format"] = chat.pop("text").get("format") or chat.get("response_format")
    if isinstance(reasoning := chat.get("reasoning"), dict) and reasoning.keys() <= {"effort", "summary"}:
        chat["reasoning_effort"] = chat.pop("reasoning").get("effort") or chat.get("reasoning_effort")
    if isinstance(items := chat.get("input"), list):  # an earlier answer's reasoning is no turn
        chat["input"] = [item for item in items if not _is_reasoning(item)]
    return chat


def _is_reasoning(item: object) -> bool:
    return isinstance(item, dict) and item.get("type") == "reasoning"
