"""A linear program that gains columns, and that HiGHS solves again from its last basis.

It mixes lists that the Pyomo model gave. Stating it anew for each would lose the basis.
"""

from typing import Any, NamedTuple

import highspy
import numpy as np

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats, Ints
from fairopt.solving.monitor import Stop

OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "simplex_strategy": 4,  # primal, since a new column leaves the basis feasible
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-8,
}


class Vertex(NamedTuple):
    weights: Floats
    duals: Floats  # of the rows, 0 or more
    losses: Floats  # the columns' reduced costs, 0 or more


class LevelProgram:
    """Maximize `worth` · level, with Σ weight = 1 and Σ weight · column − rate · level ≥ least."""

    def __init__(self, least: Floats, rate: Floats, worth: float) -> None:
        self._highs: Any = highspy.Highs()
        for name, value in OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._rows, none = len(least), np.zeros(0, np.int32)
        upper = np.append(np.full(self._rows, np.inf), 1)
        self._highs.addRows(self._rows + 1, np.append(least, 1), upper, 0, none, none, np.zeros(0))
        self._highs.addCol(-worth, -np.inf, np.inf, self._rows, np.arange(self._rows), -rate)

    def add(self, column: Floats) -> None:
        rows = np.flatnonzero(column := np.append(column, 1))
        self._highs.addCol(0, 0, np.inf, len(rows), rows, column[rows])

    def drop(self, columns: Ints) -> None:
        self._highs.deleteCols(len(columns), np.sort(columns) + 1)

    def hold(self, rows: Ints, least: Floats) -> None:
        """Free some rows of the level, and give them new bounds."""
        for row, bound in zip(rows.tolist(), least.tolist()):
            self._highs.changeCoeff(row, 0, 0)
            self._highs.changeRowBounds(row, bound, np.inf)

    def solve(self, seconds: float) -> Vertex:
        highs = self._highs
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        highs.resetThreadScheduler(False)
        highs.run()
        highs.resetThreadScheduler(False)
        if (status := highs.getModelStatus().name) == "kTimeLimit":
            raise Stop("time_limit")
        if status != "kOptimal":
            raise StoppedError(f"HiGHS could not weigh the lists: {status}.")
        solution = highs.getSolution()
        values, duals = np.array(solution.col_value), np.array(solution.row_dual)
        return Vertex(values[1:].clip(0), duals[:-1].clip(0), np.array(solution.col_dual)[1:])
