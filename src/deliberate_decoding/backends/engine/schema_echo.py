"""Keeps a small model from copying the schema that it was shown.

An object that takes unlisted keys would take the schema's own keywords too, and the copy would be valid.
"""

import json
import re
from functools import lru_cache
from typing import Any

from deliberate_decoding.backends.engine.masking import Mask
from deliberate_decoding.backends.grammar import matcher_for
from deliberate_decoding.backends.json_masks.shapes import NEEDED, OPTIONAL

_BEFORE_A_KEY = re.compile(r'([{,])\s*"\Z')


def starts_in_place_of_an_echo(mask: Mask, token: int) -> list[int]:
    """If the token would begin a keyword as a key, the first tokens of the keys that are due instead."""
    keywords, listed = _keys_in(mask.constraint.local_schema or "{}")
    start = mask.text_of(token)
    if start not in keywords or any(key.startswith(start) for key in listed):
        return []
    text = mask.text_of(*mask.tokens)
    if not (place := _BEFORE_A_KEY.search(text)):
        return []
    matcher = matcher_for(mask.constraint, marked=True)
    matcher.consume_tokens(list(text[:-1].encode()))
    # Later in an object, an optional key would be one that the model has nothing to say for.
    marks = [NEEDED, OPTIONAL] if place[1] == "{" else [NEEDED]
    moves = ((key, mark + json.dumps(key).encode()) for key in listed for mark in marks)
    return [mask.tokens_of(key)[0] for key, move in moves if matcher.validate_tokens(list(move)) == len(move)]


@lru_cache(maxsize=32)
def _keys_in(schema_json: str) -> tuple[set[str], set[str]]:
    """All the keys in a schema's text, and those that it lists as properties."""
    every, listed = {"$"}, set[str]()  # the sign of `$ref` is a token of its own

    def note(part: dict[str, Any]) -> dict[str, Any]:
        every.update(part)
        listed.update(part["properties"] if isinstance(part.get("properties"), dict) else ())
        return part

    json.loads(schema_json, object_hook=note)
    return every, listed - {""}
