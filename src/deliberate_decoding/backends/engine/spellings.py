"""Keeps the spelling of a special token as text, where it comes from a user or from the model."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text

# A noncharacter, which Unicode keeps out of real text. Text is tokenised apart on either side of it.
BREAK = "\ufdd0"
_ESCAPED_BREAK = re.compile(r"(.)\\ufdd0", re.DOTALL)
_DEEPEST = 100


class Spellings:
    def __init__(self, spellings: Iterable[str]) -> None:
        self.all = tuple(sorted(text for text in spellings if len(text.strip()) > 1))
        self._longest = max(map(len, self.all), default=0)
        # Only the first character is consumed, so that spellings which overlap are all found.
        self._start = re.compile(f"(?=({'|'.join(map(re.escape, self.all)) or '(?!)'})).", re.DOTALL)

    def found_in(self, text: str) -> bool:
        return bool(self._start.search(text))

    def defuse(self, text: str, kept: Collection[str] = ()) -> str:
        """With a break after the first character of each spelling but those `kept`."""
        return self._start.sub(lambda found: found[0] + BREAK * (found[1] not in kept), text)

    def defuse_data(self, value: object, kept: Collection[str] = (), depth: int = 0) -> Any:
        """A copy for a template. Any object but JSON data would hand the template its methods."""
        if depth > _DEEPEST:
            raise InvalidInputError(f"the data for the chat template is nested more than {_DEEPEST} deep")
        if isinstance(value, str):
            if not is_text(value):
                raise InvalidInputError("the data for the chat template is not valid Unicode text")
            return self.defuse(value, kept)
        if isinstance(value, Mapping):
            keys = (self.defuse_data(str(key)) for key in value)
            return dict(zip(keys, self.defuse_data(list(value.values()), kept, depth), strict=True))
        if isinstance(value, list | tuple):
            return [self.defuse_data(item, kept, depth + 1) for item in value]
        if value is None or type(value) in (bool, int, float):
            return value
        raise InvalidInputError(f"a chat template takes only JSON data, not {type(value).__name__}")

    def restore_breaks(self, text: str) -> str:
        """A template that prints data as Python or as ASCII JSON spells our breaks out."""

        def restored(found: re.Match[str]) -> str:
            ours = (found[1] + text[found.end() : found.end() + self._longest]).startswith(self.all)
            return found[1] + BREAK if ours else found[0]

        return _ESCAPED_BREAK.sub(restored, text)
