"""Tries what a server can do with its model, which also depends on how it was started and on the template."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from deliberate_decoding.backends.openai_server import llama_cpp, ollama
from deliberate_decoding.backends.openai_server.connection import Connection
from deliberate_decoding.backends.openai_server.deltas import Delta, without_echo
from deliberate_decoding.backends.openai_server.dialects import LLAMA_CPP, OLLAMA
from deliberate_decoding.backends.openai_server.model import ServedModel
from deliberate_decoding.backends.openai_server.thinking import Allowance
from deliberate_decoding.backends.openai_server.turns import Turn
from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.messages import Message
from deliberate_decoding.core.requests import Abilities, Choose

# A turn that goes on begins with a space. A new one does not.
_TRIAL = Choose((Message("user", "Say: The quick brown fox jumps."),), ("fox", "dog"), "The quick brown")
_TRIAL_TOKENS = 2


def abilities_of(model: ServedModel, server: Connection) -> Abilities:
    """One request to the model, and none to a server that cannot continue a turn, which may charge for it."""
    dialect, window = model.listing.dialect, model.listing.window
    if dialect.continuing is None:
        return Abilities(window=window)
    new_turns_only = Abilities(thinks=dialect.switches_thinking, window=window)
    if dialect.shows_prompts:
        model.read_template()
    if dialect is LLAMA_CPP:
        if (padding := llama_cpp.padding_of(server, model.listing.model_name)) is None:
            return new_turns_only
        model.dialect = replace(dialect, spell=partial(llama_cpp.spell, padding=padding))
    try:
        deltas = list(model.send(Turn(_TRIAL), _TRIAL_TOKENS, Allowance()))
    except ServerError as error:
        if error.status not in (400, 422, 500):
            raise
        return new_turns_only
    text = _text(without_echo(deltas, _TRIAL.prefix))
    # Tokens that show nothing went into opening a thought, as gpt-oss's first three do.
    continues = bool(text.strip()) and not any(delta.shows_reasoning for delta in deltas)
    if dialect is OLLAMA:  # where it is up to each model's template, and no error tells
        continues &= text.startswith(" ")
        window = _loaded_window(server, model.listing.model_name)
    model.may_echo = text != _text(deltas) or not continues
    model.gives_logprobs = any(token.get("top_logprobs") for delta in deltas for token in delta.tokens)
    scores = continues and model.gives_logprobs
    return Abilities(continues=continues, scores=scores, thinks=dialect.switches_thinking, window=window)


def _text(deltas: Iterable[Delta]) -> str:
    return "".join(delta.text for delta in deltas)


def _loaded_window(server: Connection, model_name: str) -> int | None:
    try:
        return ollama.window_in(server.fetch(server.root + ollama.RUNNING), model_name)
    except ServerError:  # a prompt that is too long is refused all the same
        return None
