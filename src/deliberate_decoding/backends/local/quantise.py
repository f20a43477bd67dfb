"""Swaps a model's linear layers for quantised ones."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from huggingface_hub.utils.tqdm import tqdm
from torch import Tensor, nn

from deliberate_decoding.backends.local.kernel_trial import Kernels
from deliberate_decoding.backends.local.kernels import (
    Int4Product,
    Product,
    fits_int4,
    rotate,
    to_int4,
    to_int8,
)
from deliberate_decoding.backends.local.weight_store import Tensors, WeightStore, page_out

# Layers that read the same input are multiplied as one.
_SIBLINGS = (
    ("q_proj", "k_proj", "v_proj"),
    ("gate_proj", "up_proj"),
    ("in_proj_qkv", "in_proj_z", "in_proj_b", "in_proj_a"),
)


class CannotQuantiseError(Exception):
    pass


class SharedProduct:
    """The product of one input with several layers' weights, computed once for all of them."""

    def __init__(self, kernels: Kernels, sizes: list[int], int8: Product, int4: Product | None) -> None:
        self.kernels = kernels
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
        product = self._int4 if self._int4 and rows <= self.kernels.int4_rows else self._int8
        return product(rotate(inputs))


class QuantisedLinear(nn.Module):
    def __init__(self, product: SharedProduct, index: int, bias: Tensor | None) -> None:
        super().__init__()
        self.product, self.index = product, index
        self.bias = None if bias is None else bias.detach().float()

    def forward(self, inputs: Tensor) -> Tensor:
        output = self.product.part(inputs, self.index)
        return output if self.bias is None else output + self.bias


class QuantisedExperts(nn.Module):
    """A mixture of experts, on the products of its quantised matrices. Each expert takes its own rows."""

    def __init__(self, experts: Any, up: Sequence[SharedProduct], down: Sequence[SharedProduct]) -> None:
        super().__init__()
        self.experts, self._up, self._down = experts, up, down  # `experts` keeps the biases and the gate

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        chosen, weights = top_k_index.flatten(), top_k_weights.flatten()
        order = chosen.argsort(stable=True)
        ids, rows = chosen[order], order // top_k_index.shape[-1]
        used, counts = (column.tolist() for column in ids.unique_consecutive(return_counts=True))

        def project(products: Sequence[SharedProduct], name: str, inputs: Tensor) -> Tensor:
            parts = zip(used, inputs.split(counts), strict=True)
            output = torch.cat([products[expert].part(part, 0) for expert, part in parts])
            return output + getattr(self.experts, f"{name}_bias")[ids] if self.experts.has_bias else output

        up, down = _expert_matrices(self.experts)
        activate = self.experts._apply_gate if self.experts.has_gate else self.experts.act_fn
        output = project(self._down, down, activate(project(self._up, up, hidden_states[rows])))
        return torch.zeros_like(hidden_states).index_add_(0, rows, output * weights[order, None])


def _expert_matrices(module: Any) -> tuple[str, ...]:
    """The names of the stacked matrices, if the module is a mixture in transformers' common form."""
    if getattr(module, "has_post_expert_norm", True):
        return ()
    return ("gate_up_proj" if module.has_gate else "up_proj", "down_proj")


def kernels_of(model: nn.Module) -> Kernels | None:
    """What a quantised model multiplies with."""
    return next(
        (layer.product.kernels for layer in model.modules() if isinstance(layer, QuantisedLinear)), None
    )


def text_side(model: Any) -> dict[str, nn.Module]:
    """The modules that text goes through, by their paths. Towers for sight and sound are never touched."""
    modules = dict(model.named_modules(prefix="model"))
    if model.config.is_encoder_decoder or model.config.get_text_config() is model.config:
        return modules
    used = {*model.get_decoder().modules(), *model.get_output_embeddings().modules()}
    return {path: module for path, module in modules.items() if module in used}


