"""A lorebook and its entries, as a card has them."""

from typing import Any

from pydantic import Field, model_validator

from deliberate_decoding.characters.card_fields import CardPart
from deliberate_decoding.characters.lore.keys import MAX_PATTERN_COST, cost_of, is_pattern
from deliberate_decoding.characters.lore.settings import Decorators, Keys
from deliberate_decoding.core.errors import InvalidInputError

MAX_ENTRIES = 20_000
MAX_KEYS, MAX_PATTERNS = 20_000, 500

_WORLD_INFO_NAMES = {"key": "keys", "keysecondary": "secondary_keys", "order": "insertion_order"}
_IF_STATED = {"token_budget", "recursive_scanning"}
_USUAL_BUDGET = 2048  # what SillyTavern gives lore as it is installed: a quarter of 8,192 tokens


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
    def all_keys(self) -> list[str]:
        said = Decorators.read(self.content)
        keys = (*self.keys, *self.secondary_keys, *said.additional_keys, *said.exclude_keys)
        return [key.strip() for key in keys]


class Lorebook(CardPart):
    entries: list[Entry] = Field(default_factory=list)
    scan_depth: int = 4
    # These two count only where they are `stated`. Their defaults are part of the digest that a batch stores.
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

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A setting that an editor left empty is not `stated`."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if name not in _IF_STATED or str(value).strip()}

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(include=_IF_STATED, exclude_unset=True)

    @property
    def budget(self) -> float:
        """In tokens."""
        return self.token_budget if "token_budget" in self.stated and self.token_budget > 0 else _USUAL_BUDGET

    @property
    def recurses(self) -> bool:
        return bool(self.stated.get("recursive_scanning", True))

    def check_limits(self) -> None:
        """Apart from building one, so that a saved conversation opens whatever its card holds."""
        keys = [key for entry in self.entries for key in entry.all_keys]
        patterns = list(filter(is_pattern, keys))
        if len(keys) > MAX_KEYS or len(patterns) > MAX_PATTERNS:
            raise InvalidInputError(
                f"a lorebook takes {MAX_KEYS:,} keys, of which {MAX_PATTERNS} may be patterns"
            )
        if costly := next((key for key in patterns if cost_of(key) > MAX_PATTERN_COST), None):
            raise InvalidInputError(f"the pattern {costly[:40]!r} is too long or repeats too much")
