"""LongRoPE, as in Phi-3.5 and Phi-4-mini, has one set of frequencies for short sequences and one for long.

transformers picks a set for a whole pass, by its highest position. Here each sequence gets its own.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def longest_short(model: Any) -> int | None:
    """The length past which the long set applies to every token, those already read included."""
    rope = getattr(model.config.get_text_config(), "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else None


def choose_by_row(model: Any, limit: int, long_rows: Callable[[], Tensor]) -> None:
    """Have the model's rotary layers compute both sets, and take the long one in the rows that are marked."""

    def by_row(rotary: Callable[..., tuple[Tensor, ...]]) -> Callable[..., tuple[Tensor, ...]]:
        def forward(hidden: Tensor, position_ids: Tensor) -> tuple[Tensor, ...]:
            short = rotary(hidden, position_ids.clamp(max=limit - 1))
            long = rotary(hidden, torch.nn.functional.pad(position_ids, (0, 1), value=limit))
            marked = long_rows().to(hidden.device)[:, None]
            return tuple(
                torch.where(marked, far[:, :-1], near) for far, near in zip(long, short, strict=True)
            )

        return forward

    for module in model.modules():
        if getattr(module, "rope_type", None) == "longrope":
            module.forward = by_row(module.forward)
