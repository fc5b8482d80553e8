"""Quick lists for one set of rows and ever new values: the LP, rounded one choice at a time.

It is a heuristic, with no search. The model stays in HiGHS, so each LP starts from the last basis.
"""

from typing import Any

import highspy
import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns, formulate
from fairopt.maths.numbers import Floats, Ints
from fairopt.problem.program import BinaryProgram
from fairopt.solving.highs.call import OPTIONS
from fairopt.solving.highs.reading import read


class Dives:
    def __init__(self, program: BinaryProgram) -> None:
        self._program, self._all = program, np.arange(len(program.choices), dtype=np.int32)
        stated = formulate(program.rows, Columns.one_each(np.arange(len(self._all))))
        matrix = read(stated.model, stated.x).matrix
        self._highs: Any = highspy.Highs()
        for name, value in OPTIONS.items():
            self._highs.setOptionValue(name, value)
        self._highs.passModel(*matrix.arguments(np.zeros_like(matrix.integer)))

    def dive(self, values: Floats) -> Ints | None:
        """A list that meets every rule, with nearly the most of the `values`, if one is found."""
        highs, size = self._highs, len(self._all)
        highs.changeColsCost(size, self._all, -values / (abs(values).max() or 1))
        highs.changeColsBounds(size, self._all, np.zeros(size), np.ones(size))
        highs.resetThreadScheduler(False)
        x = self._solved()
        for _ in range(tuning.DIVE_STEPS):
            if x is None or not (split := abs(x - np.rint(x)) > tuning.INTEGRALITY).any():
                break
            nearest = int((x * split).argmax())
            highs.changeColBounds(nearest, 1, 1)
            if (x := self._solved()) is None:
                highs.changeColBounds(nearest, 0, 0)
                x = self._solved()
        highs.resetThreadScheduler(False)
        return None if x is None or self._program.broken_rule(x > 0.5) else np.flatnonzero(x > 0.5)

    def _solved(self) -> Floats | None:
        self._highs.run()
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        return np.array(self._highs.getSolution().col_value[: len(self._all)])
