"""A model over some columns, whose integer solutions obey its rows in exact arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pyomo.core as pyo

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.formulation.formulate import Columns, Formulation, Sum, SumsByPart, formulate, linear
from fairopt.maths.numbers import Floats, Mask
from fairopt.rules.rows import Rows, Unknowns
from fairopt.rules.tally import Pick, Tally
from fairopt.solving.exact.digits import spell_out
from fairopt.solving.highs import call
from fairopt.solving.highs.call import Outcome
from fairopt.solving.monitor import Monitor


class ExactModel:
    """The formulation, with variables to branch on and room for the rows that the solver adds.

    `selection` turns the columns' values into a selection. Where rules see only how many of each
    cell are selected, `cell_counts` tallies the cells.
    """

    def __init__(
        self,
        families: Sequence[Rows],
        columns: Columns,
        monitor: Monitor,
        selection: Callable[[Floats], Mask] | None = None,
        cell_counts: Rows | None = None,
    ) -> None:
        self.families, self.columns, self.monitor = families, columns, monitor
        self._selection, self._by_cells = selection, cell_counts is not None
        self._count_variables: dict[Tally, list[Any]] = {}
        self._counted: list[tuple[Any, Sum]] = []  # each count, with what it adds up
        self._all_counted = True
        every = [*families, cell_counts] if cell_counts else families
        self.stated = formulate(every, columns, rewrite=self._count)
        self.pyomo = self.stated.model
        self.pyomo.integers = pyo.VarList(domain=pyo.Integers)
        self.pyomo.added = pyo.ConstraintList()
        # The columns' variables come first; `add_integer` may append more.
        self.x = list(self.stated.x)
        self.lower, self.upper = columns.lower.copy(), columns.upper.copy()
        self.unknowns: dict[Unknowns, Floats] = {}  # their values in the last solution
        self._users_reals = [
            variable
            for unknowns, variables in self.stated.unknowns.items()
            if unknowns.variables
            for variable in compress(variables, ~unknowns.integer)
        ]
        self._spelled: set[tuple[Rows, int]] = set()
        # Integer counts for the rules nearly always bring integer cells and columns at no cost in
        # branching. So these are taken as continuous, each until a solution shows the need.
        self._relaxed: list[Any] = list(self.stated.x) if cell_counts or self._all_counted else []
        self._relaxed_cells = (
            self._count_variables.get(cell_counts.terms[0][1], []) if cell_counts else []
        )
        self._fractional_rounds = (
            0 if len(self.x) > tuning.MANY_COLUMNS else tuning.FRACTIONAL_ROUNDS
        )

    def _count(self, stated: Formulation, tally: Tally, sums: SumsByPart) -> SumsByPart:
        """An integer variable for each group's count: one branch on it does the work of many.

        A sum whose weights take few values, such as costs in tiers, has a count for each value.
        """
        model, columns = stated.model, stated.columns
        weights = {abs(weight) for terms in sums.values() for weight, _ in terms}
        few = len(weights) <= tuning.FEW_WEIGHTS and len(weights) * len(sums) * 3 <= len(stated.x)
        if not tally.coarse or not (tally.only_counts or few):
            self._all_counted &= tally.only_counts and tally.member is None
            return sums
        if not self._count_variables:
            model.count, model.counting = pyo.VarList(domain=pyo.Integers), pyo.ConstraintList()
        self._count_variables[tally], counted = [], dict[int, Sum]()
        reach = dict(zip(map(id, stated.x), zip(columns.lower.tolist(), columns.upper.tolist())))
        for part in sums:
            counted[part] = []
            for size in sorted({abs(weight) for weight, _ in sums[part]}):
                members = [(weight / size, x) for weight, x in sums[part] if abs(weight) == size]
                ends = [sorted(sign * end for end in reach[id(x)]) for sign, x in members]
                count = model.count.add()
                count.bounds = tuple(map(sum, zip(*ends)))
                model.counting.add((0, linear([*members, (-1, count)]), 0))
                self._count_variables[tally].append(count)
                self._counted.append((count, members))
                counted[part].append((size, count))
        return counted

    def selection(self, x: Floats) -> Mask:
        assert self._selection
        return self._selection(np.rint(x[: len(self.stated.x)]))

    def origin(self) -> Mask:
        """The selection with every column at zero."""
        return self.selection(np.zeros(len(self.x)))

    def add_integer(self, lower: float, upper: float) -> int:
        self._relaxed = (
            self._relaxed_cells
        ) = []  # digits mean nothing unless the columns are integers
        self.x.append(self.pyomo.integers.add())
        self.x[-1].bounds = lower, upper
        self.lower, self.upper = np.append(self.lower, lower), np.append(self.upper, upper)
        return len(self.x) - 1

    def fix(self, which: Mask, values: Floats) -> None:
        for j in np.flatnonzero(which & (self.lower < self.upper)):
            self.lower[j] = self.upper[j] = values[j]
            self.x[j].bounds = (float(values[j]),) * 2

    def sum(self, weights: Floats) -> Any:
        return linear(zip(weights.tolist(), self.x))

    def values_at(self, x: Floats) -> list[tuple[Any, float]]:
        """The variables of the columns and of the counts, with their values at a solution."""
        values = list(zip(self.x, x.tolist()))
        of = {id(variable): value for variable, value in values}
        return values + [(c, sum(w * of[id(v)] for w, v in terms)) for c, terms in self._counted]

    def relaxation(self, gain: Floats, bonus: Any = 0, **options: Any) -> Outcome | None:
        """The best that the solver's tolerances allow: good for bounds, not for answers."""
        self.pyomo.gain.expr = self.sum(gain) + bonus
        options.setdefault("strong_branching", self._by_cells)
        options.setdefault("relax", self._relaxed + self._relaxed_cells)
        asked = [*self.x, *(v for variables in self.stated.unknowns.values() for v in variables)]
        run = partial(call.maximize, self.pyomo, asked, self.monitor, unchecked=self._users_reals)
        outcome = run(**options)
        if self._spelled:  # HiGHS can prune a solution of digit rows, but seldom at two tolerances
            outcome = _better(outcome, run(feasibility=tuning.SECOND_FEASIBILITY, **options))
        if outcome is None:
            return None
        x, rest = np.split(outcome.values, [len(self.x)])
        for unknowns in self.stated.unknowns:
            self.unknowns[unknowns], rest = np.split(rest, [len(unknowns.lower)])
        return outcome._replace(values=x)

    def maximize(self, gain: Floats, **options: Any) -> Outcome | None:
        """The best solution that obeys the rows exactly; None if there is none.

        Invariant: the model admits every exact solution. Each round that fails makes it stricter.
        """
        while outcome := self.relaxation(gain, found=self._offer, **options):
            x = np.rint(outcome.values)
            if self._relaxed and (fractional := abs(x - outcome.values) > tuning.INTEGRALITY).any():
                self._insist_on(fractional)
            elif self._obeys_rows(x) and self._survives_rounding(x):
                self._offer(x)
                return outcome._replace(values=x, gain=float(gain @ x))
        return None

    def _insist_on(self, fractional: Mask) -> None:
        """Make the cells' counts integer; or else these columns; or after some rounds, all."""
        self._fractional_rounds += 1
        if self._relaxed_cells:
            self._relaxed_cells = []
        elif self._fractional_rounds > tuning.FRACTIONAL_ROUNDS:
            self._relaxed = []
        else:
            integer = set(map(id, compress(self.x, fractional)))
            self._relaxed = [variable for variable in self._relaxed if id(variable) not in integer]

    def _offer(self, values: Floats) -> None:
        if self._selection:
            self.monitor.offer(lambda: self.selection(values))

    def _obeys_rows(self, x: Floats) -> bool:
        """Check in exact arithmetic, and restate each broken row so that it cannot break again."""
        moved = np.flatnonzero(x[: len(self.stated.x)])
        picks, obeys = (*self.columns.given, Pick(self.columns.choice[moved], x[moved])), True
        for rows in self.families:
            broken = self._broken(rows, picks)
            for row in broken:
                if (rows, row) in self._spelled:
                    raise StoppedError(f"HiGHS cannot keep to {rows.name} exactly.")
                self._spelled.add((rows, row))
                spell_out(self.stated, rows, row)
            obeys &= not broken
        return obeys

    def _broken(self, rows: Rows, picks: Sequence[Pick]) -> list[int]:
        """A row with a continuous unknown has no exact check: levels/ sees to those of parity."""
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
        """Whether a user's continuous variables still find values once the integers are rounded.

        If not, those values of the integers are ruled out by a no-good cut.
        """
        if not self._users_reals:
            return True
        rounded = list(zip(self.x, x.tolist()))
        for unknowns, variables in self.stated.unknowns.items():
            values = np.rint(self.unknowns[unknowns]).tolist()
            rounded += compress(zip(variables, values), unknowns.integer)
        ranges = [(variable, value, *variable.bounds) for variable, value in rounded]
        for variable, value in rounded:
            variable.bounds = value, value
        survives = self.relaxation(np.zeros(len(x)), relax=None) is not None
        for variable, _, *bounds in ranges:
            variable.bounds = tuple(bounds)
        if not survives:
            if any(None in entry[2:] for entry in ranges):
                raise StoppedError("HiGHS cannot keep to your constraints; bound your integers.")
            self.pyomo.added.add(differs(ranges, self.pyomo) >= 1)
        return survives


def _better(one: Outcome | None, other: Outcome | None) -> Outcome | None:
    """The better solution, with the weaker bound."""
    if one is None or other is None:
        return one or other
    return (one if one.gain >= other.gain else other)._replace(bound=max(one.bound, other.bound))


def differs(sums: Iterable[tuple[Any, float, float, float]], block: Any) -> Any:
    """An expression that reaches 1 only if some (sum, value, least, most) leaves its value."""
    moves = []
    for total, value, least, most in sums:
        if least < value < most:
            up, down = (block.integers.add() for _ in range(2))
            up.bounds = down.bounds = 0, 1
            block.added.add(total >= least + (value + 1 - least) * up)
            block.added.add(total <= most - (most - value + 1) * down)
            moves += [up, down]
        else:
            moves.append(total - least if value == least else most - total)
    return pyo.quicksum(moves)
