"""The best chances at 0 < α < inf, and a bound on every lottery.

Welfare is concave in the fills, so it lies below its tangent at any fills. The list that is best on
that tangent therefore bounds every lottery. The tangent is taken where the region's prices put it.

Those who dwarf the rest are settled first, and then held while the rest are decided at their scale.
"""

import math
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Mask
from fairopt.maths.welfare import log_differential
from fairopt.solving.chances.claims import Claims
from fairopt.solving.chances.pricing import Pricing, log_size, log_sum, ratio
from fairopt.solving.chances.regions import Hull, Region
from fairopt.solving.chances.segments import UNIT_GAIN, Segments

LOG_AIM = math.log(tuning.GAP / 2)  # for the chances; the other half of the gap is for the lists


class Bound(NamedTuple):
    """No lottery has more welfare than that of some `fills`, plus Σ factor · e^log."""

    fills: Floats
    factors: Floats
    logs: Floats


class Concave:
    def __init__(self, claims: Claims, start: Floats) -> None:
        self.claims, self._start, self._counts = claims, start, ~claims.indifferent
        self._bound = Bound(start, np.ones(1), np.array([math.inf]))
        self.settled = 0

    def maximize(self, region: Region, pricing: Pricing | None) -> bool:
        """Leave the region at its optimum. Says whether no list would add to it."""
        pools, proven, scales = region.claims, True, 0
        open = first = pools.totals(self._counts) > 0
        totals, tangent = pools.totals(self._start), self._start
        while open.any():
            segments = Segments(region, open, totals * first, totals)
            log_prices, fills, done = self._one_scale(segments, open, open is first, pricing)
            region.keep_prices()
            totals, tangent = region.totals, np.where(open[pools.pool], fills, tangent)
            dear = open & (log_prices > segments.log_unit + math.log(tuning.DWARF))
            open, proven, scales = open & ~dear, proven and done, scales + 1
            if not dear.any() or not (open & (totals < pools.sizes - tuning.NO_CHANCE)).any():
                break
        if pricing:
            self._bound_across_scales(pools.shared_out(totals), tangent, pricing)
        as_priced = abs(pools.totals(tangent) - totals)[first].max() < 2 * tuning.FINE_SEGMENT
        return as_priced and (proven or scales == 1 and self._is_bounded(pools.shared_out(totals)))

    def _bound_across_scales(self, fills: Floats, tangent: Floats, pricing: Pricing) -> None:
        """A giant whom no list can take sets a first scale at which the whole gain is rounding."""
        tangent = np.where(fills > tuning.NO_CHANCE, tangent, 0)
        if self.gap(fills) > tuning.GAP / 2:
            log_weights = np.where(self._counts, -self.claims.level_at(tangent), -np.inf)
            priced = pricing(log_weights, tangent, self._log_scale(fills) + LOG_AIM - 1)
            self._note(Bound(tangent, *priced.excess))

    def _one_scale(
        self, segments: Segments, open: Mask, first: bool, pricing: Pricing | None
    ) -> tuple[Floats, Floats, bool]:
        """The log of each pool's price, the fills that those call for, and whether it is proven."""
        region, pools, log_left = segments.region, segments.region.claims, math.inf
        log_slack = segments.log_unit if isinstance(region, Hull) else -math.inf
        free = open[pools.pool]
        while True:
            log_prices = segments.optimize(log_slack)
            region.note_prices()
            theirs, held = log_prices[pools.pool], (region.totals / pools.sizes)[pools.pool]
            fills = np.where(free, self.claims.fills_at(-theirs), held)
            log_unit, surplus = segments.log_unit, pools.totals(fills) - region.totals
            if region.covers_every_list:
                blur = log_unit + math.log(tuning.BLUR)
                if first:
                    self._note(Bound(fills, np.append(-surplus, 1), np.append(log_prices, blur)))
                return log_prices, fills, True
            if pricing is None:
                return log_prices, fills, False
            # A lower weight bounds welfare too, for those who are full.
            enough = np.maximum(theirs, log_unit) + math.log(tuning.GIANT)
            slopes = np.minimum(-self.claims.level_at(fills), np.where(fills < 1, np.inf, enough))
            log_weights = np.where(self._counts, np.where(free, slopes, theirs), -np.inf)
            log_aim = LOG_AIM + (
                self._log_scale(fills) if first else log_unit + math.log(tuning.GIANT)
            )
            charges = region.charges(log_unit - math.log(UNIT_GAIN))
            for log_loose in sorted({max(log_left - 2, log_aim - 1), log_aim - 1}, reverse=True):
                priced = pricing(log_weights, fills, log_loose, charges)
                if first:
                    self._note(Bound(fills, *priced.excess))
                done = (log_left := priced.log_excess(surplus, log_prices)) <= log_aim
                lists = pricing.nearest_first(priced, region.nearby, log_weights, fills, charges)
                better = (x for x in lists if x.log_lead(surplus, log_prices) > log_aim - 1)
                if (grown := not done and any(region.add(x.chosen) for x in better)) or done:
                    break
            if not grown and log_slack == -math.inf:
                return log_prices, fills, done
            log_slack = min(log_slack, log_left) if grown else -math.inf

    def _note(self, bound: Bound) -> None:
        """Keep the lower of two."""
        (fills, factors, logs), known = bound, self._bound
        less = Bound(fills, np.append(factors, -known.factors), np.append(logs, known.logs))
        if known.logs[-1] == math.inf or self._log_gap(known.fills, less) == -math.inf:
            self._bound = bound

    def _rises(self, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        """What each person gains between two fills, as a sign and a logarithm."""
        claims, counts = self.claims, self._counts
        lower = (claims.low + claims.span * np.minimum(start, end).clip(0))[counts]
        rise = (claims.span * (end - start))[counts]
        return np.sign(rise), log_differential(abs(rise), lower, claims.alpha)

    def _log_gap(self, fills: Floats, bound: Bound) -> float:
        signs, logs = self._rises(fills, bound.fills)
        return log_sum(np.append(signs, bound.factors), np.append(logs, bound.logs))

    def _log_scale(self, fills: Floats) -> float:
        """That of the gain, or of a modest gain in which giants do not hide the rest."""
        signs, logs = self._rises(self.claims.unserved, fills)
        slopes, fills = -self.claims.level_at(fills)[self._counts], fills[self._counts]
        sharing = (fills > tuning.NO_CHANCE) & (fills < 1 - tuning.NO_CHANCE)
        cap = slopes[sharing].max() if sharing.any() else slopes[signs != 0].min(initial=np.inf)
        modest = log_sum(abs(signs), np.minimum(logs, cap + math.log(tuning.GIANT)))
        return min(modest, log_size(signs, logs))

    def _is_bounded(self, fills: Floats) -> bool:
        return self._log_gap(fills, self._bound) <= self._log_scale(fills) + LOG_AIM

    def is_optimal(self, fills: Floats, best: Floats) -> bool:
        """Whether a lottery's fills are as good as the `best`, which `maximize` found."""
        apart = abs(fills - best)
        log_loss = log_sum(*self._rises(fills, np.where(apart > tuning.NO_CHANCE, best, fills)))
        return bool(
            apart[self._counts].max() <= tuning.NEAR_CHANCE
            and log_loss <= self._log_scale(fills) + math.log(tuning.GAP)
            and self.gap(fills) <= tuning.GAP
        )

    def prefers(self, one: Floats, other: Floats) -> bool:
        return log_sum(*self._rises(other, one)) > -math.inf

    def gap(self, fills: Floats) -> float:
        log_gain = log_size(*self._rises(self.claims.unserved, fills))
        return ratio(self._log_gap(fills, self._bound), log_gain)
