"""A `Limit` applied to the candidates.

min ≤ Σ wᵢ·xᵢ ≤ max                    for a count (w = 1) or a sum
Σ wᵢ·xᵢ − bound · Σ dᵢ·xᵢ ≥ 0, or ≤ 0    for a mean (d counts people) or a share (d is the whole)
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.inputs.labels import Labels
from fairopt.inputs.words import AS_NAMED, Words
from fairopt.maths.numbers import Floats, Ints
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Check, Rule
from fairopt.rules.tally import Pick, Tally


class Bound(NamedTuple):
    """A min or a max on some of the sums (None: on all), each divided by any `divisor`.

    `label` is its key in a mapping of bounds.
    """

    end: str
    value: Fraction
    divisor: Tally | None
    sums: Ints | None
    label: str | None

    @property
    def sign(self) -> int:
        return 1 if self.end == "max" else -1


@dataclass(frozen=True, eq=False)
class LimitRule(Rule):
    """`total` has a sum for each of the `labels`, which lies in the stratum `shared`."""

    limit: Any
    total: Tally
    bounds: tuple[Bound, ...]
    labels: Labels | None
    shared: Ints | None
    remarks: tuple[str, ...]
    called: Words

    @property
    def requires(self) -> str:
        return self.limit.stated(AS_NAMED)

    @property
    def words(self) -> str:
        return self.limit.stated(self.called)

    @property
    def has_own_name(self) -> bool:
        return self.limit.name is not None

    @property
    def topic(self) -> str:
        if not self.has_own_name:
            return self.limit.topic(self.called)
        if self.limit.sum is None:
            return super().topic
        return f"{super().topic} on the total {self.called.column(self.limit.sum)}"

    def state(self) -> list[Rows]:
        where: Any = {"labels": self.labels, "shared": self.shared}
        plain = [bound for bound in self.bounds if not bound.divisor]
        families = [Rows(self.name, [(1, self.total)], *self._ends(plain), **where)] * bool(plain)
        divided = defaultdict(list)
        for bound in self.bounds:
            if bound.divisor:
                divided[bound.end, bound.value, bound.divisor].append(
                    bound._replace(value=Fraction(0))
                )
        both_ends = len({bound.end for bound in self.bounds}) > 1
        for (end, value, divisor), bounds in divided.items():
            terms: list[tuple[Any, Tally]] = [(1, self.total), (-value, divisor)]
            families.append(
                Rows(self.name, terms, *self._ends(bounds), suffix=(end,) * both_ends, **where)
            )
        return families

    def _ends(self, bounds: Iterable[Bound]) -> tuple[Any, Any]:
        """The lower and the upper bounds of the rows."""
        ends: dict[str, Any] = {"min": -math.inf, "max": math.inf}
        for end, value, _, sums, _ in bounds:
            if sums is None:
                ends[end] = value
            else:
                if not np.ndim(ends[end]):
                    ends[end] = np.full(self.total.size, ends[end], object)
                ends[end][sums] = value
        return ends["min"], ends["max"]

    def values(self, pick: Pick, divisor: Tally | None) -> Floats:
        """Each sum, mean or share; NaN for a mean or a share of nobody."""
        total = pick.totals(self.total)[0]
        if divisor is None:
            return total
        below = pick.totals(divisor)[0]
        below = below[self.shared] if 1 < divisor.size < self.total.size else below
        return total / np.where(below == 0, np.nan, below)

    def reached(self, pick: Pick, bound: Bound) -> float:
        """The value nearest to breaking a bound; NaN if there is none."""
        values = self.values(pick, bound.divisor)[slice(None) if bound.sums is None else bound.sums]
        return bound.sign * float(np.fmax.reduce(bound.sign * values, initial=np.nan)) + 0.0

    def check(self, pick: Pick) -> Check:
        met, checks = not any(len(rows.broken(pick)) for rows in self.rows), []
        for bound in self.bounds:
            value = self.reached(pick, bound)
            slack = bound.sign * (float(bound.value) - value) + 0.0
            checks.append((0.0 if abs(slack) < tuning.FLOAT_NOISE * abs(value) else slack, value))
        slack, value = min(checks, key=lambda check: (math.isnan(check[0]), check[0]))
        return Check(self.name, self.requires, value, slack, met)

    def notes(self) -> list[str]:
        return [f"{self.name} {remark}." for remark in self.remarks]
