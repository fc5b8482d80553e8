"""From a Problem to a Result, or to the reason why there is none."""

from contextlib import suppress
from functools import partial
from typing import TypedDict

lazy from pyomo.core import ConcreteModel

from fairopt import tuning
from fairopt.errors import Faults, InfeasibleError, InputError, OutOfTime, StoppedError
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, Status
from fairopt.solving.diagnosis.conflict import diagnose
from fairopt.solving.memory import recalled
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import Answer, optimize
from fairopt.solving.progress import ProgressOption, status_line
from fairopt.solving.ties import find_ties
lazy from fairopt.solving.extension import Extension


class SolveOptions(TypedDict, total=False):
    """The keywords of `solve`, for the functions that pass them on."""

    time_limit: float | None
    gap: float
    reduce: bool
    progress: ProgressOption


def solve(
    problem: Problem | ConcreteModel,
    *,
    time_limit: float | None = None,
    gap: float = tuning.GAP,
    reduce: bool = True,
    progress: ProgressOption = None,
) -> Result:
    """The best selection that meets the rules, for a Problem or a model from `build_model`.

    `time_limit` (seconds) and Ctrl-C give the best checked selection so far as "stopped", or a
    `StoppedError` if there is none yet. `gap` applies to weighted sums and Python rules.
    `reduce=False` hands HiGHS the whole model. An `InfeasibleError` says what must give.
    """
    faults, limits = Faults(), Limits(time_limit)
    for name, value in {"time_limit": time_limit or 0, "gap": gap}.items():
        with faults.at(name):
            if not (isinstance(value, int | float) and value >= 0):
                raise InputError(f"expected a number, 0 or more, not {value!r}")
    faults.raise_any()
    extension = None
    if not isinstance(problem, Problem):
        problem = (extension := Extension(problem)).problem
    with status_line(progress) as show:
        run = partial(optimize, problem.program, limits, gap, reduce, show)
        answer = recalled(problem, gap, run) if reduce else run()
    result = _result(problem, answer, limits, gap, explain=True)
    return extension.load(result) if extension else result


def optimum(
    problem: Problem,
    time_limit: float | None = None,
    gap: float = tuning.GAP,
    explain: bool = True,
) -> Result:
    """As `solve`, for a step of an analysis, which Ctrl-C ends as a whole.

    Without `explain`, an `InfeasibleError` comes at once, with no diagnosis.
    """
    limits = Limits(time_limit)
    answer = recalled(problem, gap, partial(optimize, problem.program, limits, gap))
    if answer.status in ("interrupted", "unproven"):
        raise StoppedError("Stopped before the analysis was complete.")
    return _result(problem, answer, limits, gap, explain)


def proven(problem: Problem, time_limit: float | None, gap: float = tuning.GAP) -> Result:
    """The optimum on which an analysis rests. Without it in time, there is no analysis."""
    with suppress(OutOfTime):
        if (result := optimum(problem, time_limit, gap)).status == "optimal":
            return result
    raise OutOfTime(f"Stopped: a list that this needs was not proven within {time_limit:g} s.")


def _result(problem: Problem, answer: Answer, limits: Limits, gap: float, explain: bool) -> Result:
    if answer.status == "infeasible":
        seconds = min(limits.seconds_left, tuning.DIAGNOSIS_SECONDS)
        raise diagnose(problem, seconds) if explain else InfeasibleError()
    if (solution := answer.solution) is None:
        message = "Stopped before any selection was found that meets the rules; there may be one."
        raise OutOfTime(message) if answer.status == "time_limit" else StoppedError(message)
    proven = answer.status == "optimal"
    ties = partial(find_ties, problem.program, solution, limits.seconds_left if proven else 0)
    status: Status = "optimal" if proven else "stopped"
    return Result(problem, solution.selection, status, solution.gap, gap, ties, solution.exact)
