"""Leximin chances: raise the lowest level, hold those who cannot rise further, and go on.

To reach a level, each pool needs some total fill. A linear program gives the pools as much of that
as it can. If some fall short, its prices y make a cut, Σ y · total ≤ worth, which the whole region
meets. The cut shows a lower level to try next (Dinkelbach's method).

The last cut also shows who is stuck. If no list is worth more than ε above it, a pool cannot rise
by more than ε / y unless someone else in the cut falls.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.solving.chances.claims import Claims
from fairopt.solving.chances.pricing import Pricing, ratio
from fairopt.solving.chances.regions import Region

NOISE = 1e-8  # in a pool's total, from the linear program's tolerances


class Cut(NamedTuple):
    """No chances of the region give the pools more than `worth` at these prices."""

    prices: Floats
    worth: float
    for_every_list: bool


class Leximin:
    """Among the `claimants`. `highest_low` bounds the lowest of their utilities in any lottery."""

    def __init__(self, claims: Claims, claimants: Mask) -> None:
        self._claims, self._claimants, self.settled = claims, claimants, 0
        self.highest_low = (claims.low + claims.span)[claimants].min(initial=np.inf)

    def maximize(self, region: Region, pricing: Pricing | None, least: Floats | int = 0) -> bool:
        """Leave the region at its optimum, and say whether no list could add to that.

        The pools of everyone else keep at `least` some totals.
        """
        self._region, self._pools = region, replace(region.claims, alpha=math.inf)
        sizes, proven = self._pools.sizes, True
        self._open = self._pools.totals(self._claimants) > 0
        self._least = np.where(self._open, 0.0, least)
        self._levels = np.full(len(sizes), -np.inf)
        self._proofs: list[tuple[Cut, float]] = []
        region.drop_segments()
        self._needed = region.add_segments(np.arange(len(sizes)), sizes)
        self._spare = region.add_segments(np.arange(len(sizes)), sizes)
        while self._open.any():
            level, cut, done = self._raise(pricing)
            if not (stuck := self._stuck(level, cut) if cut else self._open).any():
                return False
            self._least = np.where(
                stuck, np.minimum(self._needs(level), region.totals), self._least
            )
            self._levels[stuck] = level
            self._open, proven = self._open & ~stuck, proven and done
            self.settled = int(sizes[~self._open].sum()) * proven
        return proven

    def _needs(self, level: float) -> Floats:
        return np.where(self._open, self._pools.totals(self._pools.fills_at(level)), self._least)

    def _full(self, level: float) -> Mask:
        return self._needs(level) >= self._pools.sizes - NOISE

    def _raise(self, pricing: Pricing | None) -> tuple[float, Cut | None, bool]:
        """The open pools' highest level, the cut that stops it, and whether that is proven."""
        ceiling, left = self._pools.reach[1][self._open].max(), math.inf
        while True:
            level, cut = self._raise_in_region(ceiling)
            if cut is None or cut.for_every_list:
                self._bound_lowest(cut, ceiling)
                return level, cut, True
            if pricing is None:
                return level, cut, False
            # A higher price on those who must be full does no harm, and saves many rounds.
            unit, full = self._price_of_rising(level, cut), self._full(level)
            cheapest = cut.prices[self._dear(level, cut) & ~full].min(initial=unit)
            more, enough = tuning.FULL_PRICE * unit * full, tuning.CHANCE / 2 * cheapest
            cut = Cut(cut.prices + more, cut.worth + more @ self._pools.sizes, False)
            for slack in sorted({max(left / 5, enough / 2), enough / 2}, reverse=True):
                lists, left = self._better_lists(pricing, cut, slack, NOISE * unit)
                self._bound_lowest(valid := Cut(cut.prices, cut.worth + left, True), ceiling)
                if left <= enough:
                    return level, valid, True
                if any(map(self._region.add, lists)):
                    break
            else:
                return level, cut, False

    def _raise_in_region(self, level: float) -> tuple[float, Cut | None]:
        """There is no cut if all the open pools can be full."""
        region, cut = self._region, None
        region.program.set_gains(self._needed, self._open)
        while True:
            needs = self._needs(level)
            region.program.set_bounds(self._needed, self._least, needs)
            region.program.set_bounds(self._spare, 0, self._pools.sizes - needs)
            region.solve()
            if (needs - region.totals).max() <= NOISE:
                return level, cut
            cut = Cut(region.prices, region.prices @ region.totals, region.covers_every_list)
            region.note_prices()
            if (lower := self._level_within(cut, level)) >= level:  # rounding allows no more
                return level, cut
            level = lower

    def _level_within(self, cut: Cut, above: float) -> float:
        """The highest level whose needs meet a cut."""
        pools, prices = self._pools, cut.prices * self._open
        people = np.flatnonzero(prices[pools.pool])
        room = cut.worth * (1 + tuning.FLOAT_NOISE) - cut.prices @ self._least
        weights, below = prices[pools.pool[people]], pools.low[people].min(initial=above)
        if weights @ pools.fills_at(above, people) <= room:
            return above
        for _ in range(pools.halvings):
            level = (below + above) / 2
            meets = weights @ pools.fills_at(level, people) <= room
            below, above = (level, above) if meets else (below, level)
        return below

    def _price_of_rising(self, level: float, cut: Cut) -> float:
        return float(cut.prices[self._open & ~self._full(level)].max(initial=0)) or 1

    def _better_lists(
        self, pricing: Pricing, cut: Cut, slack: float, noise: float
    ) -> tuple[Iterator[Ints], float]:
        """Lists that are worth more than the cut; and the most by which any is."""
        pools, region = self._pools, self._region
        with np.errstate(divide="ignore"):
            log_weights = np.log(cut.prices)[pools.pool]
        fills = (region.totals / pools.sizes)[pools.pool]
        best = pricing(log_weights, fills, math.log(slack), charges := region.charges())
        above = [cut.prices @ region.totals - cut.worth], [0]
        lists = pricing.nearest_first(best, region.nearby, log_weights, fills, charges)
        better = (x.chosen for x in lists if x.log_lead(*above) > math.log(noise))
        return better, ratio(best.log_excess(*above), 0)

    def _dear(self, level: float, cut: Cut) -> Mask:
        return self._open & (cut.prices >= tuning.DWARF * self._price_of_rising(level, cut))

    def _stuck(self, level: float, cut: Cut) -> Mask:
        stuck = self._dear(level, cut)
        self._proofs.append((cut, cut.prices[stuck & ~self._full(level)].min(initial=np.inf)))
        self._region.keep_prices()
        return stuck

    def _bound_lowest(self, cut: Cut | None, ceiling: float) -> None:
        if cut and not self._proofs:
            self.highest_low = min(self.highest_low, self._level_within(cut, ceiling))

    def is_optimal(self, fills: Floats, best: Floats) -> bool:
        """Whether a lottery's fills are as good as the `best`, which `maximize` found."""
        totals = self._pools.totals(fills)
        unspent = (cut.worth - cut.prices @ totals > tuning.CHANCE * y for cut, y in self._proofs)
        near = abs(fills - best)[self._claimants].max() <= tuning.CHANCE / 4
        return near and not (any(unspent) or self._neglects_a_giant(fills) or self._blurred(fills))

    def _blurred(self, fills: Floats) -> bool:
        """Whether someone who shares has a base so vast that floats cannot tell their fill."""
        pools, sharing = self._pools, self._claimants & (fills > 0) & (fills < 1)
        return bool((np.spacing(abs(pools.low)) > tuning.CHANCE / 10 * pools.span)[sharing].any())

    def _neglects_a_giant(self, fills: Floats) -> bool:
        """For someone with a vast benefit, a chance far below the tolerance is all or nothing."""
        pools, claimants = self._pools, self._claimants
        levels, low, span = self._levels[pools.pool], pools.low[claimants], pools.span[claimants]
        short = span * (pools.fills_at(levels) - fills)[claimants]
        rise = np.minimum(levels[claimants], low + span) - low.min()
        return bool((short > np.maximum(rise, tuning.CHANCE * span.min()) / 100).any())

    def prefers(self, one: Floats, other: Floats) -> bool:
        """By the lowest utility alone."""
        claims = self._claims
        first, second = (
            (claims.low + claims.span * f)[self._claimants].min() for f in (one, other)
        )
        return bool(first > second + tuning.BLUR * abs(second))
