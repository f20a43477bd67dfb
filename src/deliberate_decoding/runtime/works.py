"""Small works from which strategies and verifiers are made."""

from collections.abc import Callable, Iterable
from typing import Any

from deliberate_decoding.core.errors import PromptTooLongError
from deliberate_decoding.core.requests import Chunk, Gather, Gathered, Odds, T, Work
from deliberate_decoding.core.results import Usage


def gather(
    works: Iterable[Work[T]], enough: Callable[[list[T]], bool] = lambda values: False
) -> Work[list[T]]:
    """The values of works that run side by side. Once those so far are `enough`, the rest are dropped."""
    gathered: Gathered = yield Gather(list(works), enough)
    return gathered.values


def if_it_fits(work: Work[T]) -> Work[T | None]:
    """For work that an answer can do without. None if the model's window has no room for it."""
    try:
        return (yield from work)
    except PromptTooLongError:
        return None


def metered(work: Work[T]) -> Work[tuple[T, Usage]]:
    """The work's value, and what all of its requests cost."""
    usage = Usage()
    try:
        asked = next(work)
        while True:
            try:
                reply: Any = yield asked
            except Exception as error:
                asked = work.throw(error)
            else:
                usage += reply.usage if isinstance(reply, Chunk | Odds | Gathered) else Usage()
                asked = work.send(reply)
    except StopIteration as finished:
        return finished.value, usage
    finally:
        work.close()
