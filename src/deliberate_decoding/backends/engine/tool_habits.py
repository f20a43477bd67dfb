"""Learns how a model calls tools, by showing its chat template an example."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from deliberate_decoding.core.prefixes import shared_length
from deliberate_decoding.core.tools import HERMES, CallForm, Toolbox, ToolHabits

Render = Callable[[Sequence[Mapping[str, Any]], Mapping[str, Any]], str]

_NAME, _ID, _SAID, _RESULT, _ABOUT = "probe_name", "probe0id0", "probe_said", "probe_result", "probe_about"
_PARAMETERS = {"type": "object", "properties": {"key": {"type": "integer", "description": "A key."}}}
_TOOLS = {"tools": Toolbox(({"name": _NAME, "description": _ABOUT, "parameters": _PARAMETERS},)).tools}
_ASKED = {"role": "user", "content": "?"}
_CALL = {"id": _ID, "type": "function", "function": {"name": _NAME, "arguments": {"key": 1}}}
_ANSWERED = {"role": "tool", "tool_call_id": _ID, "content": _RESULT}
_IN_JSON = re.compile(rf'(?s)(.+?){_NAME}(.*?)\{{"key": ?1\}}(.*)')


def tool_habits(render: Render) -> ToolHabits:
    """`render` applies the template, as it is, to turns and variables."""

    def shown(*turns: Mapping[str, Any]) -> str:
        try:
            return render([_ASKED, *turns], _TOOLS)
        except Exception:  # a template is a program, and may raise anything at turns that it does not know
            return ""

    said = {"role": "assistant", "content": _SAID}
    spoke, called = shown(said), shown(said | {"content": "", "tool_calls": [_CALL]})
    # A template that leaves calls out says in words how to make them.
    told_hermes = _NAME not in called[shared_length(spoke, called) :] and "<tool_call>" in spoke
    form = HERMES if told_hermes else _form_in(called, spoke)
    if form is None or _ABOUT not in spoke:
        return ToolHabits()
    return ToolHabits(True, _RESULT in shown(said, _ANSWERED), form)


def _form_in(called: str, spoke: str) -> CallForm | None:
    """From a turn that calls a tool, beside one that speaks. None unless its arguments are JSON."""
    before, _, after = spoke.partition(_SAID)
    start, end = shared_length(before, called), shared_length(after[::-1], called[::-1])
    found = _IN_JSON.fullmatch(called[start : len(called) - end].strip())
    if not found or _ID in found[1] + found[2]:
        return None
    return CallForm(found[1], found[2], re.sub(rf', ?"id": ?"{_ID}"', "", found[3]))
