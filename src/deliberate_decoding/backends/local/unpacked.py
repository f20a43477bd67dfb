"""Runs one sequence at a time on the model's own cache, for what cannot be packed."""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from deliberate_decoding.backends.engine.runner import END_OF_SOURCE, Feed
from deliberate_decoding.backends.local.attention_kernels import without_cudnn
from deliberate_decoding.backends.local.long_rope import longest_short
from deliberate_decoding.backends.local.packed import weight_sharing_copy
from deliberate_decoding.backends.local.recurrent import is_recurrent

# These caches do not tell their size. This is what a token takes in a 7B model without grouped heads.
_BYTES_PER_TOKEN = 1 << 19


@dataclass(eq=False)
class OwnCache:
    """Recurrent and sliding layers cannot be cut back, so this is reused whole or not at all."""

    tokens: list[int] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # keyword arguments for the next pass

    @property
    def nbytes(self) -> int:
        return len(self.tokens) * _BYTES_PER_TOKEN

    def truncate(self, length: int) -> None:
        if length < len(self.tokens):
            self.tokens, self.state = [], {}

    def fork(self, length: int) -> "OwnCache":
        return copy.deepcopy(self) if length == len(self.tokens) else OwnCache()


class UnpackedRunner:
    rewinds = False

    def __init__(self, model: Any) -> None:
        self._model = weight_sharing_copy(model)
        self._longest_short = longest_short(model) or 0
        self._recurrent = any(map(is_recurrent, model.modules()))
        # Logits for every token of a long prompt would take gigabytes.
        skips_rows = "logits_to_keep" in inspect.signature(model.forward).parameters
        self._settings = {"use_cache": True} | ({"logits_to_keep": 1} if skips_rows else {})

    def new_memory(self) -> OwnCache:
        return OwnCache()

    @without_cudnn()
    def forward(self, feeds: Sequence[Feed[OwnCache]]) -> list[Tensor]:
        return [self._extend(feed) for feed in feeds]

    def _extend(self, feed: Feed[OwnCache]) -> Tensor:
        memory = feed.memory
        context = memory.tokens + feed.tokens
        if not feed.keep and not memory.state:  # a prompt is read in one pass, once it is all here
            memory.tokens = context
            return torch.empty(0)
        turns_long = len(memory.tokens) <= self._longest_short < len(context)
        # Mamba's scan starts afresh when it is given several tokens.
        forgets = self._recurrent and len(feed.tokens) > 1
        state = {} if turns_long or forgets else memory.state
        memory.tokens, memory.state = [], {}  # the pass changes the cache in place, and may be interrupted
        inputs = self._next_inputs(feed.tokens) if state else self._first_inputs(context)
        output = self._model(**inputs, **state, **self._settings)
        kept = {"cache": output["cache"]}
        if "encoder_last_hidden_state" in output:
            kept["encoder_outputs"] = (output["encoder_last_hidden_state"],)
        memory.tokens, memory.state = context, kept
        logits: Tensor = output.logits[0]
        return logits[len(logits) - feed.keep :]

    def _first_inputs(self, tokens: list[int]) -> dict[str, Tensor]:
        return self._next_inputs(tokens)

    def _next_inputs(self, tokens: list[int]) -> dict[str, Tensor]:
        return {"input_ids": self._row(tokens)}

    def _row(self, tokens: list[int]) -> Tensor:
        return torch.tensor([tokens], device=self._model.device)


class EncoderDecoderRunner(UnpackedRunner):
    def _first_inputs(self, tokens: list[int]) -> dict[str, Tensor]:
        split = tokens.index(END_OF_SOURCE)
        written = [self._model.generation_config.decoder_start_token_id, *tokens[split + 1 :]]
        return {"input_ids": self._row(tokens[:split]), **self._next_inputs(written)}

    def _next_inputs(self, tokens: list[int]) -> dict[str, Tensor]:
        return {"decoder_input_ids": self._row(tokens)}
