"""Messages in, tokens out, by the model's own chat template."""

import re
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from deliberate_decoding.backends.local.runner import END_OF_SOURCE
from deliberate_decoding.core.errors import ModelError, first_line
from deliberate_decoding.core.messages import Message, Messages, alternating, as_dicts
from deliberate_decoding.core.requests import Thought

# Some templates print the day, which would change greedy answers overnight.
PINNED_DAY = date(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\((?P<quote>["'])(?P<format>.*?)(?P=quote)\)""")
# A noncharacter, which Unicode keeps out of real text. Text is tokenised apart on either side of it.
_BREAK = "\ufdd0"
THINK_OPEN, THINK_CLOSE = "<think>", "</think>"


class ChatFormat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        spellings = {*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens}
        self._spellings = tuple(sorted(text for text in spellings if len(text.strip()) > 1))
        # Only the first character is consumed, so that spellings which overlap are all found.
        self._special = re.compile(f"(?={'|'.join(map(re.escape, self._spellings)) or '(?!)'}).", re.DOTALL)

    @cached_property
    def end_of_thought(self) -> int | None:
        """The token that closes a thought, if the template has a thinking mode."""
        if not self._tokenizer.chat_template or THINK_CLOSE not in self._spellings:
            return None
        on, off = (self._render((Message("user", "?"),), thinking) for thinking in (True, False))
        has_mode = on != off or on.rstrip().endswith(THINK_OPEN)
        return int(self._tokenizer.convert_tokens_to_ids(THINK_CLOSE)) if has_mode else None

    def encode(self, messages: Messages, prefix: str = "", thought: Thought | None = None) -> list[int]:
        """The context from which the model writes the assistant's turn on, after `thought` and `prefix`."""
        safe = tuple(Message(message.role, self._defuse(message.content)) for message in messages)
        if self._tokenizer.chat_template:
            opening = self._with_thought(self._render(safe, thinking=thought is not None), thought)
            return self._tokenise(opening + self._gap(opening, prefix) + self._defuse(prefix))
        transcript = "".join(f"{message.role.title()}: {message.content}\n\n" for message in safe)
        start = self._tokenizer.bos_token or ""
        return self._tokenise(f"{start}{transcript}Assistant:\n{self._defuse(prefix)}")

    def _with_thought(self, opening: str, thought: Thought | None) -> str:
        """Reasoning models open a think block whatever they are told, so one that is not wanted is closed."""
        opened = opening.rstrip().endswith(THINK_OPEN)
        if thought is None:
            return f"{opening}\n{THINK_CLOSE}\n\n" if opened else opening
        begun = opening + f"{THINK_OPEN}\n" * (not opened) + self._defuse(thought.text)
        return begun if thought.open else f"{begun}\n{THINK_CLOSE}\n\n"

    def _gap(self, opening: str, prefix: str) -> str:
        """After plain text such as `[/INST]`, a model starts its turn with a space."""
        runs_on = opening[-1:].strip() and prefix[:1].strip() and not opening.endswith(self._spellings)
        return " " if runs_on else ""

    def _defuse(self, text: str) -> str:
        """Keep a special token's spelling as text, by a break after its first character."""
        return self._special.sub(lambda found: found[0] + _BREAK, text)

    def _tokenise(self, text: str) -> list[int]:
        pieces = self._tokenizer(text.split(_BREAK), add_special_tokens=False, verbose=False)["input_ids"]
        return [token for piece in pieces for token in piece]

    def _render(self, messages: Messages, thinking: bool) -> str:
        try:
            text = self._apply_template(messages, thinking)
        except TemplateError:
            text = ""
        # A strict template refuses a system turn or an odd order; a careless one drops the turn.
        if not text or (messages[0].role == "system" and not self._shows_system_turn()):
            try:
                text = self._apply_template(alternating(messages), thinking)
            except TemplateError as error:
                raise ModelError(f"the model's chat template failed: {first_line(error)}") from error
        return text

    def _shows_system_turn(self) -> bool:
        return _BREAK in self._apply_template((Message("system", _BREAK), Message("user", "?")))

    def _apply_template(self, messages: Messages, thinking: bool = False) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                as_dicts(messages),
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
                chat_template=_TODAY.sub(_pinned, self._tokenizer.get_chat_template()),
            )
        )


def _pinned(call: re.Match[str]) -> str:
    return call["quote"] + PINNED_DAY.strftime(call["format"]) + call["quote"]


class SourceFormat(ChatFormat):
    """For encoder-decoders, which read the conversation as one text."""

    def encode(self, messages: Messages, prefix: str = "", thought: Thought | None = None) -> list[int]:
        source = self._tokenise(self._defuse("\n\n".join(message.content for message in messages)))
        return [*source, self._tokenizer.eos_token_id, END_OF_SOURCE, *self._tokenise(self._defuse(prefix))]
