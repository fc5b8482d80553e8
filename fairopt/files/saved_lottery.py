"""A lottery that was saved: the JSON of `fairopt lottery`, alone or inside that of a draw."""

from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from fairopt.errors import InputError

Outcomes = list[str] | dict[str, str]


class SavedList(BaseModel, strict=True):
    chance: float = Field(gt=0, le=1)
    others: Outcomes


class SavedLottery(BaseModel, strict=True):
    format: Literal[2, 3]
    status: Literal["optimal", "stopped"]
    settings: dict[str, Any]
    inputs_sha256: str
    on_every_list: Outcomes
    lists: list[SavedList] = Field(min_length=1)
    alike: list[list[str]]


def has_lottery(saved: Any) -> bool:
    return isinstance(saved, dict) and ("lists" in saved or "lottery" in saved)


def as_lottery(saved: Any, name: str) -> dict[str, Any]:
    lottery = saved.get("lottery", saved) if isinstance(saved, dict) else saved
    try:
        SavedLottery.model_validate(lottery)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "lottery"
        raise InputError(
            f"{name} is not from fairopt lottery --json: it has no valid {place}"
        ) from None
    return lottery
