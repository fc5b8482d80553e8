"""Read a Pyomo model into arrays.

Pyomo's own wrappers hang under threads, drop every row when one coefficient is too large, and
report Ctrl-C as infeasibility. So the model is read with `generate_standard_repn` and passed on.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo
from pyomo.common.gc_manager import PauseGC
from pyomo.repn import generate_standard_repn

from fairopt import tuning
from fairopt.maths.numbers import Floats
from fairopt.solving.highs.matrix import Constraints, Matrix, Variables


class Reading(NamedTuple):
    """The `matrix` has a column for each of the Pyomo `variables`."""

    matrix: Matrix
    variables: list[Any]


def read(
    model: Any, first: Sequence[Any], least_gain: float = -np.inf, unchecked: Sequence[Any] = ()
) -> Reading:
    """The variables start with those that are to come `first`, which include the `unchecked`.

    A finite `least_gain` becomes a row, a little loosened so that no tolerance cuts off too much.
    """
    variables = list(first)
    index = {id(variable): j for j, variable in enumerate(variables)}

    def terms(expression: Any) -> tuple[list[int], Sequence[float], float]:
        repn = generate_standard_repn(expression, quadratic=False)
        for variable in repn.linear_vars:
            if id(variable) not in index:
                index[id(variable)] = len(variables)
                variables.append(variable)
        return [index[id(v)] for v in repn.linear_vars], repn.linear_coefs, repn.constant

    with PauseGC():
        gain = terms(model.gain.expr)
        constraints = model.component_data_objects(pyo.Constraint, active=True)
        bounded = [constraint.to_bounded_expression(True) for constraint in constraints]
        rows, ends = [terms(b[1]) for b in bounded], [(b[0], b[2]) for b in bounded]
    if least_gain > -np.inf:
        rows.append(gain)
        ends.append((least_gain - tuning.FIRM * max(map(abs, gain[1]), default=0), None))
    constant, (lower, upper) = np.array([row[2] for row in rows], float), _ends(ends)
    matrix = Matrix(
        Variables(
            np.bincount(gain[0], gain[1], len(variables)).astype(float),
            *_ends([variable.bounds for variable in variables]),
            np.array([variable.is_integer() for variable in variables], bool),
        ),
        Constraints(
            lower - constant,
            upper - constant,
            np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows]),
            np.array([j for row in rows for j in row[0]], int),
            np.array([w for row in rows for w in row[1]], float),
        ),
        [index[id(variable)] for variable in unchecked],
    )
    return Reading(matrix, variables)


def _ends(pairs: list[tuple]) -> tuple[Floats, Floats]:
    lower, upper = np.array(pairs, float).reshape(-1, 2).T
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)
