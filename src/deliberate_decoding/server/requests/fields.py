"""Reads a body into a model of its fields."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from deliberate_decoding.core.errors import InvalidInputError


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {name: value for name, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )

    @classmethod
    def read(cls, body: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            first = error.errors(include_url=False, include_context=False, include_input=False)[0]
            problem = "this is not supported" if first["type"] == "extra_forbidden" else first["msg"]
            raise InvalidInputError(f"{'.'.join(map(str, first['loc']))[:80]}: {problem}") from None


class OpenFields(Fields):
    """For the parts of a request to which clients add notes of their own."""

    model_config = ConfigDict(extra="allow")
