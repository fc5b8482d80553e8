"""The search for a lottery.

1. The relaxation gives the best chances. If a parity band binds, exact pricing proves them.
2. Balanced lists are made to give those chances.
3. If the lists cannot reach those chances, exact pricing goes on over the hull of the known lists.
"""

import math
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.choices import Utilities
from fairopt.maths.numbers import Floats, Ints
from fairopt.problem.program import BinaryProgram
from fairopt.solving.chances.balanced import Balancer, Care, Sharers
from fairopt.solving.chances.claims import Claims
from fairopt.solving.chances.concave import Concave
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.leximin import Leximin
from fairopt.solving.chances.matrices import Bounds, RuleMatrices
from fairopt.solving.chances.mixture import Mixture, members, nearest_weights
from fairopt.solving.chances.pricing import Pricing
from fairopt.solving.chances.regions import Hull, Regime, Region, Relaxation
from fairopt.solving.highs.growing import NoOptimum
from fairopt.solving.monitor import Limits, Reason, Stop


class Standing(NamedTuple):
    """The state of a search. Under leximin, `settled` people have their final chances."""

    lists: int
    gap: float
    settled: int
    seconds: float

    def __str__(self) -> str:
        settled = f", {self.settled:,} people settled" * bool(self.settled)
        return f"{self.lists:,} lists, gap {self.gap:.2g}{settled}, {self.seconds:.0f} s"


