"""Runs works, and the works that they gather, from one request to the next."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from typing import Any

from deliberate_decoding.backends.protocol import Backend
from deliberate_decoding.core.errors import DeliberateError
from deliberate_decoding.core.events import Event
from deliberate_decoding.core.requests import (
    Ahead,
    Aside,
    Choose,
    Chunk,
    Gather,
    Gathered,
    Generate,
    ModelRequest,
    More,
    Reply,
    Work,
)
from deliberate_decoding.core.results import Usage
from deliberate_decoding.runtime.aside import MOST_AT_ONCE, Call

Outcome = Reply | Gathered | Exception | None
# A quick function is waited for, so that it leaves its work in step with the rest of the batch.
_ASIDE_SECONDS = 0.02


@dataclass(eq=False)
class Branch:
    """A work under way. `on_end` is given its error, if it has one."""

    work: Work[Any]
    events: deque[Event]
    on_end: Callable[[Exception | None], None]
    key: int | None = None  # of the request that is open on the backend
    ahead: Generate | None = None  # that request, until the work asks for it
    unread: deque[Outcome] = field(default_factory=deque)  # its replies while the work was busy
    children: list["Branch"] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    returned: bool = False
    value: Any = None

    @property
    def whole_usage(self) -> Usage:
        return sum((child.whole_usage for child in self.children), self.usage)


class Branches:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._open: dict[int, Branch] = {}
        self._aside: dict[Branch, Call] = {}
        self._keys = count()
        # A queue and not recursion, since a work may gather any number of times in a row.
        self._ready: deque[tuple[Branch, Outcome]] = deque()

    def step(self) -> None:
        """Hand out the replies of one step of the backend."""
        if not self._open:
            wait([call.future for call in self._aside.values()], _ASIDE_SECONDS, FIRST_COMPLETED)
        for key, reply in self._backend.step() if self._open else ():
            if (asker := self._open.get(key)) and (asker.children or asker.ahead):
                asker.unread.append(reply)
            elif asker:
                self.advance(asker, reply)
        for branch, call in list(self._aside.items()):
            if call.has_ended and branch in self._aside:
                del self._aside[branch]
                self.advance(branch, _outcome_of(call))
        for call in islice(self._aside.values(), MOST_AT_ONCE):
            if not call.is_started:
                call.start()

    def advance(self, branch: Branch, outcome: Outcome = None) -> None:
        """Run the branch, and whatever that sets off, until all of them need the model again."""
        self._ready.append((branch, outcome))
        while self._ready:
            self._run(*self._ready.popleft())

    def drop(self, branch: Branch) -> None:
        self._ready = deque(entry for entry in self._ready if entry[0] is not branch)
        self._abandon(branch)
        branch.work.close()

    def _run(self, branch: Branch, outcome: Outcome) -> None:
        work = branch.work
        try:
            if isinstance(outcome, Exception):
                asked = work.throw(outcome)
            else:
                branch.usage += outcome.usage if outcome else Usage()
                asked = work.send(outcome)
            while not isinstance(asked, Generate | Choose | More | Gather | Aside):
                if isinstance(asked, Ahead):
                    self._start_ahead(branch, asked.request)
                else:
                    branch.events.append(asked)
                asked = work.send(None)
            if branch.ahead and asked == branch.ahead:
                branch.ahead, asked = None, More()
            if isinstance(asked, Gather):
                self._gather(branch, asked)
            elif isinstance(asked, Aside):
                self._set_aside(branch, asked)
            elif not isinstance(asked, More):
                self._start(branch, asked)
            elif branch.unread:
                self._ready.append((branch, branch.unread.popleft()))
            elif branch.key is None:  # it would wait for ever
                self._ready.append((branch, DeliberateError("more was asked of a reply that is not open")))
        except StopIteration as finished:
            branch.returned, branch.value = True, finished.value
            branch.on_end(None)
        except Exception as error:  # raised again for whoever waits for this branch
            branch.on_end(error)

    def _start(self, branch: Branch, request: ModelRequest) -> None:
        self._abandon(branch)
        branch.key = next(self._keys)
        self._open[branch.key] = branch
        try:
            self._backend.start(branch.key, request)
        except DeliberateError as error:
            self._ready.append((branch, error))

    def _start_ahead(self, branch: Branch, request: Generate) -> None:
        """A request that is refused fails only once it is asked for."""
        if request == branch.ahead:
            return
        self._abandon(branch)
        with suppress(DeliberateError):
            self._backend.start(key := next(self._keys), request)
            self._open[key], branch.key, branch.ahead = branch, key, request

    def _set_aside(self, branch: Branch, aside: Aside) -> None:
        self._abandon(branch)
        call = Call(aside)
        if len(self._aside) < MOST_AT_ONCE:
            call.start()
        if call.is_started and wait([call.future], _ASIDE_SECONDS).done:
            self._ready.append((branch, _outcome_of(call)))
        else:
            self._aside[branch] = call

    def _gather(self, parent: Branch, gather: Gather) -> None:
        on_end = partial(self._child_ended, parent, gather)
        parent.children = [Branch(work, parent.events, on_end) for work in gather.works]
        self._ready += [(child, None) for child in parent.children]
        if not parent.children:
            on_end(None)
        elif parent.key is not None and not gather.keeps:
            heir = self._open[parent.key] = parent.children[0]
            heir.key, heir.unread, parent.key, parent.unread = parent.key, parent.unread, None, deque()
            heir.ahead, parent.ahead = parent.ahead, None

    def _child_ended(self, parent: Branch, gather: Gather, error: Exception | None) -> None:
        returned = [child for child in parent.children if child.returned]
        values = [child.value for child in returned]
        for child in returned:
            self._abandon(child)
        if error or len(returned) == len(parent.children) or gather.enough(values):
            usage = sum((child.whole_usage for child in parent.children), Usage())
            (self._drop_children if gather.keeps else self._abandon)(parent)
            self._ready.append((parent, error or Gathered(values, usage)))

    def _abandon(self, branch: Branch) -> None:
        """Give up whatever the branch is waiting for."""
        self._aside.pop(branch, None)
        if branch.key is not None:
            self._backend.cancel(branch.key)
            del self._open[branch.key]
            branch.key = branch.ahead = None
            branch.usage = sum((one.usage for one in branch.unread if isinstance(one, Chunk)), branch.usage)
            branch.unread.clear()
        self._drop_children(branch)

    def _drop_children(self, branch: Branch) -> None:
        children, branch.children = branch.children, []
        for child in children:
            self.drop(child)


def _outcome_of(call: Call) -> Outcome:
    try:
        return Gathered([call.value()], Usage())
    except Exception as error:
        return error
