"""A reply keeps the formats that were asked for, says that it was cut off, or is an error."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from starlette.concurrency import run_in_threadpool

from deliberate_decoding.core.events import Event, Finished, Text
from deliberate_decoding.core.tools import ToolCall
from deliberate_decoding.deliberation.tools.turn import Called
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.server.apis.exchange import Events
from deliberate_decoding.server.errors import BrokenFormatError


@dataclass(frozen=True)
class Formats:
    of_the_text: Sequence[Requirement]
    is_valid_call: Callable[[ToolCall], bool]

    async def kept(self, events: Events) -> Events:
        """Under a format, nothing of an answer goes out unchecked, so a stream too gets its true status."""
        held: dict[int, list[Event]] = defaultdict(list)
        async for index, event in events:
            if isinstance(event, Finished) and (self.of_the_text or isinstance(event, Called)):
                end = await run_in_threadpool(self._checked, event)
                text = [Text(end.result.answer)] if self.of_the_text and end.result.answer else []
                for released in (*held.pop(index, ()), *text, end):
                    yield index, released
            elif not self.of_the_text:
                yield index, event
            elif not isinstance(event, Text):
                held[index].append(event)

    def _checked(self, end: Finished) -> Finished:
        """A text that was cut off is no error: OpenAI's clients know it by its reason, and have their own."""
        answer, is_whole = end.result.answer, end.result.finish_reason != "length"
        broken = next((rule for rule in self.of_the_text if not rule.is_met(answer)), None)
        if not isinstance(end, Called):
            if broken and is_whole:
                raise BrokenFormatError("answer", broken.complaint(answer), answer)
            return end
        for call in end.calls if is_whole else ():
            if not self.is_valid_call(call):
                raise BrokenFormatError(f"call of {call.name}", "the tool's own", call.arguments)
        # A client parses whatever text comes with the calls, and "Let me look." is no JSON.
        return replace(end, result=replace(end.result, answer="")) if broken else end
