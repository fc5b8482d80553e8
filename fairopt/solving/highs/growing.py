"""A linear program that grows and changes, and that HiGHS solves again from its last basis.

It gives chances, and never a list. Stating it anew for each step would lose the basis.
"""

from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from fairopt.maths.numbers import Floats, Ints
from fairopt.solving.monitor import Limits, Stop

OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "simplex_strategy": 0,  # primal after a new column, and dual after new bounds
    "dual_simplex_cost_perturbation_multiplier": 1.0,
    "simplex_iteration_limit": highspy.kHighsIInf,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
}
# With few rows and many bounded columns, dual simplex moves thousands of them in one step. Its
# perturbation would blur their gains. Without that it can cycle, so it gets only so many steps.
WIDE = {
    "simplex_strategy": 1,
    "dual_simplex_cost_perturbation_multiplier": 0.0,
    "simplex_iteration_limit": 5000,
}
LENIENT = {"primal_feasibility_tolerance": 1e-7, "dual_feasibility_tolerance": 1e-7}


class NoOptimum(Exception):
    """HiGHS found none. Every such program has one, unless it is asked for what may not exist."""


class Vertex(NamedTuple):
    values: Floats
    duals: Floats  # what one unit more of each row would gain


class GrowingProgram:
    """Maximize gain · x, with bounds on x and on the rows of a matrix."""

    def __init__(self, limits: Limits, wide: bool = False) -> None:
        self._limits, self._highs = limits, highspy.Highs()
        self._set(OPTIONS | WIDE if wide else OPTIONS)

    def _set(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def add_rows(self, lower: Floats, upper: Floats) -> Ints:
        """Rows in which no column has an entry yet. Gives their numbers."""
        first, none = self._highs.getNumRow(), np.zeros(0, np.int32)
        starts = np.zeros(len(lower), np.int32)
        self._highs.addRows(len(lower), lower, upper, 0, starts, none, np.zeros(0))
        return first + np.arange(len(lower))

    def add_columns(self, matrix: Any, upper: Any, rows: Ints | None = None) -> Ints:
        """Columns from 0 to `upper`, with no gain. The matrix has the given rows, or the first."""
        matrix, first = sparse.csc_array(matrix), self._highs.getNumCol()
        zeros = np.zeros(matrix.shape[1])
        row = matrix.indices if rows is None else rows[matrix.indices]
        entries = matrix.nnz, matrix.indptr[:-1], row, matrix.data
        self._highs.addCols(len(zeros), zeros, zeros, zeros + upper, *entries)
        return first + np.arange(len(zeros))

    def set_gains(self, columns: Ints, gains: Any) -> None:
        self._highs.changeColsCost(len(columns), columns, np.zeros(len(columns)) - gains)

    def set_bounds(self, columns: Ints, lower: Any, upper: Any) -> None:
        zeros = np.zeros(len(columns))
        self._highs.changeColsBounds(len(columns), columns, zeros + lower, zeros + upper)

    def solve(self) -> Vertex:
        if not self._run():  # rounding builds up in a basis, so start afresh
            self._highs.clearSolver()
            self._set(OPTIONS | LENIENT)
            if not self._run():
                raise NoOptimum
        solution = self._highs.getSolution()
        return Vertex(np.array(solution.col_value), -np.array(solution.row_dual))

    def _run(self) -> bool:
        highs = self._highs
        if not (seconds := self._limits.seconds_left):
            raise Stop("time_limit")
        highs.setOptionValue("time_limit", highs.getRunTime() + seconds)
        highs.resetThreadScheduler(False)
        highs.run()
        highs.resetThreadScheduler(False)
        if (status := highs.getModelStatus().name) == "kTimeLimit":
            raise Stop("time_limit")
        return status == "kOptimal"
