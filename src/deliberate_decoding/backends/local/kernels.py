"""Matrix products on quantised weights, by torch's own CPU kernels."""

from functools import cache

import torch
from torch import Tensor

INT4_GROUP = 128
_ROWS_AT_ONCE = 256


@cache
def _hadamard(size: int) -> Tensor:
    with torch.inference_mode(False):
        matrix = torch.ones(1, 1)
        while len(matrix) < size:
            matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
        return matrix * size**-0.5


def rotate(rows: Tensor) -> Tensor:
    """Spread each outlier over its block, so that one scale suits a whole row.

    The rotation is orthogonal: applied to both weights and activations, it leaves their product as it was.
    """
    width = rows.shape[-1]
    block = min(64, width & -width)
    return torch.mm(rows.reshape(-1, block), _hadamard(block)).view_as(rows)


class Int8Product:
    """8-bit weights with a scale for each output, and 8-bit activations with a scale for each row."""

    def __init__(self, weight: Tensor, levels: int) -> None:
        whole = torch.empty(weight.shape, dtype=torch.int8)
        scales = torch.empty(len(weight))
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            rotated = rotate(weight[part].float())
            scales[part] = rotated.abs().amax(-1).clamp_min_(1e-12) / 127
            whole[part] = rotated.div_(scales[part, None]).round_()
        packed = torch.ops.onednn.qlinear_prepack(whole, [64, weight.shape[1]])
        zeros = torch.zeros(len(weight), dtype=torch.long)
        inputs, outputs = (1 / levels, levels + 1), (1.0, 0, torch.float32)  # a scale and a zero point
        self._kernel = torch.ops.onednn.qlinear_pointwise.default
        self._arguments = (*inputs, packed, scales, zeros, None, *outputs, "none", [], "")
        self._levels = levels
        self._offset = torch.tensor(levels + 1.5)  # the cast rounds down, hence the half

    def __call__(self, rotated: Tensor) -> Tensor:
        # A row of zeros divides into nonsense here, and is multiplied back to zeros at the end.
        peaks = rotated.abs().amax(-1, keepdim=True)
        whole = torch.addcdiv(self._offset, rotated, peaks, value=self._levels).to(torch.uint8)
        product: Tensor = self._kernel(whole, *self._arguments)
        return product.mul_(peaks)


@cache
def activation_levels() -> int | None:
    """How finely this CPU can quantise activations, or None if it cannot run the 8-bit kernel.

    Without VNNI, pairs of products are summed in 16 bits, and only 7-bit activations cannot overflow.
    """
    worst = rotate(torch.ones(64, 256))
    for levels in (127, 63):
        try:
            product = Int8Product(worst, levels)(rotate(worst))
        except (RuntimeError, AttributeError):
            return None
        if torch.allclose(product, worst @ worst.T, rtol=0.01):
            return levels
    return None


class Int4Product:
    """4-bit weights with a scale and an offset for each group, and bfloat16 activations."""

    def __init__(self, weight: Tensor) -> None:
        packed, ranges = [], []
        for part in weight.split(_ROWS_AT_ONCE):
            groups = rotate(part.float()).view(len(part), -1, INT4_GROUP)
            # Clipping the rare extremes buys finer steps for all the rest.
            low, high = (0.9 * end for end in groups.aminmax(dim=-1, keepdim=True))
            scales = ((high - low) / 15).clamp_min_(1e-12)
            whole = groups.sub_(low).div_(scales).round_().clamp_(0, 15).to(torch.int32)
            packed.append(torch._convert_weight_to_int4pack_for_cpu(whole.view(part.shape), 1))
            ranges.append(torch.cat((scales, low + 8 * scales), -1))
        self._weight = torch.cat(packed)
        self._ranges = torch.cat(ranges).transpose(0, 1).contiguous().bfloat16()

    @staticmethod
    def fits(weight: Tensor) -> bool:
        return weight.shape[0] % 16 == 0 and weight.shape[1] % INT4_GROUP == 0

    def __call__(self, rotated: Tensor) -> Tensor:
        rows = rotated.flatten(0, -2).bfloat16()
        product = torch._weight_int4pack_mm_for_cpu(rows, self._weight, INT4_GROUP, self._ranges)
        return product.float().view(*rotated.shape[:-1], -1)
