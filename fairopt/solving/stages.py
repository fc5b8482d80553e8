"""The exact optimum of a core, from a solver that sees about ten digits at a time.

A stage solves at the scale of the largest unsettled term, then asks for a rival: a solution that
is as good, as far as the solver can see, and differs in a large term. Large terms without a rival
are settled. If the largest has one, its leading digits move into an integer variable, and the next
stage sees further digits. What no stage decides is a tie, and goes to the lottery.
"""

import math
from contextlib import suppress
from decimal import Decimal, localcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo

from fairopt.errors import StoppedError
from fairopt.formulation.program import Sum, linear
from fairopt.maths.merit import Merit
from fairopt.maths.numbers import EXACT, Floats, Mask
from fairopt.solving.core import Core
from fairopt.solving.highs import Outcome, OutOfNodes
from fairopt.solving.terms import Terms

SCALE = 1e6  # the largest value that the solver sees
LARGE, BLUR, INVISIBLE = 1e-6, 1e-9, 1e-12  # as shares of it
DIGITS = 4  # that one integer variable takes over
EQUAL = math.log(1e-28)  # gains that agree this far are tied


class Settled(NamedTuple):
    """The columns' values, and whether no other values are as good."""

    x: Floats
    unique: bool


class Stage(NamedTuple):
    """The terms' `values` and the `blur` as shares of the largest, and what the solver saw."""

    values: Floats
    gain: Floats
    blur: float
    best: Outcome


