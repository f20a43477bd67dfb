"""Has the model read all of a long document, a part at a time."""

from collections.abc import Callable, Sequence

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.events import Progress
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.runtime.clock import Clock
from deliberate_decoding.runtime.works import gather

READING = "Reading the document"
_AT_ONCE = 4  # parts, so that memory does not grow with the document


def scanned(parts: Sequence[str], read: Callable[[str], Work[T]], clock: Clock, label: str) -> Work[list[T]]:
    """What `read` makes of each part, in their order."""
    unread, made = enumerate(parts), dict[int, T]()

    def reader() -> Work[None]:
        for number, part in unread:
            if clock.used >= 1:
                raise EmptyReplyError("the deadline passed before the whole document was read")
            made[number] = yield from read(part)
            yield Progress(label, len(made), len(parts))

    yield Progress(label, 0, len(parts))
    yield from gather(reader() for _ in range(_AT_ONCE))
    return [made[number] for number in sorted(made)]
