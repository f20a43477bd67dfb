"""The tools that a request offers, and which of them may be called."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.tools import Toolbox
from deliberate_decoding.server.requests.fields import Fields, OpenFields

MAX_TOOLS = 512


class _Function(OpenFields):
    name: str = Field(pattern=r"^[\w./:-]{1,128}$")
    description: str = ""
    parameters: dict[str, Any] = Field(default={})


class Tool(OpenFields):
    type: Literal["function"] = "function"
    function: _Function


class _Allowed(Fields):
    mode: Literal["auto", "required"]
    tools: list[Tool] = Field(min_length=1, max_length=MAX_TOOLS)


class _Some(Fields):
    type: Literal["allowed_tools"]
    allowed_tools: _Allowed


ToolChoice = Literal["none", "auto", "required", "any"] | Tool | _Some


def toolbox(tools: Sequence[Tool], choice: ToolChoice, parallel: bool) -> Toolbox | None:
    # A template prints every key, and some fail on a function without these.
    empty = {"type": "object", "properties": {}}
    offered = {
        tool.function.name: tool.function.model_dump() | {"parameters": tool.function.parameters or empty}
        for tool in tools
    }
    if len(offered) < len(tools):
        raise InvalidInputError("tools: two of them have the same name")
    chosen = (
        [choice]
        if isinstance(choice, Tool)
        else []
        if isinstance(choice, str)
        else choice.allowed_tools.tools
    )
    names = [tool.function.name for tool in chosen]
    if unknown := [name for name in names if name not in offered]:
        raise InvalidInputError(f"tool_choice: {unknown[0]} is not among the tools")
    if isinstance(choice, Tool):
        return Toolbox(tuple(offered.values()), "required", names[0], parallel=False)
    if isinstance(choice, _Some):
        return Toolbox(tuple(offered[name] for name in names), choice.allowed_tools.mode, parallel=parallel)
    mode = "required" if choice == "any" else choice
    if mode == "required" and not offered:
        raise InvalidInputError("tool_choice: a call is required, and there are no tools")
    return Toolbox(tuple(offered.values()), mode, parallel=parallel) if offered else None
