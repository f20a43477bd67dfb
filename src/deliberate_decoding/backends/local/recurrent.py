"""The memory of a hybrid model, whose recurrent layers keep a state that cannot be cut back."""

import copy
from typing import Any, Self

from torch import Tensor, nn

from deliberate_decoding.backends.local.key_values import KeyValues, Pool

_STATES = ("conv_states", "recurrent_states")
# A shorter stretch is cheaper to read again than to mark.
_WORTH_MARKING = 16
_MOST_LANDMARKS, _LANDMARK_BYTES = 16, 500 * 10**6


def is_recurrent(module: nn.Module) -> bool:
    """Mamba, gated delta and short convolution layers all keep a convolution's state under their number."""
    return hasattr(module, "layer_idx") and any(isinstance(child, nn.Conv1d) for child in module.children())


class KeyValuesAndStates(KeyValues):
    """Cut back, it resumes from a landmark: a copy that was kept where an earlier context branched off.

    So a prefix that contexts share, such as a system prompt, is read only twice while it is kept.
    """

    def __init__(self, pool: Pool, landmarks: list["KeyValuesAndStates"]) -> None:
        super().__init__(pool)
        self.states: Any = None  # a transformers cache, which only the recurrent layers use
        self.branch: int | None = None  # the length at which to leave a landmark
        self._landmarks = landmarks  # shared by all memories, with the least recently used first

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(state.nbytes for kind in _STATES for state in self.tensors(kind))

    def tensors(self, kind: str) -> list[Tensor]:
        layers = self.states.layers if self.states is not None else ()
        return [state for layer in layers for state in getattr(layer, kind, {}).values() if state is not None]

    def truncate(self, length: int) -> None:
        if length < len(self.tokens) or not length:
            self._resume(self.tokens[:length])

    def fork(self, length: int) -> Self:
        twin = type(self)(self._pool, self._landmarks)
        if length < len(self.tokens):
            twin._resume(self.tokens[:length])
        else:
            twin._copy(self)
        return twin

    def mark(self) -> None:
        self.branch = None
        if all(landmark.tokens != self.tokens for landmark in self._landmarks):
            self._landmarks.append(self.fork(len(self.tokens)))
        del self._landmarks[:-_MOST_LANDMARKS]
        while sum(landmark.nbytes for landmark in self._landmarks) > _LANDMARK_BYTES:
            self._landmarks.pop(0).truncate(0)

    def _resume(self, wanted: list[int]) -> None:
        on_the_way = (mark for mark in self._landmarks if mark.tokens == wanted[: len(mark.tokens)])
        if nearest := max(on_the_way, key=lambda mark: len(mark.tokens), default=None):
            self._landmarks.sort(key=lambda mark: mark is nearest)
            self._copy(nearest)
        else:
            self.hold([], self.slots[:0])
            self.states = None
        self.branch = len(wanted) if len(wanted) - len(self.tokens) >= _WORTH_MARKING else None

    def _copy(self, other: "KeyValuesAndStates") -> None:
        self.hold(other.tokens.copy(), other.slots)
        self.states, self.read_as_long = copy.deepcopy(other.states), other.read_as_long
