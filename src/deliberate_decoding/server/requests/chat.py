"""A chat completion request. The other APIs' requests are turned into one."""

from dataclasses import replace
from typing import Any, Literal, cast

from pydantic import Field

from deliberate_decoding.characters.card_files import BUILT_IN, read_card
from deliberate_decoding.characters.character import Character
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import Messages
from deliberate_decoding.deliberate_decoder import RunOptions
from deliberate_decoding.options import REASONING_EFFORTS
from deliberate_decoding.requirements.base import Criterion, Requirement
from deliberate_decoding.requirements.formats import Choice, JsonSchema, Regex
from deliberate_decoding.requirements.rules import MAX_REQUIREMENTS, Rules
from deliberate_decoding.requirements.word_rules import MaxWordLength, Vocabulary
from deliberate_decoding.server.requests.fields import Fields
from deliberate_decoding.server.requests.tools import MAX_TOOLS, Tool, ToolChoice, toolbox
from deliberate_decoding.server.requests.turns import MAX_MESSAGES, conversation
from deliberate_decoding.verifiers.policy.posting import guards_the_prompt

MAX_ANSWERS = 8
MAX_ROUNDS = 20
MAX_BIASES = 1024


class _Deliberate(Fields):
    rounds: int | None = Field(default=None, ge=1, le=MAX_ROUNDS)
    plain: bool | None = None
    events: bool = False
    read_rules: bool | Literal["system"] | None = None
    context: str | None = None
    material: str | None = None
    plan: str | list[str] | None = None
    plan_only: bool | None = None
    written: list[str] | None = None
    deadline: float | None = None
    character: str | dict[str, Any] | Literal[False] | None = None
    choice: list[str] | None = None
    regex: str | None = None
    vocabulary: list[str] | None = None
    max_word_length: int | None = None
    criteria: list[str] = Field(default=[], max_length=MAX_REQUIREMENTS)


class _Format(Fields):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] = Field(default={})


class ChatRequest(Fields):
    messages: list[Any] = Field(max_length=MAX_MESSAGES)
    model: str | None = None
    stream: bool = False
    stream_options: dict[str, Any] = Field(default={})
    n: int = Field(default=1, ge=1, le=MAX_ANSWERS)
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    stop: str | list[str] | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repetition_penalty: float | None = None
    repeat_penalty: float | None = None  # llama.cpp's name for it
    logit_bias: dict[str, float] = Field(default={}, max_length=MAX_BIASES)
    seed: int | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    tools: list[Tool] = Field(default=[], max_length=MAX_TOOLS)
    tool_choice: ToolChoice = "auto"
    parallel_tool_calls: bool = True
    # vLLM's two ways to say whether a last turn of the assistant's is continued.
    continue_final_message: bool | None = None
    add_generation_prompt: bool | None = None
    response_format: _Format = _Format(type="text")
    deliberate: _Deliberate = _Deliberate()

    @property
    def with_usage(self) -> bool:
        return bool(self.stream_options.get("include_usage"))

    def conversation(self) -> Messages:
        continues = self.continue_final_message
        *earlier, last = conversation(
            self.messages, continues=not self.add_generation_prompt if continues is None else continues
        )
        return (
            *earlier,
            replace(last, tools=toolbox(self.tools, self.tool_choice, self.parallel_tool_calls)),
        )

    def options(self, defaults: RunOptions) -> RunOptions:
        """Each setting replaces the operator's, but requirements add up. It compiles patterns and schemas."""
        own = self.deliberate
        given = {name: getattr(self, name, None) for name in RunOptions.__annotations__} | {
            "effort": REASONING_EFFORTS.get(self.reasoning_effort or ""),
            "max_tokens": self.max_tokens
            if self.max_completion_tokens is None
            else self.max_completion_tokens,
            "repetition_penalty": self._repetition_penalty(),
            "logit_bias": self._biases(),
            "num_rounds": own.rounds,
            "plain": own.plain,
            "read_rules": own.read_rules,
            "context": own.context,
            "material": own.material,
            "plan": own.plan,
            "plan_only": own.plan_only,
            "written": own.written,
            "deadline": own.deadline,
            "requirements": [*Rules.of(defaults.get("requirements")).requirements, *self._requirements()],
        }
        options = defaults | cast(
            RunOptions, {name: value for name, value in given.items() if value is not None}
        )
        # No client lifts the guards on the operator's own text.
        has_a_text = defaults.get("system") or (defaults.get("character") and own.character is None)
        if has_a_text and _is_guarded(defaults) and not _is_guarded(options):
            options["read_rules"] = "system"
        return options if own.character is None else options | RunOptions(character=self._character())

    def _repetition_penalty(self) -> float | None:
        """A client that knows many servers sends both names."""
        given = {value for value in (self.repetition_penalty, self.repeat_penalty) if value is not None}
        if len(given - {1.0}) > 1:
            raise InvalidInputError("repetition_penalty and repeat_penalty are one setting, and they differ")
        return min(given - {1.0} or given, default=None)

    def _biases(self) -> dict[int, float] | None:
        try:
            return {int(token): bias for token, bias in self.logit_bias.items()} or None
        except ValueError:
            raise InvalidInputError("logit_bias: each key must be a token's id") from None

    def _requirements(self) -> list[Requirement]:
        own, form = self.deliberate, self.response_format
        if form.type == "json_schema" and "schema" not in form.json_schema:
            raise InvalidInputError("response_format.json_schema needs a schema")
        schemas = {
            "text": None,
            "json_object": {"type": "object"},
            "json_schema": form.json_schema.get("schema"),
        }
        given: list[tuple[Any, Any]] = [
            (JsonSchema, schemas[form.type]),
            (Choice, own.choice),
            (Regex, own.regex),
            (Vocabulary, own.vocabulary),
            (MaxWordLength, own.max_word_length),
            *((Criterion, question) for question in own.criteria),
        ]
        return [kind(value) for kind, value in given if value is not None]

    def _character(self) -> Character | None:
        """Never by `Character.load`, which would open any file that a request names."""
        card = self.deliberate.character
        if isinstance(card, str):
            if card not in BUILT_IN:
                raise InvalidInputError(f"character must be a card, or one of {', '.join(BUILT_IN)}")
            card = read_card(BUILT_IN[card])
        return Character.from_card(card) if isinstance(card, dict) else None


def _is_guarded(options: RunOptions) -> bool:
    return guards_the_prompt(options.get("read_rules", True), plain=options.get("plain", False))
