"""The keywords of `Problem`, which are also the keys of an instance file."""

import math
import os
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from inspect import Parameter, signature
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np
import pandas as pd
from pydantic import Field, create_model

from fairopt.errors import Faults, InputError
from fairopt.inputs.dates import Order
from fairopt.inputs.spec import Alpha, Frozen, Ids, Name, Names, Number, Spec, Whole, several, share
from fairopt.problem import values
from fairopt.problem.candidates import AnyTable
from fairopt.rules.custom import CustomRule
from fairopt.rules.limit import Limit
from fairopt.rules.parity import Parity
from fairopt.rules.rule import Constraint

type Column = str | int | np.ndarray | pd.Series
Formulas = Mapping[str, Column | float]
AnyParity = Parity | Mapping[str, Any]
AnyConstraint = Constraint | CustomRule | Mapping[str, Any] | Callable[..., Any]
Mark = Literal[".", ","]


class Setting(NamedTuple):
    """How a key's value is checked, what it is for, and its default, unless it is required."""

    kind: Any
    description: str
    default: Any = ...

    @property
    def field(self) -> Any:
        if self.default == {}:
            return Field(default_factory=Frozen, description=self.description)
        return Field(self.default, description=self.description)


class Keys(TypedDict, total=False):
    """Every key, with the type that a caller may give."""

    id: Annotated[
        Column | None,
        Setting(Name | None, "The column of ids. Default: id, or the row number.", None),
    ]
    offers: Annotated[
        Mapping[Any, Formulas],
        Setting(values.Offers, "What each person may be offered, with its columns.", {}),
    ]
    columns: Annotated[Formulas, Setting(values.Columns, "Columns computed by formulas.", {})]
    eligible: Annotated[
        Column | Mapping[str, Any] | Sequence[Mapping[str, Any] | str] | None,
        Setting(
            values.Eligible | None, "A list of requirements, conditions, or a yes/no column.", None
        ),
    ]
    offer: Annotated[
        Column | None,
        Setting(values.Offer | None, "The column that tells an id's rows apart.", None),
    ]
    benefit: Annotated[
        Column | float,
        Setting(values.Benefit, "What selection adds: a column or a number.", "benefit"),
    ]
    base: Annotated[
        Column | float | None,
        Setting(values.Base | None, "Utility if not selected: a column or a number.", None),
    ]
    base_offset: Annotated[float | str, Setting(Number, "Added to every base.", 0)]
    group: Annotated[
        Column | Sequence[Column] | None,
        Setting(Names, "The column of groups, or columns to cross.", None),
    ]
    undeclared: Annotated[
        Iterable[Any] | None,
        Setting(values.Undeclared, "Labels that, like blanks, are no group.", None),
    ]
    qualified: Annotated[
        Column | None, Setting(Name | None, "A column of 0/1, yes/no or probabilities.", None)
    ]
    select: Annotated[
        int | str | Mapping[str, int | str],
        Setting(values.Select, "How many to select: 250, 25%, or {min: 0, max: 250}."),
    ]
    alpha: Annotated[
        float | str, Setting(Alpha, "Priority for the worse off, from 0 (none) to inf (leximin).")
    ]
    seed: Annotated[
        int | None, Setting(Whole | None, "For the lottery. Default: from all the ids.", None)
    ]
    parity: Annotated[
        AnyParity | Sequence[AnyParity],
        Setting(values.Parities, "Rates to keep alike across groups.", ()),
    ]
    constraints: Annotated[
        AnyConstraint | Sequence[AnyConstraint],
        Setting(values.Constraints, "Budgets, quotas and standards.", ()),
    ]
    quotas: Annotated[
        AnyTable | str | os.PathLike | None,
        Setting(values.Quotas, "A table with a row for each bound: feature, value, min, max.", ()),
    ]
    include: Annotated[
        Iterable[Any] | int,
        Setting(values.Include, "Ids that must be selected, or ids with offers.", ()),
    ]
    exclude: Annotated[Iterable[Any] | int, Setting(Ids, "Ids that must not be selected.", ())]
    decimal: Annotated[Mark | None, Setting(Mark | None, "The table's decimal mark.", None)]
    dates: Annotated[
        Order | None,
        Setting(Order | None, "Whether 01/02/2027 starts with the day or the month.", None),
    ]
    words: Annotated[
        Mapping[Any, str],
        Setting(values.Wording, "What letters, reports and plots call a column or a label.", {}),
    ]


_TYPES = {name: get_args(kind) for name, kind in Keys.__annotations__.items()}
_FIELDS: dict[str, Any] = {
    name: (setting.kind, setting.field) for name, (_, setting) in _TYPES.items()
}
_Fields: Any = create_model("Fields", __base__=Spec, **_FIELDS)


class Settings(_Fields):
    """Everything about a problem but its candidates."""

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


def showing_keys[Function: Callable[..., Any]](function: Function) -> Function:
    """Spell out a function's `**keys` in its signature, for `help` and for notebooks."""
    own = signature(function, annotation_format=Format.FORWARDREF)
    keys = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=..., annotation=kind)
        for name, (kind, _) in _TYPES.items()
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
