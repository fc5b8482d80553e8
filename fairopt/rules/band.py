"""A band: every group's rate lies between two edges that move with one level L.

    low(L) ≤ N_g / D_g ≤ high(L)    for each compared group g

For a tolerance t the edges are L and L + t; for a ratio r they are r·L and L. Against the overall
rate, L is that rate and the band lies around it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fairopt.inputs.labels import Labels
from fairopt.maths.disparity import Disparity, Edge
from fairopt.maths.numbers import Ints, Mask, Numbers
from fairopt.maths.rates import Rate
from fairopt.rules.rows import Link, Rows, Unknowns
from fairopt.rules.tally import Pick, Tally


@dataclass(frozen=True, eq=False)
class Sums:
    """For each group, `start` + Σ coefficient · tally."""

    terms: tuple[tuple[Any, Tally], ...]
    start: Any

    def __mul__(self, factor: Any) -> Sums:
        return Sums(tuple((factor * c, tally) for c, tally in self.terms), factor * self.start)

    def __sub__(self, other: Sums) -> Sums:
        return Sums(self.terms + (other * -1).terms, self.start - other.start)

    def exact(self, pick: Pick, groups: Ints) -> np.ndarray:
        return sum((c * pick.exact(tally, groups) for c, tally in self.terms), self.start[groups])


class Quotients(NamedTuple):
    """Numerators over denominators, of which those `compared` lie between two edges."""

    above: Sums
    below: Sums
    compared: Mask
    low: Edge
    high: Edge
    labels: Labels | None

    def rates(self, pick: Pick) -> list[Fraction] | None:
        """Those compared; None if a denominator is empty."""
        above, below = (
            sums.exact(pick, np.flatnonzero(self.compared)) for sums in (self.above, self.below)
        )
        return list(above / below) if below.all() else None

    def bounds(self, side: str, values: Any) -> dict[str, Any]:
        """The keyword of `Rows` that bounds the compared rows on one side."""
        return {side: np.where(self.compared, values, -math.inf if side == "lower" else math.inf)}


def level_link(levels: Unknowns, weights: np.ndarray, which: Ints | int = 0) -> Link:
    """Adds weights[g] · L[which[g]] to row g."""
    rows = np.arange(len(weights))
    return Link(levels, Tally(rows, len(rows), Numbers(weights.astype(float)), which + 0 * rows))


@dataclass(frozen=True, eq=False)
class Band:
    name: str
    suffix: tuple[str, ...]  # the rate, if the rule has two
    stratum: str | None  # the label of those whom it covers, if the rule holds `within` a column
    rate: Rate
    disparity: Disparity
    groups: Quotients
    overall: Quotients | None  # the rate of everyone, whose edges are both L

    @property
    def linear(self) -> bool:
        """Whether the denominators are fixed. If they move, L·D_g is a product of variables."""
        return not self.groups.below.terms

    @property
    def counts(self) -> bool:
        """Whether it is linear, and each numerator a whole number of people."""
        return self.linear and all(tally.only_counts for tally in self.tallies)

    @property
    def quotients(self) -> list[Quotients]:
        return [self.groups, self.overall] if self.overall else [self.groups]

    @property
    def tallies(self) -> list[Tally]:
        return [tally for _, tally in self.groups.above.terms + self.groups.below.terms]

    @property
    def title(self) -> str:
        return ", ".join([self.name, *self.suffix, *filter(None, [self.stratum])])

    def _extremes(self, pick: Pick) -> tuple[Fraction, Fraction, Fraction | None] | None:
        """The lowest rate, the highest and the overall one; None if one is undefined."""
        if (rates := self.groups.rates(pick)) is None:
            return None
        overall = self.overall and self.overall.rates(pick)
        return min(rates), max(rates), overall[0] if overall else None

    def measure(self, pick: Pick) -> Fraction | None:
        """The largest gap, or the smallest ratio."""
        if (extremes := self._extremes(pick)) is None:
            return None
        low, high, overall = extremes
        pairs = [[low, high]] if overall is None else [sorted([r, overall]) for r in (low, high)]
        return self.disparity.worst(self.disparity.between(*pair) for pair in pairs)

    def levels(self, pick: Pick) -> tuple[Fraction, Fraction] | None:
        """The least and the most that L may be; they cross if the selection breaks the band."""
        if (extremes := self._extremes(pick)) is None:
            return None
        low, high, overall = extremes
        least, most = self.groups.high.level_for(high), self.groups.low.level_for(low)
        return (least, most) if overall is None else (max(least, overall), min(most, overall))


def linear_rows(bands: Sequence[Band]) -> list[Rows]:
    """low(L)·D_g ≤ N_g ≤ high(L)·D_g, for one rate's linear bands; each stratum has its own L."""
    first, zeros, families = bands[0], np.zeros(len(bands)), []
    strata = [band.stratum for band in bands if band.stratum is not None]
    levels = Unknowns(
        ", ".join([first.name, *first.suffix]), zeros, zeros + 1, zeros > 0, labels=strata
    )
    for k, rates in enumerate(first.quotients):
        compared: Any = np.array([band.quotients[k].compared for band in bands])
        rates, size = rates._replace(compared=compared.any(axis=0)), rates.below.start
        sides = {"lower": rates.low, "upper": rates.high}
        # Edges of one slope share a row: low₀·D_g ≤ N_g − slope·D_g·L ≤ high₀·D_g.
        for slope in dict.fromkeys(edge.slope for edge in sides.values()):
            bounds: dict[str, Any] = {}
            for side, edge in sides.items():
                if edge.slope == slope:
                    bounds |= rates.bounds(side, edge.intercept * size - rates.above.start)
            suffix = ("overall",) * k + first.suffix + tuple(bounds) * (len(bounds) == 1)
            link = level_link(levels, -slope * size, compared.argmax(axis=0))
            where: Any = {"labels": rates.labels, "suffix": suffix, "component": "parity"}
            families.append(Rows(first.name, rates.above.terms, link=link, **bounds, **where))
    return families
