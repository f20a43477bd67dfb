"""Shows the writer of an answer what is folded into the user's turns: tools, their results, a begun reply."""

import json
from dataclasses import replace

from deliberate_decoding.core.messages import Message, spelled_out, with_system
from deliberate_decoding.core.requests import Abilities, Generate
from deliberate_decoding.core.tools import HERMES, Toolbox, ToolCall, ToolHabits
from deliberate_decoding.prompts.tools import HOW_TO_CALL
from deliberate_decoding.prompts.writing import GO_ON_EXACTLY


def unfolded(request: Generate, abilities: Abilities, *, may_call: bool = False) -> Generate:
    folded = request.messages
    turns = tuple(turn for said in folded for turn in (Message(said.role, said.content), *said.sequel))
    begun = "".join(said.begun for said in folded)
    if begun and not abilities.continues:
        turns, begun = (*turns, Message("assistant", begun), Message("user", GO_ON_EXACTLY)), ""
    ends_anywhere = bool(begun) and not request.prefix
    request = replace(request, messages=turns, prefix=begun + request.prefix, ends_anywhere=ends_anywhere)
    tools = next((said.tools for said in folded if said.tools), None)
    if abilities.tools and (tools or any(turn.calls for turn in turns)):
        return _for_a_template(request, tools, abilities.tools)
    if tools and not may_call:
        tools = Toolbox(tools.functions, "none")
    return replace(request, tools=tools)


def _for_a_template(request: Generate, tools: Toolbox | None, habits: ToolHabits) -> Generate:
    messages = spelled_out(request.messages, habits.form, results=not habits.shows_results)
    variables = dict(request.template_variables)
    if tools and habits.lists_tools:
        variables["tools"] = tools.tools
    elif tools:
        messages = with_system((*messages, Message("system", _how_to_call(tools))), None)
    return replace(request, messages=messages, template_variables=variables, markers=habits.form.markers)


def _how_to_call(tools: Toolbox) -> str:
    functions = "\n".join(json.dumps(function, ensure_ascii=False) for function in tools.functions)
    example = ToolCall("function_name", '{"parameter": "value"}')
    return HOW_TO_CALL.format(functions=functions, form=HERMES.spell(example))
