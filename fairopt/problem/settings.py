"""The keywords of `Problem`, which are also the keys of an instance file."""

import math
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, TypedDict, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WrapValidator

from fairopt import rules
from fairopt.errors import Faults, InputError
from fairopt.inputs.spec import (
    Alpha,
    Frozen,
    Ids,
    Name,
    Names,
    Number,
    Spec,
    Whole,
    json_types,
    number,
    several,
    share,
    show,
)
from fairopt.inputs.where import Conditions
from fairopt.rules.custom import CustomRule
from fairopt.rules.limit import Limit
from fairopt.rules.parity import Parity
from fairopt.rules.rule import Constraint


def _places(value: Any) -> int | str:
    if share(value) is not None:
        return value.strip()
    with suppress(ValueError):
        if isinstance(places := number(value), int) and places >= 0:
            return places
    forms = "a whole number, a share such as 25%, or a range such as {min: 0}"
    raise ValueError(f"expected {forms}, not {show(value)}")


class PlacesBetween(Spec):
    min: Annotated[Any, PlainValidator(_places)] | None = None
    max: Annotated[Any, PlainValidator(_places)] | None = None


def _select(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Frozen(PlacesBetween(**{str(key): end for key, end in value.items()}).keys_given())
    return _places(value)


def _base(value: Any) -> Any:
    """A number for everyone if it reads as one, and otherwise the name of a column."""
    try:
        return number(value)
    except ValueError:
        if isinstance(value, str):
            return value
        raise


@cache
def _import_rules() -> None:
    for module in pkgutil.iter_modules(rules.__path__):
        import_module(f"{rules.__name__}.{module.name}")


def kinds_of_constraint() -> dict[str, type[Constraint]]:
    """Those other than `Limit`, by keyword. A file in fairopt/rules/ needs no registering."""
    _import_rules()
    return {kind.keyword: kind for kind in Constraint.__subclasses__() if kind.keyword}


def _constraint(value: Any, as_limit: Any) -> Any:
    if callable(value) or isinstance(value, Constraint | CustomRule):
        return value
    for keyword, kind in kinds_of_constraint().items():
        if isinstance(value, Mapping) and keyword in value:
            return kind(**{str(key): item for key, item in value.items()})
    return as_limit(value)


def _benefit(value: Any) -> Any:
    """Text stays text, since a table may have a column called 2026."""
    return value if isinstance(value, str) and value else number(value)


def _formula(value: Any) -> str:
    return value if isinstance(value, str) else str(number(value))


def _eligible(value: Any, as_conditions: Any) -> Any:
    return value if isinstance(value, str) and value else as_conditions(value)


def _undeclared(value: Any) -> tuple[Any, ...] | None:
    if not all(isinstance(label, str | int | float) for label in several(value)):
        raise ValueError("expected a list of labels, which may be empty")
    return None if value is None else several(value)


def _include(value: Any, as_ids: Any) -> Any:
    if not isinstance(value, Mapping):
        return as_ids(value)
    if not all(isinstance(offer, str | int | float | None) for _, offer in value.items()):
        raise ValueError("expected ids, or each id with one offer")
    return Frozen(value.items())


Benefit = Annotated[Any, PlainValidator(_benefit), json_types("string", "number")]
Columns = Annotated[
    dict[str, Annotated[str, PlainValidator(_formula), json_types("string", "number")]],
    AfterValidator(Frozen),
]
Eligible = Annotated[Conditions, WrapValidator(_eligible), json_types("string", "object")]
Undeclared = Annotated[Any, PlainValidator(_undeclared), json_types("array", "string")]
Include = Annotated[
    Ids, WrapValidator(_include), json_types("array", "object", "string", "integer", "null")
]
Select = Annotated[Any, PlainValidator(_select), json_types("integer", "string", "object")]
Base = Annotated[Any, PlainValidator(_base), json_types("string", "number")]
Parities = Annotated[tuple[Parity, ...], BeforeValidator(several)]
Constraints = Annotated[
    tuple[Annotated[Limit, WrapValidator(_constraint)], ...], BeforeValidator(several)
]


class Settings(Spec):
    """Everything about a problem but its candidates."""

    id: Name | None = Field(
        default=None, description="The column of ids. Default: id, or the row number."
    )
    columns: Columns = Field(default_factory=Frozen, description="Columns computed by formulas.")
    eligible: Eligible | None = Field(default=None, description="Conditions, or a yes/no column.")
    offer: Name | None = Field(
        default=None, description="The column that tells an id's rows apart."
    )
    benefit: Benefit = Field(
        default="benefit", description="What selection adds: a column or a number."
    )
    base: Base | None = Field(
        default=None, description="Utility if not selected: a column or a number."
    )
    base_offset: Number = Field(default=0, description="Added to every base.")
    group: Names = Field(default=None, description="The column of groups, or columns to cross.")
    undeclared: Undeclared = Field(
        default=None, description="Labels that, like blanks, are no group."
    )
    qualified: Name | None = Field(
        default=None, description="A column of 0/1, yes/no or probabilities."
    )
    select: Select = Field(description="How many to select: 250, 25%, or {min: 0, max: 250}.")
    alpha: Alpha = Field(description="Priority for the worse off, from 0 (none) to inf (leximin).")
    seed: Whole | None = Field(
        default=None, description="For the lottery. Default: from all the ids."
    )
    parity: Parities = Field(default=(), description="Rates to keep alike across groups.")
    constraints: Constraints = Field(default=(), description="Budgets, quotas and standards.")
    include: Include = Field(
        default=(), description="Ids that must be selected, or ids with offers."
    )
    exclude: Ids = Field(default=(), description="Ids that must not be selected.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The table's decimal mark.")

    def places(self, candidates: int) -> tuple[int, int]:
        """The least and the most to select. A share rounds down, but a least share rounds up."""

        def people(end: Any, default: int, rounded: Any = math.floor) -> int:
            if (part := share(end)) is not None:
                return rounded(part * candidates)
            return default if end is None else end

        if not isinstance(self.select, dict):
            least = most = people(self.select, 0)
        else:
            least = people(self.select.get("min"), 0, math.ceil)
            most = people(self.select.get("max"), candidates)
        if least > candidates:
            raise InputError(f"cannot select {least:,} of {candidates:,} candidates")
        if least > most:
            raise InputError(f"min ({least:,} people) is above max ({most:,})")
        return least, min(most, candidates)


AnyConstraint = Constraint | CustomRule | Mapping[str, Any] | Callable[..., Any]


class Keys(TypedDict, total=False):
    """The same keys as `Settings`, with the types that a caller may give."""

    id: str | int | None
    columns: Mapping[str, str | float]
    eligible: str | Mapping[str, Any] | None
    offer: str | None
    benefit: str | float
    base: str | float | None
    base_offset: float | str
    group: str | Sequence[str] | None
    undeclared: Iterable[Any] | None
    qualified: str | None
    select: int | str | Mapping[str, int | str]
    alpha: float | str
    seed: int | None
    parity: Parity | Mapping[str, Any] | Sequence[Parity | Mapping[str, Any]]
    constraints: AnyConstraint | Sequence[AnyConstraint]
    include: Iterable[Any] | int
    exclude: Iterable[Any] | int
    decimal: Literal[".", ","] | None


Function = TypeVar("Function", bound=Callable[..., Any])


def showing_keys(function: Function) -> Function:
    """Spell out a function's `**keys` in its signature, for `help` and for notebooks."""
    own = signature(function)
    keys = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=..., annotation=kind)
        for name, kind in Keys.__annotations__.items()
    ]
    others = [p for p in own.parameters.values() if p.kind != Parameter.VAR_KEYWORD]
    vars(function)["__signature__"] = own.replace(parameters=[*others, *keys])
    return function


