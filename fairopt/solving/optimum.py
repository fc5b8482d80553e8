"""From a problem to its checked optimum, or to the best selection found in time."""

import math
from collections.abc import Callable

import numpy as np

from fairopt.errors import StoppedError
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, ranked
from fairopt.problem.rows import Pick
from fairopt.solving.task import Task
from fairopt.solving.watch import OutOfTime, Progress, Watch

GAP = 1e-6
ENUMERABLE = math.log(1e9)  # selections


def optimum(
    problem: Problem,
    time_limit: float | None = None,
    gap: float = GAP,
    reduce: bool = True,
    show: Callable[[Progress], None] | None = None,
    any_will_do: bool = False,
) -> Result | None:
    """None if no selection meets the rules; a `StoppedError` if there was no time to find one.

    With `any_will_do`, the search may stop at the first selection that meets the rules.
    """
    watch = Watch(problem, time_limit, show, any_will_do)
    taken, free = problem.pins(True), np.delete(np.arange(len(problem)), problem.pinned)
    try:
        first = Result(problem, ranked(problem, taken, free), "optimal", 0.0)
        if reduce and not first.broken:
            return first
        watch.bound_by(0, above=first.mask.view)
        result = _search(problem, Pick(taken), free, gap, reduce, watch)
    except (OutOfTime, KeyboardInterrupt) as stop:
        if (best := watch.best()) is None:
            raise StoppedError(
                "Stopped before any selection was found that meets the rules; there may be one."
            ) from (stop if isinstance(stop, KeyboardInterrupt) else None)
        gap = _share(watch.bound - watch.gain(best), watch.gain(best))
        return Result(problem, best, "stopped", gap, np.arange(0))
    if result and result.broken:
        raise StoppedError(f"HiGHS gave a selection that breaks {result.broken[0]}.")
    return result


def _search(
    problem: Problem, taken: Pick, free: np.ndarray, gap: float, reduce: bool, watch: Watch
) -> Result | None:
    from fairopt.solving.bands import Search  # Pyomo takes long to import

    families = problem.rows()
    if problem.merit.leximin or all(rows.counts for rows in families) or _enumerable(problem):
        gap = 0
    # A user's own variables may be unbounded, and then no price on their rows bounds the gain.
    reduce &= not any(rows.link and rows.link.unknowns.variables for rows in families)
    answer = Search(Task(problem, families, taken, free, gap, reduce, watch)).run()
    if answer is None:
        return None
    proven = min(_share(answer.slack, watch.gain(answer.selection)), float(gap))
    return Result(problem, answer.selection, "optimal", proven, answer.contested)


def _share(slack: float, gain: float) -> float:
    """A gain of zero may be one that underflowed, so it shows nothing."""
    return max(float(slack), 0.0) / abs(gain) if gain else math.inf


def _enumerable(problem: Problem) -> bool:
    places, n = problem.places, len(problem)
    m = min(max(n // 2, places.least), places.most)
    return math.lgamma(n + 1) - math.lgamma(m + 1) - math.lgamma(n - m + 1) < ENUMERABLE
