"""A Pyomo model as the arrays that HiGHS takes.

Pyomo's own wrappers hang under threads, drop every row when one coefficient is too large, and
report Ctrl-C as infeasibility. So the model is read with `generate_standard_repn` and passed on.
"""

from collections.abc import Sequence
from typing import Any

import highspy
import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats, Mask

FAR = 1e18  # HiGHS still reads a bound of this size as finite


class Matrix:
    """A model's rows, scaled by powers of two. `variables` starts with those given.

    HiGHS sees row i times `row_scale[i]`, and variable j divided by `column_scale[j]`.
    """

    def __init__(self, model: Any, variables: Sequence[Any]) -> None:
        self.variables = list(variables)
        self._index = {id(variable): j for j, variable in enumerate(variables)}
        self.constraints = list(model.component_data_objects(pyo.Constraint, active=True))
        paying, gains, _ = self._read(model.gain.expr)
        bounded = [constraint.to_bounded_expression(True) for constraint in self.constraints]
        rows = [self._read(body) for _, body, _ in bounded]
        constant = np.array([row[2] for row in rows], float)
        self.lower, self.upper = (end - constant for end in _ends([(b[0], b[2]) for b in bounded]))
        self.row = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
        self.column = np.array([j for row in rows for j in row[0]], np.int32)
        self.weight = np.array([w for row in rows for w in row[1]], float)
        self.least, self.most = _ends([variable.bounds for variable in self.variables])
        self.integer = np.array([variable.is_integer() for variable in self.variables], bool)
        self.gain = np.bincount(paying, gains, len(self.variables)).astype(float)
        self._scale_columns()
        self._drop_what_hardly_matters()
        self._scale_rows()

    def _read(self, expression: Any) -> tuple[list[int], Sequence[float], float]:
        repn = generate_standard_repn(expression, quadratic=False)
        for variable in repn.linear_vars:
            if id(variable) not in self._index:
                self._index[id(variable)] = len(self.variables)
                self.variables.append(variable)
        return [self._index[id(v)] for v in repn.linear_vars], repn.linear_coefs, repn.constant

    def _scale_columns(self) -> None:
        """Count a level in people, so that the solver's tolerance on it is a small part of one."""
        largest = np.zeros(len(self.variables))
        np.maximum.at(largest, self.column, abs(self.weight))
        level = ~self.integer & (self.most - self.least <= 1) & (largest > 1)
        self.column_scale = np.where(level, np.ldexp(1.0, -np.frexp(largest)[1]), 1)
        self.weight *= self.column_scale[self.column]
        self.gain *= self.column_scale
        self.least, self.most = self.least / self.column_scale, self.most / self.column_scale

    def _largest_in_rows(self, sizes: Floats) -> Floats:
        largest = np.zeros(len(self.lower))
        np.maximum.at(largest, self.row, sizes)
        return largest

    def _drop_what_hardly_matters(self) -> None:
        """Take out fixed variables, and negligible entries on bounded integers.

        Each row is loosened by all that its dropped entries could add, so nothing valid is lost.
        """
        least, most = self.least[self.column], self.most[self.column]
        size = abs(self.weight) * (least < most)
        negligible = size < tuning.NEGLIGIBLE_ENTRY * self._largest_in_rows(size)[self.row]
        gone = (least == most) | negligible & self.integer[self.column] & np.isfinite(most - least)
        low, high = np.sort(self.weight[gone] * [least[gone], most[gone]], axis=0)
        rounding = 4 * np.spacing(abs(high)) * (high % 1 != 0)
        self.lower -= np.bincount(self.row[gone], high + rounding, len(self.lower))
        self.upper -= np.bincount(self.row[gone], low - rounding, len(self.lower))
        self.row, self.column, self.weight = self.row[~gone], self.column[~gone], self.weight[~gone]

    def _scale_rows(self) -> None:
        """Bring each row's largest entry into range; to the top of it if the row has tiny ones."""
        size, top = abs(self.weight), tuning.LARGEST_EXPONENT
        largest = self._largest_in_rows(size)
        wide = self._largest_in_rows(size < tuning.NEGLIGIBLE_ENTRY * largest[self.row]) > 0
        exponent = np.frexp(largest)[1]
        self.row_scale = np.ldexp(1.0, np.where(wide, top, np.clip(exponent, 1, top)) - exponent)
        self.weight *= self.row_scale[self.row]
        self.lower = np.minimum(self.lower * self.row_scale, FAR)
        self.upper = np.maximum(self.upper * self.row_scale, -FAR)
        if (abs(self.weight) < tuning.SMALLEST_ENTRY).any():
            raise StoppedError(
                "HiGHS cannot read a constraint whose coefficients span over 13 digits; "
                "bound your variables, or give them larger units."
            )

    def arguments(self, integer: Mask) -> tuple:
        """For `Highs.passModel`, which is asked to minimize the negated gain."""
        starts = np.searchsorted(self.row, np.arange(len(self.lower) + 1)).astype(np.int32)
        return (
            *(len(self.gain), len(self.lower), len(self.weight)),
            *(int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0, -self.gain),
            *(self.least, self.most, self.lower, self.upper),
            *(starts, self.column, self.weight, integer.astype(np.int32)),
        )


def _ends(pairs: list[tuple]) -> tuple[Floats, Floats]:
    lower, upper = np.array(pairs, float).reshape(-1, 2).T
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)
