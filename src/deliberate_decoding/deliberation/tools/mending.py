"""Holds a local model's calls to their schemas. One that is not valid is written again under a mask."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from deliberate_decoding.core.errors import EmptyReplyError, InvalidInputError
from deliberate_decoding.core.requests import Generate, Work
from deliberate_decoding.core.tools import CallForm, ToolCall
from deliberate_decoding.deliberation.tools.own_turn import OwnTurn
from deliberate_decoding.requirements.formats import Choice, JsonSchema
from deliberate_decoding.runtime.aside import aside
from deliberate_decoding.runtime.works import whole_reply

_NAME_TOKENS = 200
# A mask cannot keep every keyword, so arguments that still fail are sampled anew.
_TRIES, _TEMPERATURE = 3, 0.7
_ADDS_PROPERTIES = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}


def valid_calls(turn: OwnTurn, form: CallForm) -> Work[tuple[list[ToolCall], bool]]:
    """The calls that the model finished, and whether the cap cut them short."""
    attempts, cut_off = turn.attempts, turn.written.finish == "length"
    has_several = len(attempts) > 1
    if cut_off and has_several and attempts[-1].arguments is None:
        attempts.pop()
    calls: list[ToolCall] = []
    schemas: dict[str, JsonSchema] = {}
    for attempt in attempts:
        said = "\n".join([*filter(None, [turn.words]), *map(form.spell, calls), form.before_name])
        request = replace(turn.request, prefix=turn.request.prefix + said)
        name = turn.tools.named or attempt.name
        if name is None or name not in turn.tools.names:
            name = yield from _name(request, form, turn.tools.names)
        if name not in schemas:
            schemas[name] = yield from aside(partial(_schema_of, turn.tools.function(name)))
        arguments = attempt.arguments
        if arguments is None or not (yield from aside(partial(schemas[name].is_met, arguments))):
            request = replace(request, prefix=request.prefix + name + form.before_arguments)
            arguments = yield from _arguments(request, name, schemas[name])
            cut_off = arguments is None or (cut_off and has_several)
        if arguments is not None:
            calls.append(ToolCall(name, arguments, new_call_id()))
    return calls, cut_off


def new_call_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's template takes back no other length


def _name(request: Generate, form: CallForm, names: tuple[str, ...]) -> Work[str]:
    """Each name comes with what follows it, or one that starts another could never end."""
    after = form.before_arguments.strip()
    options = Choice([name + after for name in names])
    written = yield from whole_reply(replace(request, max_tokens=_NAME_TOKENS, constraint=options.constraint))
    return written.text.removesuffix(after)


def _arguments(request: Generate, name: str, schema: JsonSchema) -> Work[str | None]:
    """None at the token limit, where the mask closes them with values that the model never chose."""
    for number in range(_TRIES):
        written = yield from whole_reply(replace(request, constraint=schema.constraint))
        if written.finish == "length":
            return None
        if (yield from aside(partial(schema.is_met, written.text))):
            return written.text
        request = replace(request, sampling=replace(request.sampling, temperature=_TEMPERATURE, seed=number))
    raise EmptyReplyError(f"the model found no valid arguments for the tool {name}")


def _schema_of(function: Mapping[str, Any]) -> JsonSchema:
    """A function takes only the parameters that it lists, unless its schema says that it takes more."""
    schema = {"type": "object", **(function.get("parameters") or {"properties": {}})}
    listed, required = schema.get("properties"), schema.get("required")
    lists_all = isinstance(listed, dict) and not (
        isinstance(required, list) and set(map(str, required)) - set(listed)
    )
    if lists_all and not schema.keys() & _ADDS_PROPERTIES:
        schema["additionalProperties"] = False
    try:
        return JsonSchema(schema)
    except InvalidInputError as error:
        raise InvalidInputError(f"the tool {function['name']}: {error}") from None