class Stages:
    def __init__(self, core: Core, merit: Merit) -> None:
        self.core, self.merit = core, merit
        self.terms = Terms(merit, core.columns.person)
        self.x: Floats | None = None
        self._ahead: Stage | None = None
        self._peeled: list[int] = []  # the terms that are what digits have left over
        self._tie = -math.inf  # the size at which those leftovers cease to count

    def settle(self, whole: bool = False) -> Settled | None:
        """None if there is no solution. With `whole`, the core bounds every selection's gain."""
        while self._live().any():
            if self._wide() and not self._peeled:
                if not self._settle_the_obvious():
                    return None
                if not self._live().any():
                    break
            stage, self._ahead = self._ahead or self._stage(whole), None
            if stage is None:
                return None
            firm = stage.values >= LARGE
            while firm.any() and (rival := self._rival(firm, stage)) is not None:
                firm &= ~rival
            self.hold(firm, stage.best.values)
            if (stage.values[self.terms.live] > 0.5).any():
                self._peel(stage.best.values, stage.blur)
        return self.draw()

    @property
    def narrow(self) -> bool:
        """Whether one stage sees every differential."""
        return bool(self._live().any()) and not self.terms.leximin and not self._wide()

    def glance(self, beat: Mask | None) -> Floats | None:
        """The first stage's solution alone; None if none is as good as the selection `beat`."""
        self._ahead = self._stage(whole=True, beat=beat)
        return self._ahead and self._ahead.best.values

    def _wide(self) -> bool:
        return bool(np.ptp(self.terms.size[self.terms.live]) > -math.log(INVISIBLE))

    def _stage(self, whole: bool, beat: Mask | None = None) -> Stage | None:
        terms, core = self.terms, self.core
        top = terms.size[terms.live].max()
        values = np.exp(np.where(terms.live, terms.size - top, -np.inf))
        least, most = terms.ranges(core.lower, core.upper)
        unseen = values < INVISIBLE
        blur = BLUR + (values * (most - least))[unseen].sum()
        gain = SCALE * terms.spread(np.where(unseen, 0, values), len(core.x))
        options: dict[str, Any] = {}
        if not terms.leximin:
            blur += 1e-14 * abs(top)
            if whole and self.x is None:
                options["bounded"] = partial(self._bounded, top, blur)
        if beat is not None:
            options["floor"] = SCALE * (self.merit.lead(beat, core.start(), top) - LARGE)
        best = self._solve(gain, **options)
        return best and Stage(values, gain, blur, best)

    def _bounded(self, top: float, blur: float, bound: float) -> None:
        core, rise = self.core, (bound / SCALE + blur) * math.exp(top - self.merit.unit)
        core.watch.bound_by(rise, above=core.start)

    def _live(self) -> Mask:
        terms = self.terms
        terms.retire_settled(self.core.lower, self.core.upper)
        if not (terms.live & (terms.size > self._tie))[self._peeled].any():
            terms.live[self._peeled], self._peeled = False, []
        return terms.live

    def _solve(self, gain: Floats, **options: Any) -> Outcome | None:
        best = self.core.maximize(gain, **options)
        if best is None and self.x is not None:
            raise StoppedError("HiGHS lost a solution that it had found.")
        self.x = best and best.values
        return best

    def _settle_the_obvious(self) -> bool:
        """Fix at once whom many stages would fix one by one. False if there is no solution."""
        terms, core = self.terms, self.core
        entries = np.flatnonzero(terms.live[terms.term])
        entries = entries[np.argsort(terms.size[terms.term[entries]])]
        size, sign = np.full(len(core.x), -np.inf), np.zeros(len(core.x))
        size[terms.column[entries]] = terms.size[terms.term[entries]]  # the largest is written last
        sign[terms.column[entries]] = terms.weight[entries]
        sign[core.lower == core.upper] = 0
        rank = np.unique_inverse(size)[1]
        best = self._solve(SCALE * sign * np.exp(8 * (rank / max(rank.max(), 1) - 1)))
        if best is None:
            return False
        x = best.values
        short = np.where(sign > 0, core.upper - x, x - core.lower) * (sign != 0)
        missed = np.flatnonzero(short)
        missed = missed[np.argsort(-size[missed])]
        # A column is worth between a half and 1.5 times its largest term. To give up one that is
        # worth more than all that this solution misses can only lose.
        regret = np.logaddexp.reduce(size[missed] + np.log(short[missed]), initial=-np.inf)
        core.fix((short == 0) & (sign != 0) & (size > regret + math.log(3.01)), x)
        # Then those whom it misses may be out of reach.
        batch = 8
        while len(missed):
            tried = np.isin(np.arange(len(x)), missed[:batch])
            gain, now = sign * tried, (sign * tried) @ x
            if (short != core.upper - core.lower)[tried].any() or core.relaxation(
                gain, floor=now + 0.5, enough=now + 0.5
            ):
                break
            core.fix(tried, x)
            missed, batch = missed[batch:], 4 * batch
        return True

    def _sums(self, which: Mask) -> dict[int, Any]:
        terms = self.terms
        sums: dict[int, Sum] = {}
        for k in np.flatnonzero(which[terms.term]):
            sums.setdefault(terms.term[k], []).append(
                (terms.weight[k], self.core.x[terms.column[k]])
            )
        return {term: linear(entries) for term, entries in sums.items()}

    def _rival(self, firm: Mask, stage: Stage) -> Mask | None:
        """The firm terms in which a solution as good as the stage's differs; None if none does."""
        terms, core, best = self.terms, self.core, stage.best
        totals, (least, most) = terms.totals(best.values), terms.ranges(core.lower, core.upper)
        inside = firm & (least < totals) & (totals < most)
        away = terms.spread(firm * ((totals == least) * 1.0 - (totals == most)), len(core.x))
        core.model.rival = block = pyo.Block()
        block.carry, block.added = pyo.VarList(domain=pyo.Integers), pyo.ConstraintList()
        sums = ((total, totals[t], least[t], most[t]) for t, total in self._sums(inside).items())
        block.added.add((away @ best.values + 1, core.sum(away) + core.differs(sums, block), None))
        as_good = best.gain - SCALE * stage.blur
        rival = core.relaxation(stage.gain, floor=as_good, enough=as_good)
        core.model.del_component(block)
        if rival is None:
            return None
        differing = firm & (abs(terms.totals(rival.values) - totals) > 1e-4)
        # Within its tolerance the solver may only pretend to differ; then nothing is shown firm.
        return differing if differing.any() else inside if inside.any() else firm

    def hold(self, which: Mask, x: Floats) -> None:
        """Keep the totals of some terms as they are in `x`."""
        terms, core = self.terms, self.core
        totals, (least, most) = terms.totals(x), terms.ranges(core.lower, core.upper)
        loose = np.bincount(terms.term, (core.lower < core.upper)[terms.column], len(terms))
        direct = which & ((totals == least) | (totals == most) | (loose == 1))
        core.fix(np.isin(np.arange(len(x)), terms.column[direct[terms.term]]), x)
        for term, total in self._sums(which & ~direct).items():
            core.model.added.add(total == totals[term])
        terms.live &= ~which
        self.x = x

    def _peel(self, x: Floats, blur: float) -> None:
        """Write each value as step · digits + rest, and give Σ digits · total its own variable."""
        terms, core = self.terms, self.core
        if not self._live().any():
            return
        top = terms.size[terms.live].max()
        if not self._peeled:
            self._tie = top + EQUAL
        digits = np.zeros(len(terms))
        with localcontext(EXACT):
            values = {
                t: terms.exact[t]()
                for t in np.flatnonzero(terms.live & (terms.size > top - 15)).tolist()
            }
            step = Decimal(1).scaleb(max(values.values()).adjusted() - DIGITS)
            digits[list(values)] = [round(value / step) for value in values.values()]
            weights = terms.spread(digits, len(x))
            rests = {t: value - int(digits[t]) * step for t, value in values.items() if digits[t]}
        for term, rest in rests.items():
            terms.revalue(term, rest)
        least, most = terms.ranges(core.lower, core.upper)
        # The optimum is no worse than x and, by the last solve, hardly better.
        unit = float(step.ln())
        reach = (np.exp(terms.size[terms.live] - unit) * (most - least)[terms.live]).sum()
        reach = math.floor(reach * (1 + 1e-6) + blur * math.exp(top - unit))
        column = core.add_integer(-reach, reach)
        core.model.added.add(core.sum(np.append(weights, -1)) == weights @ x)
        terms.append(column, step)
        self._peeled = [*{*self._peeled, *rests}, len(terms) - 1]
        self.x = np.append(x, 0)

    def draw(self, roughly: bool = False) -> Settled | None:
        """Among the solutions that are left, take the one with the lowest lottery tickets.

        `roughly` needs a solution in hand, and improves on it only as far as a short search can.
        """
        core, people = self.core, self.core.columns.person
        loose = np.flatnonzero((core.lower < core.upper)[: len(people)])
        if not len(loose) and self.x is not None:
            return Settled(self.x[: len(people)], True)
        luck = np.zeros(len(core.x))
        luck[loose] = -SCALE * self.merit.tickets(people[loose])
        if not roughly:
            self._solve(luck)
        if (x := self.x) is None:
            return None
        x = self._briefly(luck, x) if roughly else x
        return Settled(x[: len(people)], False)

    def _briefly(self, gain: Floats, x: Floats) -> Floats:
        """A solution that gains more than `x`, if a short search finds one; else `x`."""
        best = None
        with suppress(OutOfNodes):
            best = self.core.maximize(
                gain, floor=gain @ x + 1e-3, gap=SCALE / 100, mip_max_nodes=20
            )
        return best.values if best else x
