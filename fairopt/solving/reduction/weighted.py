"""The reduction for weighted sums, Python rules, and rules with very many rows.

prices.py prices the rows, lagrangian.py bounds the gain at those prices, and core.py has HiGHS
solve a core of marginal choices until that bound proves its answer. This file runs them at a
scale that suits the margin.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairopt import tuning
from fairopt.solving.reduction import prices
from fairopt.solving.reduction.core import CoreSearch, solve_exactly
from fairopt.solving.reduction.counting import solve_by_counts, suits_counting
from fairopt.solving.reduction.knapsacks import keep_knapsacks
from fairopt.solving.reduction.lagrangian import AllPriced
from fairopt.solving.reduction.scaling import ScaledValues
from fairopt.solving.reduction.sets import Sets, find_sets
from fairopt.solving.subproblem import Prices, Relaxation, Solution, Subproblem, obeys


def solve_by_prices(sub: Subproblem) -> Solution | None:
    """It needs an additive objective."""
    free = sub.domain.free
    small = not sub.reduce or len(free) <= 2 * tuning.CORE_SIZE
    if not len(free) or small and not sub.gap:
        return solve_exactly(sub, sub.ranked, is_relaxation=True)
    pricing = Pricing(sub)
    while (solution := pricing.solve()) and not pricing.scaled.cap_is_harmless(solution.selection):
        pricing.scaled.follow(solution.selection[pricing.choices])
    return solution


def relax_by_prices(sub: Subproblem) -> Relaxation | None:
    """The Lagrangian bound, with any regional knapsacks kept. It needs an additive objective."""
    pricing = Pricing(sub)
    if (priced := pricing.bound()) is None:
        return None
    scaled, guess, rise = pricing.scaled, priced.guess, priced.everywhere
    if knapsacks := keep_knapsacks(sub, priced, max(scaled.tolerance(guess), scaled.step)):
        rise = knapsacks.everywhere + scaled.lead(knapsacks.guess, guess)
    rise = (rise + tuning.FIRM) * scaled.in_monitor_units
    return Relaxation(
        guess,
        sub.monitor.gain(guess) + rise if scaled.cap_is_harmless(guess) else math.inf,
        Prices(priced.lp.duals, scaled.log_unit),
    )


class Pricing:
    """The free choices in order of rank, with their scaled values."""

    def __init__(self, sub: Subproblem) -> None:
        # One order, whatever that of the table's rows, so that HiGHS always meets the same model.
        self.sub, self.choices = sub, sub.ranked
        self.scaled = ScaledValues(sub, self.choices)

    @cached_property
    def sets(self) -> Sets:
        return find_sets(self.sub.families, self.choices)

    def bound(self) -> AllPriced | None:
        """None if not even fractions can meet the rows; `proof` then has prices that show it."""
        sub, choices, scaled, sets = self.sub, self.choices, self.scaled, self.sets
        nudge = np.linspace(tuning.VALUE_NUDGE, 0, len(choices))
        while True:
            hint = sub.start and sub.start.prices
            start = hint and hint.on(sub.families, scaled.log_unit)
            lp = prices.estimate(sub, choices, scaled.values + nudge, sets, start)
            if lp.short:
                self.proof = lp
                if not prices.refutes(lp, sub, choices, sets):  # the values may have blurred it
                    self.proof = prices.estimate(sub, choices, 0 * nudge, sets)
                if prices.refutes(self.proof, sub, choices, sets):
                    return None
            if not scaled.follow(lp.x):
                return AllPriced(sub, lp, choices, scaled.values, sets, nudge)

    def solve(self) -> Solution | None:
        sub, scaled = self.sub, self.scaled
        if not sub.reduce or len(self.choices) <= tuning.CORE_SIZE:
            return CoreSearch(sub, scaled, self.choices, None).run()
        if (priced := self.bound()) is None:
            return None
        duals, others = priced.lp.duals, [rows for rows in sub.families if not rows.defines_cells]
        if not (priced.favoured.second.any() or any(duals[r].any() for r in others if r in duals)):
            counting = [
                rows for rows in sub.families if rows.defines_cells
            ]  # perhaps only these bind
            if suits_counting(relaxed := replace(sub, families=counting)):
                solution = solve_by_counts(relaxed)
                if solution is None or obeys(solution.selection, others):
                    return solution
        solution = CoreSearch(sub, scaled, self.choices, priced).run()
        return solution and solution._replace(prices=Prices(duals, scaled.log_unit))
