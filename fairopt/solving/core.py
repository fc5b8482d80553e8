"""A model over some columns, whose integer solutions obey its rows in exact arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyomo.core as pyo

from fairopt.errors import StoppedError
from fairopt.formulation.program import Columns, formulate, linear
from fairopt.maths.numbers import Floats, Mask
from fairopt.problem.rows import Pick, Rows
from fairopt.solving import highs
from fairopt.solving.digits import spell_out
from fairopt.solving.highs import Outcome
from fairopt.solving.watch import Watch


class Core:
    """`selection` turns the columns' values into people.

    Where rules see only how many of each cell are selected, `counts` tallies the cells.
    """

    def __init__(
        self,
        families: Sequence[Rows],
        columns: Columns,
        watch: Watch,
        selection: Callable[[Floats], Mask] | None = None,
        counts: Rows | None = None,
    ) -> None:
        self.families, self.columns, self.watch = families, columns, watch
        self._selection, self._cuts = selection, counts is None
        self.program = formulate([*families, counts] if counts else families, columns)
        self.model = self.program.model
        # Whole counts for the rules nearly always bring whole cells and people at no cost in
        # branching. So these are declared integer only once a solution shows the need.
        self._relaxed: list[list[Any]] = [[]]
        if counts or all(rows.counts for rows in families):
            self._relaxed.append(self.program.x)
        if counts:
            self._relaxed.append(self.program.x + list(self.model.count.values())[-counts.size :])
        self.model.carry = pyo.VarList(domain=pyo.Integers)
        self.model.added = pyo.ConstraintList()
        # The columns' variables come first; `add_integer` may append more.
        self.x = list(self.program.x)
        self.lower, self.upper = columns.lower.copy(), columns.upper.copy()
        self.unknowns: dict[Any, Floats] = {}
        self._spelled: set[tuple[Rows, int]] = set()

    def selection(self, x: Floats) -> Mask:
        assert self._selection
        return self._selection(np.rint(x[: len(self.program.x)]))

    def start(self) -> Mask:
        """The selection with every column at zero."""
        return self.selection(np.zeros(len(self.x)))

    def add_integer(self, lower: float, upper: float) -> int:
        self._relaxed = [[]]  # digits mean nothing unless people are whole
        self.x.append(self.model.carry.add())
        self.x[-1].bounds = lower, upper
        self.lower, self.upper = np.append(self.lower, lower), np.append(self.upper, upper)
        return len(self.x) - 1

    def fix(self, which: Mask, values: Floats) -> None:
        for j in np.flatnonzero(which & (self.lower < self.upper)):
            self.lower[j] = self.upper[j] = values[j]
            self.x[j].bounds = (float(values[j]),) * 2

    def sum(self, weights: Floats) -> Any:
        return linear(zip(weights.tolist(), self.x))

    def relaxation(self, gain: Floats, **options: Any) -> Outcome | None:
        """The best that the solver's tolerances allow: good for bounds, not for answers."""
        self.model.gain.expr = self.sum(gain)
        options.setdefault("relax", self._relaxed[-1])
        asked = [*self.x, *(v for variables in self.program.unknowns.values() for v in variables)]
        outcome = highs.maximize(self.model, asked, self.watch, cuts=self._cuts, **options)
        if outcome is None:
            return None
        x, rest = np.split(outcome.values, [len(self.x)])
        for unknowns in self.program.unknowns:
            self.unknowns[unknowns], rest = np.split(rest, [len(unknowns.lower)])
        return outcome._replace(values=x)

    def maximize(self, gain: Floats, **options: Any) -> Outcome | None:
        """The best solution that obeys the rows exactly; None if there is none."""
        while outcome := self.relaxation(gain, found=self._offer, **options):
            x = np.rint(outcome.values)
            if self._relaxed[-1] and abs(x - outcome.values).max() > 1e-6:
                self._relaxed.pop()
            elif self._obeys_rows(x) and self._survives_rounding(x):
                self._offer(x)
                return outcome._replace(values=x, gain=float(gain @ x))
        return None

    def _offer(self, values: Floats) -> None:
        if self._selection:
            self.watch.offer(lambda: self.selection(values))

    def _obeys_rows(self, x: Floats) -> bool:
        """Check in exact arithmetic, and restate each broken row so that it cannot break again."""
        moved = np.flatnonzero(x[: len(self.program.x)])
        picks, obeys = (*self.columns.given, Pick(self.columns.person[moved], x[moved])), True
        for rows in self.families:
            broken = self._broken(rows, picks)
            for row in broken:
                if (rows, row) in self._spelled:
                    raise StoppedError(f"HiGHS cannot keep to {rows.name} exactly.")
                self._spelled.add((rows, row))
                spell_out(self.program, self.columns, rows, row)
            obeys &= not broken
        return obeys

    def _broken(self, rows: Rows, picks: Sequence[Pick]) -> list[int]:
        if not rows.link:
            return rows.broken(*picks).tolist()
        unknowns, tally = rows.link
        assert tally.member is not None
        exact = np.setdiff1d(np.arange(rows.size), tally.part[~unknowns.integer[tally.member]])
        if not len(exact):
            return []
        values = Pick(np.arange(len(unknowns.lower)), np.rint(self.unknowns[unknowns]))
        return np.intersect1d(exact, rows.broken(*picks, unknowns=values)).tolist()

    def _survives_rounding(self, x: Floats) -> bool:
        """Whether a user's continuous variables still find values once the integers are whole."""
        if all(u.integer.all() or not u.variables for u in self.program.unknowns):
            return True
        whole = list(zip(self.x, x.tolist()))
        for unknowns, variables in self.program.unknowns.items():
            values = np.rint(self.unknowns[unknowns]).tolist()
            whole += compress(zip(variables, values), unknowns.integer)
        places = [(variable, value, *variable.bounds) for variable, value in whole]
        for variable, value in whole:
            variable.bounds = value, value
        survives = self.relaxation(np.zeros(len(x)), relax=None) is not None
        for variable, _, *bounds in places:
            variable.bounds = tuple(bounds)
        if not survives:
            if any(None in place[2:] for place in places):
                raise StoppedError("HiGHS cannot keep to your constraints; bound your integers.")
            self.model.added.add(self.differs(places, self.model) >= 1)
        return survives

    def differs(self, sums: Iterable[tuple[Any, float, float, float]], block: Any) -> Any:
        """An expression that reaches 1 only if some (sum, value, least, most) leaves its value."""
        moves = []
        for total, value, least, most in sums:
            if least < value < most:
                up, down = (block.carry.add() for _ in range(2))
                up.bounds = down.bounds = 0, 1
                block.added.add(total >= least + (value + 1 - least) * up)
                block.added.add(total <= most - (most - value + 1) * down)
                moves += [up, down]
            else:
                moves.append(total - least if value == least else most - total)
        return pyo.quicksum(moves)
