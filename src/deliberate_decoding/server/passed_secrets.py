"""A request that is passed on keeps its system prompt's secrets too, or one picture would lift the guard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from deliberate_decoding.core.errors import EmptyReplyError
from deliberate_decoding.core.messages import Message, Messages, with_system
from deliberate_decoding.core.requests import Work
from deliberate_decoding.deliberation.guarding.rewriting import NONE_KEPT
from deliberate_decoding.deliberation.guarding.withholding import within_the_rules
from deliberate_decoding.server.errors import Json
from deliberate_decoding.verifiers.policy.guard import Guard
from deliberate_decoding.verifiers.policy.spelling import unescaped

_Place = tuple[object, ...]
_LABELS = ("role", "id", "type")


def words_in(turns: Sequence[Any]) -> Messages:
    """The system prompt and the user's last message, with no pictures or files."""
    said = [
        Message("user" if turn["role"] == "user" else "system", _text_in(turn.get("content")))
        for turn in turns
        if isinstance(turn, dict) and turn.get("role") in ("system", "developer", "user")
    ]
    asked = [Message("user", ""), *(one for one in said if one.role == "user")]
    return with_system((*(one for one in said if one.role == "system"), asked[-1]), None)


def keep_secrets(events: list[Json], messages: Messages, secrets: Sequence[Guard]) -> Work[None]:
    """Takes reasoning that tells one out of the reply. Nothing here can write the rest of it again."""
    choices = [choice for event in events for choice in event.get("choices") or ()]
    said = [(one.get("index"), one.get("delta") or one.get("message") or {}) for one in choices]
    fields: dict[tuple[object, str], dict[_Place, str]] = defaultdict(lambda: defaultdict(str))
    for choice, message in said:
        for (name, *place), piece in _strings(message):
            fields[choice, str(name)][tuple(place)] += piece
    texts = [unescaped("\n".join(strings.values())) for strings in fields.values()]
    kept = yield from within_the_rules(texts, messages, secrets)
    leaks = {name for (_, name), text, left in zip(fields, texts, kept, strict=True) if text != left}
    if not all(name.startswith("reasoning") for name in leaks):
        raise EmptyReplyError(NONE_KEPT)
    for choice, (_, message) in zip(choices, said, strict=True):
        for name in leaks:
            message.pop(name, None)
            choice["logprobs"] = None  # its tokens spell the reasoning too


def _text_in(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str)).encode(errors="replace").decode()


def _strings(value: object, place: _Place = ()) -> Iterator[tuple[_Place, str]]:
    """A stream sends each string in pieces, which share its place."""
    if isinstance(value, str) and value:
        yield place, value
    elif isinstance(value, dict):
        for name in (name for name in value if name not in _LABELS):
            yield from _strings(value[name], (*place, name))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from _strings(item, (*place, item.get("index", at) if isinstance(item, dict) else at))
