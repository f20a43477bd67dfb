"""Whose work is next for a place in the batch."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from operator import attrgetter


@dataclass(eq=False)
class Caller:
    """The owner of works that take their turns as one."""

    had: int = 0  # a step of the model, for each of its works that ran in it


def take_turn(waiting: Iterable[Caller], running: Collection[Caller], places: int) -> Caller | None:
    """The caller who has had least, and among equals the first. `running` names one for each work.

    No work is ever interrupted, so half of the places are kept for callers who have nothing under way.
    """
    if len(running) >= places:
        return None
    busy, callers = set(running), dict.fromkeys(waiting)
    idle = [caller for caller in callers if caller not in busy]
    chosen = min(callers if 2 * len(running) < places else idle, key=attrgetter("had"), default=None)
    for caller in idle:
        if caller is not chosen:
            caller.had //= 2  # or an endless run of newcomers would shut it out
    return chosen
