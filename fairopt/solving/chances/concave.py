"""The best lottery at 0 < α < inf.

Welfare is concave in the expected utilities, so it lies below its tangent at any utilities û. The
pricing step finds the list that is best on that tangent, which bounds every lottery. The list then
joins the mixture, and Newton's method weighs the lists anew.
"""

import math
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.simplex import best_mix
from fairopt.maths.welfare import log_differential
from fairopt.problem.problem import Problem
from fairopt.solving.chances.generation import ColumnGeneration, Mixture
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.smoothing import Smoothing
from fairopt.solving.monitor import Limits

NEXT_TO_NOTHING = 40  # a utility of zero has the tangent of one that is worth e^-40 of a benefit


class Bound(NamedTuple):
    """No lottery has more welfare than e^`log_excess` above that of the expected `benefits`."""

    benefits: Floats
    log_excess: float


class ConcaveSearch(ColumnGeneration):
    """Only the `varying` kinds fare differently between lists; `columns` has their benefits."""

    def __init__(
        self, problem: Problem, kinds: Kinds, first: Ints, limits: Limits, show: Callable | None
    ) -> None:
        super().__init__(problem, kinds, first, limits, show)
        self.alpha, self.benefits = problem.alpha, kinds.benefits(first)
        self.varying: Ints = np.arange(0)
        self.columns = np.zeros((1, 0))
        self.bound: Bound | None = None
        self.smoothing = Smoothing(problem, kinds)
        self._log_scale = math.inf  # of the modest gain, in which giants do not hide the rest

    def _search(self) -> bool:
        stalls, left = 0, math.inf  # what is left to prove, as a share of a modest gain
        for turn in count(1):
            smooth = (
                turn % tuning.SMOOTHING_EVERY == 0 and len(self.varying) > tuning.SMOOTHING_FROM
            )
            if (
                smooth
                and (target := self.smoothing.benefits(self.mixture, self.benefits)) is not None
            ):
                _, log_excess = self._bound_at(
                    target, min(left, max(self.smoothing.excess, tuning.GAP)) / 5
                )
                self.smoothing.excess = self._share(log_excess)
            chosen, _ = self._bound_at(self.benefits, left / 5)
            if (left := self._measure()) <= tuning.GAP:
                return True
            self.tick()
            known = any(np.array_equal(chosen, other) for other in self.mixture.lists)
            stalls = stalls + 1 if known else 0
            if stalls > tuning.MOST_STALLS:
                break
            if not known:
                self._add(chosen)
            self._reweigh(towards_last=not known)
        return self.gap <= tuning.GAP

    def _log_slopes(self, benefits: Floats, kinds: Ints | slice = slice(None)) -> Floats:
        """Of each person's worth, at their base plus these benefits."""
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(self.kinds.base[kinds] + benefits, 0))
            if self.alpha < 1:
                least = np.log(abs(self.kinds.benefit).max() or 1) - NEXT_TO_NOTHING / (
                    1 - self.alpha
                )
                logs = np.where(logs > -np.inf, logs, least)
        return -self.alpha * logs

    def _bound_at(self, benefits: Floats, gap: float) -> tuple[Ints, float]:
        """Bound all lotteries by the tangent at some benefits; gives its best list and excess."""
        log_slopes = self._log_slopes(benefits)
        chosen, log_slack = self.price(log_slopes, gap)
        self.smoothing.note(chosen)
        change = self.kinds.sizes * (self.kinds.benefits(chosen) - benefits)
        log_excess = _log_sum(np.append(change, 1), np.append(log_slopes, log_slack))
        bound = Bound(benefits.copy(), log_excess)
        if self.bound is None or self._log_gap(bound) < self._log_gap(self.bound):
            self.bound = bound
        return chosen, log_excess

    def _rises(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """What each kind gains between two benefits, as a factor and a logarithm."""
        start = np.maximum(self.kinds.base + np.minimum(low, high), 0)
        return self.kinds.sizes * np.sign(high - low), log_differential(
            abs(high - low), start, self.alpha
        )

    def _log_gap(self, bound: Bound) -> float:
        factors, logs = self._rises(self.benefits, bound.benefits)
        return _log_sum(np.append(factors, 1), np.append(logs, bound.log_excess))

    def _measure(self) -> float:
        """Update `gap`, and give it as a share of a gain in which giants do not hide the rest."""
        assert self.bound
        log_gap, (factors, logs) = (
            self._log_gap(self.bound),
            self._rises(0 * self.benefits, self.benefits),
        )
        log_gain = max(_log_sum(factors, logs), _log_sum(-factors, logs))
        marginal = self._log_slopes(self.benefits) + np.log(
            np.ptp(self.kinds.reach, axis=0) + 1e-300
        )
        cap = (
            marginal[self.varying].max()
            if len(self.varying)
            else marginal[factors != 0].min(initial=np.inf)
        )
        modest = _log_sum(abs(factors), np.minimum(logs, cap + math.log(tuning.GIANT)))
        self._log_scale = min(modest, log_gain)
        self.gap = _ratio(log_gap, log_gain)
        return self._share(log_gap)

    def _share(self, log_amount: float) -> float:
        return _ratio(log_amount, self._log_scale)

    def _add(self, chosen: Ints) -> None:
        column, (lists, weights) = self.kinds.benefits(chosen), self.mixture
        differs = column != self.benefits
        differs[self.varying] = False
        new, used = np.flatnonzero(differs), weights > 0
        self.varying = np.concatenate([self.varying, new])
        before = np.broadcast_to(self.benefits[new], (used.sum(), len(new)))
        self.columns = np.block([[self.columns[used], before], [column[self.varying]]])
        lists, weights = self.mixture.without_unused()
        self.mixture = Mixture([*lists, chosen], np.append(weights, 0))

    def _reweigh(self, towards_last: bool) -> None:
        if not len(self.varying):
            return
        if towards_last:  # Newton's steps are too short where a utility starts near zero
            self._move_towards(1.0 * (np.arange(len(self.columns)) == len(self.columns) - 1))
        for _ in range(tuning.NEWTON_STEPS):
            benefits = self.benefits[self.varying]
            log_slopes = self._log_slopes(benefits, self.varying)
            offsets, utility = self.columns - benefits, self.kinds.base[self.varying] + benefits
            live = (utility > 0) & offsets.any(axis=0)
            slopes = np.exp(
                np.where(live, log_slopes - log_slopes[live].max(initial=-1e300), -np.inf)
            )
            slopes *= self.kinds.sizes[self.varying]
            slope = offsets @ slopes
            offsets *= np.sqrt(self.alpha * slopes / np.where(live, utility, 1))
            self._move_towards(best_mix(self.mixture.weights, slope, offsets @ offsets.T))

    def _move_towards(self, target: Floats) -> None:
        """As far as welfare rises."""
        (lists, weights), start = self.mixture, self.benefits[self.varying]
        way = (target - weights) @ self.columns

        def rising(share: float) -> bool:
            slopes = self._log_slopes(start + share * way, self.varying)
            return _log_sum(self.kinds.sizes[self.varying] * way, slopes) > -math.inf

        low, high = 0.0, 1.0
        if rising(high):
            low = high
        while high - low > 0.01 * low and high > 1e-15:
            middle = (low + high) / 2 if low else high / 8
            low, high = (middle, high) if rising(middle) else (low, middle)
        weights = target if low == 1 else weights + (low or high) * (target - weights)
        self.benefits[self.varying], self.mixture = weights @ self.columns, Mixture(lists, weights)


def _log_sum(factors: Floats, logs: Floats) -> float:
    """log Σ factor · e^log; minus infinity unless the sum is positive."""
    factors, logs = factors[factors != 0], logs[factors != 0]
    if math.isinf(top := logs.max(initial=-math.inf)):
        return top
    total = factors @ np.exp(logs - top)
    return math.log(total) + top if total > 0 else -math.inf


def _ratio(log_above: float, log_below: float) -> float:
    if log_above == -math.inf:
        return 0.0
    return math.exp(log_above - log_below) if log_above - log_below < 700 else math.inf
