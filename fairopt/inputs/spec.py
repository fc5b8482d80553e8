"""The kinds of value that settings take, from Python or as the text of a YAML file."""

import math
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, WithJsonSchema

from fairopt.errors import Fault, InputError, nearest
from fairopt.maths.numbers import fraction

NUMBER = re.compile(r"[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,3})?", re.ASCII)
LARGEST = 1e100


class Frozen(dict):
    """A dict that cannot change."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("settings cannot change; call replace(...) with new ones")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple:
        return Frozen, (dict(self),)


class Spec(BaseModel):
    """Settings that cannot change, and that refuse unknown keys with an `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise InputError(*self._faults(error)) from None

    @classmethod
    def _faults(cls, error: ValidationError) -> Iterator[Fault]:
        for detail in error.errors():
            key, cause = detail["loc"], detail.get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                yield from (Fault(inner.cause, key + inner.key) for inner in cause.faults)
            elif detail["type"] == "extra_forbidden":
                hint = nearest(key[-1], cls.model_fields)
                hint = "; write numbers without commas" if str(key[-1]).isdigit() else hint
                yield Fault("unknown key" + hint, key)
            elif detail["type"] == "missing":
                yield Fault(f"missing. {cls.model_fields[str(key[-1])].description}", key)
            elif detail["type"] in ("model_type", "dict_type"):
                yield Fault(f"expected keys with values, not {show(detail['input'])}", key)
            else:
                yield Fault(str(cause or f"{detail['msg']}, not {show(detail['input'])}"), key)

    def keys_given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}

    def replace(self, /, **changes: Any) -> Self:
        return type(self)(**self.keys_given() | changes)


def show(value: Any) -> str:
    """A value for a message. Nested values can be huge, so only their kind is named."""
    if is_array(value):
        return "an array"
    if isinstance(value, Mapping | list | tuple):
        return "keys with values" if isinstance(value, Mapping) else "a list"
    return "nothing" if value is None else f"{value!r:.60}"


def number(value: Any) -> int | float | Decimal | Fraction:
    """A finite number, as a float only where that loses nothing of what was typed."""
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,40}/[1-9]\d{0,40}", value, re.ASCII):
        value = Fraction(value)
    elif isinstance(value, str) and NUMBER.fullmatch(text := value.strip().replace("_", "")):
        value = Decimal(text)
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise ValueError(f"expected a number such as 1250.5, not {show(value)}")
    size: Any = abs(value.item() if isinstance(value, np.generic) else value)
    if value != value or size >= LARGEST:
        raise ValueError(f"expected a finite number below {LARGEST:g}, not {value}")
    exact = fraction(value)
    if exact.denominator == 1:
        return int(exact)
    if fraction(float(exact)) == exact:
        return float(exact)
    return value if isinstance(value, Decimal) else exact


def share(value: Any) -> Fraction | None:
    """The fraction that "25%" stands for; None for anything without a percent sign."""
    if not (isinstance(value, str) and value.rstrip().endswith("%")):
        return None
    percent = fraction(number(value.rstrip()[:-1]))
    if not 0 <= percent <= 100:
        raise ValueError(f"a share lies between 0% and 100%, not {value}")
    return percent / 100


def amount(value: Any) -> Any:
    return number(value) if share(value) is None else value.strip()


def _proportion(value: Any) -> Any:
    part = share(value)
    result = number(value if part is None else part)
    if not 0 <= result <= 1:
        raise ValueError(f"expected a number from 0 to 1, or a share such as 5%, not {value}")
    return result


def _whole(value: Any) -> int:
    if not isinstance(result := number(value), int) or result < 0:
        raise ValueError(f"expected a whole number, 0 or more, not {value}")
    return result


def checked_alpha(value: Any) -> float:
    if isinstance(value, str | float) and str(value).lower() in ("inf", ".inf", "infinity"):
        return math.inf
    if not 0 <= (result := float(number(value))) <= 1e6:
        raise ValueError(f"expected a number from 0 to 1e6, or inf for leximin, not {value}")
    return result


def is_array(value: Any) -> bool:
    """Whether it holds the values of a column. An Index is a list of names."""
    return hasattr(value, "__array__") and not isinstance(value, np.generic | pd.Index)


def _label(value: Any) -> Any:
    if not isinstance(value, str | numbers.Integral) or value == "":
        raise ValueError(f"expected a name, not {show(value)}")
    return value


def _name(value: Any) -> Any:
    return value if is_array(value) else _label(value)


def several(value: Any) -> tuple[Any, ...]:
    """One value or many, as a tuple."""
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping | BaseModel)
    return tuple(value) if many else () if value is None else (value,)


def _names(value: Any) -> Any:
    names = (value,) if is_array(value) else tuple(map(_name, several(value)))
    return names[0] if len(names) == 1 else names or None


def _ids(value: Any) -> tuple[Any, ...]:
    for item in (ids := several(value)):
        if isinstance(item, (dict, list)) or item is None:
            raise ValueError(f"expected ids, not {show(item)}")
    return ids


def json_types(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


Number = Annotated[Any, PlainValidator(number), json_types("number", "string")]
Proportion = Annotated[Any, PlainValidator(_proportion), json_types("number", "string")]
Whole = Annotated[int, PlainValidator(_whole), json_types("integer")]
Alpha = Annotated[float, PlainValidator(checked_alpha), json_types("number", "string")]
Label = Annotated[Any, PlainValidator(_label), json_types("string", "integer")]
Name = Annotated[Any, PlainValidator(_name), json_types("string", "integer")]
Names = Annotated[Any, PlainValidator(_names), json_types("string", "array", "null")]
Ids = Annotated[tuple, PlainValidator(_ids), json_types("array", "string", "integer", "null")]
