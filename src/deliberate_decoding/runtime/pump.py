"""One thread steps the model for every request, and hands their events to the event loop."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable
from functools import partial

from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.runtime.scheduler import Scheduler, Ticket

logger = logging.getLogger(__name__)


class Order:
    """The answers of one request. `inbox` gets each one's events, or its error, with its index."""

    def __init__(self, works: list[Work[Result]]) -> None:
        self.works = works
        self.inbox: asyncio.Queue[tuple[int, Event | Exception]] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def deliver(self, index: int, item: Event | Exception) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self.inbox.put_nowait, (index, item))


class Pump:
    """Torch keeps a pool of threads and of kernels for each thread that calls it, so only this one does."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._commands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._tickets: dict[Order, list[Ticket[Result]]] = {}
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._commands.put(None)
        self._thread.join()

    def submit(self, order: Order) -> None:
        self._commands.put(partial(self._begin, order))

    def cancel(self, order: Order) -> None:
        self._commands.put(partial(self._drop, order))

    def _begin(self, order: Order) -> None:
        self._tickets[order] = list(map(self._scheduler.submit, order.works))

    def _drop(self, order: Order) -> None:
        for ticket in self._tickets.pop(order, ()):
            self._scheduler.cancel(ticket)

    def _run(self) -> None:
        while True:
            while not (self._tickets and self._commands.empty()):
                if (command := self._commands.get()) is None:
                    return
                command()
            self._step()

    def _step(self) -> None:
        failure: Exception | None = None
        try:
            self._scheduler.step()
        except Exception:  # the thread must outlive any fault, or every later request would hang
            logger.exception("The engine failed")
            failure = DeliberateError("the engine failed")
        for order, tickets in list(self._tickets.items()):
            for index, ticket in enumerate(tickets):
                while ticket.events:
                    order.deliver(index, ticket.events.popleft())
            if error := failure or next((ticket.error for ticket in tickets if ticket.error), None):
                order.deliver(0, error)
            if error or all(ticket.done for ticket in tickets):
                self._drop(order)
