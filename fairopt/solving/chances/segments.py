"""Concave welfare as a piecewise linear function, refined where a region's prices fall."""

import math

import numpy as np
import pandas as pd

from fairopt import tuning
from fairopt.maths.numbers import Floats, Mask
from fairopt.solving.chances.pricing import ratio
from fairopt.solving.chances.regions import Region
from fairopt.solving.highs.growing import NoOptimum

UNIT_GAIN = 1000.0  # what a marginal segment gains in the linear program
NEAR = np.array([-1, 0, 1]) / 8  # of a segment's levels: where it is cut, around the price


class Segments:
    """Segment s raises the total of `pool[s]` between two `fills`, and its level between two
    `levels`. It gains the slope in the middle. Pools that are not `open` keep at `least` a total.
    """

    def __init__(self, region: Region, open: Mask, least: Floats, start: Floats) -> None:
        self.region, sizes = region, region.claims.sizes
        region.drop_segments()
        columns = region.add_segments(np.arange(len(sizes)), sizes)
        region.program.set_bounds(columns[~open], least[~open], sizes[~open])
        self.column, self.pool = columns[open], np.flatnonzero(open)
        self.fills = np.column_stack([0.0 * sizes, sizes])[open]
        self.levels = np.column_stack(region.claims.reach)[open]
        self.log_unit = self._marginal(start[open] < sizes[open], otherwise=self._log_slopes.min())

    @property
    def _log_slopes(self) -> Floats:
        return -self.levels.mean(axis=1)

    def _marginal(self, unfilled: Mask, otherwise: float) -> float:
        """The largest slope that goes without, which is the unit."""
        return float(self._log_slopes[unfilled].max()) if unfilled.any() else otherwise

    def optimize(self, log_slack: float = -math.inf) -> Floats:
        """Solve the region to within about this much welfare. Gives the log of its prices."""
        region, log_unit = self.region, self.log_unit
        for _ in range(tuning.MOST_REFINEMENTS):
            self.log_unit = log_unit
            logs = np.minimum(self._log_slopes - log_unit, math.log(tuning.VALUE_CAP))
            region.program.set_gains(self.column, UNIT_GAIN * np.exp(logs))
            region.solve()
            with np.errstate(divide="ignore"):
                log_prices = np.log(region.prices / UNIT_GAIN) + log_unit
            widths = np.diff(self.fills)[:, 0]
            unfilled = region.values[self.column] < widths - tuning.BLUR
            marginal = self._marginal(unfilled, log_unit)
            # A steep segment may gain next to nothing in its middle, and so get no price at all.
            least = np.where(unfilled, log_unit + math.log(tuning.FIRM), -np.inf)
            (low, high), level = self.levels.T, -np.maximum(log_prices[self.pool], least)
            coarse = (low < level) & (level < high) & (high - low > tuning.BLUR)
            at_price = np.clip(-level - log_unit, logs, math.log(tuning.VALUE_CAP))
            errors = np.exp(at_price) * (high - low) * widths * coarse.sum()
            needless = (widths < tuning.FINE_SEGMENT) & (errors < tuning.GAP * region.totals.sum())
            coarse &= ~(needless & (coarse.sum() > tuning.MANY_COARSE))
            coarse &= (widths > tuning.FINEST_SEGMENT) & (errors > ratio(log_slack, log_unit))
            if abs(marginal - log_unit) > math.log(tuning.GIANT):
                log_unit = marginal
            elif not coarse.any():
                return log_prices
            coarse[coarse] = ~pd.Index(self.pool[coarse]).duplicated()
            self._split(coarse, level[coarse])
        raise NoOptimum

    def _split(self, coarse: Mask, level: Floats) -> None:
        """Each into four. No two belong to one pool."""
        claims, pool, (low, high) = self.region.claims, self.pool[coarse], self.levels[coarse].T
        cuts = (level + NEAR[:, None] * (high - low)).clip(low, high)
        place = np.full(len(claims.sizes), -1)
        place[pool] = np.arange(len(pool))
        people = np.flatnonzero(place[claims.pool] >= 0)
        theirs, (least, most) = place[claims.pool[people]], self.fills[coarse].T
        totals = [np.bincount(theirs, claims.fills_at(cut[theirs], people)) for cut in cuts]
        fills, levels = np.vstack([np.clip(totals, least, most), most]), np.vstack([cuts, high])
        self.fills[coarse, 1], self.levels[coarse, 1] = fills[0], levels[0]
        self.region.program.set_bounds(self.column[coarse], 0, fills[0] - least)
        pools = np.tile(pool, len(NEAR))
        columns = self.region.add_segments(pools, np.diff(fills, axis=0).ravel())
        self.column, self.pool = np.append(self.column, columns), np.append(self.pool, pools)
        self.fills = np.vstack(
            [self.fills, np.column_stack([fills[:-1].ravel(), fills[1:].ravel()])]
        )
        self.levels = np.vstack(
            [self.levels, np.column_stack([levels[:-1].ravel(), levels[1:].ravel()])]
        )
