"""Hints to Linux about this process's memory. None changes a result. Elsewhere they do nothing."""

import ctypes
import mmap
import platform
import sys
from collections.abc import Iterable

from torch import Tensor

_MADV_PAGEOUT = 21
_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3


def page_out(weights: Iterable[Tensor]) -> None:
    """Weights mapped from a checkpoint would otherwise stay in memory beside their quantised copy."""
    for weight in weights if sys.platform == "linux" else ():
        start = weight.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(weight.nbytes), _MADV_PAGEOUT)


def keep_freed_pages() -> None:
    """glibc hands a layer's activations back to the kernel, and the next layer faults them all in again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TOP_PAD, 128 << 20)


def return_freed_pages() -> None:
    """For when large tensors have moved to larger ones, and left holes that nothing will fill."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
