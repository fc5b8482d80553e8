"""The exact optimum of a model, by iterative refinement: HiGHS sees about ten digits at a time.

A stage solves at the scale of the largest live term, then asks for a rival: a solution that is as
good, as far as HiGHS can see, and differs in a large term. Large terms without a rival are held.
If the largest has one, its leading digits move into an integer variable, and the next stage sees
further digits. What no stage decides is a tie, and goes to the lottery.
"""

import math
from contextlib import suppress
from decimal import Decimal, localcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.formulation.formulate import Sum, linear
from fairopt.maths.numbers import EXACT, Floats, Mask, marking
from fairopt.maths.ranking import Ranking
from fairopt.solving.exact.model import ExactModel, differs
from fairopt.solving.exact.obvious import fix_obvious
from fairopt.solving.exact.terms import Terms
from fairopt.solving.highs.call import Outcome, OutOfNodes
from fairopt.tuning import COST_SCALE


class Settled(NamedTuple):
    """The columns' values, and whether no other values are as good."""

    x: Floats
    unique: bool


class Stage(NamedTuple):
    """The terms' `values` and the `blur` as shares of the largest, and what HiGHS saw and found."""

    values: Floats
    blur: float
    gain: Floats
    best: Outcome


class Refinement:
    """With `is_relaxation`, the model relaxes the whole subproblem, so its bounds hold for all."""

    def __init__(self, model: ExactModel, ranking: Ranking, is_relaxation: bool = False) -> None:
        self.model, self.objective, self.tickets = model, ranking.objective, ranking.tickets
        self.terms = Terms(self.objective, model.columns.choice)
        self._reports_bounds = is_relaxation and self.objective.additive
        self._x: Floats | None = None  # a solution of the model as it now is
        self._ahead: Stage | None = None
        self._remainders: list[int] = []  # the terms that are what peeled digits have left over
        self._log_tie = -math.inf  # the size at which those cease to count

    def settle(self) -> Settled | None:
        """The optimum with the lowest sum of tickets; None if there is no solution.

        Invariant: the model admits every optimum, and its solutions agree on all terms but the
        live ones. Each round retires a term or peels digits off the largest.
        """
        while self._any_live():
            if self._too_wide() and not self._remainders:
                if self._remember(fix_obvious(self.model, self.terms)) is None:
                    return None
                if not self._any_live():
                    break
            stage, self._ahead = self._ahead or self._stage(), None
            if stage is None:
                return None
            if self._hold_the_gain(stage):
                break
            self.hold(self._firm_terms(stage), stage.best.values)
            largest_has_rival = (stage.values[self.terms.live] > 0.5).any()
            if largest_has_rival and self._any_live():
                self._peel(stage)
        return self.draw()

    @property
    def in_one_stage(self) -> bool:
        """Whether one stage sees every value."""
        return self._any_live() and self.objective.additive and not self._too_wide()

    def first_stage(self, incumbent: Mask | None, start: Floats | None = None) -> Floats | None:
        """Its solution alone; None if none is as good as the `incumbent`."""
        self._ahead = self._stage(incumbent, start)
        return self._ahead and self._ahead.best.values

    def _any_live(self) -> bool:
        terms, remainders = self.terms, self._remainders
        terms.retire_settled(self.model.lower, self.model.upper)
        if not (terms.live & (terms.log_size > self._log_tie))[remainders].any():
            terms.live[remainders], self._remainders = False, []
        return bool(terms.live.any())

    def _too_wide(self) -> bool:
        return bool(np.ptp(self.terms.log_size[self.terms.live]) > -math.log(tuning.INVISIBLE))

    def _remember(self, x: Floats | None) -> Floats | None:
        if x is None and self._x is not None:
            raise StoppedError("HiGHS lost a solution that it had found.")
        self._x = x
        return x

    def _stage(self, incumbent: Mask | None = None, start: Floats | None = None) -> Stage | None:
        """Solve in the unit of the largest live term, without those too small to be seen."""
        terms, model = self.terms, self.model
        log_unit = terms.log_size[terms.live].max()
        values = np.exp(np.where(terms.live, terms.log_size - log_unit, -np.inf))
        least, most = terms.ranges(model.lower, model.upper)
        unseen = values < tuning.INVISIBLE
        blur = tuning.BLUR + (values * (most - least))[unseen].sum()
        if self.objective.additive:
            blur += tuning.FLOAT_NOISE / 10 * abs(log_unit)  # the rounding of the logarithms
        gain = COST_SCALE * terms.spread(np.where(unseen, 0, values), len(model.x))
        options: dict[str, Any] = {}
        if self._reports_bounds and self._x is None:
            options["bounded"] = partial(self._report, log_unit, blur)
        if incumbent is not None:
            lead = self.objective.lead(incumbent, model.origin(), log_unit)
            options["cutoff"] = COST_SCALE * (lead - tuning.FIRM)
        if (start := self._x if start is None else start) is not None:
            options["start"] = model.values_at(start)
        best = model.maximize(gain, **options)
        self._remember(best and best.values)
        return best and Stage(values, blur, gain, best)

    def _report(self, log_unit: float, blur: float, bound: float) -> None:
        if bound < math.inf:
            rise = (bound / COST_SCALE + blur) * math.exp(log_unit - self.objective.log_unit)
            self.model.monitor.bound_by(rise, above=self.model.origin)

    def _hold_the_gain(self, stage: Stage) -> bool:
        """Small whole values, such as points, need no refining: one row keeps the gain as it is."""
        step, model = self.objective.step, self.model
        if not step or self.objective.log_unit > math.log(step * tuning.SMALL_VALUE):
            return False
        points = np.rint(self.objective.values(model.columns.choice) / step)
        model.pyomo.added.add((points @ stage.best.values, model.sum(points), None))
        self.terms.live[:] = False
        return True

    def _firm_terms(self, stage: Stage) -> Mask:
        """The large terms on which all solutions as good as the stage's agree."""
        firm = stage.values >= tuning.FIRM
        while firm.any() and (contested := self._rival(firm, stage)) is not None:
            firm &= ~contested
        # Under leximin the largest term outweighs all the others together, so it has no rival.
        return firm if self.objective.additive else firm | (stage.values == 1)

    def _rival(self, firm: Mask, stage: Stage) -> Mask | None:
        """The firm terms in which a solution as good as the stage's differs; None if none does."""
        terms, model, x = self.terms, self.model, stage.best.values
        totals, (least, most) = terms.totals(x), terms.ranges(model.lower, model.upper)
        # A total at an end of its range can move one way only; one inside it needs two binaries.
        inside = firm & (least < totals) & (totals < most)
        away = terms.spread(firm * ((totals == least) * 1.0 - (totals == most)), len(x))
        sums = ((total, totals[t], least[t], most[t]) for t, total in self._sums(inside).items())
        model.pyomo.rival = block = pyo.Block()
        block.integers, block.added = pyo.VarList(domain=pyo.Integers), pyo.ConstraintList()
        block.moved = pyo.Var(domain=pyo.Binary)
        block.added.add((away @ x, model.sum(away) + differs(sums, block) - block.moved, None))
        # A bonus for moving puts any rival ahead, and lets HiGHS prune by the solution in hand.
        blur, best = COST_SCALE * stage.blur, stage.gain @ x
        staying = [(variable, 0.0) for variable in (block.moved, *block.integers.values())]
        search = partial(
            model.relaxation,
            stage.gain,
            2 * blur * block.moved,
            cutoff=best + blur,
            target=best + blur,
        )

        def differing(rival: Outcome) -> Mask:
            return firm & (abs(terms.totals(rival.values) - totals) > tuning.RIVAL_CHANGE)

        rival = search(start=model.values_at(x) + staying)
        if rival and not differing(rival).any():  # it got ahead without moving, by small terms
            block.moved.lower = 1
            rival = search()
        model.pyomo.del_component(block)
        if rival is None:
            return None
        # Within its tolerance HiGHS may only pretend to differ; then nothing is shown firm.
        return next(which for which in (differing(rival), inside, firm) if which.any())

    def _sums(self, which: Mask) -> dict[int, Any]:
        terms, x = self.terms, self.model.x
        sums: dict[int, Sum] = {}
        for k in np.flatnonzero(which[terms.term]):
            sums.setdefault(terms.term[k], []).append((terms.weight[k], x[terms.column[k]]))
        return {term: linear(entries) for term, entries in sums.items()}

    def hold(self, which: Mask, x: Floats) -> None:
        """Keep the totals of some terms as they are in `x`: by bounds, or else by a row."""
        terms, model = self.terms, self.model
        totals, (least, most) = terms.totals(x), terms.ranges(model.lower, model.upper)
        loose = np.bincount(terms.term, (model.lower < model.upper)[terms.column], len(terms))
        by_bounds = which & ((totals == least) | (totals == most) | (loose == 1))
        model.fix(marking(terms.column[by_bounds[terms.term]], len(x)), x)
        for term, total in self._sums(which & ~by_bounds).items():
            model.pyomo.added.add(total == totals[term])
        terms.live &= ~which
        self._x = x

    def _peel(self, stage: Stage) -> None:
        """Write each value as step · digits + remainder, and give Σ digits · total a variable.

        That loses nothing, and the variable has a narrow range: the optimum is no worse than the
        stage's solution and, by the stage's bound, hardly better.
        """
        terms, model, x = self.terms, self.model, stage.best.values
        log_top = terms.log_size[terms.live].max()
        if not self._remainders:
            self._log_tie = log_top - tuning.REFINED_DIGITS * math.log(10)
        step, digits, remainders = self._leading_digits(log_top)
        weights = terms.spread(digits, len(x))
        for term, remainder in remainders.items():
            terms.revalue(term, remainder)

        least, most = terms.ranges(model.lower, model.upper)
        log_step = float(step.ln())
        # In steps: the optimum's digits fall below x's by no more than its remainders can make up,
        # and rise above them by no more than those and the stage's blur can hide.
        play = np.exp(terms.log_size[terms.live] - log_step) @ (most - least)[terms.live]
        reach = math.floor(play * (1 + tuning.FIRM) + stage.blur * math.exp(log_top - log_step))
        column = model.add_integer(-reach, reach)
        model.pyomo.added.add(model.sum(np.append(weights, -1)) == weights @ x)
        terms.append(column, step)
        self._remainders = [*{*self._remainders, *remainders}, len(terms) - 1]
        self._x = np.append(x, 0)

    def _leading_digits(self, log_top: float) -> tuple[Decimal, Floats, dict[int, Decimal]]:
        """The step, each term's digits, and the remainders of the terms that have any digits."""
        terms, digits = self.terms, np.zeros(len(self.terms))
        large = np.flatnonzero(terms.live & (terms.log_size > log_top - tuning.DIGIT_RANGE))
        with localcontext(EXACT):
            values = {term: terms.exact[term]() for term in large.tolist()}
            step = Decimal(1).scaleb(max(values.values()).adjusted() - tuning.DIGITS_PER_STAGE)
            digits[large] = [round(value / step) for value in values.values()]
            rests = {t: value - int(digits[t]) * step for t, value in values.items() if digits[t]}
        return step, digits, rests

    def draw(self, briefly: bool = False) -> Settled | None:
        """Among the solutions that are left, take the one with the lowest sum of tickets.

        `briefly` needs a solution in hand, and improves on it only as far as a short search can.
        """
        model, choices = self.model, self.model.columns.choice
        loose = np.flatnonzero((model.lower < model.upper)[: len(choices)])
        if not len(loose) and self._x is not None:
            return Settled(self._x[: len(choices)], unique=True)
        luck = np.zeros(len(model.x))
        luck[loose] = -COST_SCALE * self.tickets(choices[loose])
        if briefly:
            self._x = self._luckier(luck)
        else:
            start = () if self._x is None else model.values_at(self._x)
            self._remember((best := model.maximize(luck, start=start)) and best.values)
        return None if self._x is None else Settled(self._x[: len(choices)], unique=False)

    def _luckier(self, luck: Floats) -> Floats | None:
        assert self._x is not None
        with suppress(OutOfNodes):
            cutoff, gap = luck @ self._x + COST_SCALE * tuning.BLUR, COST_SCALE * tuning.DRAW_GAP
            brief = {"start": self.model.values_at(self._x), "nodes": tuning.DRAW_NODES}
            best = self.model.maximize(luck, cutoff=cutoff, gap=gap, **brief)
            if best and best.gain > cutoff:
                return best.values
        return self._x
