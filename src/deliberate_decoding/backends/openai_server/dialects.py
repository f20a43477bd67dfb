"""What each kind of server takes beyond OpenAI's fields, and how it spells them."""

from collections.abc import Callable
from dataclasses import dataclass

from deliberate_decoding.backends.openai_server import llama_cpp, ollama
from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.deltas import Delta, from_openai
from deliberate_decoding.backends.openai_server.patterns import portable
from deliberate_decoding.core.constraints import Constraint

CHAT = "/chat/completions"


@dataclass(frozen=True)
class Dialect:
    continuing: Body | None = None  # the fields that continue a turn, where one can be continued
    switches_thinking: bool = False  # by `enable_thinking` for the chat template
    resumes_thoughts: bool = False  # writes on after a thought that it is handed
    finds_thoughts: bool = False  # knows from the template where one begins, with no flag
    shows_prompts: bool = False  # gives the tokens that its template makes of a chat
    trims_prefix: bool = False  # a begun turn loses its last line breaks, under many templates
    needs_strict: bool = False  # holds to a schema only in OpenAI's strict mode
    has_slots: bool = False  # a cached prompt serves one request at a time
    constraining: Callable[[Constraint], Body] = lambda constraint: {}  # for all but a schema
    spell: Callable[[Body], Body] = dict
    read: Callable[[Body], Delta] = from_openai
    own_route: str | None = None


def _regex(constraint: Constraint) -> Body:
    pattern = portable(constraint.patterns[0]) if len(constraint.patterns) == 1 else None
    return {"regex": pattern} if pattern else {}


def _structured_outputs(constraint: Constraint) -> Body:
    return {"structured_outputs": regex} if (regex := _regex(constraint)) else {}


def _with_top_k_off(body: Body) -> Body:
    """SGLang and earlier vLLMs spell it only as -1."""
    return body | {"top_k": -1} if body.get("top_k") == 0 else body


def _for_vllm(body: Body) -> Body:
    """Later versions read a turn's thought from `reasoning`."""
    turns = [
        turn | {"reasoning": turn["reasoning_content"]} if "reasoning_content" in turn else turn
        for turn in body["messages"]
    ]
    return _with_top_k_off(body) | {"messages": turns}


_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}

OPENAI = Dialect(needs_strict=True)
OLLAMA = Dialect(
    continuing={},
    switches_thinking=True,
    finds_thoughts=True,
    has_slots=True,
    spell=ollama.spell,
    read=ollama.read,
    own_route=ollama.CHAT,
)
LLAMA_CPP = Dialect(
    continuing={},
    switches_thinking=True,
    resumes_thoughts=True,
    finds_thoughts=True,
    has_slots=True,
    constraining=llama_cpp.grammar,
    spell=llama_cpp.spell,
)
# By the `owned_by` of /v1/models.
BY_OWNER = {
    "llamacpp": LLAMA_CPP,
    "vllm": Dialect(
        continuing=_CONTINUE,
        switches_thinking=True,
        shows_prompts=True,
        trims_prefix=True,
        constraining=_structured_outputs,
        spell=_for_vllm,
    ),
    "sglang": Dialect(
        continuing={"continue_final_message": True},
        switches_thinking=True,
        constraining=_regex,
        spell=_with_top_k_off,
    ),
    "organization_owner": Dialect(has_slots=True, spell=llama_cpp.spell_shared),  # LM Studio
}
