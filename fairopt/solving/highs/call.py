"""Maximize a Pyomo model with HiGHS, within the monitor's limits."""

import math
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats
from fairopt.solving.highs.escape import add_escape, without_escape
from fairopt.solving.highs.matrix import Matrix
from fairopt.solving.highs.reading import read
from fairopt.solving.highs.worker import Job, Report, run_apart, run_beside, run_here
from fairopt.solving.monitor import MOST_NODES, Monitor, Stop

OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",  # slow on few rows and many columns, and it has given wrong optima
    "mip_rel_gap": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_find_analytic_centre": False,
    "mip_pool_soft_limit": 1,  # on so few rows, cutting planes cost more than they gain
    "mip_allow_cut_separation_at_nodes": False,
}
# These pay on a hard search, and take most of the time of an easy one.
NO_SUB_MIPS: dict[str, Any] = {"mip_heuristic_run_rins": False, "mip_heuristic_run_rens": False}
NO_STRONG_BRANCHING: dict[str, Any] = {"mip_pscost_minreliable": 0}
NO_HEURISTICS: dict[str, Any] = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_root_reduced_cost": False,
}


class OutOfNodes(Exception):
    """The call's own node limit came before any solution, so nothing is known."""


class Outcome(NamedTuple):
    values: Floats  # of the variables asked for
    gain: float
    bound: float


def maximize(
    model: Any,
    variables: Sequence[Any],
    monitor: Monitor,
    *,
    relax: Sequence[Any] | None = (),
    unchecked: Sequence[Any] = (),
    start: Sequence[tuple[Any, float]] = (),
    gap: float = 0.0,
    cutoff: float = -math.inf,
    target: float = math.inf,
    nodes: int = MOST_NODES,
    found: Callable[[Floats], None] | None = None,
    bounded: Callable[[float], None] | None = None,
    sub_mips: bool = False,
    strong_branching: bool = False,
    pump: bool = True,
    feasibility: float = tuning.FEASIBILITY,
) -> Outcome | None:
    """Solve for `model.gain`; None only if no solution gains more than `cutoff`.

    The variables in `relax` are taken as continuous; None relaxes every variable. `start` has the
    values of a known solution's variables, from which HiGHS works out the others. The search ends
    within `gap` of the optimum, on reaching `target`, or after `nodes`. On the way, `found` hears
    of better solutions and `bounded` of bounds. `pump` allows HiGHS's feasibility pump.
    The caller must check every row but those with an `unchecked` variable: see `Matrix`.
    """
    monitor.tick()
    # HiGHS's search ignores its option `objective_bound`. It prunes by a start, or else by a row.
    matrix, every = read(model, variables, -math.inf if start else cutoff, unchecked)
    if not every:
        feasible = (matrix.lower <= 0).all() and (matrix.upper >= 0).all() and cutoff < 0
        return Outcome(np.zeros(0), 0.0, 0.0) if feasible else None
    relaxed = set(map(id, every if relax is None else relax))
    integer = matrix.integer & [id(variable) not in relaxed for variable in every]
    allowed = monitor.limits.nodes_left(len(integer))
    options = OPTIONS | ({} if strong_branching else NO_STRONG_BRANCHING)
    if not sub_mips:
        options |= NO_SUB_MIPS | (NO_HEURISTICS if start else {})
    options |= {"mip_abs_gap": gap, "mip_max_nodes": min(nodes, allowed)}
    options["mip_feasibility_tolerance"] = feasibility
    job = Job(matrix.arguments(integer), options)
    if integer.any():
        options["objective_target"] = -target
        given = {id(variable): value for variable, value in start}
        known = np.array([given.get(id(variable), np.nan) for variable in every])
        job = job._replace(start=known / matrix.column_scale if start else None)
        if start and np.isnan(known[integer]).any():
            bounded = None  # HiGHS completes such a start by a search whose bounds are not global
    if escape := not pump and not start and integer.any():
        way_out, least_gain = add_escape(matrix, gap)
        options["objective_target"] = -max(target, least_gain)
        job = Job(matrix.arguments(np.append(integer, True)), options, way_out)

    def values(report: Report) -> Floats:
        return (report.values * matrix.column_scale)[: len(variables)]

    def hear(report: Report) -> None:
        report = without_escape(report) if escape else report
        if found and report.values is not None:
            found(values(report))
        if bounded and integer.any() and report.bound > -math.inf:
            bounded(max(-report.bound, cutoff))

    report = _run(job, len(matrix.weight), monitor, hear)
    report = without_escape(report) if escape else report
    monitor.limits.spend(report.nodes, len(integer))
    if report.status == "kSolutionLimit" and allowed <= nodes:
        raise Stop("work_limit")
    # A search that ended within the gap of a solution below the cutoff has not ruled out the rest.
    open_above = gap > 0 and integer.any() and -report.bound > cutoff
    if not _has_solution(report, cutoff - gap * open_above, is_lp=relax is None):
        return None
    gain = -report.objective
    return Outcome(values(report), gain, max(gain, -report.bound) if integer.any() else gain)


