"""Slow functions, kept off the thread that steps the model."""

import asyncio
import inspect
import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import Any

from deliberate_decoding.core.requests import Aside, Gathered, T, Work

MOST_AT_ONCE = 64


class TooSlowError(Exception):
    """A function did not return within its seconds."""


def aside(
    function: Callable[[], T], seconds: float = math.inf, loop: asyncio.AbstractEventLoop | None = None
) -> Work[T]:
    """The function's value or error, while other works go on. It abandons the caller's open Generate.

    What an async function returns is awaited on `loop`, or else on one that all such calls share.
    """
    due = time.monotonic() + seconds

    def call() -> Any:
        value = function()
        if not inspect.isawaitable(value):
            return value
        return asyncio.run_coroutine_threadsafe(_until(due, value), loop or _shared_loop()).result()

    gathered: Gathered = yield Aside(call, due)
    value: T = gathered.values[0]
    return value


class Call:
    """On a thread of its own, since a function that never returns would use up a pool and block exit."""

    def __init__(self, request: Aside) -> None:
        self._request = request
        self.future: Future[Any] = Future()
        self.is_started = False

    def start(self) -> None:
        self.is_started = True
        threading.Thread(target=self._run, daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self.future.done() or time.monotonic() > self._request.due

    def value(self) -> Any:
        if not self.future.done():
            raise TooSlowError
        return self.future.result()

    def _run(self) -> None:
        try:
            self.future.set_result(self._request.function())
        except Exception as error:
            self.future.set_exception(error)
        except BaseException as error:  # such as a test's `sys.exit`, which must not end the engine
            self.future.set_exception(RuntimeError(repr(error)))


async def _until(due: float, awaitable: Awaitable[T]) -> T:
    """It is cancelled when its time is up."""
    limit = asyncio.timeout(None if due == math.inf else due - time.monotonic())
    try:
        async with limit:
            return await awaitable
    except TimeoutError as error:
        raise TooSlowError if limit.expired() else error from None


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for all, since a client that a function keeps is bound to the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
