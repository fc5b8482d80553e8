"""Hand a Pyomo model to HiGHS.

Pyomo's own wrappers hang under threads, drop every row when one coefficient is too large, and
report Ctrl-C as infeasibility. So the model is read with `generate_standard_repn` and passed on.
"""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import highspy
import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats
from fairopt.solving.watch import Watch

Status = highspy.HighsModelStatus
OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",  # slow on few rows and many columns, and it has given wrong optima
    "mip_rel_gap": 0.0,
    "mip_feasibility_tolerance": 1e-7,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
}
# Where rules only count, cuts gain little and take most of the time.
FEW_CUTS: dict[str, Any] = {"mip_pool_soft_limit": 1, "mip_allow_cut_separation_at_nodes": False}
NEGLIGIBLE = 3e-8  # of a row's largest coefficient


class OutOfNodes(Exception):
    """The node limit came before any solution, so nothing is known."""


class Outcome(NamedTuple):
    values: Floats  # of the variables asked for
    gain: float
    bound: float
    duals: dict[int, float]  # by id of constraint: what raising its bound by one would gain


class Matrix:
    """A model's rows, scaled by powers of two. `variables` starts with those given."""

    def __init__(self, model: Any, variables: Sequence[Any]) -> None:
        self.variables = list(variables)
        self._index = {id(variable): j for j, variable in enumerate(variables)}
        self.constraints = list(model.component_data_objects(pyo.Constraint, active=True))
        self.objective = self._read(model.gain.expr)
        bounded = [constraint.to_bounded_expression(True) for constraint in self.constraints]
        rows = [self._read(body) for _, body, _ in bounded]
        constant = np.array([row[2] for row in rows], float)
        self.lower, self.upper = (end - constant for end in _ends([(b[0], b[2]) for b in bounded]))
        self.row = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
        self.column = np.array([j for row in rows for j in row[0]], np.int32)
        self.weight = np.array([w for row in rows for w in row[1]], float)
        self.least, self.most = _ends([variable.bounds for variable in self.variables])
        self._condition()

    def _read(self, expression: Any) -> tuple[list[int], Sequence[float], float]:
        repn = generate_standard_repn(expression, quadratic=False)
        for variable in repn.linear_vars:
            if id(variable) not in self._index:
                self._index[id(variable)] = len(self.variables)
                self.variables.append(variable)
        return [self._index[id(v)] for v in repn.linear_vars], repn.linear_coefs, repn.constant

    def _condition(self) -> None:
        """Scale the rows, and drop what HiGHS cannot see in a way that only loosens them."""
        largest = np.zeros(len(self.lower))
        np.maximum.at(largest, self.row, abs(self.weight))
        tiny = abs(self.weight) < NEGLIGIBLE * largest[self.row]
        row, column = self.row[tiny], self.column[tiny]
        low, high = np.sort(self.weight[tiny] * [self.least[column], self.most[column]], axis=0)
        self.lower -= np.bincount(row, high, len(largest))
        self.upper -= np.bincount(row, low, len(largest))
        exponent = np.frexp(largest)[1]
        self.scale = np.ldexp(1.0, np.clip(exponent, 1, 17) - exponent)
        self.row, self.column = self.row[~tiny], self.column[~tiny]
        self.weight = self.weight[~tiny] * self.scale[self.row]
        # Far bounds are cut back to where HiGHS still reads them as finite.
        self.lower = np.minimum(self.lower * self.scale, 1e18)
        self.upper = np.maximum(self.upper * self.scale, -1e18)


def _ends(pairs: list[tuple]) -> tuple[Floats, Floats]:
    lower, upper = np.array(pairs, float).reshape(-1, 2).T
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)