def maximize_lp(matrix: Matrix, monitor: Monitor, **options: Any) -> tuple[Floats, Floats] | None:
    """The variables' values, and what raising each row's bound by one would gain."""
    monitor.tick()
    monitor.limits.nodes_left(len(matrix.gain))
    job = Job(matrix.arguments(np.zeros_like(matrix.integer)), OPTIONS | options)
    report = _run(job, len(matrix.weight), monitor, hear=None)
    monitor.limits.spend(0, len(matrix.gain))
    if not _has_solution(report, -math.inf, is_lp=True):
        return None
    return report.values * matrix.column_scale, -report.duals * matrix.row_scale


def _run(job: Job, entries: int, monitor: Monitor, hear: Callable[[Report], None] | None) -> Report:
    """The final report. A run that proves long starts afresh, so the clock never shapes it."""
    if entries <= tuning.SMALL_MODEL:
        if hear is None:
            report = run_here(job, min(tuning.SHORT_RUN, monitor.limits.seconds_left))
        else:
            seconds = math.inf if entries <= tuning.TINY_MODEL else tuning.SHORT_RUN
            report = _last(
                run_beside(job, min(seconds, monitor.limits.seconds_left)), monitor, hear
            )
        if report.status != "kTimeLimit":
            return report
        monitor.tick()
    if sys.executable:  # which is empty where Python is embedded in another program
        return _last(run_apart(job), monitor, hear or (lambda _: None))
    report = _last(run_beside(job, monitor.limits.seconds_left), monitor, hear or (lambda _: None))
    if report.status == "kTimeLimit":
        raise Stop("time_limit")
    return report


def _last(reports: Generator[Report], monitor: Monitor, hear: Callable[[Report], None]) -> Report:
    with closing(reports):
        while not (report := next(reports)).status:
            hear(report)
            monitor.tick()
    hear(report)
    return report


def _has_solution(report: Report, cutoff: float, is_lp: bool) -> bool:
    """True or False if the run has shown whether anything beats the cutoff; else an error."""
    status, beats = report.status, report.values is not None and -report.objective >= cutoff
    # Every variable with a gain is bounded, so "unbounded or infeasible" is infeasible.
    if status in ("kInfeasible", "kUnboundedOrInfeasible"):
        return False
    if status == "kSolutionLimit" and not beats:
        raise OutOfNodes
    # Duals only guide the search, so an imprecise LP serves as well.
    imprecise = is_lp and status in ("kUnknown", "kIterationLimit")
    ended = status in ("kOptimal", "kObjectiveTarget", "kSolutionLimit")
    if not (imprecise or ended) or report.values is None:
        raise StoppedError(f"HiGHS gave no usable answer: {status}.")
    return beats
