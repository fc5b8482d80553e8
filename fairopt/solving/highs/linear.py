"""The linear relaxation of some rows, for guesses and prices.

Such an LP takes HiGHS a millisecond, and stating it in Pyomo would take ten. So it goes straight
from the rules' rows to arrays. It gives no selection: those come from the Pyomo model alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask, renumber
from fairopt.rules.rows import Rows, Unknowns
from fairopt.solving.highs import call
from fairopt.solving.highs.matrix import Constraints, Matrix, Variables
from fairopt.solving.monitor import Monitor

# Among many short rows a vertex leaves thousands of reduced costs at zero; the centre does not.
CENTRAL: dict[str, Any] = {"solver": "ipm", "run_crossover": "off", "ipm_iteration_limit": 60}


class Fractions(NamedTuple):
    """An optimum: the columns' values, each row's dual, and whether it had to break a row."""

    x: Floats
    duals: dict[Rows, Floats]
    short: bool


class LinearProgram:
    """The variables are the columns, then any unknowns. Rows that cannot matter are left out."""

    def __init__(self, families: Sequence[Rows], columns: Columns, monitor: Monitor) -> None:
        self._columns, self._monitor = columns, monitor
        self._least, self._most = columns.lower, columns.upper
        self._first_unknown: dict[Unknowns, int] = {}
        self._blocks: list[Constraints] = []
        self._stated: dict[Rows, Ints] = {rows: self._state(rows) for rows in families}

    def _state(self, rows: Rows) -> Ints:
        """Add a block for those of the rows that matter, and give their numbers."""
        entries = rows.entries(self._columns.choice)
        if rows.link:
            unknowns, tally = rows.link
            entry, unknown = tally.entries(np.arange(len(unknowns.lower)))
            linked = tally.part[entry], self._declare(unknowns) + unknown, tally.weights(entry)
            entries = tuple(map(np.append, entries, linked))  # type: ignore[assignment]
        row, column, weight = entries
        lower, upper = rows.room(*self._columns.given)
        wanted = (lower > 0) | (upper < 0)
        wanted[row[weight != 0]] = True
        wanted &= np.isfinite(lower) | np.isfinite(upper)
        inside = wanted[row]
        return self._add(
            wanted, Constraints(lower, upper, row[inside], column[inside], weight[inside])
        )

    def _add(self, wanted: Mask, block: Constraints) -> Ints:
        """Rows go in order of their first column, so that the table's order leaves no trace."""
        lower, upper, row, column, weight = block
        first, number = np.full((2, len(wanted)), len(self._least))
        np.minimum.at(first, row, column)
        stated = np.flatnonzero(wanted)[np.argsort(first[wanted], kind="stable")]
        number[stated] = np.arange(len(stated))
        self._blocks.append(Constraints(lower[stated], upper[stated], number[row], column, weight))
        return stated

    def _declare(self, unknowns: Unknowns) -> int:
        if unknowns not in self._first_unknown:
            self._first_unknown[unknowns] = len(self._least)
            self._least = np.append(self._least, unknowns.lower)
            self._most = np.append(self._most, unknowns.upper)
        return self._first_unknown[unknowns]

    def add_sets(self, set_of: Ints) -> None:
        """The columns of each set share the upper bound that each of them has."""
        set_of = renumber(set_of)[1]
        column = np.flatnonzero(np.bincount(set_of)[set_of] > 1)
        sets, row = renumber(set_of[column])
        upper = np.empty(len(sets))
        upper[row] = self._columns.upper[column]
        self._add(upper > 0, Constraints(upper - np.inf, upper, row, column, np.ones(len(row))))

    def maximize(self, gain: Floats) -> Fractions | None:
        """None if the rows cannot be met."""
        return self._solve(self._variables(gain), self._blocks)

    def maximize_elastic(self, gain: Floats, penalty: float) -> Fractions:
        """Rows may be broken, at a `penalty` for as much as their largest coefficient."""
        many = sum(map(len, self._stated.values())) > tuning.FEW_PARTS
        if not many and (fractions := self.maximize(gain)):
            return fractions
        blocks, size = list(self._blocks), len(self._least)
        for k, rows in enumerate(self._stated):
            blocks[k] = self._with_breaches(rows, blocks[k], size)
            size += len(blocks[k].row) - len(self._blocks[k].row)
        zeros = np.zeros(size - len(self._least))
        breaches = Variables(zeros - penalty, zeros, zeros + np.inf, zeros > 0)
        variables = Variables(*map(np.append, self._variables(gain), breaches))
        fractions = self._solve(variables, blocks, **CENTRAL if many else {})
        assert fractions is not None
        return fractions

    def _with_breaches(self, rows: Rows, block: Constraints, first: int) -> Constraints:
        """A new variable, numbered from `first`, for each bound that may have to be broken."""
        lower, upper, row, column, weight = block
        unit = abs(weight[column < len(self._columns.choice)]).max(initial=0) or 1
        met_by_nobody = (rows.size > tuning.FEW_PARTS) & (lower <= 0) & (upper >= 0)
        side, broken = np.nonzero(np.isfinite(np.vstack([lower, upper])) & ~met_by_nobody)
        more = broken, first + np.arange(len(broken)), np.where(side, -unit, unit)
        return Constraints(lower, upper, *map(np.append, (row, column, weight), more))

    def _variables(self, gain: Floats) -> Variables:
        is_column = np.arange(len(self._least)) < len(gain)
        return Variables(
            np.append(gain, np.zeros(len(is_column) - len(gain))),
            self._least,
            self._most,
            is_column,
        )

    def _solve(
        self, variables: Variables, blocks: list[Constraints], **options: Any
    ) -> Fractions | None:
        matrix = Matrix(variables, _stacked(blocks, len(variables.gain)))
        if (optimum := call.maximize_lp(matrix, self._monitor, **options)) is None:
            return None
        values, rest = optimum
        duals = {}
        for rows, stated in self._stated.items():
            dual, (lower, upper) = np.zeros(rows.size), rows.bounds
            dual[stated], rest = rest[: len(stated)], rest[len(stated) :]
            duals[rows] = np.where(np.isfinite(np.where(dual > 0, upper, lower)), dual, 0)
        short = values[len(self._least) :].sum() > tuning.INTEGRALITY
        return Fractions(values[: len(self._columns.choice)], duals, bool(short))


def _stacked(blocks: list[Constraints], columns: int) -> Constraints:
    """One block under another, with the entries at one place added up."""
    lower, upper, row, column, weight = map(np.concatenate, zip(*blocks))
    heights = [len(block.lower) for block in blocks]
    row = row + np.repeat(np.cumsum(heights) - heights, [len(block.row) for block in blocks])
    places, place = renumber(row * columns + column)
    weight = np.bincount(place, weight).astype(float)
    row, column = np.divmod(places[weight != 0], columns)
    return Constraints(lower, upper, row, column, weight[weight != 0])