def maximize(
    model: Any,
    variables: Sequence[Any],
    watch: Watch,
    *,
    relax: Sequence[Any] | None = (),
    gap: float = 0.0,
    floor: float = -math.inf,
    enough: float = math.inf,
    found: Callable[[Floats], None] | None = None,
    bounded: Callable[[float], None] | None = None,
    cuts: bool = False,
    **options: Any,
) -> Outcome | None:
    """Solve for `model.gain`; None if no solution gains more than `floor`.

    The variables in `relax` are taken as continuous; None relaxes every variable and gives
    duals. The search ends within `gap` of the optimum, or on reaching `enough`. On the way,
    `found` hears of each better solution and `bounded` of each bound.
    """
    watch.tick()
    matrix = Matrix(model, variables)
    if not matrix.variables:
        feasible = (matrix.lower <= 0).all() and (matrix.upper >= 0).all() and floor < 0
        return Outcome(np.zeros(0), 0.0, 0.0, {}) if feasible else None
    relaxed = set(map(id, matrix.variables if relax is None else relax))
    integer = np.array(
        [id(v) not in relaxed and v.is_integer() for v in matrix.variables], np.int32
    )
    cost = np.zeros(len(matrix.variables))
    cost[matrix.objective[0]] = matrix.objective[1]
    if integer.any():
        options |= {"mip_abs_gap": gap, "objective_bound": -floor, "objective_target": -enough}
    highs: Any = highspy.Highs()
    for name, value in (OPTIONS | options | ({} if cuts else FEW_CUTS)).items():
        _require(highs.setOptionValue(name, value) == highspy.HighsStatus.kOk, f"refused {name}")
    starts = np.searchsorted(matrix.row, np.arange(len(matrix.lower) + 1)).astype(np.int32)
    passed = highs.passModel(
        *(len(cost), len(matrix.lower), len(matrix.weight)),
        *(int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0, -cost),
        *(matrix.least, matrix.most, matrix.lower, matrix.upper),
        *(starts, matrix.column, matrix.weight, integer),
    )
    _require(passed != highspy.HighsStatus.kError, "refused the model")
    if found:
        highs.cbMipImprovingSolution += lambda e: found(
            np.array(e.data_out.mip_solution[: len(variables)])
        )
    if bounded:
        highs.cbMipInterrupt += lambda e: bounded(-e.data_out.mip_dual_bound)
    _run(highs, watch)

    status, info = highs.getModelStatus(), highs.getInfo()
    # Every variable with a cost is bounded, so "unbounded or infeasible" is infeasible.
    if status in (Status.kInfeasible, Status.kUnboundedOrInfeasible, Status.kObjectiveBound):
        return None
    if status == Status.kSolutionLimit and not highs.getSolution().value_valid:
        raise OutOfNodes
    # Duals only guide the search, so an imprecise LP serves as well.
    imprecise = relax is None and status in (Status.kUnknown, Status.kIterationLimit)
    ended = status in (Status.kOptimal, Status.kObjectiveTarget, Status.kSolutionLimit)
    _require(imprecise or ended, highs.modelStatusToString(status))
    solution, gain = highs.getSolution(), -info.objective_function_value
    if gain < floor and status == Status.kSolutionLimit:
        raise OutOfNodes
    if gain < floor:
        return None
    duals = -np.array(solution.row_dual) * matrix.scale if relax is None else ()
    return Outcome(
        np.array(solution.col_value[: len(variables)]),
        gain,
        max(gain, -info.mip_dual_bound) if integer.any() else gain,
        dict(zip(map(id, matrix.constraints), duals)),
    )


def _require(success: bool, failure: str) -> None:
    if not success:
        raise StoppedError(f"HiGHS gave no usable answer: {failure}.")


def _run(highs: Any, watch: Watch) -> None:
    """Run HiGHS in a worker, so that this thread stays free for the clock and for Ctrl-C."""
    done = threading.Event()

    def work() -> None:
        try:
            highs.run()
        finally:
            highs.resetThreadScheduler(False)  # threads left behind would hang a later fork
            done.set()

    highs.HandleUserInterrupt = True
    threading.Thread(target=work).start()
    try:
        while not done.wait(0.05):
            watch.tick()
    finally:
        highs.cancelSolve()
        done.wait(0.5)
