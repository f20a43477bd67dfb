"""A character, with the fields of Character Cards V1, V2 and V3."""

import os
import re
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from deliberate_decoding.characters.card_files import BUILT_IN, read_card
from deliberate_decoding.characters.lorebook import CardPart, Lorebook
from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.core.messages import is_text

MAX_CARD_CHARACTERS = 2_000_000
_EXTENSION = "deliberate_decoding"
_PLACEHOLDER = re.compile(
    r"(?is)(?P<char>\{\{char\}\}|<bot>|<char>)|(?P<user>\{\{user\}\}|<user>)"
    r"|\{\{(?://|comment:|hidden_key:)[^{}]*\}\}|\{\{(?:random|pick):+(?P<first>(?:[^{},:]|\{\{\w+\}\})*+)"
    r"(?:[^{}]|\{\{\w+\}\})*+\}\}"
)


_OLDEST_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "world_scenario": "scenario",
    "char_greeting": "first_mes",
    "example_dialogue": "mes_example",
}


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
    user: str = "User"
    other_fields: dict[str, Any] = Field(default_factory=dict)  # of the card, which we keep and do not use

    model_config = ConfigDict(extra="forbid")

    def __init__(self, /, name: str = "", description: str = "", **fields: Any) -> None:
        try:
            super().__init__(**{"name": name, "description": description} | fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidInputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        if not self.name.strip():
            raise InvalidInputError("a character needs a name")
        whole = str(self.model_dump())
        if len(whole) > MAX_CARD_CHARACTERS:
            raise InvalidInputError(f"a card may hold at most {MAX_CARD_CHARACTERS:,} characters")
        if not all(map(is_text, (self.name, self.description, self.personality, self.scenario))):
            raise InvalidInputError("the card is not valid Unicode text")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a card as JSON or PNG, a text file whose first line is a name, or a built-in character."""
        file = Path(path) if Path(path).is_file() else BUILT_IN.get(str(path).lower(), Path(path))
        try:
            character = cls.from_card(read_card(file))
            character.character_book.check_limits()
            return character
        except InvalidInputError as error:
            raise InvalidInputError(f"cannot open the character {path}: {error}") from None

    @classmethod
    def from_card(cls, card: Any) -> Self:
        """From a card's parsed JSON."""
        if not isinstance(card, dict):
            raise InvalidInputError("a card is a JSON object")
        fields = card["data"] if isinstance(card.get("data"), dict) else card
        extensions = fields.get("extensions")
        ours = extensions.get(_EXTENSION) if isinstance(extensions, dict) else None
        older = {_OLDEST_NAMES[name]: value for name, value in fields.items() if name in _OLDEST_NAMES}
        other = {"user": fields["user"]} if isinstance(fields.get("user"), dict) else {}  # a site's uploader
        known = older | (ours if isinstance(ours, dict) else {})
        known |= {name: value for name, value in fields.items() if name not in other}
        other |= {name: known.pop(name) for name in list(known) if name not in cls.model_fields}
        known.setdefault("other_fields", other)
        return cls(**known)

    @property
    def greeting(self) -> str:
        return self.fill(self.first_mes)

    def fill(self, text: str) -> str:
        """Names go in by one pass of substitution, so nothing in a card is ever run as a template."""

        def value(found: re.Match[str]) -> str:
            if found["char"]:
                return self.nickname or self.name
            return self.user if found["user"] else _PLACEHOLDER.sub(value, found["first"] or "")

        return _PLACEHOLDER.sub(value, text).strip()
