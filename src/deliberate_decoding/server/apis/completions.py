"""/v1/completions. Each prompt is put to the model as a user's message."""

from collections.abc import AsyncIterator

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.events import Finished, Text
from deliberate_decoding.core.openai_fields import meant
from deliberate_decoding.core.results import Usage
from deliberate_decoding.server.apis.exchange import DONE, Events, Exchange, chat_usage, data_line, record
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.requests.chat import ChatRequest
from deliberate_decoding.server.requests.fields import OpenFields

# LangChain sends this many prompts at once.
MAX_PROMPTS = 20


class _Own(OpenFields):
    prompt: str | list[str]
    echo: bool = False


class Completions(Exchange):
    def __init__(self, body: Json, model: str) -> None:
        super().__init__(body, model)
        own = _Own.read(meant(body))
        rest = own.model_extra or {}
        if unfit := sorted(rest.keys() & {"messages", "tools"}):
            raise InvalidInputError(f"{unfit[0]}: this belongs to /v1/chat/completions")
        prompts = [own.prompt] if isinstance(own.prompt, str) else own.prompt
        if len(prompts) > MAX_PROMPTS:
            raise InvalidInputError(f"prompt: a list holds at most {MAX_PROMPTS}")
        self.requests = [
            ChatRequest.read(rest | {"messages": [{"role": "user", "content": text}]}) for text in prompts
        ]
        if len(prompts) * self.requests[0].n > MAX_PROMPTS:
            raise InvalidInputError(f"a request takes at most {MAX_PROMPTS} answers")
        self._echoes = [text * own.echo for text in prompts for _ in range(self.requests[0].n)]

    async def whole(self, events: Events) -> Json:
        ends = {index: event async for index, event in events if isinstance(event, Finished)}
        choices = [self._choice(index, end.result.answer, end) for index, end in sorted(ends.items())]
        return self._reply(choices, sum((end.result.usage for end in ends.values()), Usage()))

    async def lines(self, events: Events) -> AsyncIterator[str]:
        usage = Usage()
        async for index, event in events:
            if isinstance(event, Text):
                yield data_line(self._reply([self._choice(index, event.text)]))
            elif isinstance(event, Finished):
                usage += event.result.usage
                yield data_line(self._reply([self._choice(index, "", event)]))
        if self.requests[0].with_usage:
            yield data_line(self._reply([], usage))
        yield DONE

    def _choice(self, index: int, text: str, end: Finished | None = None) -> Json:
        echo, self._echoes[index] = self._echoes[index], ""
        choice: Json = {"index": index, "text": echo + text, "logprobs": None, "finish_reason": None}
        if end:
            choice |= {"finish_reason": end.result.finish_reason, "deliberate": record(end.result)}
        return choice

    def _reply(self, choices: list[Json], usage: Usage | None = None) -> Json:
        head = {
            "id": f"cmpl-{self.id}",
            "object": "text_completion",
            "created": self.created,
            "model": self.model,
        }
        return head | {"choices": choices} | ({"usage": chat_usage(usage)} if usage else {})
