"""Every 8-bit kernel that this CPU can run, whichever of them it would choose."""

import pytest
import torch

from deliberate_decoding.backends.local.kernels import INT8_KERNELS, is_exact, rotate, to_int8


@pytest.mark.parametrize("kernel", [kernel for kernel in INT8_KERNELS if is_exact(kernel)])
def test_each_row_keeps_its_own_scale(kernel):
    random = torch.Generator().manual_seed(0)
    weight, inputs = torch.randn(64, 256, generator=random), torch.randn(1, 4, 256, generator=random)
    inputs *= torch.tensor([1.0, 1e4, 1e-4, 0.0])[:, None]
    exact = inputs @ weight.T
    error = kernel(to_int8([weight]))(rotate(inputs)) - exact
    assert (error.norm(dim=-1) <= 0.03 * exact.norm(dim=-1)).all()


def test_a_kernel_that_overflows_or_is_missing_is_not_chosen():
    def missing(weight):
        raise RuntimeError("no such operator")

    assert not is_exact(missing)
    assert not is_exact(lambda weight: lambda rotated: torch.zeros(64, 64))
