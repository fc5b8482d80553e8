"""The values that the keys of an instance take, checked and in their one form."""

import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator, WrapValidator

from fairopt import rules
from fairopt.errors import Faults, InputError
from fairopt.inputs.spec import (
    Frozen,
    Ids,
    Label,
    Name,
    Spec,
    json_types,
    number,
    several,
    share,
    show,
)
from fairopt.inputs.where import Conditions
from fairopt.problem.eligibility import Requirement
from fairopt.problem.quotas import as_limits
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
    if isinstance(value, Requirement):
        return (value,)
    if isinstance(value, list | tuple):
        return _requirements(value) or None
    if (
        isinstance(value, Mapping)
        and isinstance(value.get("where"), Mapping)
        and not {"min", "max", "has", "is"} & set(value["where"])
    ):
        raise ValueError("an entry with where belongs in a list: put a dash before it")
    return value if isinstance(value, str) and value else as_conditions(value)


def _requirements(entries: Any) -> tuple[Requirement, ...]:
    """Text alone is a test."""
    faults, found = Faults(), []
    for i, entry in enumerate(entries):
        with faults.at(i):
            if not isinstance(entry, Requirement | Mapping | str):
                raise InputError(f"expected a test or a where, not {show(entry)}")
            keys: dict[Any, Any] = {"test": entry} if isinstance(entry, str) else dict(entry)
            found.append(Requirement(**{str(key): value for key, value in keys.items()}))
    faults.raise_any()
    return tuple(found)


def _offer(value: Any, as_name: Any) -> Any:
    if isinstance(value, Mapping):
        raise ValueError("this key names a column; to state what each offer is, use the key offers")
    return as_name(value)


def _words(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"expected some words, not {show(value)}")
    return value


def _undeclared(value: Any) -> tuple[Any, ...] | None:
    if not all(isinstance(label, str | int | float) for label in several(value)):
        raise ValueError("expected a list of labels, which may be empty")
    return None if value is None else several(value)


def _include(value: Any, as_ids: Any) -> Any:
    if not isinstance(value, Mapping):
        return as_ids(value)
    return Frozen((i, _offers_named(offers)) for i, offers in value.items())


def _offers_named(value: Any) -> Any:
    """One offer, several of which any will do, or None for any at all."""
    if isinstance(value, str | int | float | None):
        return value
    offers = tuple(value) if isinstance(value, list | tuple) else ()
    if offers and all(isinstance(offer, str | int | float) for offer in offers):
        return offers
    raise ValueError("expected ids, or each id with an offer or a list of offers")


Benefit = Annotated[Any, PlainValidator(_benefit), json_types("string", "number")]
Columns = Annotated[
    dict[str, Annotated[str, PlainValidator(_formula), json_types("string", "number")]],
    AfterValidator(Frozen),
]
Offer = Annotated[Name, WrapValidator(_offer)]
Offers = Annotated[dict[Label, Columns], AfterValidator(Frozen)]
Eligible = Annotated[Conditions, WrapValidator(_eligible), json_types("string", "object", "array")]
Quotas = Annotated[Any, PlainValidator(as_limits), json_types("string", "array", "null")]
Wording = Annotated[
    dict[Label, Annotated[str, PlainValidator(_words), json_types("string", "number", "boolean")]],
    AfterValidator(Frozen),
]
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
