"""What a row's fields ask for: a prompt, and the options that hold for that row alone."""

import ast
import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

from deliberate_decoding.batch.openai_rows import read_request
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.files import Record, Row

PROMPT_FIELDS = ("prompt", "messages", "question", "instruction")

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
# Python's parser needs hundreds of bytes of memory for a character.
_LONGEST_LITERAL = 200_000


@dataclass(frozen=True)
class InputRow:
    fields: Row
    line: int
    prompt: Any = None
    problem: str | None = None
    options: Row = field(default_factory=dict)


def input_row(value: Any, line: int, names: tuple[str, ...]) -> InputRow:
    """`names` are the fields that may hold the prompt."""
    if not isinstance(value, dict):
        return InputRow({"prompt": value}, line, value)
    record = Record({name: cell for name, cell in value.items() if not _is_blank(cell)}, "")
    try:
        if record.get(*names) is None and isinstance(body := record.get("body"), dict):
            prompt, options = read_request(record.get("url"), body)
        else:
            prompt, options = _prompt(record, names), _options(record, names)
    except InvalidInputError as error:
        return InputRow(value, line, problem=str(error))
    return InputRow(value, line, prompt, options=options)


def _is_blank(cell: object) -> bool:
    """pandas writes a missing value as NaN."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell in (None, [], {}) or (isinstance(cell, float) and math.isnan(cell))


def _prompt(record: Record, names: tuple[str, ...]) -> Any:
    said = _conversation(record.get("messages")) if "messages" in names else None
    name = next((name for name in names if name != "messages" and record.get(name) is not None), None)
    if name is None:
        if said is None:
            raise InvalidInputError(f"there is no {names[0]!r}, or it is empty")
        return said
    prompt = record.get(name)
    if name == "instruction" and isinstance(prompt, str) and record.get("input"):
        prompt = f"{prompt}\n\n{record.get('input')}"
    if name not in PROMPT_FIELDS and isinstance(prompt, str) and '"role"' in prompt.replace("'", '"'):
        return _conversation(prompt)
    return _after(said, prompt) if isinstance(said, list) and isinstance(prompt, str) else prompt


def _after(messages: list[Any], prompt: str) -> list[Any]:
    """Data sets often repeat the prompt in `messages`, followed by an answer that the model must not see."""
    turn = {"role": "user", "content": prompt}
    same = [at for at, one in enumerate(messages) if isinstance(one, dict) and turn.items() <= one.items()]
    return [*messages[: same[-1] if same else None], turn]


def _conversation(cell: Any) -> Any:
    """A table holds a list of messages as JSON, or in Python's notation if pandas wrote it."""
    if not (isinstance(cell, str) and _LIST_OF_OBJECTS.match(cell)):
        return None if cell == "[]" else cell
    try:
        if cell.lstrip("[{ \n").startswith("'") and len(cell) <= _LONGEST_LITERAL:
            return ast.literal_eval(cell.strip())
        return json.loads(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", "it cannot be read")
        raise InvalidInputError(f"the list of messages is not valid JSON ({reason})") from None


def _options(record: Record, names: tuple[str, ...]) -> Row:
    system = record.get(*(name for name in ("system", "system_prompt", "system prompt") if name not in names))
    context = None if "context" in names else record.get("context")
    if not isinstance(system, str | None):
        raise InvalidInputError(f"'system' must be text, not {type(system).__name__}")
    if isinstance(context, list) and all(isinstance(passage, str) for passage in context):
        context = "\n\n".join(context)
    elif not isinstance(context, str | None):
        context = json.dumps(context, ensure_ascii=False)
    return {name: text for name, text in (("system", system), ("context", context)) if text}
