"""A card's lorebook: facts that come into the prompt when the conversation touches on them."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import regex
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

_DECORATOR = re.compile(r"(?m)^@@.*\n?")
_SLASHED = re.compile(r"(?s)/(.+)/([a-z]*)")
_SECONDS_FOR_A_PATTERN = 0.005
_BYTES_PER_TOKEN = 4
_DEEPEST_RECURSION = 3

Keys = Annotated[list[str], BeforeValidator(lambda keys: keys.split(",") if isinstance(keys, str) else keys)]


class CardPart(BaseModel):
    """Unknown fields are kept. Editors write null for a field that is not set."""

    model_config = ConfigDict(extra="allow", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class Entry(CardPart):
    keys: Keys = []
    secondary_keys: Keys = []
    content: str = ""
    enabled: bool = True
    constant: bool = False
    selective: bool = False
    case_sensitive: bool = False
    use_regex: bool = False
    insertion_order: float = 0
    priority: float | None = None

    @property
    def fact(self) -> str:
        return _DECORATOR.sub("", self.content).strip()

    def applies_to(self, text: str) -> bool:
        if not (self.enabled and self.fact):
            return False
        seconded = not (self.selective and self.secondary_keys) or self._finds(self.secondary_keys, text)
        return self.constant or (self._finds(self.keys, text) and seconded)

    def _finds(self, keys: list[str], text: str) -> bool:
        return any(self._matches(key.strip(), text) for key in keys if key.strip())

    def _matches(self, key: str, text: str) -> bool:
        if not self.use_regex:
            return key in text if self.case_sensitive else key.casefold() in text.casefold()
        pattern, flags = found.groups() if (found := _SLASHED.fullmatch(key)) else (key, "")
        case = regex.IGNORECASE if "i" in flags or not self.case_sensitive else 0
        try:
            return bool(regex.search(pattern, text, case, timeout=_SECONDS_FOR_A_PATTERN))
        except (regex.error, TimeoutError):
            return False


class Lorebook(CardPart):
    entries: list[Entry] = []
    scan_depth: int = 4
    token_budget: float = 500
    recursive_scanning: bool = False

    def facts_for(self, said: Sequence[str]) -> list[str]:
        """In their order of insertion. Past the budget, the least important go, but never all."""
        text = "\n".join(said[-max(1, self.scan_depth) :])
        found: list[Entry] = []
        for _ in range(_DEEPEST_RECURSION if self.recursive_scanning else 1):
            found = [entry for entry in self.entries if entry.applies_to(text)]
            text = "\n".join([text, *(entry.fact for entry in found)])
        kept: list[Entry] = []
        room = self.token_budget * _BYTES_PER_TOKEN
        for entry in sorted(found, key=lambda e: -(e.insertion_order if e.priority is None else e.priority)):
            if (size := len(entry.fact.encode())) <= room or not kept:
                kept.append(entry)
                room -= size
        return [entry.fact for entry in sorted(kept, key=lambda entry: entry.insertion_order)]
