"""The Responses API's kinds of tool, each as a function, which is all that a model is shown."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from llguidance import LLMatcher, LLTokenizer
from pydantic import Field

from deliberate_decoding.backends.grammar import reason
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.requirements.formats import Regex
from deliberate_decoding.server.errors import Json
from deliberate_decoding.server.requests.fields import OpenFields

MAX_GRAMMAR_CHARACTERS = 100_000
_INPUT = "input"  # a custom tool's one parameter


class _Format(OpenFields):
    type: Literal["text", "grammar"] = "text"
    syntax: Literal["lark", "regex"] = "lark"
    definition: str = Field(default="", max_length=MAX_GRAMMAR_CHARACTERS)


class ResponseTool(OpenFields):
    """A function, or a custom tool, which takes one free text."""

    type: Literal["function", "custom"]
    name: str
    namespace: str = ""
    description: str = ""
    parameters: Json | None = None
    strict: bool | None = None
    format: _Format = _Format()

    def as_function(self) -> Json:
        parameters = self._one_text() if self.type == "custom" else self.parameters
        named = {"name": full_name(self.namespace, self.name), "description": self.description}
        return {"function": named | {"parameters": parameters, "strict": self.strict}}

    def _one_text(self) -> Json:
        form, text = self.format, {"type": "string", "description": "The tool's whole input."}
        if form.type == "grammar" and form.syntax == "regex":
            bare_pattern = Regex(form.definition).constraint.patterns[0]
            text["pattern"] = f"^(?:{bare_pattern})$"
        elif form.type == "grammar":
            text["description"] += f" It follows this Lark grammar:\n{form.definition}"
        return {"type": "object", "properties": {_INPUT: text}, "required": [_INPUT]}

    def takes(self, arguments: str) -> bool:
        """Whether a custom tool's call holds a text in its format."""
        form, text = self.format, custom_input(arguments)
        if text is None or form.type == "text":
            return text is not None
        if form.syntax == "regex":
            return Regex(form.definition).is_met(text)
        matcher = LLMatcher(LLTokenizer("byte"), LLMatcher.grammar_from_lark(form.definition), log_level=0)
        if matcher.is_error():
            raise InvalidInputError(f"the grammar of the tool {self.name} cannot be used: {reason(matcher)}")
        data = list(text.encode(errors="replace"))
        return matcher.try_consume_tokens(data) == len(data) and matcher.is_accepting()


def read_tools(tools: list[Any], namespace: Json | None = None) -> Iterator[ResponseTool]:
    """The tools of a namespace stand beside the others."""
    for tool in tools:
        match tool:
            case {"type": "namespace", "tools": list(inner)}:
                yield from read_tools(inner, tool)
            case {"type": "function" | "custom"}:
                try:
                    yield ResponseTool.read(tool | _within(namespace, tool) if namespace else tool)
                except InvalidInputError as error:
                    raise InvalidInputError(f"tools: {error}") from None
            case _:
                raise InvalidInputError("tools: only functions and custom tools are supported")


def _within(namespace: Json, tool: Json) -> Json:
    descriptions = (str(part["description"]) for part in (namespace, tool) if part.get("description"))
    return {"namespace": namespace.get("name"), "description": "\n".join(descriptions)}


def full_name(namespace: str | None, name: Any) -> Any:
    return f"{namespace}__{name}" if namespace else name


def custom_arguments(text: Any) -> Json:
    return {_INPUT: text}


def custom_input(arguments: str) -> str | None:
    try:
        text = json.loads(arguments)[_INPUT]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return text if isinstance(text, str) else None
