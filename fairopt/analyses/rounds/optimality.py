"""Whether a list is one that `solve` may call optimal."""

import math

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats
from fairopt.problem.result import Result
from fairopt.solving.optimize import has_no_gap
from fairopt.solving.presolve import presolve


def could_be_optimal(result: Result, other: Result, gap: float) -> bool:
    """Whether `solve` may call a list optimal at this gap, though another meets the rules."""
    program, objective = result.problem.program, result.problem.objective
    if np.array_equal(result.selection, other.selection):
        return True
    if not gap or has_no_gap(program, presolve(program.rows, program.choices)):
        return (
            other.status != "optimal" and objective.compare(result.selection, other.selection) >= 0
        )
    log_unit = objective.log_size[result.selection != other.selection].max()
    log_unit = log_unit if log_unit > -math.inf else 0
    allowed = gap * modest_gain(objective.values(other.selection | result.selection, log_unit))
    lead = objective.lead(other.selection, result.selection, log_unit)
    return not lead > allowed and _twins_in_order(result)


def modest_gain(values: Floats) -> float:
    """What a gap is at most a share of, if two outcomes differ in no value that is above 1.

    Giants do not widen the gap: it is this that `solve` and `lottery` promise.
    """
    return float(np.minimum(abs(values), tuning.GIANT / tuning.DWARF).sum())


def _twins_in_order(result: Result) -> bool:
    """Whether nobody is passed over for a lower-ranked person whom no rule tells apart."""
    program = result.problem.program
    choices = program.ranking.order(np.arange(len(program.choices)))
    kind = program.twins(choices)
    by_kind = np.argsort(kind, kind="stable")
    selected = result.selection[choices[by_kind]]
    return not ((selected[1:] > selected[:-1]) & (np.diff(kind[by_kind]) == 0)).any()
