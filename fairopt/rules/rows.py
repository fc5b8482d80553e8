"""What a linear rule comes down to: bounds on sums over the selected choices."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fairopt.inputs.labels import Labels
from fairopt.maths.numbers import Floats, Ints, Mask, ranges
from fairopt.rules.tally import Pick, Tally


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Variables other than choices: the level of a parity band, or a user's own `variables`."""

    name: str
    lower: Floats
    upper: Floats
    integer: Mask
    variables: Sequence[Any] = ()
    labels: Sequence[str] = ()


class Link(NamedTuple):
    """How unknowns enter rows: a tally whose members are unknowns."""

    unknowns: Unknowns
    tally: Tally


@dataclass(frozen=True, eq=False)
class Rows:
    """A family of rows: lower ≤ Σ coefficient · tally (+ unknowns) ≤ upper.

    There is a row for each sum of the first tally. A later tally with fewer sums is shared: row i
    has its sum `shared[i]`, or its only one. A bound is one number or an array of them, exact (an
    int or a Fraction), and infinite where there is none. In the Pyomo model, a row is
    `component[name, its label, *suffix]`.
    """

    name: str
    terms: Sequence[tuple[Fraction | int, Tally]]
    lower: Any = -math.inf
    upper: Any = math.inf
    link: Link | None = None
    labels: Labels | None = None
    suffix: tuple[str, ...] = ()
    component: Literal["places", "parity", "limits", "one_offer"] = "limits"
    shared: Ints | None = None

    def sums_of(self, tally: Tally) -> Ints:
        """For each row, which of a tally's sums it has."""
        if tally.size == self.size:
            return np.arange(self.size)
        return np.zeros(self.size, np.intp) if self.shared is None else self.shared

    def index(self, row: int) -> tuple[Any, ...]:
        if self.component == "one_offer" and self.labels:
            return (self.labels.names[row],)
        label = (self.labels.text[row],) if self.labels else (row,) * (self.size > 1)
        return self.name, *label, *self.suffix

    @property
    def size(self) -> int:
        return self.terms[0][1].size

    @property
    def only_counts(self) -> bool:
        return all(tally.only_counts and tally.member is None for _, tally in self.terms)

    @property
    def defines_cells(self) -> bool:
        """Whether the rows only count, in parts that are large: groups, not households."""
        return self.only_counts and self.terms[0][1].coarse

    @property
    def integral(self) -> bool:
        """Whether each row is a plain sum of integers."""
        (coefficient, tally), *others = self.terms
        return coefficient == 1 and tally.integral and not others and self.link is None

    @cached_property
    def exact_bounds(self) -> tuple[np.ndarray, ...]:
        return tuple(
            np.broadcast_to(np.array(b, object), self.size) for b in (self.lower, self.upper)
        )

    @cached_property
    def bounds(self) -> tuple[Floats, ...]:
        """The bounds as floats, rounded inward to integers where the rows are integral."""

        def floats(bound: Any, inward: Any) -> Floats:
            exact = np.atleast_1d(np.array(bound, object))
            rounded = [inward(b) if self.integral and abs(b) != math.inf else b for b in exact]
            return np.broadcast_to(np.array(rounded, float), self.size)

        return floats(self.lower, math.ceil), floats(self.upper, math.floor)

    def activity(self, *picks: Pick) -> tuple[Floats, Floats]:
        """The rows' values without unknowns, and a bound on the rounding in each."""
        value, noise = np.zeros(self.size), np.zeros(self.size)
        for pick in picks:
            for coefficient, tally in self.terms:
                total, rounding = pick.totals(tally)
                if 1 < tally.size < self.size:
                    total, rounding = total[self.shared], rounding[self.shared]
                value += float(coefficient) * total
                if not self.integral:
                    noise += abs(float(coefficient)) * (rounding + 1e-15 * abs(total))
        return value, noise

    def room(self, *picks: Pick) -> tuple[Floats, Floats]:
        """The least and the most that may be added to the picks. Rounding can only widen that."""
        (used, noise), (lower, upper) = self.activity(*picks), self.bounds
        return lower - used - noise, upper - used + noise

    def exact_activity(self, rows: Ints, *picks: Pick) -> np.ndarray:
        parts = (c * p.exact(t, self.sums_of(t)[rows]) for c, t in self.terms for p in picks)
        return sum(parts, np.zeros(len(rows), object))

    def entries(self, choices: Ints) -> tuple[Ints, Ints, Floats]:
        """The matrix for distinct `choices`: each entry's row, position among them, and weight."""
        parts = []
        for coefficient, tally in self.terms:
            entry, position = tally.entries(choices)
            row, weight = tally.part[entry], float(coefficient) * tally.weights(entry)
            if tally.size < self.size:
                entry, row = np.nonzero(row[:, None] == self.sums_of(tally))
                position, weight = position[entry], weight[entry]
            parts.append((row, position, weight))
        row, position, weight = map(np.concatenate, zip(*parts))
        return row, position, weight

    def allow(self, pick: Pick, leaving: Ints, entering: Ints) -> Mask:
        """Which single swaps surely keep to the rows, which `pick` meets."""
        choices, member = np.unique(np.concatenate([leaving, entering]), return_inverse=True)
        row, position, weight = self.entries(choices)
        by_person, sizes = np.argsort(position), np.bincount(position, minlength=len(choices))
        move = np.repeat(np.arange(len(member)), sizes[member])
        entry = by_person[ranges((np.cumsum(sizes) - sizes)[member], sizes[member])]
        enters, swap = np.divmod(move, len(leaving))
        pairs, pair = np.unique(swap * self.size + row[entry], return_inverse=True)
        freed, taken = (np.bincount(pair, weight[entry] * (enters == side)) for side in (0, 1))
        swap, row = np.divmod(pairs, self.size)
        (value, noise), (lower, upper) = self.activity(pick), self.bounds
        after = value[row] + taken - freed
        doubt = 0 if self.integral else 2 * noise[row] + 1e-14 * (abs(taken) + abs(freed))
        changed = (taken != freed) | any(tally.lossy for _, tally in self.terms)
        risky = changed & (np.minimum(after - lower[row], upper[row] - after) < doubt)
        return np.bincount(swap, risky, len(leaving)) == 0

    def broken(self, *picks: Pick, unknowns: Pick | None = None) -> Ints:
        """The rows that the picks together break, in exact arithmetic."""
        value, noise = self.activity(*picks)
        if self.link and unknowns:
            total, rounding = unknowns.totals(self.link.tally)
            value, noise = value + total, noise + rounding + 1e-15 * abs(total)
        lower, upper = self.bounds
        slack = np.minimum(value - lower, upper - value)
        broken = slack < 0
        if not self.integral and len(close := np.flatnonzero(abs(slack) <= 2 * noise)):
            exact = self.exact_activity(close, *picks)
            if self.link and unknowns:
                exact += unknowns.exact(self.link.tally, close)
            lower, upper = (bound[close] for bound in self.exact_bounds)
            broken[close] = (exact < lower) | (exact > upper)
        return np.flatnonzero(broken)


def tallies(families: Iterable[Rows]) -> list[Tally]:
    return list(dict.fromkeys(tally for rows in families for _, tally in rows.terms))
