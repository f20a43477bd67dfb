"""Messages in, tokens out, by the model's own chat template."""

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from deliberate_decoding.backends.engine.model import Tokenizer
from deliberate_decoding.backends.engine.runner import END_OF_SOURCE
from deliberate_decoding.backends.engine.spellings import BREAK, Spellings
from deliberate_decoding.backends.engine.template import render
from deliberate_decoding.backends.engine.tool_habits import tool_habits
from deliberate_decoding.core.errors import InvalidInputError, ModelError, PromptTooLongError, first_line
from deliberate_decoding.core.messages import Message, Messages, alternating, as_dicts
from deliberate_decoding.core.requests import Thought
from deliberate_decoding.core.tools import ToolHabits

THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
_OURS_TO_SET = ("messages", "add_generation_prompt", "raise_exception", "strftime_now")
_QUESTION = Message("user", "?")
# Few texts have more characters to a token, so a start of this length shows a longer one to be too long.
_CHARACTERS_A_TOKEN = 8

Variables = Mapping[str, Any]


class ChatFormat:
    def __init__(
        self, tokenizer: Tokenizer, window: int = sys.maxsize, first_token: int | None = None
    ) -> None:
        self._tokenizer, self._window, self._first_token = tokenizer, window, first_token
        self._spellings = Spellings(tokenizer.spellings)

    @cached_property
    def end_of_thought(self) -> int | None:
        """The token that closes a thought, if the template has a thinking mode."""
        if not self._tokenizer.templates or THINK_CLOSE not in self._tokenizer.spellings:
            return None
        on, off = (self._render((_QUESTION,), {"enable_thinking": mode}) for mode in (True, False))
        has_mode = on != off or on.rstrip().endswith(THINK_OPEN)
        return self._tokenizer.spellings[THINK_CLOSE] if has_mode else None

    def encode(
        self,
        messages: Messages,
        prefix: str = "",
        thought: Thought | None = None,
        variables: Variables | None = None,
        markers: Collection[str] = (),
    ) -> list[int]:
        """The context from which the model writes the assistant's turn on, after `thought` and `prefix`."""
        self._refuse_early([*(message.content for message in messages), prefix])
        context = self._context(messages, prefix, thought, variables or {}, markers)
        if not context:
            raise InvalidInputError("the prompt is empty")
        if self._first_token is not None and context[0] != self._first_token:
            context.insert(0, self._first_token)
        if len(context) >= self._window:
            raise self._too_long(str(len(context)))
        return context

    @cached_property
    def tools(self) -> ToolHabits:
        return tool_habits(self.render) if self._tokenizer.templates else ToolHabits()

    def render(self, turns: Sequence[Mapping[str, Any]], variables: Variables) -> str:
        """The template's text for these turns as they are, up to where the assistant's next one begins."""
        templates = self._tokenizer.templates
        for_tools = templates.get("tool_use") if variables.get("tools") else None
        source = for_tools or templates.get("default") or next(iter(templates.values()))
        usual = {"tools": None, "documents": None, "enable_thinking": False, **self._tokenizer.named}
        return render(source, {**usual, **variables, "messages": turns, "add_generation_prompt": True})

    def _context(
        self,
        messages: Messages,
        prefix: str,
        thought: Thought | None,
        variables: Variables,
        markers: Collection[str],
    ) -> list[int]:
        written = self._spellings.defuse(prefix, markers)
        if not self._tokenizer.templates:
            return self._tokenise(self._transcript(messages) + written)
        settings = self._checked(variables) | {"enable_thinking": thought is not None}
        opening = self._with_thought(self._render(messages, settings, markers), thought)
        # A caller who names the header's tokens picks the channel, as a tool call must.
        if thought is None and not any(marker in self._answer_header for marker in markers):
            opening += self._answer_header
        return self._tokenise(opening + self._gap(opening, written) + written)

    def _checked(self, variables: Variables) -> dict[str, Any]:
        for name in variables:
            if name in _OURS_TO_SET or name in self._tokenizer.named:
                raise InvalidInputError(f"chat_template_kwargs cannot set {name!r}")
        return dict(self._spellings.defuse_data(variables))

    def _transcript(self, messages: Messages) -> str:
        turns = "".join(f"{message.role.title()}: {message.content}\n\n" for message in messages)
        return f"{self._tokenizer.named.get('bos_token', '')}{self._spellings.defuse(turns)}Assistant:\n"

    def _with_thought(self, opening: str, thought: Thought | None) -> str:
        """Reasoning models open a think block whatever they are told, so one that is not wanted is closed."""
        opened = opening.rstrip().endswith(THINK_OPEN)
        if thought is None:
            return f"{opening}\n{THINK_CLOSE}\n\n" if opened else opening
        begun = opening + f"{THINK_OPEN}\n" * (not opened) + self._spellings.defuse(thought.text)
        return begun if thought.open else f"{begun}\n{THINK_CLOSE}\n\n"

    @cached_property
    def _answer_header(self) -> str:
        """The special tokens that stand before a past answer, and that the template leaves to the model.

        gpt-oss stops at `<|start|>assistant`, and writes an answer after `<|channel|>final<|message|>`.
        """
        chat = (_QUESTION, Message("assistant", BREAK), _QUESTION)
        try:
            opening, whole = self.render(as_dicts(chat[:1]), {}), self.render(as_dicts(chat), {})
        except TemplateError:
            return ""
        shown, found, _ = whole.partition(BREAK)
        leads_on = found and shown.startswith(opening) and not opening.rstrip().endswith(THINK_OPEN)
        header = shown.removeprefix(opening)
        return header if leads_on and self._spellings.found_in(header) else ""

    def _gap(self, opening: str, prefix: str) -> str:
        """After plain text such as `[/INST]`, a model starts its words with a space."""
        is_set_off = opening.endswith(self._spellings.all) or prefix.startswith(self._spellings.all)
        return " " if opening[-1:].strip() and prefix[:1].strip() and not is_set_off else ""

    def _render(self, messages: Messages, variables: Variables, markers: Collection[str] = ()) -> str:
        try:
            text = self._apply_template(messages, variables, markers)
        except TemplateError:
            text = ""
        # A strict template refuses a system turn or an odd order; a careless one drops the turn.
        if not text or (messages[0].role == "system" and not self._shows_system_turn):
            try:
                text = self._apply_template(alternating(messages), variables, markers)
            except TemplateError as error:
                kind = InvalidInputError if variables.keys() - {"enable_thinking"} else ModelError
                raise kind(f"the model's chat template failed: {first_line(error)}") from error
        return text

    @cached_property
    def _shows_system_turn(self) -> bool:
        try:
            return BREAK in self._apply_template((Message("system", BREAK), _QUESTION), {}, ())
        except TemplateError:
            return False

    def _apply_template(self, messages: Messages, variables: Variables, markers: Collection[str]) -> str:
        turns = [
            self._spellings.defuse_data(turn, markers if turn["role"] == "assistant" else ())
            for turn in as_dicts(messages)
        ]
        return self._spellings.restore_breaks(self.render(turns, variables))

    def _tokenise(self, text: str) -> list[int]:
        self._refuse_early([text])
        return [token for piece in text.split(BREAK) for token in self._tokenizer.encode(piece)]

    def _refuse_early(self, texts: list[str]) -> None:
        """So that a prompt of any size holds the engine up for about as long as one that fills the window."""
        text, length = "\n".join(texts), _CHARACTERS_A_TOKEN * self._window
        while length < len(text):
            if len(self._tokenizer.encode(text[:length])) > self._window + len(texts):
                raise self._too_long(f"more than {self._window}")
            length *= 2

    def _too_long(self, count: str) -> PromptTooLongError:
        return PromptTooLongError(
            f"the prompt is too long: it has {count} tokens, "
            f"and the model's window holds {self._window} with the answer"
        )


class SourceFormat(ChatFormat):
    """For encoder-decoders, which read the conversation as one text."""

    def _context(
        self,
        messages: Messages,
        prefix: str,
        thought: Thought | None,
        variables: Variables,
        markers: Collection[str],
    ) -> list[int]:
        texts = ("\n\n".join(message.content for message in messages), prefix)
        source, written = (self._tokenise(self._spellings.defuse(text)) for text in texts)
        end = self._tokenizer.spellings[self._tokenizer.named["eos_token"]]
        return [*source, end, END_OF_SOURCE, *written]
