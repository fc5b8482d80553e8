"""Resource constraints: budgets, quotas and standards."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from fairopt import tuning
from fairopt.errors import Faults, Key
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Amount, Frozen, Name, Names, several, share
from fairopt.inputs.table import Table
from fairopt.inputs.where import Between, Conditions, matches, range_text
from fairopt.maths.numbers import Mask, Numbers, fraction
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Check, Constraint, Rule
from fairopt.rules.tally import Pick, Tally
from fairopt.summary import count


class Limit(Constraint):
    """Bound the number of people selected, or the `sum` or `mean` of a column over them."""

    sum: Name | None = Field(default=None, description="Bound the total of this column.")
    mean: Name | None = Field(default=None, description="Bound the average of this column.")
    where: Conditions = Field(
        default_factory=Frozen, description="Count only people with these values."
    )
    per: Names = Field(default=None, description="Apply the bound to each value of this column.")
    min: Amount | None = Field(
        default=None, description="The least: a number, or a share such as 20%."
    )
    max: Amount | None = Field(
        default=None, description="The most: a number, or a share such as 20%."
    )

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
    def is_share(self) -> bool:
        return share(self.min) is not None or share(self.max) is not None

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
        faults, weight, labels = Faults(), None, Labels.alike(len(table))
        inside: Mask | bool = not self.where  # nobody, should the conditions be faulty
        with faults.at("where"):
            if self.where:
                inside = np.logical_and.reduce(list(matches(table, self.where).values()))
        with faults.at("mean" if self.sum is None else "sum"):
            if self.column is not None:
                weight = table.numbers(self.column, needed=self.is_share or inside)
        with faults.at("per"):
            if self.per is not None:
                labels = table.labels(self.per, needed=inside)
        faults.raise_any()
        part, size = labels.codes, len(labels)
        people, total = Tally(part, size), Tally(part, size, weight)
        if not isinstance(inside, bool):
            people = Tally(part, size, Numbers(inside.astype(float)))
            total = Tally(part, size, weight.only(inside) if weight else None)
        tallies = total if weight else people, people, Tally.total(len(table), weight)
        name = str(self.name or self.subject)
        return LimitRule(name, key, self, *tallies, labels, self._blanks(table))

    def _blanks(self, table: Table) -> dict[Any, int]:
        """How many rows each condition on labels leaves out for being blank."""
        columns = [column for column, wanted in self.where.items() if isinstance(wanted, tuple)]
        every = {column: table.labels(column, needed=False) for column in columns}
        return {c: int(g.sizes[g.blank].sum()) for c, g in every.items() if g.blank.any()}


@dataclass(frozen=True, eq=False)
class LimitRule(Rule):
    """`total` is bounded as it is, as a mean over `people`, or as a share of `overall`."""

    limit: Limit
    total: Tally
    people: Tally
    overall: Tally
    labels: Labels  # of the sums; those with a blank label have no bound
    blanks: dict[Any, int]

    @property
    def requires(self) -> str:
        return f"{self.limit.subject} {range_text(self.limit.min, self.limit.max)}"

    @cached_property
    def ends(self) -> dict[str, tuple[Fraction, Tally | None]]:
        """For min and max, the bound and what `total` is divided by before the comparison."""
        divisor = None if self.limit.mean is None else self.people
        return {
            end: (fraction(value), divisor)
            if (part := share(value)) is None
            else (part, self.overall)
            for end in ("min", "max")
            if (value := getattr(self.limit, end)) is not None
        }

    @cached_property
    def _rows_of_end(self) -> dict[str, Rows]:
        """min ≤ total ≤ max, or for a mean or a share, total − bound · divisor on one side of 0."""
        labels = None if self.limit.per is None else self.labels
        plain = {end: bound for end, (bound, divisor) in self.ends.items() if not divisor}
        family = Rows(self.name, [(1, self.total)], *self._bounds(plain), labels=labels)
        rows = dict.fromkeys(plain, family)
        for end, (bound, divisor) in self.ends.items():
            if divisor:
                terms: list[tuple[Any, Tally]] = [(1, self.total), (-bound, divisor)]
                suffix = (end,) * (len(self.ends) > 1)
                bounds = self._bounds({end: Fraction(0)})
                rows[end] = Rows(self.name, terms, *bounds, labels=labels, suffix=suffix)
        return rows

    def _bounds(self, ends: dict[str, Fraction]) -> tuple[Any, Any]:
        def bound(end: str, none: float) -> Any:
            value: Any = ends.get(end, none)
            return np.where(self.labels.blank, none, value) if self.labels.blank.any() else value

        return bound("min", -math.inf), bound("max", math.inf)

    def state(self) -> list[Rows]:
        return list(dict.fromkeys(self._rows_of_end.values()))

    def reached(self, pick: Pick, end: str) -> float:
        """The value nearest to breaking `end`; NaN for a mean or a share of nobody."""
        divisor, total = self.ends[end][1], pick.totals(self.total)[0]
        below = np.ones(1) if divisor is None else pick.totals(divisor)[0]
        values = (total / np.where(below == 0, np.nan, below))[~self.labels.blank]
        if np.isnan(values).all():
            return math.nan
        return float(np.nanmin(values) if end == "min" else np.nanmax(values))

    def check(self, pick: Pick) -> Check:
        met, checks = not any(len(rows.broken(pick)) for rows in self.rows), []
        for end, (bound, _) in self.ends.items():
            value = self.reached(pick, end)
            slack = value - float(bound) if end == "min" else float(bound) - value
            if abs(slack) < tuning.FLOAT_NOISE * abs(value):
                slack = 0.0
            checks.append(Check(self.name, self.requires, value, slack, met))
        return min(checks, key=lambda check: check.slack)

    def notes(self) -> list[str]:
        return [
            f"{self.name} does not count {count(rows, 'row', 'rows')} with a blank {column}."
            for column, rows in self.blanks.items()
        ]
