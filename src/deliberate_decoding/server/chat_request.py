"""A chat completion request. What cannot be honoured is refused, never dropped."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deliberate_decoding.characters.card_files import BUILT_IN, read_card
from deliberate_decoding.characters.character import Character
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.requests import Work
from deliberate_decoding.core.results import Result
from deliberate_decoding.deliberate_decoder import DeliberateDecoder, RunOptions
from deliberate_decoding.options import Effort
from deliberate_decoding.requirements.base import Criterion, Requirement
from deliberate_decoding.requirements.formats import Choice, JsonSchema, Regex
from deliberate_decoding.requirements.word_rules import MaxWordLength, Vocabulary

MAX_ANSWERS = 8
MAX_ROUNDS = 20
# OpenAI has more levels than we do.
_EFFORTS: dict[str, Effort] = {
    "none": "low", "minimal": "low", "low": "low", "medium": "medium", "high": "high", "xhigh": "high",
}  # fmt: skip
# They do not change an answer.
_IGNORED = {
    "user",
    "metadata",
    "store",
    "service_tier",
    "parallel_tool_calls",
    "prompt_cache_key",
    "safety_identifier",
}
# Clients send these whether or not anyone asked for them.
_NEUTRAL: dict[str, object] = {
    "frequency_penalty": 0, "presence_penalty": 0, "logprobs": False, "top_logprobs": 0, "logit_bias": {},
    "tools": [], "modalities": ["text"],
}  # fmt: skip


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Deliberate(_Strict):
    rounds: int | None = Field(None, ge=1, le=MAX_ROUNDS)
    plain: bool = False
    read_rules: bool = True
    context: str | None = None
    deadline: float | None = None
    character: str | dict[str, Any] | None = None
    choice: list[str] | None = None
    regex: str | None = None
    vocabulary: list[str] | None = None
    max_word_length: int | None = None
    criteria: list[str] = []


class _Format(_Strict):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] = {}


class ChatRequest(_Strict):
    messages: list[Any]
    model: str | None = None
    stream: bool = False
    stream_options: dict[str, bool] = {}
    n: int = Field(1, ge=1, le=MAX_ANSWERS)
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    stop: str | list[str] | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] = "medium"
    tool_choice: Literal["none", "auto"] = "none"
    response_format: _Format = _Format(type="text")
    deliberate: _Deliberate = _Deliberate(rounds=None)

    @classmethod
    def read(cls, body: dict[str, Any]) -> "ChatRequest":
        meant = {
            name: value
            for name, value in body.items()
            if name not in _IGNORED and value not in (None, _NEUTRAL.get(name))
        }
        try:
            return cls.model_validate(meant)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "this is not supported" if first["type"] == "extra_forbidden" else first["msg"]
            raise InvalidInputError(f"{'.'.join(map(str, first['loc']))[:80]}: {problem}") from None

    def works(self, decoder: DeliberateDecoder) -> list[Work[Result]]:
        own = self.deliberate
        options = RunOptions(
            effort=_EFFORTS[self.reasoning_effort],
            max_tokens=self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens,
            num_rounds=own.rounds or decoder.num_rounds,
            stop=self.stop,
            temperature=self.temperature,
            top_p=self.top_p,
            plain=own.plain,
            read_rules=own.read_rules,
            context=own.context,
            deadline=own.deadline,
            requirements=self._requirements(),
            character=self._character(),
        )
        seeds = [None if self.seed is None else self.seed + index for index in range(self.n)]
        return [decoder.answerer(**options | RunOptions(seed=seed))(self.messages) for seed in seeds]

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
        return None if card is None else Character.from_card(card)


def uses_tools(body: dict[str, Any]) -> bool:
    messages = body.get("messages")
    turns = [turn for turn in messages if isinstance(turn, dict)] if isinstance(messages, list) else []
    in_history = any(turn.get("role") in ("tool", "function") or turn.get("tool_calls") for turn in turns)
    return bool(body.get("tools") or body.get("functions") or in_history)
