"""A card's lorebook: facts that come into the prompt when the conversation touches on them.

Keys mean what they mean in SillyTavern, where most lorebooks are written and tried.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache, lru_cache
from typing import Annotated, Any, TypeVar

import regex
from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from deliberate_decoding.characters.card_fields import CardPart
from deliberate_decoding.core.errors import InvalidInputError

MAX_ENTRIES = 20_000
MAX_KEYS, MAX_PATTERNS = 20_000, 500
SCANNED_CHARACTERS = 20_000
# A pattern's repeats are unrolled when it is compiled, which no timeout covers.
MAX_PATTERN_COST = 10_000

_COUNTED_REPEAT = re.compile(r"\{\s*(\d[\d\s]*)")
_DECORATOR = re.compile(r"(?m)^@@.*\n?")
_SLASHED = re.compile(r"/((?:[^/]|(?<=\\)/)+)/([gimsuy]*)")
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL}
# ASCII, as in JavaScript, which lets a key match in Chinese text and in an inflected Russian word.
_NOT_OF_A_WORD = re.compile(r"(\W)", re.ASCII)
_WORLD_INFO_NAMES = {"key": "keys", "keysecondary": "secondary_keys", "order": "insertion_order"}
_SECONDS_FOR_A_PATTERN = 0.005
_BYTES_PER_TOKEN = 4
_DEEPEST_RECURSION = 3

Keys = Annotated[list[str], BeforeValidator(lambda keys: keys.split(",") if isinstance(keys, str) else keys)]


_T = TypeVar("_T")
_SWITCH, _NUMBER = TypeAdapter(bool), TypeAdapter(int)


class _Logic(IntEnum):
    AND_ANY = 0
    NOT_ALL = 1
    NOT_ANY = 2
    AND_ALL = 3


def _with_edges(text: str) -> str:
    """Marks every place where a word may begin or end, so that a whole word is found by `in`."""
    return "\0".join(["", *_NOT_OF_A_WORD.split(text), ""])


class _Scanned:
    def __init__(self, text: str) -> None:
        self._text, self._lower = text, text.lower()
        self._edged = cache(_with_edges)

    def has(self, key: str, case_sensitive: bool, whole_words: bool) -> bool:
        text, key = (self._text, key) if case_sensitive else (self._lower, key.lower())
        if not key or key not in text:
            return False
        return not whole_words or len(key.split()) > 1 or _with_edges(key) in self._edged(text)

    def matches(self, pattern: str, flags: str) -> bool:
        find = regex.match if "y" in flags else regex.search
        modes = sum(mode for flag, mode in _FLAGS.items() if flag in flags)
        return bool(find(pattern, self._text, modes, timeout=_SECONDS_FOR_A_PATTERN))


class Entry(CardPart):
    keys: Keys = Field(default_factory=list)
    secondary_keys: Keys = Field(default_factory=list)
    content: str = ""
    enabled: bool = True
    constant: bool = False
    selective: bool = False
    case_sensitive: bool = False
    use_regex: bool = False  # not obeyed: editors set it on every entry
    insertion_order: float = 0
    priority: float | None = None

    @property
    def fact(self) -> str:
        return _DECORATOR.sub("", self.content).strip()

    def setting(self, kind: TypeAdapter[_T], default: _T, *names: str) -> _T:
        """Read when used, so that a card's saved form and its digest do not depend on which we know."""
        extra = self.model_extra or {}
        for place in (extra.get("extensions"), extra):
            for name in names:
                if isinstance(place, dict) and place.get(name) is not None:
                    with suppress(ValidationError):
                        return kind.validate_python(place[name])
        return default

    def applies_to(self, text: _Scanned, fill: Callable[[str], str]) -> bool:
        if not (self.enabled and self.fact) or self.setting(_SWITCH, False, "disable"):
            return False
        if self.constant:
            return True
        if not any(self._finds(self.keys, text, fill)):
            return False
        seconds = list(self._finds(self.secondary_keys, text, fill)) if self.selective else []
        outcomes: dict[int, bool] = {
            _Logic.AND_ANY: any(seconds),
            _Logic.NOT_ALL: not all(seconds),
            _Logic.NOT_ANY: not any(seconds),
            _Logic.AND_ALL: all(seconds),
        }
        return not seconds or outcomes.get(self.setting(_NUMBER, 0, "selectiveLogic"), False)

    def _finds(self, keys: list[str], text: _Scanned, fill: Callable[[str], str]) -> Iterator[bool]:
        case_sensitive = self.setting(_SWITCH, self.case_sensitive, "case_sensitive", "caseSensitive")
        whole_words = self.setting(_SWITCH, True, "match_whole_words", "matchWholeWords")
        for key in filter(None, map(str.strip, keys)):
            found = None
            if slashed := _SLASHED.fullmatch(key):
                # A pattern that cannot be run is looked for as plain text.
                with suppress(regex.error, TimeoutError, RecursionError, ValueError, KeyError):
                    found = text.matches(slashed[1], slashed[2])
            yield text.has(fill(key), case_sensitive, whole_words) if found is None else found


