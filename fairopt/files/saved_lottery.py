"""A lottery that was saved: the JSON of `fairopt lottery`, alone or inside that of a draw."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from fairopt.errors import InputError

Outcomes = list[str] | dict[str, str]


class SavedList(BaseModel, strict=True):
    chance: float = Field(gt=0, le=1)
    others: Outcomes


class ListWithHats(SavedList):
    hats: list[int]


class SavedHat(BaseModel, strict=True):
    places: int = Field(ge=1, le=10**9)
    weights: dict[str, Annotated[int, Field(ge=1, le=10**9)]] = Field(min_length=1)


class Format2(BaseModel, strict=True):
    format: Literal[2, 3]
    status: Literal["optimal", "stopped"]
    settings: dict[str, Any]
    inputs_sha256: str
    on_every_list: Outcomes
    lists: Sequence[SavedList] = Field(min_length=1)
    alike: list[Annotated[list[str], Field(min_length=1)]]


class Format3(Format2):
    lists: Sequence[ListWithHats] = Field(min_length=1)
    hats: list[SavedHat]
    chances: dict[str, float]
    codes: dict[str, Annotated[str, Field(pattern="^c[0-9a-f]{16}$")]]
    salt: str


def check_lottery(lottery: Any, name: str) -> None:
    keys = lottery if isinstance(lottery, dict) else {}
    if "commitment" in keys:
        raise InputError(f"{name} is a public file; give the JSON of fairopt lottery --json")
    try:
        (Format2 if keys.get("format") == 2 else Format3).model_validate(lottery)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "lottery"
        raise InputError(
            f"{name} is not from fairopt lottery --json: it has no valid {place}"
        ) from None
