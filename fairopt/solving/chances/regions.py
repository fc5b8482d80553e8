"""Two sets of chances over which a linear program can search.

The relaxation has the chances that meet the rules on average. It is quick, but some of its chances
may be those of no lottery. The hull has the chances of the mixtures of the known plans.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, crossed
from fairopt.rules.tally import cells
from fairopt.solving.chances.claims import Claims
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.matrices import Bounds, Nearby, RuleMatrices, scaled
from fairopt.solving.chances.mixture import NO_WEIGHT, Mixture, members
from fairopt.solving.chances.pricing import Charges
from fairopt.solving.highs.growing import GrowingProgram
from fairopt.solving.monitor import Limits


class Regime(NamedTuple):
    """The `weight` of the lists that lie within some `bounds`. They are best within the `aims`."""

    weight: float
    bounds: Bounds
    aims: Bounds


class Region(ABC):
    """A pool's total fill is the sum of its segments: columns to which a search gives gains."""

    _uses: Any  # a column a pool: what a unit of its fill adds to each of the first rows

    def __init__(self, claims: Claims, program: GrowingProgram) -> None:
        self.claims, self.program = claims, program
        self._columns, self._pools = np.arange(0), np.arange(0)
        self.kept: list[Floats] = []

    def add_segments(self, pools: Ints, widths: Floats) -> Ints:
        columns = self.program.add_columns(self._uses[:, pools], widths)
        self._columns = np.append(self._columns, columns)
        self._pools = np.append(self._pools, pools)
        return columns

    def drop_segments(self) -> None:
        self.program.set_bounds(self._columns, 0, 0)
        self._columns, self._pools = np.arange(0), np.arange(0)

    def solve(self) -> None:
        """Set `values`, each pool's `totals`, and its `prices`: what its fill costs others."""
        self.values, self.duals = self.program.solve()
        sizes = self.claims.sizes
        totals = np.bincount(self._pools, self.values[self._columns], len(sizes))
        self.totals = totals.clip(0, sizes)
        self.prices = (self.duals[: self._uses.shape[0]] @ self._uses).clip(0)

    @property
    def covers_every_list(self) -> bool:
        """Whether no list is worth more than the solution, at its prices."""
        return False

    def charges(self, log_unit: float = 0) -> Charges | None:
        """At the prices last noted. Without them, pricing heeds the limits themselves."""
        return None

    def nearby(self) -> Nearby | None:
        """A rule for the lists that it had better grow by, since draws then vary less."""
        return None

    def note_prices(self) -> None:
        self._noted = self.duals

    def keep_prices(self) -> None:
        """Say that the prices last noted have settled what some people get."""
        self.kept.append(self._noted)

    @abstractmethod
    def add(self, chosen: Ints) -> bool:
        """Widen the region by a list, and say whether that was new."""


