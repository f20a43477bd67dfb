"""A row's conversation, and how a prompt that stands beside it joins it."""

import ast
import json
import re
import unicodedata
from typing import Any

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import read_message

_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*(?:\{|\]\s*\Z)")
# Python's parser needs hundreds of bytes of memory for a character.
_LONGEST_LITERAL = 200_000


def as_conversation(cell: str) -> str | list[Any]:
    """A table holds a list of messages as JSON, or in Python's notation if pandas wrote it."""
    if not _LIST_OF_OBJECTS.match(cell):
        return cell
    try:
        is_python = cell.lstrip("[{ \n").startswith("'") and len(cell) <= _LONGEST_LITERAL
        return list(ast.literal_eval(cell.strip()) if is_python else json.loads(cell))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", "it cannot be read")
        raise InvalidInputError(f"the list of messages is not valid JSON ({reason})") from None


def followed_by(messages: list[Any], prompt: str, parts: list[str], is_chosen: bool) -> list[Any]:
    """Data sets often repeat the prompt in `messages`, followed by an answer that the model must not see."""
    turn, forms = {"role": "user", "content": prompt}, {_bare(text) for text in (prompt, *parts)}
    asked = {
        at: read_message(message, at + 1).content
        for at, message in enumerate(messages)
        if isinstance(message, dict) and message.get("role") == "user"
    }
    same = [at for at, text in asked.items() if _bare(text) in forms]
    # They repeat the first request or the last. Any other may be one that the user makes again: "Go on."
    if same and (same in ([min(asked)], [max(asked)]) or same[-1] == len(messages) - 1):
        return [*messages[: same[-1]], turn]
    if asked and not is_chosen and (same or _holds(asked[max(asked)], prompt)):
        place = "one of the user's earlier messages" if same else "a part of the user's last message"
        raise InvalidInputError(
            f"the prompt is {place}, so it may or may not be a new turn; name the fields to send with --field"
        )
    return [*messages, turn]


def fills_a_slot(template: str, text: str) -> bool:
    """Whether the text stands there on lines of its own, at most after a label such as "Q:".

    Within a sentence it is only mentioned: "Is this very good or very bad?" needs its input "very good".
    """
    lines, own = (_lines(one) for one in (template, text))
    return lines == own or (" " in own and any(f"{start}{own}\n" in f"\n{lines}\n" for start in ("\n", ": ")))


def _lines(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _holds(whole: str, part: str) -> bool:
    """Whether one text says all that the other does. A single word may occur in it by chance."""
    whole, part = " ".join(whole.split()), " ".join(part.split())
    return part in whole if " " in part else part == whole


def _bare(text: str) -> str:
    """Without the differences that saving or typing a text again brings."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
