"""Resource constraints: budgets, quotas and standards."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator, model_validator

from fairopt.errors import Faults, InputError, Key, nearest
from fairopt.maths.numbers import Mask, fraction
from fairopt.problem.rows import Numbers, Pick, Rows, Tally
from fairopt.problem.rule import Check, Rule
from fairopt.problem.spec import Amount, Name, Names, Number, Spec, json_types, several, share
from fairopt.problem.table import YES_NO, Table


class Between(Spec):
    """An inclusive range of numbers."""

    min: Number | None = None
    max: Number | None = None

    def __str__(self) -> str:
        return _range_text(self.min, self.max)


def _range_text(least: Any, most: Any) -> str:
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


class Limit(Spec):
    """Bound the number of people selected, or the `sum` or `mean` of a column over them."""

    name: Name | None = Field(None, description="What results call the rule.")
    sum: Name | None = Field(None, description="Bound the total of this column.")
    mean: Name | None = Field(None, description="Bound the average of this column.")
    where: dict[Name, Condition] = Field({}, description="Count only people with these values.")
    per: Names = Field(None, description="Apply the bound to each value of this column.")
    min: Amount | None = Field(None, description="The least: a number, or a share such as 20%.")
    max: Amount | None = Field(None, description="The most: a number, or a share such as 20%.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        ends = [end for end in (self.min, self.max) if end is not None]
        shares = [part for end in ends if (part := share(end)) is not None]
        if not ends:
            raise ValueError("give min, max or both")
        if self.sum is not None and self.mean is not None:
            raise ValueError("give sum or mean, not both")
        if shares and (self.mean is not None or not (self.where or self.per is not None)):
            raise ValueError("a share needs where or per, and applies to a count or a sum")
        values = shares or list(map(fraction, ends))
        if len(values) == 2 and values[0] > values[1]:
            raise ValueError(f"min {self.min} is above max {self.max}")
        if self.sum is self.mean is None:
            for end in ends:
                if share(end) is None and 0 < end < 1:
                    raise ValueError(
                        f"{end} is no number of people; for a share write {100 * end:g}%"
                    )
        return self

    @property
    def column(self) -> Any:
        return self.mean if self.sum is None else self.sum

    @property
    def subject(self) -> str:
        words = [
            "count"
            if self.column is None
            else f"{'mean' if self.sum is None else 'sum'} of {self.column}"
        ]
        conditions = [
            f"{column} {wanted}"
            if isinstance(wanted, Between)
            else f"{column} is {' or '.join(map(str, wanted))}"
            for column, wanted in self.where.items()
        ]
        if conditions:
            words.append(f"where {' and '.join(conditions)}")
        if self.per is not None:
            words.append(f"per {' × '.join(map(str, several(self.per)))}")
        return " ".join(words)

    def apply(self, key: Key, table: Table) -> "LimitRule":
        faults, weight, inside = Faults(), None, None
        part, size = np.zeros(len(table), np.int8), 1
        with faults.at("mean" if self.sum is None else "sum"):
            weight = None if self.column is None else table.numbers(self.column)
        with faults.at("per"):
            if self.per is not None:
                labels = table.labels(self.per)
                part, size = labels.codes, len(labels)
        for column, wanted in self.where.items():
            with faults.at("where", column):
                matches = _matches(table, column, wanted)
                inside = matches if inside is None else inside & matches
        faults.raise_any()
        people = Tally(part, size, None if inside is None else Numbers(inside.astype(float)))
        total = people if weight is None else Tally(part, size, _only(weight, inside))
        whole = Tally(np.zeros(len(table), np.int8), 1, weight)
        return LimitRule(str(self.name or self.subject), key, self, total, people, whole)


def _only(numbers: Numbers, inside: Mask | None) -> Numbers:
    if inside is None:
        return numbers
    typed = None if numbers.typed is None else numbers.typed.astype("str").where(inside, "0")
    return Numbers(np.where(inside, numbers.values, 0), typed)


def _matches(table: Table, column: Any, wanted: Between | tuple) -> Mask:
    if isinstance(wanted, Between):
        values = table.numbers(column).values
        least = -math.inf if wanted.min is None else float(wanted.min)
        return (least <= values) & (
            values <= (math.inf if wanted.max is None else float(wanted.max))
        )
    labels = table.labels(column)
    text, found, unknown = pd.Index(labels.text).str.lower(), np.zeros(len(labels), bool), []
    for value in wanted:
        word = str(value).strip().lower()
        same = text == word
        if not same.any():  # 1, 1.0, true and yes are one value
            same = np.array([_meaning(name) == _meaning(word) for name in text])
        if not same.any():
            cause = f"nobody has {value!r} in column {column!r}"
            unknown.append(cause + nearest(value, labels.text[:10_000]))
        found |= same
    if unknown:
        raise InputError(*unknown)
    return found[labels.codes]


def _meaning(word: str) -> Any:
    with suppress(ValueError):
        return float(word)
    return YES_NO.get(word, word) if len(word) > 1 else word


@dataclass(frozen=True, eq=False)
class LimitRule(Rule):
    """`total` is bounded as it is, as a mean over `people`, or as a share of `whole`."""

    limit: Limit
    total: Tally
    people: Tally
    whole: Tally

    @cached_property
    def ends(self) -> dict[str, tuple[Fraction, Tally | None]]:
        """For min and max, the bound and what `total` is divided by before the comparison."""
        divisor = None if self.limit.mean is None else self.people
        return {
            end: (fraction(value), divisor)
            if (part := share(value)) is None
            else (part, self.whole)
            for end in ("min", "max")
            if (value := getattr(self.limit, end)) is not None
        }

    @cached_property
    def _rows(self) -> list[Rows]:
        rows = []
        for end, (bound, divisor) in self.ends.items():
            terms: list[tuple[Any, Tally]] = [(1, self.total)]
            if divisor:
                terms, bound = [*terms, (-bound, divisor)], Fraction(0)
            lower, upper = (bound, math.inf) if end == "min" else (-math.inf, bound)
            rows.append(Rows(f"{self.name}, {end}", terms, lower, upper))
        return rows

    def rows(self) -> list[Rows]:
        return self._rows

    def reached(self, pick: Pick, end: str) -> float:
        """The value nearest to breaking `end`; NaN for a mean or a share of nobody."""
        divisor, total = self.ends[end][1], pick.totals(self.total)[0]
        below = np.ones(1) if divisor is None else pick.totals(divisor)[0]
        values = total / np.where(below == 0, np.nan, below)
        if np.isnan(values).all():
            return math.nan
        return float(np.nanmin(values) if end == "min" else np.nanmax(values))

    def check(self, pick: Pick) -> Check:
        requires = f"{self.limit.subject} {_range_text(self.limit.min, self.limit.max)}"
        checks = []
        for (end, (bound, _)), rows in zip(self.ends.items(), self._rows):
            value, met = self.reached(pick, end), not len(rows.broken(pick))
            slack = value - float(bound) if end == "min" else float(bound) - value
            if abs(slack) < 1e-13 * abs(value):  # rounding only
                slack = 0.0
            checks.append(Check(self.name, requires, value, slack, met))
        return min(checks, key=lambda check: (check.met, check.slack))
