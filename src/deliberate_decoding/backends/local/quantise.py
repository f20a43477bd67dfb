"""Swaps a model's linear layers for quantised ones."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from huggingface_hub.utils.tqdm import tqdm
from torch import Tensor, nn

from deliberate_decoding.backends.local.kernels import (
    Int4Product,
    Int8Kernel,
    Product,
    fits_int4,
    rotate,
    to_int4,
    to_int8,
)
from deliberate_decoding.backends.local.weight_store import Tensors, WeightStore

# Layers that read the same input are multiplied as one.
_SIBLINGS = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
# The 4-bit kernel wins only while a pass is bound by reading the weights.
INT4_MAX_ROWS = 4


class SharedProduct:
    """The product of one input with several layers' weights, computed once for all of them."""

    def __init__(self, sizes: list[int], int8: Product, int4: Product | None) -> None:
        self._sizes, self._int8, self._int4 = sizes, int8, int4
        self._input: Tensor | None = None
        self._unclaimed: dict[int, Tensor] = {}

    def __deepcopy__(self, memo: object) -> "SharedProduct":
        return self

    def part(self, inputs: Tensor, index: int) -> Tensor:
        if inputs is not self._input or index not in self._unclaimed:
            self._unclaimed = dict(enumerate(self._multiply(inputs).split_with_sizes(self._sizes, -1)))
        output = self._unclaimed.pop(index)
        self._input = inputs if self._unclaimed else None
        return output

    def _multiply(self, inputs: Tensor) -> Tensor:
        rows = inputs.numel() // inputs.shape[-1]
        if not rows:
            return inputs.new_empty(*inputs.shape[:-1], sum(self._sizes))
        product = self._int4 if self._int4 and rows <= INT4_MAX_ROWS else self._int8
        return product(rotate(inputs))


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


def quantise(
    model: Any, read: Callable[[Tensor], Tensor], kernel: Int8Kernel, four_bit: bool, store: WeightStore
) -> None:
    """Fill in a model built without weights. `read` fetches them one by one, which bounds the memory."""
    groups = {
        f"{path}.{names[0]}": (module, {name: getattr(module, name) for name in names})
        for path, module in model.named_modules(prefix="model")
        for names in _linear_groups(module)
    }

    def stored(label: str, form: str, convert: Callable[[list[Tensor]], Tensors]) -> Tensors:
        layers = groups[label][1].values()
        return store.get(f"{label}.{form}", lambda: convert([read(layer.weight) for layer in layers]))

    def pack(weight: Tensors) -> Product:
        product = kernel(weight)
        progress.update()
        return product

    with (
        tqdm(desc="Quantising", total=len(groups), leave=False, disable=None) as progress,
        ThreadPoolExecutor(torch.get_num_threads()) as pool,  # fbgemm packs a matrix on one core
    ):
        packed = list(pool.map(pack, (stored(label, "int8", to_int8) for label in groups)))
    for (label, (module, layers)), int8 in zip(groups.items(), packed, strict=True):
        shapes = [layer.weight.shape for layer in layers.values()]
        int4 = Int4Product(stored(label, "int4", to_int4)) if four_bit and fits_int4(shapes) else None
        product = SharedProduct([rows for rows, _ in shapes], int8, int4)
        for index, (name, layer) in enumerate(layers.items()):
            bias = None if layer.bias is None else read(layer.bias).to(torch.float32, copy=True)
            setattr(module, name, QuantisedLinear(product, index, bias))
    for module in list(model.modules()):
        for name, child in list(module.named_children()):
            if type(child) is nn.Embedding:
                setattr(module, name, CompactEmbedding(read(child.weight)))
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, nn.Parameter(read(parameter).to(torch.float32, copy=True), False))


def _linear_groups(module: nn.Module) -> list[tuple[str, ...]]:
    linear = [name for name, child in module.named_children() if type(child) is nn.Linear]
    fused = [names for names in _SIBLINGS if set(names) <= set(linear)]
    return [*fused, *((name,) for name in linear if not any(name in names for names in fused))]
