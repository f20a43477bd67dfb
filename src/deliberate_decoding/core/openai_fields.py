"""What a body in OpenAI's format really asks for, be it sent to the server or a row of a batch."""

from typing import Any

# They have no effect here.
_IGNORED = {
    "user", "metadata", "store", "service_tier", "safety_identifier", "prediction", "include_reasoning",
    "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_prompt", "keep_alive",
    "client_metadata",
    "max_tool_calls",  # it bounds only OpenAI's own tools
    "verbosity",  # a hint that only OpenAI's own models know, and that the Agents SDK always sends
}  # fmt: skip
# Clients send these values whether or not anyone asked for them.
_NEUTRAL: dict[str, tuple[object, ...]] = {
    "logprobs": (False,), "top_logprobs": (0,), "modalities": (["text"],),
    "top_a": (0,), "typical_p": (1,), "tfs": (1,), "tfs_z": (1,), "mirostat": (0,),
    "length_penalty": (1,), "min_tokens": (0,), "best_of": (1,), "use_beam_search": (False,),
    "ignore_eos": (False,), "skip_special_tokens": (True,), "background": (False,),
    "function_call": ("none", "auto"), "reasoning_effort": ("auto", "default", ""),
    "stop": ("",), "suffix": ("",), "previous_response_id": ("",), "n": (1,),
    "max_tokens": (-1,), "max_completion_tokens": (-1,),
}  # fmt: skip


def meant(body: dict[str, Any]) -> dict[str, Any]:
    """Without what is empty, neutral or of no effect."""
    if isinstance(body.get("stop"), list):  # a client keeps a place in it for each text that is not set
        body = body | {"stop": [stop for stop in body["stop"] if stop not in ("", None)]}
    if body.get("top_k") == -1:  # vLLM's way to turn it off, which must still override a default
        body = body | {"top_k": 0}
    asked = {
        name: value
        for name, value in body.items()
        if name not in _IGNORED and value not in (None, [], {}, *_NEUTRAL.get(name, ()))
    }
    # OpenAI takes a `top_p` of 0 for the likeliest token alone.
    is_greedy = type(asked.get("top_p")) in (int, float) and not asked["top_p"]
    return asked | {"top_p": 1.0, "temperature": 0.0} if is_greedy else asked
