"""The degrees of fairness at which welfare alone meets a parity rule."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from fairopt.analyses.batch import spread
from fairopt.analyses.prices.frontier import chosen_rule
from fairopt.analyses.prices.path import best_offers, grid, highest_alpha
from fairopt.maths.numbers import Ints, Mask
from fairopt.maths.rates import Confusion
from fairopt.maths.swaps import halfway, swaps
from fairopt.problem.problem import Problem
from fairopt.problem.result import greedy
from fairopt.rules.parity import Parity, ParityRule
from fairopt.rules.tally import Pick
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, cell

TOP = 1e6  # a selection that holds here is taken to hold for good


class State(NamedTuple):
    """From `alpha` on, the selection has this slack under the rule: negative if it breaks it."""

    alpha: float
    slack: Any


class ImpliedAlpha(Summary, list):
    """A list of (low, high) spans. If it is empty, `closest` is the best (alpha, gap or ratio)."""

    def __init__(self, rule: ParityRule, states: list[State], high: float, exact: bool) -> None:
        self.rule, self.exact, self.high = rule.name, exact, high
        self._form = rule.parity.disparity.name
        for (low, slack), (end, _) in pairwise([*states, State(high, 0)]):
            low, end = round(low, 9), round(end, 9)
            if slack >= 0 and self and low - self[-1][1] < 1e-8:
                self[-1] = self[-1][0], end
            elif slack >= 0:
                self.append((low, end))
        best = max(states, key=lambda state: state.slack)
        measure = rule.parity.bound - best.slack * rule.parity.disparity.sign
        self.closest = best.alpha, float(measure) if best.slack > -math.inf else math.nan

    def parts(self) -> Iterator[Part]:
        if self:
            spans = self if len(self) <= 4 else [(self[0][0], self[-1][1])]
            where = ", ".join(f"{cell(low)} to {cell(high)}" for low, high in spans)
            where += f", in {len(self)} separate spans" * (len(self) > 4)
            yield f"Welfare alone meets {self.rule} for alpha from {where}."
        else:
            reach, (alpha, measure) = f" up to {self.high:g}" * (self.high < math.inf), self.closest
            yield f"Welfare alone meets {self.rule} at no alpha{reach}."
            yield f"The closest is a {self._form} of {cell(measure)}, at alpha {cell(alpha)}."
        if not self.exact:
            yield f"With other rules in force, that comes from a grid up to alpha {self.high:g}."

    def facts(self) -> dict[str, Any]:
        closest = dict(zip(("alpha", self._form), self.closest))
        return self.fields("rule", "exact") | {"spans": list(self), "closest": closest}


def implied_alpha(
    problem: Problem,
    parity: Parity | str | None = None,
    *,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> ImpliedAlpha:
    """Every span of α in which the optimum without parity rules meets `parity` all the same.

    `parity` is a rule, the name of one, or a metric to meet exactly; by default the first rule.
    """
    problem, rule = chosen_rule(problem, parity)
    free, high = problem.without(*problem.parity_rules), highest_alpha(problem, TOP)
    if not free.side_rules:
        return ImpliedAlpha(
            rule, _by_swaps(free, rule, high), math.inf if high == TOP else high, True
        )
    state, high = partial(_state, free, rule), min(high, 20)
    states = spread(state, grid(high, 25).tolist(), executor, progress)
    turns = [pair for pair in pairwise(states) if (pair[0].slack >= 0) != (pair[1].slack >= 0)]
    states += spread(partial(_turn, state), turns, executor, progress)
    return ImpliedAlpha(rule, sorted(states), high, False)


def _slack(rule: ParityRule, selection: Mask) -> Any:
    measure = rule.measure(Pick(np.flatnonzero(selection)))
    return -math.inf if measure is None else rule.slack(measure)


def _state(free: Problem, rule: ParityRule, alpha: float) -> State:
    return State(alpha, _slack(rule, optimum(free.replace(alpha=alpha)).selection))


def _turn(state: Any, ends: tuple[State, State]) -> State:
    before, after = ends
    for _ in range(10):
        middle = state(halfway(before.alpha, after.alpha))
        before, after = (
            (middle, after) if (middle.slack >= 0) == (before.slack >= 0) else (before, middle)
        )
    return after


def _by_swaps(free: Problem, rule: ParityRule, high: float) -> list[State]:
    selection, choice = greedy(free.replace(alpha=0)).selection.copy(), free.favourites
    states = [State(0.0, _slack(rule, selection))]
    # A first look, so that the search need not follow every swap on the way to the closest.
    looks = [_state(free, rule, alpha) for alpha in grid(min(high, 100), 12)[1:].tolist()]
    best = max(state.slack for state in states + looks)

    def skip(doubtful: Ints) -> bool:
        least, most = _slack_range(rule, selection, choice[doubtful])
        return least > 0 or most < min(0, best + 1e-8 * len(free))

    for swap in swaps(*best_offers(free), int(selection.sum()), 0, high, skip):
        selection[choice[swap.entering]], selection[choice[swap.leaving]] = True, False
        states.append(State(swap.alpha, _slack(rule, selection)))
        best = max(best, states[-1].slack)
    return sorted(states + looks) if best < 0 else states


def _slack_range(rule: ParityRule, selection: Mask, doubtful: Ints) -> tuple[float, float]:
    """Bounds on the rule's slack, whichever of the `doubtful` are selected."""
    outcomes, disparity, bound = rule.outcomes, rule.parity.disparity, float(rule.parity.bound)
    sure = Pick(np.setdiff1d(np.flatnonzero(selection), doubtful, assume_unique=True))
    selected, both = (sure.totals(tally)[0] for tally in (outcomes.selected, outcomes.both))
    people, qualified = (Pick(doubtful).totals(t)[0] for t in (outcomes.selected, outcomes.both))
    all_qualified = outcomes.unselected.FN.astype(float)
    # A ratio of sums takes its extremes at the corners.
    corners = [
        Confusion.of(rule.groups.sizes, all_qualified, selected + tp + fp, both + tp)
        for tp, fp in product((0, qualified), (0, people - qualified))
    ]
    least = most = 1.0
    for band in rule.bands:
        rates = others = np.array([band.rate.of(c)[band.groups.compared] for c in corners])
        if band.overall:
            pool = band.overall.compared[rule.stratum]
            others = np.array([[band.rate.of(Confusion(*(np.array(c) @ pool)))] for c in corners])
        if np.isnan(rates).any():
            return -math.inf, math.inf
        (low, high), (other_low, other_high) = ((r.min(0), r.max(0)) for r in (rates, others))
        widest = [(low.min(), other_high.max()), (other_low.min(), high.max())]
        narrowest = [(high.min(), other_low.max()), (other_high.min(), low.max())]
        worst, best = (
            min(disparity.slack(disparity.between(*pair), bound) for pair in pairs)
            for pairs in (widest, narrowest)
        )
        least, most = min(least, worst - 1e-12), min(most, best + 1e-12)
    return least, most
