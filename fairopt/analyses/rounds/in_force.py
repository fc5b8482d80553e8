"""The round in force: the optimum, or the list that a saved result holds."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.errors import InfeasibleError, InputError
from fairopt.files.saved import Saved, as_drawn, read_result, saved_selection
from fairopt.maths.numbers import Floats
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, Round
from fairopt.solving.optimize import has_no_gap
from fairopt.solving.presolve import presolve
from fairopt.solving.solve import proven
from fairopt.solving.subproblem import Solution
from fairopt.solving.ties import find_ties

Kept = Result | Saved


def in_force(
    problem: Problem | Result, keep: Kept | None = None, time_limit: float | None = None
) -> Result:
    """An optimal result to speak of. Earlier rounds are taken as given: `verify` checks them."""
    if isinstance(problem, Result):
        return in_force(problem.problem, problem, time_limit)
    if keep is None:
        return proven(problem, time_limit)
    if isinstance(keep, Result) and keep.status == "optimal":
        return keep
    saved = read_result(keep.to_dict() if isinstance(keep, Result) else keep)
    result = as_saved(problem, saved)
    gap = saved["requested_gap"] or tuning.GAP
    best = replace(proven(result.problem, time_limit, gap), earlier=result.earlier)
    if np.array_equal(best.selection, result.selection):
        return best
    if result.broken or not could_be_optimal(result, best, gap):
        raise InputError(
            "the saved list is not the optimum of this instance, so no reason for it would be "
            "true; fairopt verify says what differs"
        )
    solution = Solution(result.selection, gap, exact=False)
    ties = partial(
        find_ties, result.problem.program, solution, math.inf if time_limit is None else time_limit
    )
    return replace(best, selection=result.selection, gap=gap, find_ties=ties, exact=False)


def first_round(result: Result, time_limit: float | None = None) -> Result | None:
    """The round that a refill goes back to, if its list is the optimum of the same instance."""
    if result.earlier is None:
        return None
    saved = result.earlier.facts()[0]
    keys = {
        key: saved["settings"].get(key, ()) for key in ("alpha", "select", "include", "exclude")
    }
    with suppress(InputError, InfeasibleError):
        return in_force(result.problem.replace(**keys), saved | {"rounds": []}, time_limit)
    return None


def as_saved(problem: Problem, saved: dict[str, Any]) -> Result:
    """The saved list, in the problem as that round ran it: with its overrides and kept offers."""
    rounds, settings = saved["rounds"], saved["settings"]
    keys = {"alpha", "select", "include", "exclude"} & set(saved.get("overrides") or ())
    keys |= {"include", "exclude"} if rounds else set()
    problem = as_drawn(problem, [*rounds, saved][0])
    problem = problem.replace(**{key: settings.get(key, ()) for key in keys})
    earlier = (
        Round(rounds[-1] | {"rounds": rounds[:-1]}, rounds[-1]["withdrawn"]) if rounds else None
    )
    return Result(problem, saved_selection(problem, saved), "given", earlier=earlier)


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
