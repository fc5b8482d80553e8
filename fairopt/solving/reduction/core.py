"""Solve a core of marginal choices under all the rows, and widen it until the bounds meet.

Every selection either agrees with the guess outside the core, and then HiGHS's bound on the core
covers it, or it does not, and then the Lagrangian bound on such selections does.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.highs.call import OutOfNodes
from fairopt.solving.monitor import MOST_NODES
from fairopt.solving.reduction.knapsacks import KnapsacksKept, keep_knapsacks
from fairopt.solving.reduction.lagrangian import AllPriced, Core, CountsKept, LagrangianBound
from fairopt.solving.reduction.luck import best_of_twins, luckiest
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
    selection: Mask
    from_patterns: bool


class CoreSearch:
    """Gains are in the unit of `scaled`, counted from that of the first guess.

    Invariant: no selection gains more than `bound`, and `gain` is that of the incumbent: its own,
    or the subproblem's. Without a Lagrangian bound, the core is all the free `choices`.
    """

    def __init__(
        self, sub: Subproblem, scaled: ScaledValues, choices: Ints, priced: AllPriced | None
    ) -> None:
        self.sub, self.scaled, self.choices = sub, scaled, choices
        self.priced = priced
        sub.monitor.note_unit(scaled.log_unit)
        self.lagrangian: LagrangianBound | None = priced
        self.origin = priced.guess if priced else sub.greedy
        self.bound = priced.everywhere if priced else math.inf
        self._offset = 0.0  # the gain of the present guess
        self._fixed_off = -math.inf  # the bound on what has been fixed for good
        self._hard = False  # whether a search has run out of nodes
        self.incumbent: Incumbent | None = None
        self._start = sub.start.selection if sub.start and sub.start.feasible else None
        self.gain, self.tolerance = -math.inf, scaled.tolerance(self.origin)
        if sub.incumbent is not None and scaled.cap_is_harmless(sub.incumbent):
            self._raise_gain_to(sub.incumbent)
        binding = (
            sum(np.count_nonzero(duals) for duals in priced.lp.duals.values()) if priced else 0
        )
        self.size = tuning.CORE_SIZE + tuning.CORE_PER_ROW * int(binding)
        doubtful = sub.gap and not self._rules_out(self.bound)
        if priced and doubtful and (knapsacks := keep_knapsacks(sub, priced, self._allowed)):
            self._go_on_with(knapsacks)
            self.size = tuning.PATTERN_CORE

    @property
    def _allowed(self) -> float:
        """By how much a bound may exceed the incumbent's gain, and still prove it.

        With no gap, a tie must not be lost, so the bound has to be lower beyond any doubt.
        """
        return max(self.tolerance, self.scaled.step) if self.sub.gap else -tuning.FIRM

    def run(self) -> Solution | None:
        """Search ever larger cores briefly, until the incumbent calls for one not much larger."""
        self._report(self.bound)
        nodes = tuning.CORE_NODES
        while not self._rules_out(self.bound):
            core = self._core()
            if self._rules_out(core.outside):
                if not self.sub.gap:
                    return self._exactly(core.choices)
                tolerance = self.tolerance
                self._search(core, MOST_NODES)
                if self.tolerance >= tolerance:  # it was searched to within the tolerance in force
                    break
            else:
                gain = self.gain
                self._search(core, nodes)
                if self.incumbent and self._should_give_up():
                    return Solution(
                        self._drawn(self.incumbent), math.inf, exact=False, gave_up=True
                    )
                nodes = min(2 * nodes, MOST_NODES)
                self._widen(stalled=-math.inf < self.gain == gain)
        if self.incumbent is None:
            return None
        selection = self._drawn(self.incumbent)
        return Solution(selection, self.scaled.gap(selection, self.bound - self.gain), exact=False)

    def _exactly(self, core: Ints) -> Solution | None:
        """The core's optimum; or an incumbent that misses a capped giant, and so proves nothing."""
        if self.incumbent and not self.scaled.cap_is_harmless(self.incumbent.selection):
            return Solution(self.incumbent.selection, math.inf, exact=False)
        return solve_exactly(self._over(core), core)

    def _rules_out(self, bound: float) -> bool:
        """Whether selections under this bound can be ignored."""
        return bound <= self.gain + self._allowed

    def _needed(self) -> int:
        assert self.lagrangian
        return self.lagrangian.needed(
            self.lagrangian.everywhere + self._offset - self.gain - self._allowed
        )

    def _should_give_up(self) -> bool:
        """Whether the proof is far off, because the LP splits people to meet one parity band.

        `CountsKept` mends that, unless there are knapsacks or sets, which it would have to price.
        With several bands, the boxes would be too many.
        """
        priced = self.priced
        if not (self.sub.may_give_up and priced) or self._rules_out(self.bound):
            return False
        if priced.sets.trivial and not isinstance(self.lagrangian, KnapsacksKept):
            return False
        parity = {
            rows: duals
            for rows, duals in priced.lp.duals.items()
            if rows.link and rows.defines_cells and duals.any()
        }
        one_level = len({rows.link.unknowns for rows in parity if rows.link}) == 1
        rounding = sum(abs(duals).sum() for duals in parity.values())  # a person in each row
        far = self._needed() > tuning.CORE_FOR_LEVELS
        return one_level and far and rounding > self.bound - self.gain

    def _widen(self, stalled: bool) -> None:
        """To the size that the incumbent calls for, or a step towards it while steps pay."""
        if self._rules_out(self.bound) or self.lagrangian is None:
            return
        searched, needed = self.size, self._needed()
        if needed > tuning.CORE_FOR_COUNTS and self._keep_counts(needed):
            searched, needed = searched // 2, 0 if self._rules_out(self.bound) else self._needed()
        far = needed > tuning.CORE_LEAP * searched * (1 + 2 * stalled) and (
            self.sub.gap or self.gain == -math.inf
        )
        growth = tuning.EMPTY_CORE_GROWTH if self.gain == -math.inf else tuning.CORE_GROWTH
        self.size = growth * searched if far else max(needed, searched + searched // 4 + 1)

    def _keep_counts(self, needed: int) -> bool:
        """Fix what the LP's bound can, and go on with a tighter one, if the LP splits people."""
        priced = self.lagrangian
        kept = [rows for rows in self.sub.families if rows.defines_cells]
        if not isinstance(priced, AllPriced):
            return False
        splitting = [rows for rows in kept if not rows.integral and priced.lp.duals[rows].any()]
        if not splitting:
            return False
        core, outside, _ = priced.core(needed)
        if not self._rules_out(outside):
            return False
        self.sub, self._fixed_off = self._over(core), outside
        kept = [rows for rows in kept if not rows.integral or rows.size == 1]
        self._go_on_with(CountsKept(self.sub, kept, priced))
        return True

    def _go_on_with(self, lagrangian: LagrangianBound) -> None:
        self.lagrangian, self._offset = lagrangian, self.scaled.lead(lagrangian.guess, self.origin)
        self.bound = min(self.bound, max(lagrangian.everywhere + self._offset, self._fixed_off))
        self._report(self.bound)

    def _core(self) -> Core:
        """The core at the present size, and the bound on selections that reach beyond it."""
        if self.lagrangian is None:
            return Core(self.choices, -math.inf)
        core, outside, rows = self.lagrangian.core(self.size)
        if self._start is not None:  # HiGHS can start from it only if it lies within the core
            differs = self._start != self.lagrangian.guess
            differs[core] = False
            core = np.append(core, self.choices[differs[self.choices]])
        return Core(core, max(outside + self._offset, self._fixed_off), rows)

    def _over(self, core: Ints) -> Subproblem:
        return self.sub.only(core, self.lagrangian.guess if self.lagrangian else self.origin)

    def _search(self, within: Core, nodes: int) -> None:
        """Look in the core for a clearly better incumbent, and lower the bound."""
        core, outside, rows = within
        sub = replace(self._over(core), families=[*self.sub.families, *rows])
        model, values = _model(sub, core), self.scaled.of(core)
        base = self.scaled.lead(self.origin, model.origin())  # the origin's gain in the model
        margin = max(tuning.GAP_SHARE * self.tolerance, self.scaled.step)
        inside = cutoff = self.gain + margin
        options: dict[str, Any] = {
            "nodes": nodes,
            "gap": MAGNIFIED * margin,
            "sub_mips": self._hard,
            "pump": self.sub.gap < 1,  # in leximin's tests, most cores have no selection
        }
        if self._start is not None:
            options["start"] = model.values_at(1.0 * self._start[core])
        if self._rules_out(outside):
            options["bounded"] = lambda b: self._report(max(b / MAGNIFIED - base, cutoff, outside))
        try:
            best = model.maximize(
                MAGNIFIED * values,
                cutoff=MAGNIFIED * (base + cutoff),
                target=MAGNIFIED * (base + self.bound - margin),
                **options,
            )
        except OutOfNodes:
            self._hard = True
            return
        if best:
            self.incumbent = Incumbent(model, best.values, model.selection(best.values), bool(rows))
            inside = best.bound / MAGNIFIED - base
            self._hard |= best.bound - best.gain > MAGNIFIED * (margin + tuning.FIRM)
            self._start = self.incumbent.selection
            self._raise_gain_to(self._start)
        self.bound = min(self.bound, max(inside, outside))
        self._report(self.bound)

    def _raise_gain_to(self, selection: Mask) -> None:
        self.gain = self.scaled.lead(selection, self.origin)
        self.tolerance = self.scaled.tolerance(selection)

    def _report(self, bound: float) -> None:
        if math.isfinite(bound) and self.scaled.cap_is_harmless(self.origin):
            rise = (bound + tuning.CORE_BLUR) * self.scaled.in_monitor_units
            self.sub.monitor.bound_by(rise, above=self.origin.view)

    def _drawn(self, incumbent: Incumbent) -> Mask:
        """The same gain, with the lottery deciding among equals."""
        if not self.sub.ties:
            return incumbent.selection
        model, x, selection, from_patterns = incumbent
        core = model.columns.choice
        if from_patterns:  # they leave out equals, on which the lottery depends
            model = _model(self.sub.only(core, selection), core)
        among = self.choices if from_patterns else self.sub.ranking.order(core)
        return best_of_twins(self.sub, among, luckiest(self.sub, model, x))