class Relaxation(Region):
    """The rows are: the limits; for each cell of the bands, the sum over the regimes; and the sum
    of the regimes' weights. With offers, each pool then has rows for its fill and for its people.
    """

    def __init__(
        self, claims: Claims, kinds: Kinds, rules: RuleMatrices, first: Ints, limits: Limits
    ) -> None:
        several, program = claims.choices.several, rules.program
        claims = claims.pooled(kinds.of if several else kinds.cell)
        super().__init__(claims, GrowingProgram(limits, wide=len(claims.sizes) > tuning.MANY_POOLS))
        pool = claims.choices.spread(claims.pool)
        self._rules, self._alike = rules, crossed(pool, kinds.offer) if several else pool
        example = np.unique(self._alike, return_index=True)[1]
        cell = cells([tally for band in program.bands for tally in band.tallies], example)
        cell = np.argsort(np.argsort(np.unique(cell, return_index=True)[1]))[cell]
        self._bands = rules.bands[:, example[np.unique(cell, return_index=True)[1]]].toarray()
        limited, factor = scaled(rules.limits[:, example])
        self._factor = factor
        matrix = sparse.vstack([limited, members(cell), np.zeros((1, len(cell)))], "csc")
        ends = np.append(np.zeros(self._bands.shape[1]), 1)
        lower, upper = (np.append(factor * bound, ends) for bound in rules.bounds)
        self._sums = np.arange(len(factor), len(lower))
        effect, unserved = claims.effect[example], claims.totals(claims.unserved)
        if several:
            self._state_offers(matrix, Bounds(lower, upper), pool[example], effect, unserved)
        else:  # places = (fill − unserved) · effect, for an effect of ±1
            self._uses = sparse.csc_array(matrix @ sparse.diags_array(effect))
            self.program.add_rows(lower + self._uses @ unserved, upper + self._uses @ unserved)
        self._regimes: list[tuple[Bounds, Ints, Ints]] = []
        self.add(first)

    def _state_offers(
        self, matrix: Any, bounds: Bounds, pool: Ints, effect: Floats, unserved: Floats
    ) -> None:
        sizes = self.claims.sizes
        lower, upper = [bounds.lower, unserved, 0 * sizes], [bounds.upper, unserved, sizes]
        self.program.add_rows(np.concatenate(lower), np.concatenate(upper))
        offers = sparse.vstack([matrix, -members(pool, effect), members(pool)])
        self._offers = self.program.add_columns(offers, sizes[pool])
        above = sparse.csc_array((matrix.shape[0], len(sizes)))
        self._uses = sparse.vstack([above, sparse.eye_array(len(sizes))], "csc")

    def add(self, chosen: Ints) -> bool:
        """lower · weight ≤ bands · counts ≤ upper · weight, for new counts and a new weight."""
        regime = self._rules.regime(chosen)
        if any(np.array_equal(regime, known) for known, _, _ in self._regimes):
            return False
        ends = np.concatenate(regime)
        free, is_lower = np.isinf(ends), np.arange(len(ends)) < len(regime.lower)
        rows = self.program.add_rows(
            np.where(is_lower & ~free, 0, -np.inf), np.where(is_lower | free, np.inf, 0)
        )
        own = np.column_stack([np.vstack([self._bands] * 2), np.where(free, 0, -ends)])
        sums = sparse.diags_array(np.append(-np.ones(self._bands.shape[1]), 1))
        matrix = sparse.vstack([sums, own])
        columns = self.program.add_columns(matrix, np.inf, np.append(self._sums, rows))
        self._regimes.append((regime, rows, columns))
        return True

    def _priced(self, duals: Floats) -> Mask:
        """The rows of the bands that have a price in some regime."""
        prices = np.array([duals[rows] for _, rows, _ in self._regimes if rows[0] < len(duals)])
        return abs(prices.reshape(-1, len(self._bands))).max(axis=0) > tuning.NO_PRICE

    @property
    def covers_every_list(self) -> bool:
        return not self._priced(self.duals)[:-1].any()

    def charges(self, log_unit: float = 0) -> Charges:
        prices, (lower, upper) = self._noted[: len(self._factor)] * self._factor, self._rules.bounds
        bound = np.where(prices > 0, upper, lower)
        prices, bound = (np.where(np.isfinite(bound), each, 0) for each in (prices, bound))
        return Charges(prices @ self._rules.limits, prices @ bound, log_unit)

    def nearby(self) -> Nearby:
        return self._rules.nearby(self.chances)

    @property
    def chances(self) -> Floats:
        claims = self.claims
        if claims.choices.several:
            return (self.values[self._offers] / np.bincount(self._alike))[self._alike].clip(0, 1)
        return (claims.shared_out(self.totals) - claims.unserved) * claims.effect

    @property
    def regimes(self) -> list[Regime]:
        """A list aims at each bound that has a price, if its regime lies at that bound."""
        found, priced = [], np.any(list(map(self._priced, self.kept)), axis=0)
        for (lower, upper), _, columns in self._regimes:
            if (weight := self.values[columns[-1]]) > tuning.NO_CHANCE:
                sums = self._bands @ self.values[columns[:-1]] / weight
                at_lower, at_upper = priced & (abs(sums - [lower, upper]) < tuning.FIRM)
                aims = Bounds(np.where(at_upper, upper, lower), np.where(at_lower, lower, upper))
                found.append(Regime(weight, Bounds(lower, upper), aims))
        return found


class Hull(Region):
    """A row for each kind's fill, counted from that in the first plan, and one for the weights."""

    def __init__(self, claims: Claims, kinds: Kinds, known: Mixture, limits: Limits) -> None:
        super().__init__(claims := claims.pooled(kinds.of), GrowingProgram(limits))
        self._effects = members(claims.choices.spread(claims.pool), claims.effect)
        self._uses = sparse.eye_array(len(claims.sizes), format="csc")
        self._start = self._effects @ known.plans[[0]].toarray()[0]
        fills = np.append(self._start + claims.totals(claims.unserved), 1)
        self.program.add_rows(fills, fills)
        self._known, self._weights = Mixture(known.plans[:0], fills[:0]), np.arange(0)
        self._seen: set[bytes] = set()
        for plan in range(len(known.weights)):
            self._add(Mixture(known.plans[[plan]], np.ones(1)))

    def add(self, chosen: Ints) -> bool:
        return self._add(Mixture.of_lists([chosen], np.ones(1), len(self.claims.choices)))

    def _add(self, plan: Mixture) -> bool:
        less = self._start - self._effects @ plan.chances
        column = sparse.csc_array(np.append(less * (abs(less) > NO_WEIGHT), 1)[:, None])
        if (name := column.indices.tobytes() + column.data.tobytes()) in self._seen:
            return False
        self._seen.add(name)
        self._known = self._known.joined(plan)
        self._weights = np.append(self._weights, self.program.add_columns(column, np.inf))
        return True

    @property
    def mixture(self) -> Mixture:
        """That of the last solution."""
        solved = self._weights[self._weights < len(self.values)]
        return Mixture(self._known.plans[: len(solved)], self.values[solved]).without_unused()