def _cost(pattern: str) -> int:
    """At most this long when unrolled: as if every repeat held all the others."""
    counts = (
        int("".join(digits.split())[:9]) for digits in _COUNTED_REPEAT.findall(pattern[:MAX_PATTERN_COST])
    )
    return len(pattern) * math.prod(max(count, 1) for count in counts)


class Lorebook(CardPart):
    entries: list[Entry] = Field(default_factory=list)
    scan_depth: int = 4
    token_budget: float = 500
    recursive_scanning: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_other_shapes(cls, given: Any) -> Any:
        """A bare list of entries, or World Info, whose entries are numbered and named differently."""
        book = {"entries": given} if isinstance(given, list) else given
        entries = book.get("entries") if isinstance(book, dict) else None
        if isinstance(entries, list | dict) and len(entries) > MAX_ENTRIES:
            raise ValueError(f"a lorebook takes {MAX_ENTRIES:,} entries")
        if not isinstance(entries, dict):
            return book
        renamed = [
            {_WORLD_INFO_NAMES.get(name, name): value for name, value in entry.items()}
            if isinstance(entry, dict)
            else entry
            for entry in ([entries] if "content" in entries else entries.values())
        ]
        return book | {"entries": renamed}

    def check_limits(self) -> None:
        """Apart from building one, so that a saved conversation opens whatever its card holds."""
        keys = [key.strip() for entry in self.entries for key in (*entry.keys, *entry.secondary_keys)]
        patterns = [key for key in keys if _SLASHED.fullmatch(key)]
        if len(keys) > MAX_KEYS or len(patterns) > MAX_PATTERNS:
            raise InvalidInputError(
                f"a lorebook takes {MAX_KEYS:,} keys, of which {MAX_PATTERNS} may be patterns"
            )
        if costly := next((key for key in patterns if _cost(key) > MAX_PATTERN_COST), None):
            raise InvalidInputError(f"the pattern {costly[:40]!r} is too long or repeats too much")

    def facts_for(self, said: Sequence[str], fill: Callable[[str], str] = str) -> list[str]:
        """In their order of insertion. Past the budget, the least important go, but never all.

        `fill` puts names in place of `{{char}}` and `{{user}}` in plain keys.
        """
        self.check_limits()
        found = self._touched(said, fill)
        kept: list[Entry] = []
        room = self.token_budget * _BYTES_PER_TOKEN
        for entry in sorted(found, key=lambda e: -(e.insertion_order if e.priority is None else e.priority)):
            if (size := len(entry.fact.encode())) <= room or not kept:
                kept.append(entry)
                room -= size
        return [entry.fact for entry in sorted(kept, key=lambda entry: entry.insertion_order)]

    def _touched(self, said: Sequence[str], fill: Callable[[str], str]) -> list[Entry]:
        """An entry that has come in stays, even if other lore then names a key that bars it."""

        @lru_cache(maxsize=32)
        def scanned(depth: int, lore: str) -> _Scanned:
            return _Scanned("\n".join(said[-depth:])[-SCANNED_CHARACTERS:] + lore if depth > 0 else "")

        found: dict[int, Entry] = {}
        lore = ""
        for level in range(_DEEPEST_RECURSION if self.recursive_scanning else 1):
            facts = []
            for index, entry in enumerate(self.entries):
                excluded = level and entry.setting(_SWITCH, False, "exclude_recursion", "excludeRecursion")
                if excluded or index in found:
                    continue
                depth = entry.setting(_NUMBER, max(1, self.scan_depth), "scan_depth", "scanDepth")
                if entry.applies_to(scanned(min(depth, len(said) + 1), lore), fill):
                    found[index] = entry
                    if not entry.setting(_SWITCH, False, "prevent_recursion", "preventRecursion"):
                        facts.append(f"\n{entry.fact}")
            if not facts:
                break
            lore += "".join(facts)[:SCANNED_CHARACTERS]
        return [found[index] for index in sorted(found)]
