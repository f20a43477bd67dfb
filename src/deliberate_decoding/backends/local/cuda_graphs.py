"""Replays a single stream's decoding step as one CUDA graph, in place of hundreds of kernel launches."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from deliberate_decoding.backends.local.attention import Span, Weighing, attend_densely, hiding
from deliberate_decoding.backends.local.key_values import Slots
from deliberate_decoding.backends.local.packed import PackedRunner, Pass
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
    """One token's pass over buffers whose shape and address never change, as a graph requires.

    It reads and writes the pool, so it lasts only until that grows.
    """

    def __init__(
        self, runner: PackedRunner, work: Pass, slots: Slots, capture: Callable[[Step], Step]
    ) -> None:
        self.length = _step_length(len(slots))
        self.pool_capacity = runner.pool.capacity
        self._seen = work.slots.new_zeros(self.length)
        self._places = torch.arange(self.length, device=runner.device)
        buffers = (work.tokens, work.positions, work.slots, work.long, work.wanted)
        tokens, positions, fresh, long, wanted = (buffer.clone() for buffer in buffers)
        self._work = Pass(tokens, positions, fresh, long, wanted, self._attend)
        self._fill(work, slots)  # capturing runs the step, which must write to no other slot
        self._replay = capture(lambda: runner.run_model(self._work))

    def _attend(self, query: Tensor, keys: Tensor, values: Tensor, how: Weighing) -> Tensor:
        distance = self._work.positions[:, None] - self._places
        visible = (distance >= 0) & (distance < (how.window or self.length))
        hidden = hiding(visible, len(query) // len(keys), query.dtype)
        return attend_densely(query, keys[:, self._seen], values[:, self._seen], hidden, how)

    def _fill(self, work: Pass, slots: Slots) -> None:
        for name in ("tokens", "positions", "slots", "long"):
            getattr(self._work, name).copy_(getattr(work, name))
        # Padded with a slot that is written, since a masked NaN is still a NaN.
        self._seen.copy_(torch.from_numpy(np.pad(slots, (0, self.length - len(slots)), "edge")))

    def __call__(self, work: Pass, slots: Slots) -> Tensor:
        self._fill(work, slots)
        return self._replay().clone()


def _step_length(tokens: int) -> int:
    return max(SMALLEST_CAPACITY, 1 << (tokens - 1).bit_length())


class GraphedRunner(PackedRunner):
    def __init__(self, model: Any, capture: Callable[[Step], Step] = capture_graph) -> None:
        super().__init__(model)
        self._capture = capture
        self._step: _StaticStep | None = None
        self._capturable = self.rewinds  # recurrent states lie at each sequence's own address

    def run_pass(self, work: Pass, spans: Sequence[Span]) -> Tensor:
        decodes_alone = len(work.tokens) == len(work.wanted) == 1
        if decodes_alone and (step := self._step_for(work, spans[0].slots)):
            return step(work, spans[0].slots)
        return super().run_pass(work, spans)

    def _step_for(self, work: Pass, slots: Slots) -> _StaticStep | None:
        needed, step = _step_length(len(slots)), self._step
        fits = step and needed <= step.length <= 4 * needed and step.pool_capacity == self.pool.capacity
        if self._capturable and not fits:
            step = self._step = None
            try:
                self._step = _StaticStep(self, work, slots, self._capture)
            except RuntimeError as error:
                self._capturable = False
                logger.warning("Decoding without CUDA graphs: %s", first_line(error))
        return self._step
