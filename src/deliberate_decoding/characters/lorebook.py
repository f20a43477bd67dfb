"""A card's lorebook: facts that come into the prompt when the conversation touches on them."""

import math
import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import regex
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from deliberate_decoding.core.errors import InvalidInputError

MAX_KEYS, MAX_PATTERNS = 20_000, 500
SCANNED_CHARACTERS = 20_000
# A pattern's repeats are unrolled when it is compiled, which no timeout covers.
MAX_PATTERN_COST = 10_000

_SYNTAX = re.compile(r"[][\\^$.|?*+(){}/]")
_COUNTED_REPEAT = re.compile(r"\{\s*(\d[\d\s]*)")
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


class _Scanned(NamedTuple):
    text: str
    folded: str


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

    def is_pattern(self, key: str) -> bool:
        """Editors set `use_regex` on every entry, also where the keys are plain words."""
        return self.use_regex and bool(_SYNTAX.search(key))

    def applies_to(self, text: _Scanned) -> bool:
        if not (self.enabled and self.fact):
            return False
        needs_a_second = self.selective and any(map(str.strip, self.secondary_keys))
        seconded = not needs_a_second or self._finds(self.secondary_keys, text)
        return self.constant or (self._finds(self.keys, text) and seconded)

    def _finds(self, keys: list[str], text: _Scanned) -> bool:
        return any(self._matches(key.strip(), text) for key in keys if key.strip())

    def _matches(self, key: str, scanned: _Scanned) -> bool:
        if not self.is_pattern(key):
            return key in scanned.text if self.case_sensitive else key.casefold() in scanned.folded
        pattern, flags = found.groups() if (found := _SLASHED.fullmatch(key)) else (key, "")
        case = regex.IGNORECASE if "i" in flags or not self.case_sensitive else 0
        try:
            return bool(regex.search(pattern, scanned.text, case, timeout=_SECONDS_FOR_A_PATTERN))
        except (regex.error, TimeoutError, RecursionError):
            return False


def _cost(pattern: str) -> int:
    """At most this long when unrolled: as if every repeat held all the others."""
    counts = (
        int("".join(digits.split())[:9]) for digits in _COUNTED_REPEAT.findall(pattern[:MAX_PATTERN_COST])
    )
    return len(pattern) * math.prod(max(count, 1) for count in counts)


class Lorebook(CardPart):
    entries: list[Entry] = []
    scan_depth: int = 4
    token_budget: float = 500
    recursive_scanning: bool = False

    def check_limits(self) -> None:
        """Apart from building one, so that a saved conversation opens whatever its card holds."""
        keys = [(entry, key) for entry in self.entries for key in (*entry.keys, *entry.secondary_keys)]
        patterns = [key for entry, key in keys if entry.is_pattern(key)]
        if len(keys) > MAX_KEYS or len(patterns) > MAX_PATTERNS:
            raise InvalidInputError(
                f"a lorebook takes {MAX_KEYS:,} keys, of which {MAX_PATTERNS} may be patterns"
            )
        if costly := next((key for key in patterns if _cost(key) > MAX_PATTERN_COST), None):
            raise InvalidInputError(f"the pattern {costly[:40]!r} is too long or repeats too much")

    def facts_for(self, said: Sequence[str]) -> list[str]:
        """In their order of insertion. Past the budget, the least important go, but never all."""
        self.check_limits()
        text = "\n".join(said[-max(1, self.scan_depth) :])[-SCANNED_CHARACTERS:]
        found: list[Entry] = []
        for _ in range(_DEEPEST_RECURSION if self.recursive_scanning else 1):
            scanned = _Scanned(text, text.casefold())
            found = [entry for entry in self.entries if entry.applies_to(scanned)]
            text += "".join(f"\n{entry.fact}" for entry in found)[:SCANNED_CHARACTERS]
        kept: list[Entry] = []
        room = self.token_budget * _BYTES_PER_TOKEN
        for entry in sorted(found, key=lambda e: -(e.insertion_order if e.priority is None else e.priority)):
            if (size := len(entry.fact.encode())) <= room or not kept:
                kept.append(entry)
                room -= size
        return [entry.fact for entry in sorted(kept, key=lambda entry: entry.insertion_order)]
