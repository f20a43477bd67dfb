"""A character, with the fields of Character Cards V1, V2 and V3."""

import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from deliberate_decoding.characters.card_fields import (
    OLDEST_NAMES,
    CardPart,
    as_text,
    is_blank,
    with_standard_names,
)
from deliberate_decoding.characters.card_files import BUILT_IN, read_card
from deliberate_decoding.characters.lore.book import Lorebook
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.language import script_of
from deliberate_decoding.core.messages import is_text

MAX_CARD_CHARACTERS = 10_000_000
MAX_FIELD_CHARACTERS = 2_000_000  # such a field is read in every turn, unlike a lorebook
NAMELESS = "User"
_NEARBY = 200
_EXTENSION = "deliberate_decoding"
_PLACEHOLDER = re.compile(
    r"(?is)(?P<char>\{\{char\}\}|<bot>|<char>)|(?P<user>\{\{user\}\}|<user>)"
    r"|\{\{(?://|comment:|hidden_key:)[^{}]*\}\}|\{\{(?:random|pick):+(?P<first>(?:[^{},:]|\{\{\w+\}\})*+)"
    r"(?:[^{}]|\{\{\w+\}\})*+\}\}"
)
# Fields that tell about the card, and not about the character.
_ABOUT_THE_CARD = re.compile(
    r"(?i)creat.*|spec.*|.*(?:version|date|id)|avatar|chat|extensions|fav|talkativeness|user|metadata"
    r"|title|author|tags|assets|source|group_only_greetings"
)


