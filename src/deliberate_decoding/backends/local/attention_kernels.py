"""Which of torch's attention kernels a pass may use."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def without_cudnn() -> Iterator[None]:
    """torch prefers cuDNN on recent GPUs, but it makes a new plan for each number of keys, so at each token.

    The switch is the whole process's, so it is put back. `sdpa_kernel` would set the other kernels' too.
    """
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)
