"""`solve`: the optimum, or the reason why there is none."""

import time
from typing import Any

from fairopt.errors import Faults, InputError, StoppedError
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.conflict import PATIENCE, diagnose
from fairopt.solving.optimum import GAP, optimum
from fairopt.solving.progress import ProgressOption, status_line


def solve(
    problem: Problem | Any,
    *,
    time_limit: float | None = None,
    gap: float = GAP,
    reduce: bool = True,
    progress: ProgressOption = None,
) -> Result:
    """The best selection that meets the rules, for a Problem or a model from `build_model`.

    `time_limit` (seconds) and Ctrl-C give the best checked selection so far as "stopped", or a
    `StoppedError` if there is none yet. `gap` applies to weighted sums and Python rules.
    `reduce=False` hands HiGHS the whole model. An `InfeasibleError` says what must give.
    """
    faults, start = Faults(), time.monotonic()
    for name, value in {"time_limit": time_limit or 0, "gap": gap}.items():
        with faults.at(name):
            if not (isinstance(value, int | float) and value >= 0):
                raise InputError(f"expected a number, 0 or more, not {value!r}")
    faults.raise_any()
    if not isinstance(problem, Problem):
        from fairopt.solving.extension import Extension  # Pyomo takes long to import

        extension = Extension(problem)
        options: Any = {
            "time_limit": time_limit,
            "gap": gap,
            "reduce": reduce,
            "progress": progress,
        }
        return extension.load(solve(extension.problem, **options))
    with status_line(progress) as show:
        result = optimum(problem, time_limit, gap, reduce, show)
        if result is None:
            left = PATIENCE if time_limit is None else time_limit - (time.monotonic() - start)
            raise diagnose(problem, min(left, PATIENCE))
    return result


def proven(problem: Problem) -> Result | None:
    """The optimum, or None if there is none, for an analysis that a mere best guess would spoil."""
    result = optimum(problem)
    if result and result.status != "optimal":
        raise StoppedError("Stopped before the analysis was complete.")
    return result


def solved(problem: Problem) -> Result:
    """As `proven`, but a problem without a selection is an error."""
    if result := proven(problem):
        return result
    raise diagnose(problem)