class Character(CardPart):
    """`max_words` bounds a reply. `user` is the name that stands for `{{user}}`."""

    name: str = ""
    description: str = ""
    scenario: str = ""
    first_mes: str = ""
    mes_example: str = ""
    personality: str = ""
    nickname: str = ""
    system_prompt: str = ""
    post_history_instructions: str = ""
    alternate_greetings: list[str] = Field(default_factory=list)
    character_book: Lorebook = Field(default_factory=Lorebook)
    max_words: int | None = Field(None, ge=1)
    user: str = NAMELESS
    other_fields: dict[str, Any] = Field(default_factory=dict)  # of the card, which we keep as they are

    model_config = ConfigDict(extra="forbid")

    def __init__(self, /, name: str = "", description: str = "", **fields: Any) -> None:
        given = {"name": name, "description": description} | fields
        try:
            _check_size(given)
            super().__init__(**given)
        except RecursionError:
            raise InvalidInputError("the card is nested too deeply") from None
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidInputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        if not self.name.strip():
            raise InvalidInputError("a character needs a name")
        note = self.depth_prompt.get("prompt", "")
        if not all(map(is_text, (self.name, self.description, self.personality, self.scenario, note))):
            raise InvalidInputError("the card is not valid Unicode text")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a card's file, a text file whose first line is a name, or a built-in character."""
        file = Path(path) if Path(path).is_file() else BUILT_IN.get(str(path).lower(), Path(path))
        try:
            character = cls.from_card(read_card(file))
            character.character_book.check_limits()
            character._check_described()
            return character
        except InvalidInputError as error:
            raise InvalidInputError(f"cannot open the character {path}: {error}") from None

    @classmethod
    def from_card(cls, card: Any) -> Self:
        """From a card's parsed JSON."""
        if not isinstance(card, dict):
            raise InvalidInputError("a card is a JSON object")
        fields = card["data"] if isinstance(card.get("data"), dict) else card
        renamed = with_standard_names(fields)
        # What is renamed and what is borrowed shapes the digest of a card, which a batch stores.
        if any(_lacks(fields, name) and not _lacks(renamed, name) for name in ("name", "description")):
            fields = renamed
        extensions = fields.get("extensions")
        ours = extensions.get(_EXTENSION) if isinstance(extensions, dict) else None
        older = {OLDEST_NAMES[name]: value for name, value in fields.items() if name in OLDEST_NAMES}
        other = {"user": fields["user"]} if isinstance(fields.get("user"), dict) else {}  # a site's uploader
        known = older | (ours if isinstance(ours, dict) else {})
        known |= {name: value for name, value in fields.items() if name not in other}
        other |= {name: known.pop(name) for name in list(known) if name not in cls.model_fields}
        known.setdefault("other_fields", other)
        borrowed = {
            name: renamed[name]
            for name in renamed
            if renamed[name] is not fields.get(name) and not known.get(name)
        }
        character = cls(**known | borrowed)
        character.model_fields_set.difference_update(borrowed)
        return character

    @model_serializer(mode="wrap")
    def _dumped(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """A value that is borrowed from `other_fields` counts as a default, so that a digest has it once."""
        is_whole = info.round_trip or not info.exclude_defaults
        return {
            name: value for name, value in dump(self).items() if is_whole or name in self.model_fields_set
        }

    def _check_described(self) -> None:
        """A card in an unknown format must not pass for a character that has only a name."""
        told = (self.description, self.personality, self.scenario, self.system_prompt, self.mes_example)
        notes = (self.first_mes, self.post_history_instructions, self.depth_prompt)
        if any(told) or any(notes) or self.character_book.entries:
            return
        unread = [
            name
            for name, value in self.other_fields.items()
            if isinstance(value, str | list | dict) and value and not _ABOUT_THE_CARD.fullmatch(name)
        ]
        if unread:
            names = ", ".join(repr(name[:40]) for name in unread[:5])
            raise InvalidInputError(f"it has no 'description', and these fields are not read: {names}")

    def stored(self, *, in_use_only: bool = False) -> dict[str, Any]:
        """The fields from which `from_card` makes the same character again."""
        fields = self.model_dump(exclude_defaults=True, round_trip=True)
        if self.character_book.entries:
            fields["character_book"] |= self.character_book.stated
        if in_use_only:
            fields.pop("other_fields", None)
            fields |= {"depth_prompt": self.depth_prompt} if self.depth_prompt else {}
        return fields

    @property
    def depth_prompt(self) -> dict[str, Any]:
        """SillyTavern's note on the character: its `prompt`, with any `depth` and `role`."""
        for place in (self.other_fields.get("extensions"), self.other_fields):
            given = place.get("depth_prompt") if isinstance(place, dict) else None
            note = given if isinstance(given, dict) else {"prompt": given}
            if prompt := as_text(note.get("prompt")).strip():
                return note | {"prompt": prompt}
        return {}

    @property
    def greeting(self) -> str:
        return self.fill(self.first_mes)

    def fill(self, text: str) -> str:
        """Names go in by one pass of substitution, so nothing in a card is ever run as a template."""

        def value(found: re.Match[str]) -> str:
            if found["char"]:
                return self.nickname or self.name
            return self._user_in(found) if found["user"] else _PLACEHOLDER.sub(value, found["first"] or "")

        return _PLACEHOLDER.sub(value, text).strip()

    def _user_in(self, place: re.Match[str]) -> str:
        """A player with no name is a stranger, since a character repeats whatever they are called."""
        if self.user != NAMELESS:
            return self.user
        before, after = place.string[: place.start()][-_NEARBY:], place.string[place.end() :][:1]
        opens = re.search(r"(?:\A|[.!?\n>*])\s*\Z", before)
        is_set_off = (before.endswith(", ") and after in ",.") or (opens and after == ",")
        is_spoken_to = is_set_off or after in ("", "!", "?", ":")
        is_russian = script_of(self.description[:_NEARBY] + before) == "CYRILLIC"
        name = "незнакомец" if is_russian else "stranger" if is_spoken_to else "the stranger"
        return name.capitalize() if opens else name


def _lacks(fields: dict[str, Any], name: str) -> bool:
    older = next(old for old, new in OLDEST_NAMES.items() if new == name)
    return is_blank(fields.get(name, fields.get(older)))


def _check_size(fields: dict[str, Any]) -> None:
    """As the card was written: the defaults that validation fills in are no part of it."""
    sizes = {name: len(repr(value)) for name, value in fields.items()}
    if sum(sizes.values()) > MAX_CARD_CHARACTERS:
        raise InvalidInputError(f"a card may hold at most {MAX_CARD_CHARACTERS:,} characters")
    for name in sizes.keys() - {"character_book", "other_fields"}:
        if sizes[name] > MAX_FIELD_CHARACTERS:
            raise InvalidInputError(f"{name} may hold at most {MAX_FIELD_CHARACTERS:,} characters")
