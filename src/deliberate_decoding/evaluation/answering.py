"""A model that is loaded only if there is work for it, and its answers with their traces."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from deliberate_decoding.core.errors import EmptyReplyError, PromptTooLongError
from deliberate_decoding.core.events import Planned, Reviewed
from deliberate_decoding.core.files import Row
from deliberate_decoding.core.messages import Prompt
from deliberate_decoding.core.requests import T, Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.deliberation.tools.turn import Called
from deliberate_decoding.runtime.scheduler import Ticket


@dataclass(frozen=True)
class Model:
    """`settings` is all that shapes its answers. `load` is called whenever the decoder is needed."""

    name: str
    settings: Row
    load: Callable[[], DeliberateDecoder]

    def finish_all(self, works: Iterable[Work[T]]) -> Iterator[tuple[int, T]]:
        """Each work's position and value, as soon as it has one."""
        scheduler = self.load().scheduler
        for number, ticket in scheduler.as_they_end(map(scheduler.submit, works)):
            yield number, scheduler.finish(ticket)

    def answer_all(self, jobs: Iterable[tuple[Prompt, RunOptions]]) -> Iterator[tuple[int, Row]]:
        """Each job's position and result, with its `first_plan` and `reviews`, as soon as it is written."""
        decoder = self.load()
        return self.trace_all(decoder.answerer(**options)(prompt) for prompt, options in jobs)

    def trace_all(self, works: Iterable[Work[Result]]) -> Iterator[tuple[int, Row]]:
        """The same for any works. A turn that calls tools also has its `calls`."""
        decoder = self.load()
        for number, ticket in decoder.scheduler.as_they_end(map(decoder.scheduler.submit, works)):
            yield number, _traced(decoder, ticket)


def empty_caches(decoder: DeliberateDecoder) -> None:
    """Drop remembered replies, and a local model's cache. A server's is out of reach."""
    decoder.questions().known.clear()
    if cache := getattr(decoder.scheduler.backend, "cache", None):
        cache.clear()


def _traced(decoder: DeliberateDecoder, ticket: Ticket[Result]) -> Row:
    trace: dict[str, Any] = {"first_plan": [], "reviews": []}
    try:
        for event in decoder.scheduler.follow(ticket):
            if isinstance(event, Planned):
                trace["first_plan"] = event.plan
            elif isinstance(event, Reviewed):
                trace["reviews"].append(asdict(event))
            elif isinstance(event, Called):
                trace["calls"] = [{"name": call.name, "arguments": call.arguments} for call in event.calls]
    except (PromptTooLongError, EmptyReplyError) as error:
        # These are the prompt's own outcome. Any other failure stops the run, to be resumed later.
        return Result(finish_reason="error", error=str(error)).to_dict() | trace
    return ticket.value.to_dict() | trace
