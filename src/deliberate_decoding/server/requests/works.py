"""From a checked request to the works that answer it."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from deliberate_decoding.core.errors import EmptyReplyError, InvalidInputError, PromptTooLongError
from deliberate_decoding.core.events import Finished
from deliberate_decoding.core.messages import Messages, is_text
from deliberate_decoding.core.requests import Abilities, Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.deliberation.tools.turn import tool_turn
from deliberate_decoding.requirements.base import Requirement
from deliberate_decoding.requirements.rules import Rules
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.server.requests.chat import ChatRequest

_COUNTED_AT_ONCE = 32_000  # characters
_NO_TIME = 1e-9


@dataclass(frozen=True)
class Prepared:
    """It is made off the model's thread, since checking a request may take a while."""

    decoder: DeliberateDecoder
    messages: Messages
    options: RunOptions
    due: float  # by `time.monotonic`
    formats: tuple[Requirement, ...]  # the rules that shape a whole answer

    @classmethod
    def of(
        cls, request: ChatRequest, decoder: DeliberateDecoder, defaults: RunOptions, came: float
    ) -> "Prepared":
        options = request.options(defaults)
        messages = _conversation(request, decoder, options)
        given = Rules.of(options.get("requirements")).requirements
        formats = tuple(rule for rule in given if rule.constraint and rule.constraint.whole)
        if messages[-1].begun and formats:
            raise InvalidInputError(
                "a format shapes a whole reply, so it cannot continue the assistant's turn"
            )
        return cls(decoder, messages, options, came + (options.get("deadline") or math.inf), formats)

    def with_messages(self, request: ChatRequest) -> "Prepared":
        """For another prompt under the same settings, which are not compiled again."""
        return replace(self, messages=_conversation(request, self.decoder, self.options))

    def works(self, count: int) -> Iterator[Work[Result]]:
        seed = self.options.get("seed")
        for index in range(count):
            options = self.options | RunOptions(seed=None if seed is None else seed + index)
            tools = self.messages[-1].tools
            if tools and tools.choice != "none":
                settings = self.decoder.settings(self.messages, **options)
                own = OwnTurn(self.messages, tools, settings, self.decoder.questions(settings.deadline))
                yield tool_turn(
                    own, partial(self._in_words, options), self.decoder.guards(self.messages, settings)
                )
            else:
                yield self._in_time(options, self.messages, self._answer(options, self.messages))

    def _in_words(self, options: RunOptions, messages: Messages, context: str | None) -> Work[Result]:
        return self._in_time(options | RunOptions(context=context), messages)

    def _in_time(
        self, options: RunOptions, messages: Messages, ready: Work[Result] | None = None
    ) -> Work[Result]:
        """A deadline counts from the request's arrival, so the answer is made anew with what is left."""
        if self.due < math.inf:
            ready, options = None, options | RunOptions(deadline=max(self.due - time.monotonic(), _NO_TIME))
        try:
            answer = ready or (yield from aside(partial(self._answer, options, messages)))
            return (yield from answer)
        except EmptyReplyError:
            if not messages[-1].begun or time.monotonic() > self.due:
                raise
        yield Finished(Result())  # the reply that was to be continued is complete
        return Result()

    def _answer(self, options: RunOptions, messages: Messages) -> Work[Result]:
        return self.decoder.answerer(**options)(messages)


def _conversation(request: ChatRequest, decoder: DeliberateDecoder, options: RunOptions) -> Messages:
    abilities, messages = decoder.scheduler.backend.abilities, request.conversation()
    tools = messages[-1].tools
    if tools and tools.choice == "none" and abilities.tools:  # nothing else keeps a local model from them
        messages = (*messages[:-1], replace(messages[-1], tools=None))
    variables = json.dumps(request.chat_template_kwargs or "", ensure_ascii=False)
    beside = filter(None, (request.deliberate.context, request.deliberate.material, variables))
    texts = sorted([*_texts(messages), *beside], key=len)
    if not all(map(is_text, texts)):
        raise InvalidInputError("the prompt is not valid Unicode text")
    # The longest may be a document, which is read in passages or parts.
    may_shorten = not (options.get("plain") or tools or messages[-1].begun)
    _check_size("".join(texts[:-1] if may_shorten else texts), abilities)
    return messages


def _texts(messages: Messages) -> Iterator[str]:
    for message in messages:
        yield from (message.content, message.begun, *_texts(message.sequel))
        yield from (call.name + call.arguments for call in message.calls)
        yield json.dumps(message.tools.functions, ensure_ascii=False) if message.tools else ""


def _check_size(text: str, abilities: Abilities) -> None:
    """It stops counting at the window, so a huge prompt costs no more than one that just fits."""
    if not (abilities.count_tokens and abilities.window) or len(text.encode()) < abilities.window:
        return
    tokens = 0
    for start in range(0, len(text), _COUNTED_AT_ONCE):
        tokens += abilities.count_tokens(text[start : start + _COUNTED_AT_ONCE])
        if tokens > abilities.window:
            raise PromptTooLongError(
                f"the prompt is too long: the model's window holds {abilities.window} tokens"
            )
