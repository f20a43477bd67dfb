"""Replays a single stream's decoding step as one CUDA graph, in place of hundreds of kernel launches."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from deliberate_decoding.backends.local.packed import KeyValues, PackedRunner, attend_to, visibility
from deliberate_decoding.backends.local.runner import Feed
from deliberate_decoding.core.errors import first_line

logger = logging.getLogger(__name__)

Step = Callable[[], Tensor]
SMALLEST_CAPACITY = 1024


def capture_graph(step: Step) -> Step:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()  # libraries set themselves up on a first call, which a graph may not record
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = step()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


class _StaticStep:
    """One token's pass over buffers whose shape and address never change, as a graph requires."""

    def __init__(
        self, runner: PackedRunner, like: KeyValues, capacity: int, capture: Callable[[Step], Step]
    ) -> None:
        self.capacity = capacity
        self._layers = [layer.new_zeros(2, layer.shape[1], capacity, layer.shape[3]) for layer in like.layers]
        self._mirrored: list[int] = []
        self._token, self._position, row = torch.zeros(3, 1, dtype=torch.long, device=runner.device)
        self._replay = capture(lambda: runner.run_model(self._token, self._position, row, self._attend))

    def _attend(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        stored = self._layers[layer].index_copy_(2, self._position, torch.stack((key, value)))
        return attend_to(query, stored, visibility(self._position, self.capacity, window), scale)

    def __call__(self, memory: KeyValues, token: int) -> Tensor:
        length = len(memory.tokens)
        stale, self._mirrored = self._mirrored != memory.tokens, []
        if stale:
            for static, own in zip(self._layers, memory.layers, strict=True):
                static[:, :, :length] = own[:, :, :length]
        self._token.fill_(token)
        self._position.fill_(length)
        logits = self._replay().clone()
        for layer, static in enumerate(self._layers):
            memory.write(layer, static[:, :, length : length + 1])
        memory.tokens.append(token)
        self._mirrored = memory.tokens.copy()
        return logits


class GraphedRunner(PackedRunner):
    # A replayed step is cheaper than checking a guess without the graph.
    rewinds = False

    def __init__(self, model: Any, capture: Callable[[Step], Step] = capture_graph) -> None:
        super().__init__(model)
        self._capture = capture
        self._step: _StaticStep | None = None
        self._capturable = True

    def forward(self, feeds: Sequence[Feed[KeyValues]]) -> list[Tensor]:
        first = feeds[0]
        decodes_alone = len(feeds) == len(first.tokens) == first.keep == 1 and first.memory.tokens
        if decodes_alone and (step := self._step_for(first.memory)):
            return [step(first.memory, first.tokens[0])]
        return super().forward(feeds)

    def _step_for(self, memory: KeyValues) -> _StaticStep | None:
        needed = max(SMALLEST_CAPACITY, 1 << len(memory.tokens).bit_length())
        fits = self._step is not None and needed <= self._step.capacity <= 4 * needed
        if self._capturable and not fits:
            self._step = None
            try:
                self._step = _StaticStep(self, memory, needed, self._capture)
            except RuntimeError as error:
                self._capturable = False
                logger.warning("Decoding without CUDA graphs: %s", first_line(error))
        return self._step
