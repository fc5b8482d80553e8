"""Solve a core of marginal choices under all the rows, and widen it until the bounds meet.

Every selection either agrees with the guess outside the core, and then HiGHS's bound on the core
covers it, or it does not, and then the Lagrangian bound on such selections does.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.rules.rows import tallies
from fairopt.rules.tally import cells
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.highs.call import OutOfNodes
from fairopt.solving.monitor import MOST_NODES
from fairopt.solving.reduction.lagrangian import LagrangianBound
from fairopt.solving.reduction.scaling import ScaledValues
from fairopt.solving.subproblem import Solution, Subproblem

MAGNIFIED = tuning.COST_SCALE / tuning.VALUE_CAP  # what HiGHS sees of a marginal value


def solve_exactly(sub: Subproblem, choices: Ints, is_relaxation: bool = False) -> Solution | None:
    """The exact optimum, from a model with a column for each of the free `choices`."""
    model = _model(sub, choices)
    settled = Refinement(model, sub.ranking, is_relaxation).settle()
    return settled and Solution(model.selection(settled.x), unique=settled.unique)


def _model(sub: Subproblem, choices: Ints) -> ExactModel:
    domain, columns = sub.domain, Columns.one_each(choices, sub.domain.taken)
    return ExactModel(
        sub.families, columns, sub.monitor, lambda x: domain.selection(choices[x > 0])
    )


class Incumbent(NamedTuple):
    model: ExactModel
    x: Floats


class CoreSearch:
    """Gains are in the unit of `scaled`, counted from that of the guess.

    Invariant: no selection gains more than `bound`, and `gain` is that of the incumbent: its own,
    or the subproblem's. Without a Lagrangian bound, the core is all the free `choices`.
    """

    def __init__(
        self,
        sub: Subproblem,
        scaled: ScaledValues,
        choices: Ints,
        lagrangian: LagrangianBound | None,
    ) -> None:
        self.sub, self.scaled, self.choices, self.lagrangian = sub, scaled, choices, lagrangian
        self.guess = lagrangian.guess if lagrangian else sub.greedy
        self.bound = lagrangian.everywhere if lagrangian else math.inf
        self.width = max(tuning.CORE_SIZE // (2 * lagrangian.cells), 3) if lagrangian else 0
        self.nodes = tuning.CORE_NODES
        self.incumbent: Incumbent | None = None
        self.gain, self.tolerance = -math.inf, scaled.tolerance(self.guess)
        if sub.incumbent is not None and scaled.cap_is_harmless(sub.incumbent):
            self._raise_gain_to(sub.incumbent)

    def run(self) -> Solution | None:
        self._report(self.bound)
        if self.bound == -math.inf:
            return None
        return self._to_within_the_gap() if self.sub.gap else self._to_the_exact_optimum()

    def _to_within_the_gap(self) -> Solution | None:
        while not self._rules_out(self.bound):
            core, outside = self._core()
            wide_enough, tolerance = self._rules_out(outside, strictly=True), self.tolerance
            inside = self._search(core, outside, MOST_NODES if wide_enough else self.nodes)
            if wide_enough and self.tolerance >= tolerance:
                break
            if self.incumbent and not self._rules_out(inside):  # the core has more to give
                self.nodes = min(4 * self.nodes, MOST_NODES)
                self.width += 1 + self.width // 4
            elif not self._rules_out(outside, strictly=True):
                self.width *= 2
        return self.incumbent and self._drawn(self.incumbent)

    def _to_the_exact_optimum(self) -> Solution | None:
        """Find a gain that rules out all beyond some core, and then refine that core."""
        while True:
            core, outside = self._core()
            if self._rules_out(outside, strictly=True):
                return solve_exactly(self.sub.only(core, self.guess), core)
            if self.gain > -math.inf and len(core) > 4 * tuning.CORE_SIZE:
                self.width += self.width // 2  # the gain in hand is near enough to size the core by
                continue
            self._search(core, outside, self.nodes)
            if not self._rules_out(outside, strictly=True):
                self.width *= 2

    def _rules_out(self, bound: float, strictly: bool = False) -> bool:
        """Whether selections under this bound can be ignored; `strictly`, their ties too."""
        enough = self.gain + self.tolerance
        return bound == -math.inf or (bound < enough if strictly else bound <= enough)

    def _core(self) -> tuple[Ints, float]:
        """The core at the present width, and the bound on selections that reach beyond it."""
        if self.lagrangian is None:
            return self.choices, -math.inf
        core = self.lagrangian.core(self.width)
        everything = len(core) == len(self.choices)
        return core, -math.inf if everything else self.lagrangian.outside(self.width)

    def _search(self, core: Ints, outside: float, nodes: int) -> float:
        """Look in the core for a clearly better incumbent. Gives the bound inside the core."""
        model, values = _model(self.sub.only(core, self.guess), core), self.scaled.of(core)
        margin, start = tuning.GAP_SHARE * self.tolerance, float(values @ self.guess[core])
        inside = cutoff = self.gain + margin
        options: dict[str, Any] = {"nodes": nodes, "gap": MAGNIFIED * margin}
        if outside == -math.inf:
            options["bounded"] = lambda bound: self._report(max(bound / MAGNIFIED - start, cutoff))
        try:
            best = model.maximize(
                MAGNIFIED * values,
                cutoff=MAGNIFIED * (start + cutoff),
                target=MAGNIFIED * (start + self.bound - margin),
                **options,
            )
        except OutOfNodes:
            return math.inf
        if best:
            self.incumbent, inside = Incumbent(model, best.values), best.bound / MAGNIFIED - start
            self._raise_gain_to(model.selection(best.values))
        self.bound = min(self.bound, max(inside, outside))
        self._report(self.bound)
        return inside

    def _raise_gain_to(self, selection: Mask) -> None:
        self.gain = self.scaled.lead(selection, self.guess)
        self.tolerance = self.scaled.tolerance(selection)

    def _report(self, bound: float) -> None:
        if self.scaled.cap_is_harmless(self.guess):
            self.sub.monitor.bound_by(bound * self.scaled.in_monitor_units, above=self.guess.view)

    def _drawn(self, incumbent: Incumbent) -> Solution:
        """The same gain, with the lottery deciding among equals."""
        model, refinement = incumbent.model, Refinement(incumbent.model, self.sub.ranking)
        refinement.hold(refinement.terms.live, incumbent.x)
        settled = refinement.draw(briefly=True)
        assert settled is not None
        selection = model.selection(_best_of_twins(self.sub, model.columns.choice, settled.x))
        return Solution(selection, self.scaled.gap(selection, self.bound - self.gain), exact=False)


def _best_of_twins(sub: Subproblem, choices: Ints, x: Floats) -> Floats:
    """Among choices that no rule tells apart, give the places to the best."""
    best_first = np.argsort(choices)[np.searchsorted(np.sort(choices), sub.ranking.order(choices))]
    kind = cells(tallies(sub.families), choices[best_first])
    by_kind = np.argsort(kind, kind="stable")
    sizes, places = np.bincount(kind), np.bincount(kind, x[best_first])
    standing = np.arange(len(x)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    fair = np.empty(len(x))
    fair[best_first[by_kind]] = standing < np.repeat(places, sizes)
    return fair
