"""The reduction for weighted sums, Python rules, and rules with very many rows.

prices.py prices the rows, lagrangian.py bounds the gain at those prices, and core.py has HiGHS
solve a core of marginal choices until that bound proves its answer. This file runs them at a
scale that suits the margin.
"""

import math
from dataclasses import replace

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Mask
from fairopt.rules.rows import tallies
from fairopt.rules.tally import cells
from fairopt.solving.reduction import prices
from fairopt.solving.reduction.core import CoreSearch, solve_exactly
from fairopt.solving.reduction.counting import solve_by_counts
from fairopt.solving.reduction.lagrangian import LagrangianBound
from fairopt.solving.reduction.scaling import ScaledValues
from fairopt.solving.subproblem import Prices, Relaxation, Solution, Subproblem, obeys


def solve_by_prices(sub: Subproblem) -> Solution | None:
    free = sub.domain.free
    small = not sub.reduce or len(free) <= 2 * tuning.CORE_SIZE
    if not sub.objective.additive or not len(free) or small and not sub.gap:
        return solve_exactly(sub, sub.ranking.order(free), is_relaxation=True)
    pricing = Pricing(sub)
    while (solution := pricing.solve()) and not pricing.scaled.cap_is_harmless(solution.selection):
        pricing.scaled.follow(solution.selection[pricing.choices])
    if solution is None or not sub.gap:
        return solution
    better = _with_dwarfs_decided(sub, solution.selection, pricing.scaled.log_unit)
    return solution if better is None else solution._replace(selection=better, unique=False)


def _with_dwarfs_decided(sub: Subproblem, selection: Mask, log_unit: float) -> Mask | None:
    """The gap may exceed some choices' whole value, so these are decided again at their scale."""
    free = sub.domain.free
    dwarfs = free[sub.objective.log_size[free] < log_unit + math.log(tuning.DWARF)]
    rest = replace(sub.only(dwarfs, selection), incumbent=None)
    if not 0 < len(dwarfs) < len(free) or (rest.greedy == selection).all():
        return None
    with sub.monitor.local_search():
        again = solve_by_prices(rest)
    no_worse = again and sub.objective.compare(again.selection, selection) >= 0
    return again.selection if again and no_worse else None


def relax_by_prices(sub: Subproblem) -> Relaxation | None:
    """The Lagrangian bound with every row priced. It needs an additive objective."""
    pricing = Pricing(sub)
    if (lp := pricing.linear_program()) is None:
        return None
    scaled, choices = pricing.scaled, pricing.choices
    guess = sub.domain.selection(choices[lp.x > 0.5])
    if not scaled.cap_is_harmless(guess):
        return Relaxation(guess, math.inf)
    most = np.maximum(scaled.values - lp.charge(sub.families, choices), 0).sum()
    rise = most + lp.allowance(sub.families, sub.domain.taken) - scaled.values @ guess[choices]
    return Relaxation(
        guess, sub.monitor.gain(guess) + (rise + tuning.FIRM) * scaled.in_monitor_units
    )


class Pricing:
    """The free choices by cell and rank, with their scaled values."""

    def __init__(self, sub: Subproblem) -> None:
        self.sub = sub
        self.counting = [rows for rows in sub.families if rows.defines_cells]
        self.priced = [rows for rows in sub.families if not rows.defines_cells]
        # One order, whatever that of the table's rows, so that HiGHS always meets the same model.
        choices = sub.ranking.order(sub.domain.free)
        cell = cells(tallies(self.counting), choices)
        by_cell = np.argsort(cell.astype(np.min_scalar_type(cell.max())), kind="stable")
        self.choices, self.cell = choices[by_cell], cell[by_cell]
        self.scaled = ScaledValues(sub, self.choices)

    def linear_program(self) -> prices.PricedLP | None:
        """None if not even fractions of choices can meet the rows."""
        while True:
            lp = prices.estimate(self.sub, self.choices, self.scaled.values, self.cell)
            if lp.short and prices.infeasible(self.sub, self.choices, self.cell):
                return None
            if not self.scaled.follow(lp.x):
                return lp

    def solve(self) -> Solution | None:
        sub, scaled = self.sub, self.scaled
        if not sub.reduce or len(self.choices) <= tuning.CORE_SIZE:
            return CoreSearch(sub, scaled, self.choices, None).run()
        if (lp := self.linear_program()) is None:
            return None
        if not any(lp.duals[rows].any() for rows in self.priced):  # perhaps none of them binds
            solution = solve_by_counts(replace(sub, families=self.counting))
            if solution is None or obeys(solution.selection, self.priced):
                return solution
        bound = LagrangianBound(sub, self.priced, lp, self.choices, scaled.values, self.cell)
        solution = CoreSearch(sub, scaled, self.choices, bound).run()
        return solution and solution._replace(prices=Prices(lp.duals, scaled.log_unit))
