"""Many solves: in turn or through an executor, with progress."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, TypeVar

from fairopt.errors import StoppedError
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.conflict import diagnose
from fairopt.solving.optimum import optimum
from fairopt.solving.progress import ProgressOption, status_line
from fairopt.solving.trials import Trials

T = TypeVar("T")
POINT_SECONDS = 20.0


def spread(
    work: Callable[[Any], T],
    items: Sequence[Any],
    executor: Executor | None,
    progress: ProgressOption,
) -> list[T]:
    """`work` for each item. Dask's client has `submit` too, so it serves as an executor."""
    start, results = time.monotonic(), []
    futures = [executor.submit(work, item) for item in items] if executor else []
    try:
        with status_line(progress) as show:
            for result in (future.result() for future in futures) if executor else map(work, items):
                results.append(result)
                if show:
                    show(f"{len(results)} of {len(items)} points, {time.monotonic() - start:.0f} s")
    finally:
        for future in futures[len(results) :]:
            future.cancel()
    return results


def attempt(problem: Problem, time_limit: float | None) -> Result | None:
    """The best selection within the limit, or None. Ctrl-C ends the whole analysis instead."""
    start = time.monotonic()

    def interrupted() -> bool:
        return time_limit is None or time.monotonic() - start < time_limit

    try:
        result = optimum(problem, time_limit)
    except StoppedError:
        if interrupted():
            raise
        return None
    if result and result.status == "stopped" and interrupted():
        raise StoppedError("Stopped before the analysis was complete.")
    return result


def within(problem: Problem, time_limit: float | None) -> Result:
    """The best selection found within the limit; an error if there is none."""
    if result := attempt(problem, time_limit):
        return result
    if Trials().allow(time_limit).solve(problem) is None:
        raise diagnose(problem)
    raise StoppedError(f"No selection was found in time at alpha {problem.alpha:g}.")
