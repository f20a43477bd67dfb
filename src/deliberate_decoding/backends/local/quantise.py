"""Swaps a model's linear layers for quantised ones."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from deliberate_decoding.backends.local.kernels import Int4Product, Int8Product, rotate

# Layers that read the same input are multiplied as one.
_SIBLINGS = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
# The 4-bit kernel wins only while a pass is bound by reading the weights.
INT4_MAX_ROWS = 4


class SharedProduct:
    """The product of one input with several layers' weights, computed once for all of them."""

    def __init__(self, weights: Sequence[Tensor], levels: int, four_bit: bool) -> None:
        weight = torch.cat(list(weights)) if len(weights) > 1 else weights[0]
        self._sizes = [len(part) for part in weights]
        self._int8 = Int8Product(weight, levels)
        self._int4 = Int4Product(weight) if four_bit and Int4Product.fits(weight) else None
        self._input: Tensor | None = None
        self._unclaimed: dict[int, Tensor] = {}

    def __deepcopy__(self, memo: object) -> "SharedProduct":
        return self

    def part(self, inputs: Tensor, index: int) -> Tensor:
        if inputs is not self._input or index not in self._unclaimed:
            outputs = self._multiply(inputs.reshape(-1, inputs.shape[-1]))
            outputs = outputs.view(*inputs.shape[:-1], sum(self._sizes))
            self._unclaimed = dict(enumerate(outputs.split_with_sizes(self._sizes, -1)))
        output = self._unclaimed.pop(index)
        self._input = inputs if self._unclaimed else None
        return output

    def _multiply(self, rows: Tensor) -> Tensor:
        if not len(rows):
            return rows.new_empty(0, sum(self._sizes))
        product = self._int4 if self._int4 and len(rows) <= INT4_MAX_ROWS else self._int8
        return product(rotate(rows))


class QuantisedLinear(nn.Module):
    def __init__(self, product: SharedProduct, index: int, bias: Tensor | None) -> None:
        super().__init__()
        self.product, self.index, self.bias = product, index, bias

    def forward(self, inputs: Tensor) -> Tensor:
        output = self.product.part(inputs, self.index)
        return output if self.bias is None else output + self.bias


class CompactEmbedding(nn.Module):
    """Leaves the table at its stored precision, and widens only the rows that are looked up."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", table)

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.embedding(tokens, self.get_buffer("weight")).float()


def quantise(model: Any, read: Callable[[nn.Parameter], Tensor], levels: int, four_bit: bool) -> None:
    """Fill in a model built without weights. `read` fetches them one by one, which bounds the memory."""
    for module in list(model.modules()):
        children = dict(module.named_children())
        for names in _linear_groups(children):
            product = SharedProduct([read(children[name].weight) for name in names], levels, four_bit)
            for index, name in enumerate(names):
                bias = children[name].bias
                setattr(
                    module,
                    name,
                    QuantisedLinear(product, index, None if bias is None else read(bias).float()),
                )
        for name, child in children.items():
            if type(child) is nn.Embedding:
                setattr(module, name, CompactEmbedding(read(child.weight).clone()))
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, nn.Parameter(read(parameter).to(torch.float32, copy=True), False))


def _linear_groups(children: dict[str, nn.Module]) -> list[tuple[str, ...]]:
    linear = [name for name, child in children.items() if type(child) is nn.Linear]
    fused = [names for names in _SIBLINGS if set(names) <= set(linear)]
    return [*fused, *((name,) for name in linear if not any(name in names for names in fused))]
