"""Our requests as the fields of a chat completion."""

import json
from collections.abc import Mapping
from dataclasses import fields

from deliberate_decoding.backends.openai_server.connection import Body
from deliberate_decoding.backends.openai_server.dialects import Dialect
from deliberate_decoding.backends.openai_server.prefixes import as_sent
from deliberate_decoding.backends.openai_server.schemas import strictly
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import as_dicts
from deliberate_decoding.core.requests import Choose, Generate, ModelRequest, Sampling

MOST_LOGPROBS = 20
_OUR_OWN = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}
_NOTES = "\n\n(Your own notes on this: {}\nNow give the answer alone.)"


def body_of(request: ModelRequest, dialect: Dialect) -> Body:
    """All but the model, the limit and the level of reasoning."""
    body: Body = {"messages": as_dicts(request.messages), "stream": True}
    body["stream_options"] = {"include_usage": True}
    if dialect.switches_thinking:
        body["chat_template_kwargs"] = {"enable_thinking": False}
    if prefix := as_sent(request.prefix):
        body["messages"].append({"role": "assistant", "content": prefix})
        body |= dialect.continuing or {}
    if isinstance(request, Choose):
        return body | {"temperature": 0, "logprobs": True, "top_logprobs": MOST_LOGPROBS}
    if request.template_variables:
        variables = as_json("chat_template_kwargs", request.template_variables)
        body = merged(body, {"chat_template_kwargs": variables})
    body |= _sampling(request.sampling) | _constraining(request.constraint, dialect)
    # A reply that we break off holds its slot a little longer, so the next question would miss that cache.
    if dialect.has_slots and prefix and request.unread_after:
        body["stop"] = list(request.unread_after)
    body |= request.tools.as_fields() if request.tools else {}
    return _with_thought(body, request, dialect)


def _sampling(sampling: Sampling) -> Body:
    """All that the caller gave. Even a `top_p` of 1 counts, since a server's own default may be another."""
    given = {field.name: getattr(sampling, field.name) for field in fields(sampling)}
    del given["avoids_repeats"]
    given["logit_bias"] = {str(token): bias for token, bias in sampling.logit_bias.items()} or None
    return {name: value for name, value in given.items() if value is not None}


def _constraining(constraint: Constraint | None, dialect: Dialect) -> Body:
    if constraint and constraint.schema:
        schema = {"name": "answer", "schema": json.loads(constraint.schema)}
        if dialect.needs_strict and (closed := strictly(schema["schema"])):
            schema |= {"schema": closed, "strict": True}
        return {"response_format": {"type": "json_schema", "json_schema": schema}}
    return dialect.constraining(constraint) if constraint and constraint.whole else {}


def _with_thought(body: Body, request: Generate, dialect: Dialect) -> Body:
    if request.thought is None:
        return body
    body = merged(body, {"chat_template_kwargs": {"enable_thinking": True}})
    if request.thought.open:
        return body
    turn = {
        "role": "assistant",
        "content": as_sent(request.prefix),
        "reasoning_content": request.thought.text,
    }
    body["messages"] = [*as_dicts(request.messages), turn]
    return body if dialect.resumes_thoughts else thought_as_notes(body)


def thought_as_notes(body: Body) -> Body:
    """For a server that cannot be handed a thought, the model reads its own at the end of the request."""
    *earlier, turn = body["messages"]
    if "reasoning_content" not in turn:
        return body
    asked = {"role": "user", "content": earlier.pop()["content"] + _NOTES.format(turn["reasoning_content"])}
    begun = [{"role": "assistant", "content": turn["content"]}] if turn["content"] else []
    return merged(
        body, {"messages": [*earlier, asked, *begun], "chat_template_kwargs": {"enable_thinking": False}}
    )


def merged(body: Body, more: Body) -> Body:
    """An object in both, such as `chat_template_kwargs`, keeps the fields of both."""
    both = [name for name in more if isinstance(more[name], dict) and isinstance(body.get(name), dict)]
    return body | more | {name: body[name] | more[name] for name in both}


def checked_extra(extra: object) -> Body:
    body = as_json("extra_body", extra)
    if taken := sorted(_OUR_OWN & body.keys()):
        raise InvalidInputError(
            f"extra_body cannot set {', '.join(taken)}, which each request sets for itself"
        )
    return body


def as_json(name: str, value: object) -> Body:
    try:
        if isinstance(value, Mapping):
            return dict(json.loads(json.dumps(dict(value), allow_nan=False)))
    except (TypeError, ValueError, RecursionError):
        pass
    raise InvalidInputError(f"{name} must be a mapping that can be written as JSON")
