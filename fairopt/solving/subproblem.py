"""What a reduction is asked, and what it answers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.maths.objective import Objective
from fairopt.maths.ranking import Ranking
from fairopt.problem.program import BinaryProgram
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Pick
from fairopt.solving.monitor import Monitor
from fairopt.solving.presolve import Domain


class Prices(NamedTuple):
    """Lagrange multipliers: what one unit more of each row gains, in the unit e^log_unit."""

    duals: Mapping[Rows, Floats]
    log_unit: float

    def on(self, families: Sequence[Rows], log_unit: float) -> dict[Rows, Floats]:
        """The prices of like-named rows, in another unit; 0 for the rest."""
        factor = math.exp(min(self.log_unit - log_unit, math.log(tuning.PENALTY)))
        known = {(r.name, r.suffix, r.size): factor * duals for r, duals in self.duals.items()}
        return {r: known.get((r.name, r.suffix, r.size), np.zeros(r.size)) for r in families}


class Start(NamedTuple):
    """The outcome of a similar problem, from which guesses begin. No proof depends on it."""

    selection: Mask
    prices: Prices | None = None
    feasible: bool = False  # whether it meets these rows too, so that HiGHS can start from it


class Solution(NamedTuple):
    """A selection that no other beats, or else beats by no more than `gap` of its gain."""

    selection: Mask
    gap: float = 0.0
    exact: bool = True  # whether it is the very optimum that the tickets pick
    unique: bool = False  # whether only choices that no rule tells apart can trade places freely
    prices: Prices | None = None  # those that bounded the gain, if any row was priced
    gave_up: bool = False  # whether it is a mere incumbent, as `Subproblem.may_give_up` allows


class Relaxation(NamedTuple):
    """A linear program's selection, rounded, and a bound on every gain, in the monitor's unit."""

    selection: Mask
    bound: float
    prices: Prices | None = None


@dataclass(frozen=True)
class Subproblem:
    """The program's objective under linear rows, over the choices that are still free."""

    program: BinaryProgram
    families: Sequence[Rows]
    domain: Domain
    gap: float
    reduce: bool
    monitor: Monitor
    incumbent: Mask | None = None  # a worse solution may be left unfound
    start: Start | None = None
    ties: bool = True  # whether they go to the lottery; if not, any selection within the gap does
    may_give_up: bool = False  # where splitting a linear band's level would be quicker

    @property
    def objective(self) -> Objective:
        return self.program.objective

    @property
    def ranking(self) -> Ranking:
        return self.program.ranking

    @cached_property
    def greedy(self) -> Mask:
        return self.domain.greedy(self.ranking)

    @property
    def ranked(self) -> Ints:
        """The free choices, the best first."""
        return self.domain.ranked(self.ranking)

    def only(self, free: Ints, selection: Mask) -> Subproblem:
        """The subproblem of deciding `free` again, with all others as in `selection`."""
        return replace(self, domain=self.domain.only(free, selection))


def obeys(selection: Mask, families: Sequence[Rows]) -> bool:
    """Whether a selection is known to meet the rows; with unknowns in them, it is not."""
    pick = Pick(np.flatnonzero(selection))
    return not any(rows.link or len(rows.broken(pick)) for rows in families)
