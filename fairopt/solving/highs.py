"""Hand a Pyomo model to HiGHS.

Pyomo's own wrappers hang under threads, drop every row when one coefficient is too large, and
report Ctrl-C as infeasibility. So the model is read with `generate_standard_repn` and passed on.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import highspy
import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats
from fairopt.solving.watch import OutOfTime, Watch
from fairopt.solving.worker import Job, Report, run_apart, run_here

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
VISIBLE = 2e-9  # HiGHS ignores matrix entries of 1e-9 or less
SHORT_RUN, SMALL_MODEL = 1.0, 30_000  # the most seconds and entries for a run in this process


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
        self.integer = np.array([variable.is_integer() for variable in self.variables], bool)
        self._counts = self.integer & np.isfinite(self.most - self.least)
        self._condition()

    def _read(self, expression: Any) -> tuple[list[int], Sequence[float], float]:
        repn = generate_standard_repn(expression, quadratic=False)
        for variable in repn.linear_vars:
            if id(variable) not in self._index:
                self._index[id(variable)] = len(self.variables)
                self.variables.append(variable)
        return [self._index[id(v)] for v in repn.linear_vars], repn.linear_coefs, repn.constant

    def _condition(self) -> None:
        """Scale the rows so that HiGHS sees every entry, but for those that hardly matter.

        An entry leaves a row, which is loosened by all that it could add, if its variable is fixed
        or if it is negligible. On a continuous or unbounded variable it never is.
        """
        least, most = self.least[self.column], self.most[self.column]
        size, rows = abs(self.weight) * (least < most), len(self.lower)
        largest, smallest = np.zeros(rows), np.full(rows, np.inf)
        np.maximum.at(largest, self.row, size)
        gone = (size < NEGLIGIBLE * largest[self.row]) & self._counts[self.column] | (least == most)
        low, high = np.sort(self.weight[gone] * [least[gone], most[gone]], axis=0)
        rounding = 1e-15 * abs(high) * (high % 1 != 0)
        self.lower -= np.bincount(self.row[gone], high + rounding, rows)
        self.upper -= np.bincount(self.row[gone], low - rounding, rows)
        self.row, self.column, self.weight = self.row[~gone], self.column[~gone], self.weight[~gone]

        np.minimum.at(smallest, self.row, size[~gone])
        exponent = np.frexp(largest)[1]
        wanted = np.where(smallest < NEGLIGIBLE * largest, 17, np.clip(exponent, 1, 17))
        self.scale = np.ldexp(1.0, wanted - exponent)
        self.weight *= self.scale[self.row]
        if (abs(self.weight) < VISIBLE).any():
            raise StoppedError(
                "HiGHS cannot read a constraint whose coefficients span over 13 digits; "
                "bound your variables, or give them larger units."
            )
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
    integer = matrix.integer & [id(variable) not in relaxed for variable in matrix.variables]
    cost = np.zeros(len(matrix.variables))
    cost[matrix.objective[0]] = matrix.objective[1]
    nodes = watch.nodes_left(len(cost))
    if integer.any():
        options |= {"mip_abs_gap": gap, "objective_bound": -floor, "objective_target": -enough}
        options["mip_max_nodes"] = min(nodes, options.get("mip_max_nodes", nodes))
    starts = np.searchsorted(matrix.row, np.arange(len(matrix.lower) + 1)).astype(np.int32)
    arguments = (
        *(len(cost), len(matrix.lower), len(matrix.weight)),
        *(int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0, -cost),
        *(matrix.least, matrix.most, matrix.lower, matrix.upper),
        *(starts, matrix.column, matrix.weight, integer.astype(np.int32)),
    )

    def hear(report: Report) -> None:
        if found and report.values is not None:
            found(report.values[: len(variables)])
        if bounded and integer.any() and report.bound > -math.inf:
            bounded(max(-report.bound, floor))

    job = Job(arguments, OPTIONS | options | ({} if cuts else FEW_CUTS))
    report = _run(job, len(matrix.weight) <= SMALL_MODEL, watch, hear)
    watch.spend(report.nodes, len(cost))
    status, gain = report.status, -report.objective
    # Every variable with a cost is bounded, so "unbounded or infeasible" is infeasible.
    if status in ("kInfeasible", "kUnboundedOrInfeasible", "kObjectiveBound"):
        return None
    if status == "kSolutionLimit" and options["mip_max_nodes"] == nodes:
        raise OutOfTime
    if status == "kSolutionLimit" and (report.values is None or gain < floor):
        raise OutOfNodes
    # Duals only guide the search, so an imprecise LP serves as well.
    imprecise = relax is None and status in ("kUnknown", "kIterationLimit")
    ended = status in ("kOptimal", "kObjectiveTarget", "kSolutionLimit")
    if not (imprecise or ended) or report.values is None or report.duals is None:
        raise StoppedError(f"HiGHS gave no usable answer: {status}.")
    if gain < floor:
        return None
    duals = -report.duals * matrix.scale if relax is None else ()
    return Outcome(
        report.values[: len(variables)],
        gain,
        max(gain, -report.bound) if integer.any() else gain,
        dict(zip(map(id, matrix.constraints), duals)),
    )


def _run(job: Job, small: bool, watch: Watch, hear: Callable[[Report], None]) -> Report:
    """The final report. A run that proves long starts afresh, so the clock never shapes it."""
    if small:
        hear(report := run_here(job, min(SHORT_RUN, watch.seconds_left)))
        if report.status != "kTimeLimit":
            return report
        watch.tick()
    with closing(run_apart(job)) as reports:
        while not (report := next(reports)).status:
            hear(report)
            watch.tick()
    hear(report)
    return report