def quantise(model: Any, kernels: Kernels, store: WeightStore) -> None:
    """Turn a model at its stored precision into one with quantised products and float32 activations."""
    modules = text_side(model)
    matrices = _take_stock(modules)
    with tqdm(desc="Quantising", total=len(matrices), leave=False, disable=None) as progress:

        def products(label: str, weights: Sequence[Tensor], separate: bool = False) -> list[SharedProduct]:
            progress.update()
            return _products(label, weights, separate, kernels, store)

        _replace_layers(model, modules, products)
    for module in modules.values():
        if isinstance(module, nn.Embedding):
            # The table stays as it is stored, and only the rows that are looked up are widened.
            table = module.weight.detach()
            del module.weight
            module.register_buffer("weight", table)
            module.register_forward_hook(_widen)
        elif type(module) is not nn.Linear:
            module._apply(lambda tensor: tensor.float() if tensor.is_floating_point() else tensor, False)
    model.requires_grad_(False)


def _widen(module: nn.Module, inputs: Any, output: Tensor) -> Tensor:
    return output.float()


def _take_stock(modules: dict[str, nn.Module]) -> list[object]:
    """The groups of matrices to quantise. The rest is widened to float32, so it must be the lesser part."""
    quantised = widened = 0
    for module in modules.values():
        for name, weight in module.named_parameters(recurse=False):
            if type(module) is nn.Linear or name in _expert_matrices(module):
                quantised += weight.numel()
            elif not isinstance(module, nn.Embedding):
                widened += weight.numel()
    if widened > quantised:
        raise CannotQuantiseError("most of its weights are not in linear layers")
    return [
        group for module in modules.values() for group in (*_linear_groups(module), *_expert_matrices(module))
    ]


def _replace_layers(
    model: Any, modules: dict[str, nn.Module], products: Callable[..., list[SharedProduct]]
) -> None:
    for path, module in dict(model.named_modules(prefix="model")).items():
        for names in _linear_groups(module):
            if f"{path}.{names[0]}" in modules:
                layers = [getattr(module, name) for name in names]
                (product,) = products(f"{path}.{names[0]}", [layer.weight.detach() for layer in layers])
                for index, (name, layer) in enumerate(zip(names, layers, strict=True)):
                    setattr(module, name, QuantisedLinear(product, index, layer.bias))
                    del layer.weight
        if path in modules and (names := _expert_matrices(module)):
            stacks = []
            for name in names:
                stack = getattr(module, name).detach()
                delattr(module, name)
                stacks.append(
                    products(f"{path}.{name}", list(stack.mT if module.is_transposed else stack), True)
                )
            model.set_submodule(path.removeprefix("model."), QuantisedExperts(module, *stacks))


def _products(
    label: str,
    weights: Sequence[Tensor],
    separate: bool,
    kernels: Kernels,
    store: WeightStore,
) -> list[SharedProduct]:
    """One product for all the matrices, or a separate one for each."""

    def stored(form: str, convert: Callable[[Sequence[Tensor]], Tensors]) -> Tensors:
        def make() -> Tensors:
            converted = convert(weights)
            page_out(weights)
            return converted

        return store.get(f"{label}.{form}", make)

    sizes = [len(weight) for weight in weights]
    eight = stored("int8", to_int8)
    if separate:
        parts = zip(eight["values"].split(sizes), eight["scales"].split(sizes), strict=True)
        return [
            SharedProduct(kernels, [len(values)], kernels.int8({"values": values, "scales": scales}), None)
            for values, scales in parts
        ]
    fits = kernels.int4_rows and fits_int4([weight.shape for weight in weights])
    return [
        SharedProduct(
            kernels, sizes, kernels.int8(eight), Int4Product(stored("int4", to_int4)) if fits else None
        )
    ]


def _linear_groups(module: nn.Module) -> list[tuple[str, ...]]:
    widths = {name: child.in_features for name, child in module.named_children() if type(child) is nn.Linear}
    fused = [
        names for names in _SIBLINGS if {widths.get(name) for name in names} == {widths.get(names[0], 0)}
    ]
    return [*fused, *((name,) for name in widths if not any(name in names for names in fused))]