class Search:
    """Invariant: whenever it stops, `mixture` is a valid lottery and `gap` holds for it.

    Welfare comes first. Those to whom it is indifferent then get the most even chances, by leximin.
    """

    def __init__(
        self,
        program: BinaryProgram,
        utilities: Utilities,
        alpha: float,
        kinds: Kinds,
        first: Ints,
        limits: Limits,
        show: Callable | None,
    ) -> None:
        self.kinds, self.limits, self._show = kinds, limits, show
        self.claims = claims = Claims.of(utilities, alpha)
        self.base, self.rules = utilities.base[claims.choices.first], RuleMatrices(program)
        self._first, self._random = first, np.random.Generator(np.random.PCG64(0))
        self.mixture = Mixture.of_lists([first], np.ones(1), len(claims.choices))
        self.welfare: Concave | Leximin | None = None
        if not claims.indifferent.all():
            self.welfare = (
                Leximin(claims, ~claims.indifferent)
                if math.isinf(alpha)
                else Concave(claims, claims.fills(self.chances))
            )
        self.evenness = Leximin(claims, claims.indifferent) if claims.indifferent.any() else None
        self._pricing = Pricing(program, claims, limits, (lambda _: self.tick()) if show else None)
        self._shown: Any = None, -math.inf
        self._aimed_at = np.full(len(claims.choices), np.inf)

    @property
    def chances(self) -> Floats:
        return self.kinds.shuffled(self.mixture.chances)

    def run(self) -> Literal["optimal", "unproven"] | Reason:
        """How it ended. Without a proof, it goes back to the first list if that is better."""
        first, fills = self.mixture, self.claims.fills(self.chances)
        ending = self._search()
        found = self.claims.fills(self.chances)
        if ending != "optimal" and self.welfare and self.welfare.prefers(fills, found):
            self.mixture = first
        return ending

    def _search(self) -> Literal["optimal", "unproven"] | Reason:
        try:
            self.tick()
            return "optimal" if self._over_the_relaxation() or self._over_the_hull() else "unproven"
        except Stop as stop:
            return stop.reason
        except KeyboardInterrupt:
            return "interrupted"
        except NoOptimum:
            return "unproven"

    def _over_the_relaxation(self) -> bool:
        region = Relaxation(self.claims, self.kinds, self.rules, self._first, self.limits)
        if not (proven := self._maximize(region, None)):  # pricing may be slow, so have something
            self._approach(region, tuning.FEWEST_LISTS)
            proven = self._maximize(region, self._pricing)
        for _ in range(tuning.ATTEMPTS):  # a near miss may be only bad luck in the last lists
            self._approach(region, tuning.MOST_LISTS)
            if proven and self.is_optimal(self.chances):
                return True
            if not proven or self._error(self.mixture) > tuning.NEAR_CHANCE / 10:
                break
        return False

    def _approach(self, region: Relaxation, lists: int) -> None:
        """Give the region's chances by so many balanced lists, unless those come out badly."""
        self._aimed_at = chances = region.chances
        if found := self._balanced(chances, region.regimes, lists):
            further = self._error(found) > max(self._error(self.mixture), tuning.NEAR_CHANCE)
            self.mixture = self.mixture if further else found
        self.tick()

    def _error(self, mixture: Mixture) -> float:
        return abs(self.kinds.shuffled(mixture.chances) - self._aimed_at).max()

    def _over_the_hull(self) -> bool:
        """The hull's optimum mixes few lists, so it gives way to balanced ones where it can."""
        first = Mixture.of_lists([self._first], np.ones(1), len(self.claims.choices))
        region = Hull(self.claims, self.kinds, first.joined(self.mixture), self.limits)
        try:
            proven = self._maximize(region, self._pricing)
        except Stop, KeyboardInterrupt, NoOptimum:
            if self._error(self.mixture) > tuning.FAR_CHANCE and hasattr(region, "values"):
                self.mixture = region.mixture
            raise
        self.mixture = mixture = region.mixture
        self._aimed_at = chances = self.chances
        if balanced := self._balanced(chances, self._regimes_of(mixture), tuning.MOST_LISTS):
            both, twins = balanced.joined(mixture), members(self.kinds.twin)
            points = (both.plans @ twins.T).toarray()
            weights = nearest_weights(points, twins @ chances, both.weights, self.limits)
            self.mixture = (
                mixture if weights is None else Mixture(both.plans, weights).without_unused()
            )
        self.tick()
        return proven and self.is_optimal(self.chances)

    def _maximize(self, region: Region, pricing: Pricing | None) -> bool:
        region.kept.clear()
        proven = not self.welfare or self.welfare.maximize(region, pricing)
        if self.evenness:
            proven &= self.evenness.maximize(region, pricing, region.totals if self.welfare else 0)
        return proven

    def is_optimal(self, chances: Floats) -> bool:
        """Whether they are as good as those that were last found to be the best."""
        fills, best = self.claims.fills(chances), self.claims.fills(self._aimed_at)
        return all(goal.is_optimal(fills, best) for goal in (self.welfare, self.evenness) if goal)

    def _balanced(self, chances: Floats, regimes: list[Regime], lists: int) -> Mixture | None:
        sharers = Sharers(chances, self.kinds)
        if not len(sharers.choices):
            selection = chances > 0.5
            valid = not self.rules.program.broken_rule(selection)
            return Mixture.of_lists([sharers.sure], np.ones(1), len(chances)) if valid else None
        if isinstance(self.welfare, Concave) and not self.evenness:
            care = Care(tuning.GAP / 3 * chances.sum(), 10 * tuning.CHANCE, tuning.FEWEST_LISTS)
        else:
            care = Care(tuning.CHANCE / 10, tuning.CHANCE / 3, tuning.FEW_SHARERS)
        return Balancer(sharers, self.rules, regimes, care, self._random).mixture(
            lists, self.limits, self.tick
        )

    def _regimes_of(self, mixture: Mixture) -> list[Regime]:
        """Each list aims at the counts in the bands that one of these plans has."""
        sums = (mixture.plans @ self.rules.bands.T).toarray().round(9)
        distinct, which = np.unique(sums[:, :-1], axis=0, return_inverse=True)
        least, most = self.rules.places
        bounds = [Bounds(np.append(s, least), np.append(s, most)) for s in distinct]
        return list(map(Regime, np.bincount(which, mixture.weights), bounds, bounds))

    def gap(self, chances: Floats) -> float:
        """Under leximin it speaks only of the lowest utility."""
        claims, welfare, fills = self.claims, self.welfare, self.claims.fills(chances)
        if not isinstance(welfare, Leximin):
            return welfare.gap(fills) if welfare else 0.0
        lowest = np.where(claims.indifferent, self.base, claims.low + claims.span * fills).min()
        short = min(welfare.highest_low, self.base[claims.indifferent].min(initial=np.inf)) - lowest
        gain = abs(lowest - self.base.min())
        return 0.0 if short <= 0 else short / gain if gain else math.inf

    def tick(self) -> None:
        """Show progress now and then, and when the first people are settled; stop if it is time."""
        now, (any_settled, then) = time.monotonic(), self._shown
        settled = self.welfare.settled if self.welfare else 0
        if self._show and (bool(settled) != any_settled or now - then > tuning.PROGRESS_INTERVAL):
            self._show(
                Standing(
                    len(self.mixture.weights),
                    self.gap(self.chances),
                    settled,
                    now - self.limits.start,
                )
            )
            self._shown = bool(settled), now
        if not self.limits.seconds_left:
            raise Stop("time_limit")
