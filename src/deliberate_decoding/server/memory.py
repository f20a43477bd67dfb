"""Gives freed memory back to the system while the server runs."""

import asyncio
import ctypes
import platform
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_EVERY_SECONDS = 2.0


@asynccontextmanager
async def trimming(_app: object) -> AsyncIterator[None]:
    """glibc keeps the gaps that tensors of ever new sizes leave behind, so a busy server keeps growing."""
    task = asyncio.create_task(_trim_for_ever())
    try:
        yield
    finally:
        task.cancel()


async def _trim_for_ever() -> None:
    if platform.libc_ver()[0] != "glibc":
        return
    trim = ctypes.CDLL(None).malloc_trim
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        await asyncio.to_thread(trim, 0)
