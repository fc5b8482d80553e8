"""Conditions on columns, which pick out some of the rows."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, PlainValidator

from fairopt.errors import Faults, InputError, nearest
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Frozen, Name, Number, Spec, json_types, several
from fairopt.inputs.table import YES_NO, Table
from fairopt.maths.numbers import Floats, Mask
from fairopt.summary import as_typed, spaced


class Between(Spec):
    """An inclusive range of numbers."""

    min: Number | None = None
    max: Number | None = None

    def holds(self, values: Floats) -> Mask:
        least = -math.inf if self.min is None else float(self.min)
        most = math.inf if self.max is None else float(self.max)
        return (least <= values) & (values <= most)

    def __str__(self) -> str:
        return range_text(self.min, self.max)


def range_text(least: Any, most: Any) -> str:
    return " and ".join(f"{s} {end}" for s, end in zip("≥≤", (least, most)) if end is not None)


def _condition(value: Any) -> Any:
    if isinstance(value, Mapping | Between):
        between = (
            value if isinstance(value, Between) else Between(**{str(k): value[k] for k in value})
        )
        if not str(between):
            raise ValueError("a range needs min, max or both")
        return between
    values = several(value)
    if not values or not all(map(np.isscalar, values)):
        raise ValueError("expected a value, a list of values, or a range with min or max")
    return values


Condition = Annotated[
    Any, PlainValidator(_condition), json_types("string", "number", "boolean", "array", "object")
]


Conditions = Annotated[dict[Name, Condition], AfterValidator(Frozen)]


def matches(table: Table, conditions: Mapping[Any, Between | tuple]) -> dict[Any, Mask]:
    """For each column, the rows that meet its condition.

    A blank is no label, so it matches none. Whether it lies in a range is unknown, which is an
    error unless another condition leaves the row out anyway.
    """
    faults, found = Faults(), {}
    for column, wanted in conditions.items():
        with faults.at(column):
            if isinstance(wanted, Between):
                values = table.numbers(column, needed=False).values
                found[column] = wanted.holds(values) | ~table.has_number(column)
            else:
                labels = table.labels(column, needed=False)
                found[column] = named(labels, wanted, table)[labels.codes]
    inside = np.logical_and.reduce(list(found.values()))
    for column in found:
        if isinstance(conditions[column], Between):
            with faults.at(column):
                table.numbers(column, needed=inside)
    faults.raise_any()
    return found


def named(labels: Labels, values: Iterable[Any], table: Table | None = None) -> Mask:
    """Which labels the values mean. It is an error if no row has one, eligible or not."""
    text, found, unknown = pd.Index(labels.text).str.lower(), np.zeros(len(labels), bool), []
    for value in values:
        word = " / ".join(map(str, several(value))).strip().lower()
        same = text == word
        if not same.any():  # 1, 1.0, true and yes are one value
            same = np.array([_meaning(name) == _meaning(word) for name in text])
        if not same.any() and table is not None and table.whole is not None:
            named(table.whole.view().labels(labels.names.names, needed=False), [value])
        elif not same.any():
            cause = f"nobody has {value!r} in column {labels.title!r}"
            unknown.append(cause + nearest(value, filter(None, labels.text[:10_000])))
        found |= same
    if unknown:
        raise InputError(*unknown)
    return found


def _meaning(word: str) -> Any:
    with suppress(ValueError):
        return float(word)
    return YES_NO.get(word, word) if len(word) > 1 else word


def in_words(column: Any, wanted: Between | tuple) -> str:
    """Such as "gpa is at least 3"."""
    if isinstance(wanted, tuple):
        words = ({True: "yes", False: "no"}[v] if isinstance(v, bool) else str(v) for v in wanted)
        return f"{spaced(column)} is {' or '.join(words)}"
    ends = {"at least": wanted.min, "at most": wanted.max}
    bounds = (f"{word} {as_typed(end)}" for word, end in ends.items() if end is not None)
    return f"{spaced(column)} is {' and '.join(bounds)}"
