"""One thread steps the model for every coroutine, and hands their events to their event loops."""

import asyncio
import logging
import math
from collections.abc import AsyncGenerator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any

from deliberate_decoding.core.events import Event
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.runtime.fairness import Caller
from deliberate_decoding.runtime.scheduler import Scheduler, Ticket

logger = logging.getLogger(__name__)


class _Order:
    """The works of one caller. `inbox` gets their events, and last an error or None."""

    def __init__(self, tickets: Sequence[Ticket[Any]]) -> None:
        self.tickets = tickets
        self.inbox: asyncio.Queue[tuple[int, Event] | Exception | None] = asyncio.Queue()
        self.wanted = True
        self._loop = asyncio.get_running_loop()

    @property
    def has_news(self) -> bool:
        return not self.wanted or any(ticket.events or ticket.error for ticket in self.tickets) or self._ended

    @property
    def _ended(self) -> bool:
        return all(ticket.ended for ticket in self.tickets)

    def pass_on(self) -> bool:
        """Whether more is to come."""
        # The ends are read first: another thread may add the last events and finish meanwhile.
        ended = self._ended
        error = next((ticket.error for ticket in self.tickets if ticket.error), None)
        for index, ticket in enumerate(self.tickets):
            while ticket.events:
                self._deliver((index, ticket.events.popleft()))
        if ended or error:
            self._deliver(error)
        return self.wanted and not (ended or error or self._loop.is_closed())

    def _deliver(self, item: tuple[int, Event] | Exception | None) -> None:
        try:
            self._loop.call_soon_threadsafe(self.inbox.put_nowait, item)
        except RuntimeError:  # the loop has closed
            self.wanted = False


class Pump:
    """Torch keeps a pool of threads and of kernels for each thread that calls it, so only one does here."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._orders: list[_Order] = []
        self._thread = ThreadPoolExecutor(1, "deliberate")

    async def follow(self, work: Work[Any]) -> AsyncGenerator[Event, None]:
        """The work's events as they come, then its error if it has one. Closing this cancels it."""
        async with aclosing(self.follow_all([work])) as events:
            async for _, event in events:
                yield event

    async def follow_all(
        self, works: Sequence[Work[Any]], start_by: float = math.inf
    ) -> AsyncGenerator[tuple[int, Event], None]:
        """Each event with its work's index. The first error ends them all."""
        caller = Caller()
        order = _Order([self._scheduler.submit(work, start_by, caller) for work in works])
        self._orders.append(order)
        self._thread.submit(self._serve)
        try:
            while (item := await order.inbox.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            order.wanted = False

    async def finish(self, work: Work[T]) -> T:
        values: list[T] = []

        def keeping() -> Work[None]:
            values.append((yield from work))

        async with aclosing(self.follow(keeping())) as events:
            async for _ in events:
                pass
        return values[0]

    def _serve(self) -> None:
        while self._orders:
            try:
                self._scheduler.step_or_wait(until=lambda: any(order.has_news for order in self._orders))
            except Exception:  # the works that it struck have been given an error, and the rest go on
                logger.exception("The engine failed")
            for order in list(self._orders):
                if not order.pass_on():
                    self._orders.remove(order)
                    for ticket in order.tickets:
                        self._scheduler.cancel(ticket)
