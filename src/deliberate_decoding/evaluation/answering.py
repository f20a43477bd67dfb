"""A model that is loaded only if there is work for it, and its answers with their traces."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from deliberate_decoding.core.errors import EmptyReplyError, PromptTooLongError
from deliberate_decoding.core.events import Planned, Reviewed
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.results import Result
from deliberate_decoding.decoding.scheduler import Ticket
from deliberate_decoding.decoding.turn import T, Work
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions


@dataclass(frozen=True)
class Model:
    """`settings` is all that shapes its answers. `load` is called whenever the decoder is needed."""

    name: str
    settings: Row
    load: Callable[[], DeliberateDecoder]

    def finish_in_order(self, works: Iterable[Work[T]]) -> Iterator[T]:
        return self.load().scheduler.finish_in_order(works)

    def forget_prefixes(self) -> None:
        """Empty a local model's cache. A server's is out of reach."""
        if cache := getattr(self.load().scheduler.backend, "cache", None):
            cache.clear()

    def answer_all(self, jobs: Iterable[tuple[str, RunOptions]]) -> Iterator[Row]:
        """Each result in order, with its `first_plan` and `reviews`. They are written in shared batches."""
        decoder = self.load()
        tickets = [decoder.submit(prompt, **options) for prompt, options in jobs]
        try:
            yield from (_traced(decoder, ticket) for ticket in tickets)
        finally:
            for ticket in tickets:
                decoder.scheduler.cancel(ticket)


def _traced(decoder: DeliberateDecoder, ticket: Ticket[Result]) -> Row:
    trace: dict[str, Any] = {"first_plan": [], "reviews": []}
    try:
        for event in decoder.scheduler.follow(ticket):
            if isinstance(event, Planned):
                trace["first_plan"] = event.plan
            elif isinstance(event, Reviewed):
                trace["reviews"].append(asdict(event))
    except (PromptTooLongError, EmptyReplyError) as error:
        # These are the prompt's own outcome. Any other failure stops the run, to be resumed later.
        return Result(finish_reason="error", error=str(error)).to_dict() | trace
    return ticket.value.to_dict() | trace
