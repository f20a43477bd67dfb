"""Tools that a client offers, and the model's calls of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

_MARKER = re.compile(r"<[^<>\s]+>|\[[A-Z_]+\]")


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str  # as JSON text
    id: str = ""
    extra: Mapping[str, Any] = field(
        default_factory=dict, compare=False
    )  # a server's own, which it wants back
    # The reasoning that led to a turn's calls, which some models need to see again. The first call has it.
    thought: str = field(default="", compare=False)

    def as_dict(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": self.arguments}
        return {**self.extra, "id": self.id, "type": "function", "function": function}


def after_thought(thought: str, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    return (replace(calls[0], thought=thought), *calls[1:]) if calls else ()


@dataclass(frozen=True)
class Toolbox:
    """What is on offer. A `required` turn must call one of the tools, or the `named` one."""

    functions: tuple[Mapping[str, Any], ...] = field(
        hash=False
    )  # each with its name, description and parameters
    choice: Literal["auto", "required", "none"] = "auto"
    named: str | None = None
    parallel: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(function["name"] for function in self.functions)

    def function(self, name: str) -> Mapping[str, Any]:
        return self.functions[self.names.index(name)]

    @property
    def tools(self) -> list[dict[str, Any]]:
        """As OpenAI and chat templates take them."""
        return [{"type": "function", "function": dict(function)} for function in self.functions]

    def as_fields(self) -> dict[str, Any]:
        """Of a chat completion request."""
        choice = {"type": "function", "function": {"name": self.named}} if self.named else self.choice
        return {"tools": self.tools, "tool_choice": choice} | (
            {} if self.parallel else {"parallel_tool_calls": False}
        )


@dataclass(frozen=True)
class CallForm:
    """The text that a local model puts around a call's name and arguments. The default is Hermes's."""

    before_name: str = '<tool_call>\n{"name": "'
    before_arguments: str = '", "arguments": '
    closing: str = "}\n</tool_call>"

    @property
    def markers(self) -> tuple[str, ...]:
        """The parts that may be tokens of their own."""
        return tuple(_MARKER.findall(self.before_name + self.before_arguments + self.closing))

    def spell(self, call: ToolCall) -> str:
        return f"{self.before_name}{call.name}{self.before_arguments}{call.arguments}{self.closing}"


HERMES = CallForm()


@dataclass(frozen=True)
class ToolHabits:
    """What a local model's chat template does with tools. The defaults are those of one that knows none."""

    lists_tools: bool = False
    shows_results: bool = False
    form: CallForm = HERMES
