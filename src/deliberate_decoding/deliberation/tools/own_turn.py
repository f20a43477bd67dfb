"""The model's own turn with its tools on offer, written freely and read as it comes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from deliberate_decoding.core.messages import Messages, with_system
from deliberate_decoding.core.requests import UNLIMITED, Chunk, Generate, More, Work
from deliberate_decoding.core.tools import Toolbox
from deliberate_decoding.deliberation.settling import with_facts, with_material
from deliberate_decoding.deliberation.tools.call_text import Attempt, CallReader
from deliberate_decoding.options import Options
from deliberate_decoding.runtime.questions import Questions
from deliberate_decoding.runtime.unfolding import unfolded

# Without a cap, a local call may take this many tokens: it may hold a whole file.
_MOST_LOCAL_TOKENS = 4096
# Text of this many characters after a call is no further call. A small model goes on to make up the result.
_RAMBLING = 120


class OwnTurn:
    def __init__(
        self,
        messages: Messages,
        tools: Toolbox,
        options: Options,
        ask: Questions,
        shown: Messages = (),
        *,
        is_rewrite: bool = False,
    ) -> None:
        """The model is `shown` those messages, if any, in place of the conversation and its secrets."""
        self.messages, self.tools, self.options = messages, tools, options
        self.questions, self.habits, self.clock = ask, ask.abilities.tools, ask.clock
        self._shown, self.is_rewrite = shown, is_rewrite
        self.conversation = with_system(messages, options.system)
        self._reader = self.habits and CallReader(self.habits.form, tools.names)
        request = Generate(
            shown or with_facts(with_material(self.conversation, options), options),
            options.max_tokens or (_MOST_LOCAL_TOKENS if self.habits else UNLIMITED),
            sampling=options.sampling,
            template_variables=options.chat_template_kwargs or {},
            effort=options.effort,
        )
        self.request = unfolded(request, ask.abilities, may_call=True)
        self.written = Chunk(self._forced_start())
        self.ended = False
        self._tokens_of_text = 0
        self._next: Generate | More = replace(self.request, prefix=self.request.prefix + self.written.text)

    def without(self, parameters: Collection[tuple[str, str]]) -> "OwnTurn":
        """The turn anew, with tools that lack these parameters, each of which comes after its tool's name."""
        functions = tuple(
            _without(function, {key for name, key in parameters if name == function["name"]})
            for function in self.tools.functions
        )
        tools = replace(self.tools, functions=functions)
        messages, shown = (
            (*some[:-1], replace(some[-1], tools=tools)) if some else ()
            for some in (self.messages, self._shown)
        )
        return OwnTurn(messages, tools, self.options, self.questions, shown)

    def _forced_start(self) -> str:
        if not (self.habits and self.tools.choice == "required"):
            return ""
        form, name = self.habits.form, self.tools.named
        # A space belongs to the token after it.
        return (form.before_name + (name + form.before_arguments if name else "")).rstrip(" ")

    def call_start(self, text: str) -> int | None:
        return self._reader.start(text) if self._reader else None

    @property
    def words(self) -> str:
        """What the model said before its calls."""
        return self.written.text[: self._start].rstrip()

    @property
    def _start(self) -> int | None:
        return 0 if self._forced_start() else self.call_start(self.written.text)

    @property
    def calling(self) -> bool:
        return bool(self.written.calls) or self._start is not None

    @property
    def attempts(self) -> list[Attempt]:
        found = (self._reader.attempts(self.written.text) if self._reader else []) or [Attempt()]
        return found if self.tools.parallel else found[:1]

    def read(self, most_tokens_of_text: int) -> Work[None]:
        """Until it ends, or has said that much without a call. A deadline cuts no call short."""
        while not self.ended:
            if not self.calling and (self._tokens_of_text >= most_tokens_of_text or self.clock.used >= 1):
                return
            chunk: Chunk = yield self._next
            self._next, self.written = More(), self.written + chunk
            self._tokens_of_text += chunk.usage.completion_tokens if chunk.text else 0
            self._cut_at_a_stop()
            self.ended = bool(self.written.finish) or (bool(chunk.text) and self._has_made_its_calls())

    def _cut_at_a_stop(self) -> None:
        """One within a call does not count, since it would break the arguments."""
        words = self.written.text[: self._start] if self.options.stops else ""
        if hits := [at for stop in self.options.stops if (at := words.find(stop)) >= 0]:
            self.written = replace(self.written, text=words[: min(hits)], calls=(), finish="stop")

    def _has_made_its_calls(self) -> bool:
        last = self.attempts[-1]
        if last.arguments is None:
            return False
        return not self.tools.parallel or len(self.written.text) - last.end > _RAMBLING


def _without(function: Mapping[str, Any], keys: Collection[str]) -> Mapping[str, Any]:
    """One that must be listed can only be null."""
    schema = function.get("parameters") or {}
    if not (keys and isinstance(schema.get("properties"), dict)):
        return function
    kept = {key: part for key, part in schema["properties"].items() if key not in keys}
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    nulls = {key: {"type": "null"} for key in keys if key in required}
    return {**function, "parameters": schema | {"properties": kept | nulls}}
