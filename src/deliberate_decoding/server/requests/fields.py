"""Reads a body into a model of its fields, leaving out those that ask for nothing."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from deliberate_decoding.core.errors import InvalidInputError

# They have no effect here.
_IGNORED = {
    "user", "metadata", "store", "service_tier", "safety_identifier", "prediction", "include_reasoning",
    "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_prompt", "keep_alive",
    "max_tool_calls",  # it bounds only OpenAI's own tools
    "verbosity",  # a hint that only OpenAI's own models know, and that the Agents SDK always sends
}  # fmt: skip
# Clients send these values whether or not anyone asked for them.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "logprobs": (False,), "top_logprobs": (0,), "modalities": (["text"],),
    "top_k": (-1,), "top_a": (0,), "typical_p": (1,), "tfs": (1,), "tfs_z": (1,), "mirostat": (0,),
    "length_penalty": (1,), "min_tokens": (0,), "best_of": (1,), "use_beam_search": (False,),
    "ignore_eos": (False,), "skip_special_tokens": (True,), "background": (False,),
    "function_call": ("none", "auto"), "reasoning_effort": ("auto", "default", ""),
    "stop": ("", [""]), "suffix": ("",), "previous_response_id": ("",), "n": (1,),
    "max_tokens": (-1,), "max_completion_tokens": (-1,),
}  # fmt: skip


def meant(body: dict[str, Any]) -> dict[str, Any]:
    """Without what is empty, neutral or of no effect."""
    return {
        name: value
        for name, value in body.items()
        if name not in _IGNORED and value not in (None, [], {}, *_NEUTRAL.get(name, ()))
    }


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {name: value for name, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            first = error.errors(include_url=False, include_context=False, include_input=False)[0]
            problem = "this is not supported" if first["type"] == "extra_forbidden" else first["msg"]
            raise InvalidInputError(f"{'.'.join(map(str, first['loc']))[:80]}: {problem}") from None


class OpenFields(Fields):
    """For the parts of a request to which clients add notes of their own."""

    model_config = ConfigDict(extra="allow")
