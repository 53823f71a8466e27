"""Checks the shape of another bot's JSON and YAML."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from chatbot.errors import ChatbotError

Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Shape(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, fields: Any) -> Any:
        return (
            {key: value for key, value in fields.items() if value not in (None, "")}
            if isinstance(fields, dict)
            else fields
        )


S = TypeVar("S", bound=Shape)


def checked(shape: type[S], value: Any, path: Path, kind: str) -> S:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:200] or "the top"
        raise ChatbotError(f"{path} is not {kind}: at {where}, {fault['msg'].lower()}. Correct it.") from None
