"""What a row's fields ask for: a prompt, and the options that hold for that row alone."""

import json
import math
import re
from dataclasses import dataclass, field
from functools import lru_cache
from types import UnionType
from typing import Any

from deliberate_decoding.batch.openai_rows import read_request
from deliberate_decoding.batch.turns import as_conversation, fills_a_slot, followed_by
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Row, to_json

PROMPT_FIELDS = ("instruction", "prompt", "question", "messages")  # in the order in which they are joined


@dataclass(frozen=True)
class InputRow:
    fields: Row
    line: int
    prompt: Any = None
    problem: str | None = None
    options: Row = field(default_factory=dict)
    unsent: tuple[str, ...] = ()  # the fields that hold something which the model does not get


@lru_cache
def folded(name: str) -> str:
    """`System Prompt`, `systemPrompt` and `system_prompt` are one name."""
    return re.sub(r"[\s_-]", "", name).casefold()


class _Unread:
    """Gives each field of a row out once, so that those which nothing asked for can be named."""

    def __init__(self, fields: Row) -> None:
        self.left = {name: cell for name, cell in fields.items() if not _is_blank(cell)}

    def take(self, name: str, kind: type | UnionType = object) -> list[Any]:
        found = [own for own in self.left if folded(own) == folded(name) and isinstance(self.left[own], kind)]
        return [self.left.pop(own) for own in found]


def input_row(value: Any, line: int, names: tuple[str, ...]) -> InputRow:
    """`names` are the fields that make up the prompt, if the caller has chosen any."""
    if not isinstance(value, dict):
        return InputRow({"prompt": value}, line, value)
    unread = _Unread(value)
    try:
        prompt, options = _request(unread, names)
    except InvalidInputError as error:
        return InputRow(value, line, problem=str(error))
    return InputRow(value, line, prompt, options=options, unsent=tuple(unread.left))


def _is_blank(cell: object) -> bool:
    """pandas writes a missing value as NaN."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell in (None, [], {}) or (isinstance(cell, float) and math.isnan(cell))


def _request(unread: _Unread, names: tuple[str, ...]) -> tuple[Any, Row]:
    kind = object if names else str | list  # a number under `question` is its index
    parts = [_part(name, cell) for name in names or PROMPT_FIELDS for cell in unread.take(name, kind)]
    if parts := [part for part in parts if part]:
        if not names or "instruction" in map(folded, names):
            parts += map(_text, unread.take("input"))
        return _prompt(parts, is_chosen=bool(names)), _options(unread)
    if bodies := unread.take("body", dict):
        for name in ("custom_id", "method"):
            unread.take(name)
        # Its settings are ordinary numbers, with however many digits they were written.
        return read_request("".join(map(str, unread.take("url"))), json.loads(to_json(bodies[0])))
    others = f"; the row has {', '.join(unread.left)[:200]}" if unread.left else ""
    raise InvalidInputError(f"there is no text in {(*names, 'prompt')[0]!r}{others}")


def _part(name: str, cell: Any) -> str | list[Any]:
    """A text or a conversation. A prompt that merely quotes some messages stays a text."""
    if isinstance(cell, str):
        if folded(name) == "messages":
            return as_conversation(cell)
        return cell if folded(name) in PROMPT_FIELDS else _conversation_if_any(cell)
    if isinstance(cell, list) and (
        folded(name) in PROMPT_FIELDS or any(isinstance(item, dict) and "role" in item for item in cell)
    ):
        return cell
    return _text(cell)


def _conversation_if_any(cell: str) -> str | list[Any]:
    return as_conversation(cell) if '"role"' in cell.replace("'", '"') else cell


def _text(cell: Any) -> str:
    if isinstance(cell, list) and all(isinstance(passage, str) for passage in cell):
        return "\n\n".join(cell)
    return cell if isinstance(cell, str) else to_json(cell)


def _prompt(parts: list[str | list[Any]], is_chosen: bool) -> Any:
    if any(isinstance(part, list) for part in parts):  # a table's `prompt` may repeat it, in a cell
        parts = [_conversation_if_any(part) if isinstance(part, str) else part for part in parts]
    texts = [part for part in parts if isinstance(part, str)]
    text = "\n\n".join(texts) if is_chosen else _joined(texts)
    match [part for part in parts if isinstance(part, list)]:
        case []:
            return text
        # A data set's `messages` is often its `prompt` with the answer after it.
        case [messages, *others] if all(other[: len(messages)] == messages for other in others):
            return followed_by(messages, text, texts, is_chosen) if texts else messages
    raise InvalidInputError("the row has two conversations; name one with --field")


def _joined(texts: list[str]) -> str:
    """Each is said once: a data set's `prompt` is often its `question` in a template."""
    kept: list[str] = []
    for text in texts:
        if not any(fills_a_slot(other, text) for other in kept):
            kept = [*(other for other in kept if not fills_a_slot(text, other)), text]
    return "\n\n".join(kept)


def _options(unread: _Unread) -> Row:
    systems = unread.take("system") + unread.take("system_prompt")
    if unfit := [type(system).__name__ for system in systems if not isinstance(system, str)]:
        raise InvalidInputError(f"'system' must be text, not {unfit[0]}")
    texts = {"system": _joined(systems), "context": _joined(list(map(_text, unread.take("context"))))}
    return {name: text for name, text in texts.items() if text}
