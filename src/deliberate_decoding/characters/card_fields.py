"""The names and types that other programs give to a card's fields."""

import re
from typing import Any, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

OLDEST_NAMES = {
    "char_name": "name",
    "char_persona": "description",
    "world_scenario": "scenario",
    "char_greeting": "first_mes",
    "example_dialogue": "mes_example",
}
# In lower case and without separators. The first that holds something wins.
_SPELLINGS = {
    "name": ("name", "charname", "charactername"),
    "description": ("description", "charpersona", "context", "persona", "definition"),
    "personality": ("personality",),
    "scenario": ("scenario", "worldscenario"),
    "first_mes": ("firstmes", "chargreeting", "greeting", "firstmessage"),
    "mes_example": ("mesexample", "exampledialogue", "exampledialogs", "samplechat"),
    "system_prompt": ("systemprompt",),
    "post_history_instructions": ("posthistoryinstructions",),
    "alternate_greetings": ("alternategreetings",),
}


def is_blank(value: Any) -> bool:
    return not (value.strip() if isinstance(value, str) else value)


def with_standard_names(fields: dict[str, Any]) -> dict[str, Any]:
    """Fills each empty field from the one that another program writes in its place."""
    written = {re.sub(r"[\s_-]", "", name).lower(): name for name in fields if not is_blank(fields[name])}
    renamed = dict(fields)
    for name, spellings in _SPELLINGS.items():
        found = next((written[spelling] for spelling in spellings if spelling in written), None)
        if found and is_blank(fields.get(name)):
            renamed[name] = renamed.pop(found)
    return renamed


def as_text(value: Any) -> str:
    """Paragraphs may come as a list, and traits as a mapping."""
    if isinstance(value, list):
        return "\n".join(as_text(item) for item in value if item is not None)
    if isinstance(value, dict):
        traits = value.get("attributes") if "kind" in value else None  # Agnai's persona
        if isinstance(traits, dict):
            return as_text(traits["text"] if list(traits) == ["text"] else traits)
        return "\n".join(f"{name}: {as_text(item)}" for name, item in value.items() if item is not None)
    return "" if value is None else str(value)


class CardPart(BaseModel):
    """Unknown fields are kept. Editors write null, or anything empty, for a field that is not set."""

    model_config = ConfigDict(extra="allow", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _loosely(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        """A valid value is never touched, because a batch stores the digest of its card."""
        try:
            return validate(value)
        except ValidationError:
            field = cls.model_fields[info.field_name or ""]
            if is_blank(value) and type(value) not in (int, float):
                return field.get_default(call_default_factory=True)
            if field.annotation is str and info.field_name != "name" and isinstance(value, list | dict):
                return as_text(value)
            if get_origin(field.annotation) is not list:
                raise
        items = list(value.values()) if isinstance(value, dict) else value
        return validate([item for item in items if item is not None] if isinstance(items, list) else [items])
