"""Resource constraints: budgets, quotas and standards."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from fairopt.errors import Faults, Key
from fairopt.maths.numbers import Mask, fraction
from fairopt.problem.labels import Labels
from fairopt.problem.rows import Numbers, Pick, Rows, Tally
from fairopt.problem.rule import Check, Rule
from fairopt.problem.spec import Amount, Name, Names, Spec, several, share
from fairopt.problem.table import Table
from fairopt.problem.where import Between, Condition, matches, range_text
from fairopt.summary import count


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
        faults, weight, labels = Faults(), None, Labels.alike(len(table))
        inside: Mask | bool = not self.where  # nobody, should the conditions be faulty
        with faults.at("where"):
            if self.where:
                inside = np.logical_and.reduce(list(matches(table, self.where).values()))
        with faults.at("mean" if self.sum is None else "sum"):
            if self.column is not None:
                of_everyone = share(self.min) is not None or share(self.max) is not None
                weight = table.numbers(self.column, needed=of_everyone or inside)
        with faults.at("per"):
            if self.per is not None:
                labels = table.labels(self.per, needed=inside)
        faults.raise_any()
        part, size = labels.codes, len(labels)
        people, total = Tally(part, size), Tally(part, size, weight)
        if not isinstance(inside, bool):
            people = Tally(part, size, Numbers(inside.astype(float)))
            total = Tally(part, size, weight.only(inside) if weight else None)
        whole = Tally(np.zeros(len(table), np.int8), 1, weight)
        tallies = total if weight else people, people, whole
        name = str(self.name or self.subject)
        return LimitRule(name, key, self, *tallies, ~labels.blank, self._blanks(table))

    def _blanks(self, table: Table) -> dict[Any, int]:
        """How many rows each condition on labels leaves out for being blank."""
        columns = [column for column, wanted in self.where.items() if isinstance(wanted, tuple)]
        every = {column: table.labels(column, needed=False) for column in columns}
        return {c: int(g.sizes[g.blank].sum()) for c, g in every.items() if g.blank.any()}


@dataclass(frozen=True, eq=False)
class LimitRule(Rule):
    """`total` is bounded as it is, as a mean over `people`, or as a share of `whole`."""

    limit: Limit
    total: Tally
    people: Tally
    whole: Tally
    bounded: Mask  # which of the sums
    blanks: dict[Any, int]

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
            bounds: Any = bound
            if not self.bounded.all():
                bounds = np.where(self.bounded, bounds, -math.inf if end == "min" else math.inf)
            lower, upper = (bounds, math.inf) if end == "min" else (-math.inf, bounds)
            rows.append(Rows(f"{self.name}, {end}", terms, lower, upper))
        return rows

    def rows(self) -> list[Rows]:
        return self._rows

    def reached(self, pick: Pick, end: str) -> float:
        """The value nearest to breaking `end`; NaN for a mean or a share of nobody."""
        divisor, total = self.ends[end][1], pick.totals(self.total)[0]
        below = np.ones(1) if divisor is None else pick.totals(divisor)[0]
        values = (total / np.where(below == 0, np.nan, below))[self.bounded]
        if np.isnan(values).all():
            return math.nan
        return float(np.nanmin(values) if end == "min" else np.nanmax(values))

    def check(self, pick: Pick) -> Check:
        requires = f"{self.limit.subject} {range_text(self.limit.min, self.limit.max)}"
        checks = []
        for (end, (bound, _)), rows in zip(self.ends.items(), self._rows):
            value, met = self.reached(pick, end), not len(rows.broken(pick))
            slack = value - float(bound) if end == "min" else float(bound) - value
            if abs(slack) < 1e-13 * abs(value):  # rounding only
                slack = 0.0
            checks.append(Check(self.name, requires, value, slack, met))
        return min(checks, key=lambda check: (check.met, check.slack))

    def notes(self) -> list[str]:
        return [
            f"{self.name} does not count {count(rows, 'row', 'rows')} with a blank {column}."
            for column, rows in self.blanks.items()
        ]