def salvage(keys: dict[str, Any], faults: Faults) -> tuple[Settings, dict[str, list[int]]]:
    """The valid settings among `keys`, so that the data can be checked in the same pass.

    Also gives the position that each surviving rule had in its list.
    """
    keys = keys | {name: several(keys[name]) for name in ("parity", "constraints") if name in keys}
    with faults.at():
        settings = Settings(**keys)
        return settings, {
            name: list(range(len(keys.get(name, ())))) for name in ("parity", "constraints")
        }
    wrong = {fault.key[:2] for fault in faults}
    valid = {
        name: value for name, value in keys.items() if all(key[:1] != (name,) for key in wrong)
    }
    kept = {}
    for name in ("parity", "constraints"):
        usable = {
            i: _stand_in(name, rule) if (name, i) in wrong else rule
            for i, rule in enumerate(keys.get(name, ()))
        }
        kept[name] = [i for i, rule in usable.items() if rule is not None]
        valid[name] = [usable[i] for i in kept[name]]
    return Settings(**{"select": 0, "alpha": 0} | valid), kept


def _stand_in(kind: str, faulty: Any) -> Parity | Limit | None:
    """A valid rule that reads the same columns as a faulty one, so that they are checked too."""
    keys = faulty if isinstance(faulty, Mapping) else {}
    with suppress(InputError):
        if kind == "parity":
            return Parity("selection_rate", tolerance=1, by=keys["by"]) if "by" in keys else None
        return Limit(
            max=0, **{k: keys[k] for k in ("sum", "mean", "where", "per", "within") if k in keys}
        )
    return None
