"""Runs the HTTP of all servers on one event loop, since a read can be broken off there at any moment."""

import asyncio
import os
import queue
import threading
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from functools import cache
from typing import Any

from deliberate_decoding.core.errors import ServerError
from deliberate_decoding.core.requests import T

Abandoned = Callable[[], bool]
_SECONDS_TO_NOTICE = 0.1
_starting = threading.Lock()


def never() -> bool:
    return False


def _event_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())  # a forked process inherits the loop without its thread


@cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deliberate-http", daemon=True).start()
    return loop


def delivered_by(
    produce: Callable[[Callable[[T], None]], Coroutine[Any, Any, None]], abandoned: Abandoned = never
) -> Generator[T, None, None]:
    """What `produce` hands to its argument, then its error. Closing or abandoning this cancels it."""
    inbox: queue.SimpleQueue[T | None] = queue.SimpleQueue()
    producing = asyncio.run_coroutine_threadsafe(produce(inbox.put), _event_loop())
    producing.add_done_callback(lambda _: inbox.put(None))
    try:
        while not abandoned():
            with suppress(queue.Empty):
                if (item := inbox.get(timeout=_SECONDS_TO_NOTICE)) is None:
                    return producing.result()
                yield item
        raise ServerError("the request was withdrawn")
    finally:
        producing.cancel()
