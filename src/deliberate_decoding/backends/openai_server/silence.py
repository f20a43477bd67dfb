"""How long a request may stay silent.

No server says that a request is queued. But it can be queued only behind requests that were sent before
it or with it, so it gets more time while one of those is being written, and none for later traffic.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# In timeouts.
_SENT_TOGETHER = 0.5  # requests that are this close may reach the server in either order
_LONGEST_WAIT_BEHIND_ONE = 5


@dataclass(eq=False)
class Watch:
    sent: float
    due: float  # when it times out, unless more is heard
    began: float | None = None  # to be written


class Silence:
    """For one server, and one thread."""

    def __init__(self, timeout: float, now: Callable[[], float] = time.monotonic) -> None:
        self.timeout, self._now = timeout, now
        self._unanswered: set[Watch] = set()

    @contextmanager
    def watching(self) -> Iterator[Watch]:
        watch = Watch(sent := self._now(), due=sent + self.timeout)
        self._unanswered.add(watch)
        try:
            yield watch
        finally:
            self._unanswered.discard(watch)

    def seconds_left(self, watch: Watch) -> float:
        return watch.due - self._now()

    def heard(self, watch: Watch) -> None:
        now = self._now()
        watch.due = now + self.timeout
        if watch.began is None:
            watch.began = now
            self._unanswered.discard(watch)
        for other in self._unanswered:
            if watch.sent <= other.sent + _SENT_TOGETHER * self.timeout:
                latest = max(watch.began, other.sent) + _LONGEST_WAIT_BEHIND_ONE * self.timeout
                other.due = max(other.due, min(watch.due, latest))
