"""Runs many sequences through a transformers model as one unpadded row.

The linear layers see every sequence's tokens at once, which is where batching pays. Attention is
ours, plugged in through transformers' AttentionInterface, and keeps the sequences apart.
"""

import copy
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from itertools import accumulate, chain, count
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from deliberate_decoding.backends.local.runner import Feed

_GROWTH = 128

# (layer, query, key, value, scale, sliding window) -> output, each tensor as [heads, tokens, width]
Attend = Callable[[int, Tensor, Tensor, Tensor, float | None, int | None], Tensor]
_current_pass: ContextVar[tuple[Attend, "count[int]"]] = ContextVar("current_pass")


class UnsupportedModelError(Exception):
    """The model needs something of its attention that ours does not do."""


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    extras = (mask, options.get("softcap"), options.get("s_aux"))
    if any(extra is not None for extra in extras) or key.shape != value.shape:
        raise UnsupportedModelError
    attend, layers = _current_pass.get()
    scale, window = options.get("scaling"), options.get("sliding_window")
    return attend(next(layers), query[0], key[0], value[0], scale, window).transpose(0, 1)[None], None


AttentionInterface.register("deliberate_packed", _attention)


def attend_to(query: Tensor, stored: Tensor, visible: Tensor | None, scale: float | None) -> Tensor:
    """Attention over keys and values stored as [2, heads, tokens, width]."""
    heads, length, width = query.shape
    groups = heads // stored.shape[1]
    # Query heads that share a key head go in as extra rows, so its keys are read once and never copied.
    rows = query.reshape(1, -1, groups * length, width)
    mask = None if visible is None else visible.repeat(groups, 1)
    output = scaled_dot_product_attention(rows, stored[:1], stored[1:], mask, scale=scale)
    return output.reshape(heads, length, width)


def visibility(positions: Tensor, length: int, window: int | None) -> Tensor:
    """Which of `length` stored tokens the token at each position may look at."""
    distance = positions[:, None] - torch.arange(length, device=positions.device)
    return (distance >= 0) & (distance < (window or length))


class KeyValues:
    """One sequence's keys and values: a [2, heads, capacity, width] tensor for each layer."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.layers: list[Tensor] = []

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self.layers)

    def truncate(self, length: int) -> None:
        del self.tokens[length:]

    def fork(self, length: int) -> "KeyValues":
        twin = KeyValues()
        twin.tokens = self.tokens[:length]
        twin.layers = [_resized(layer, length, length + _GROWTH) for layer in self.layers]
        return twin

    def write(self, layer: int, fresh: Tensor) -> Tensor:
        """Store a layer's new keys and values after the known tokens, and return all of them."""
        start = len(self.tokens)
        end = start + fresh.shape[2]
        if layer == len(self.layers):
            self.layers.append(_resized(fresh, 0, end + _GROWTH))
        elif end > self.layers[layer].shape[2]:
            self.layers[layer] = _resized(self.layers[layer], start, end + max(_GROWTH, end // 8))
        self.layers[layer][:, :, start:end] = fresh
        return self.layers[layer][:, :, :end]


def _resized(stored: Tensor, length: int, capacity: int) -> Tensor:
    resized = stored.new_empty(2, stored.shape[1], capacity, stored.shape[3])
    resized[:, :, :length] = stored[:, :, :length]
    return resized


def weight_sharing_copy(model: Any) -> Any:
    """A model that we may reconfigure, on the caller's own weights."""
    shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
    return copy.deepcopy(model, shared).eval()


class PackedRunner:
    rewinds = True

    def __init__(self, model: Any) -> None:
        layer_types = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
        attention_only = layer_types <= {"full_attention", "sliding_attention"}
        if not (attention_only and model.is_backend_compatible()):
            raise UnsupportedModelError
        self._model = weight_sharing_copy(model)
        self._model.config._attn_implementation = "deliberate_packed"
        self.device: torch.device = model.device
        with torch.inference_mode():
            PackedRunner.forward(self, [Feed(KeyValues(), [0, 0], 1)])  # raises now what a request would

    def new_memory(self) -> KeyValues:
        return KeyValues()

    def forward(self, feeds: Sequence[Feed[KeyValues]]) -> list[Tensor]:
        lengths = [len(feed.tokens) for feed in feeds]
        tokens = self._tensor([token for feed in feeds for token in feed.tokens])
        positions = self._tensor(
            [len(feed.memory.tokens) + offset for feed in feeds for offset in range(len(feed.tokens))]
        )
        ends = accumulate(lengths)
        rows = [row for feed, end in zip(feeds, ends, strict=True) for row in range(end - feed.keep, end)]
        own_positions = positions.split(lengths)

        def attend(
            layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
        ) -> Tensor:
            queries, pairs = query.split(lengths, 1), torch.stack((key, value)).split(lengths, 2)
            outputs = []
            for feed, own, fresh, places in zip(feeds, queries, pairs, own_positions, strict=True):
                stored = feed.memory.write(layer, fresh)
                sees_all = len(feed.tokens) == 1 and window is None
                visible = None if sees_all else visibility(places.to(own.device), stored.shape[2], window)
                outputs.append(attend_to(own, stored, visible, scale))
            return torch.cat(outputs, 1)

        logits = self.run_model(tokens, positions, self._tensor(rows), attend)
        for feed in feeds:
            feed.memory.tokens.extend(feed.tokens)
        return list(logits.split([feed.keep for feed in feeds]))

    def run_model(self, tokens: Tensor, positions: Tensor, rows: Tensor, attend: Attend) -> Tensor:
        """The logits of the given rows. The output layer skips all the others."""
        previous = _current_pass.set((attend, count()))
        try:
            output = self._model(
                input_ids=tokens[None], position_ids=positions[None], use_cache=False, logits_to_keep=rows
            )
        finally:
            _current_pass.reset(previous)
        logits: Tensor = output.logits[0]
        if len(logits) != len(rows):
            raise UnsupportedModelError
        return logits

    def _tensor(self, values: list[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)
