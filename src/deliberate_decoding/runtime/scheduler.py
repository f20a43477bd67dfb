"""Drives any number of deliberations on one backend."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, Generic

from deliberate_decoding.backends.protocol import Backend
from deliberate_decoding.core.errors import DeliberateError, EmptyReplyError
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.runtime.branches import Branch, Branches
from deliberate_decoding.runtime.fairness import Caller, take_turn

# While one slow answer holds up the order, this many batches may be under way or done behind it.
BATCHES_AHEAD = 4


@dataclass(eq=False)
class Ticket(Generic[T]):
    work: Work[T]
    start_by: float = math.inf  # by `time.monotonic`; if it still waits then, it fails
    caller: Caller = field(default_factory=Caller)
    events: deque[Event] = field(default_factory=deque)
    cancelled: bool = False
    done: bool = False
    value: T = field(init=False)
    error: Exception | None = None

    @property
    def ended(self) -> bool:
        return self.done or self.cancelled


class Scheduler:
    """It has no thread of its own: whoever waits for an event steps the model for everyone."""

    def __init__(self, backend: Backend, batch_size: int) -> None:
        self.backend = backend
        self.batch_size = batch_size
        self._waiting: deque[Ticket[Any]] = deque()
        self._running: dict[Ticket[Any], Branch] = {}
        self._branches = Branches(backend)
        self._changed = threading.Condition()
        self._stepping = False
        self._step_began = 0.0

    @property
    def seconds_in_this_step(self) -> float:
        return time.monotonic() - self._step_began if self._stepping else 0.0

    def submit(self, work: Work[T], start_by: float = math.inf, caller: Caller | None = None) -> Ticket[T]:
        ticket = Ticket(work, start_by, caller or Caller())
        self._waiting.append(ticket)
        return ticket

    def cancel(self, ticket: Ticket[Any]) -> None:
        """Safe from any thread. The work ends now, or with the step that is under way."""
        with self._changed:
            ticket.cancelled = True
            if not self._stepping:
                self._drop_cancelled()
            self._changed.notify_all()

    def follow(self, ticket: Ticket[Any]) -> Generator[Event, None, None]:
        """The ticket's events as they come, then its error if it has one. Closing this cancels it."""
        try:
            # `done` is read first: another thread may add the last events and finish between the two reads.
            while not ticket.cancelled and (not ticket.done or ticket.events):
                if ticket.events:
                    yield ticket.events.popleft()
                else:
                    self.step_or_wait(until=lambda: bool(ticket.events) or ticket.ended)
        except KeyboardInterrupt:
            yield from list(ticket.events)  # what the interrupted step had already written
            raise
        finally:
            self.cancel(ticket)
        if ticket.error:
            raise ticket.error

    def finish(self, ticket: Ticket[T]) -> T:
        deque(self.follow(ticket), maxlen=0)
        if not hasattr(ticket, "value"):
            raise DeliberateError("the answer was cancelled")
        return ticket.value

    def finish_in_order(self, works: Iterable[Work[T]]) -> Generator[T, None, None]:
        """Each work's value, with only a few batches in memory however many works there are."""
        tickets: deque[Ticket[T]] = deque()
        try:
            for work in works:
                tickets.append(self.submit(work))
                if len(tickets) >= BATCHES_AHEAD * self.batch_size:
                    yield self.finish(tickets.popleft())
            while tickets:
                yield self.finish(tickets.popleft())
        finally:
            for ticket in tickets:
                self.cancel(ticket)

    def as_they_end(self, tickets: Iterable[Ticket[T]]) -> Generator[tuple[int, Ticket[T]], None, None]:
        """Each ticket with its position, once it has ended. They are drawn only as there is room for them."""
        numbered = enumerate(tickets)
        drawn: dict[int, Ticket[T]] = {}

        def ready() -> list[int]:
            """A failure may stop the caller, so it waits for the tickets before it."""
            first = min(drawn)
            return [at for at, ticket in drawn.items() if ticket.ended and (at == first or not ticket.error)]

        try:
            while True:
                drawn.update(islice(numbered, BATCHES_AHEAD * self.batch_size - len(drawn)))
                if not drawn:
                    return
                self.step_or_wait(until=lambda: bool(ready()))
                for number in ready():
                    yield number, drawn.pop(number)
        finally:
            for ticket in drawn.values():
                self.cancel(ticket)

    def step_or_wait(self, until: Callable[[], bool]) -> None:
        with self._changed:
            if until():
                return
            if self._stepping:
                self._changed.wait()
                return
            self._step_began, self._stepping = time.monotonic(), True
        try:
            self._step()
        except BaseException as cause:
            # Replies may have been lost, and no one must go on from a gap.
            for running in list(self._running):
                self._end(running, DeliberateError(f"the engine was interrupted by {type(cause).__name__}"))
            raise
        finally:
            with self._changed:
                self._drop_cancelled()
                self._stepping = False
                self._changed.notify_all()

    def _step(self) -> None:
        """Admit what there is room for, and hand out the replies of one step of the backend."""
        self._clear_the_queue()
        while ticket := self._next_in_turn():
            self._waiting.remove(ticket)
            if not ticket.cancelled:
                self._running[ticket] = Branch(ticket.work, ticket.events, partial(self._end, ticket))
                self._branches.advance(self._running[ticket])
        for ticket in self._running:
            ticket.caller.had += 1
        if self._running:
            self._branches.step()

    def _next_in_turn(self) -> Ticket[Any] | None:
        waiting, running = self._waiting.copy(), [ticket.caller for ticket in self._running]
        caller = take_turn((ticket.caller for ticket in waiting), running, self.batch_size)
        return next(ticket for ticket in waiting if ticket.caller is caller) if caller else None

    def _clear_the_queue(self) -> None:
        """Of tickets that are no longer worth their turn. Other threads may add to it meanwhile."""
        now = time.monotonic()
        for ticket in self._waiting.copy():
            if ticket.start_by < now:
                ticket.error, ticket.done = EmptyReplyError("the deadline passed in the queue"), True
            if ticket.ended:
                self._waiting.remove(ticket)

    def _end(self, ticket: Ticket[T], error: Exception | None = None) -> None:
        branch = self._running.pop(ticket)
        self._branches.drop(branch)
        if branch.returned:
            ticket.value = branch.value
        ticket.error, ticket.done = error, True

    def _drop_cancelled(self) -> None:
        for ticket in [ticket for ticket in self._running if ticket.cancelled]:
            self._end(ticket)
