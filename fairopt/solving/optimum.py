"""From a problem to its checked optimum, or to the best selection found in time."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Ints, Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, Ties, ranked
from fairopt.problem.rows import Pick
from fairopt.solving.task import Answer, Task
from fairopt.solving.ties import Contrary, by_swaps, split_classes
from fairopt.solving.watch import Effort, OutOfTime, Progress, Watch

GAP = 1e-6
ENUMERABLE = math.log(1e9)  # selections
TIE_EFFORT = 2e5


def optimum(
    problem: Problem,
    time_limit: float | None = None,
    gap: float = GAP,
    reduce: bool = True,
    show: Callable[[Progress], None] | None = None,
    any_will_do: bool = False,
    effort: Effort | None = None,
) -> Result | None:
    """None if no selection meets the rules; a `StoppedError` if there was no time to find one.

    With `any_will_do`, the search may stop at the first selection that meets the rules.
    """
    watch = Watch(problem, time_limit, show, any_will_do, effort)
    try:
        first = ranked(problem, problem.pins(True), problem.free)
        if reduce and not Result(problem, first, "given").broken:
            answer: Answer | None = Answer(first)
        else:
            watch.bound_by(0, above=first.view)
            answer = _search(problem, gap, reduce, watch)
    except (OutOfTime, KeyboardInterrupt) as stop:
        if (best := watch.best()) is None:
            raise StoppedError(
                "Stopped before any selection was found that meets the rules; there may be one."
            ) from (stop if isinstance(stop, KeyboardInterrupt) else None)
        slack, gain = watch.bound - watch.gain(best), abs(watch.gain(best))
        # A gain of zero may be one that underflowed, so it shows nothing.
        answer = Answer(best, gap=max(slack, 0.0) / gain if gain else math.inf, exact=False)
        return Result(problem, best, "stopped", answer.gap, gap, partial(_ties, problem, answer, 0))
    if answer is None:
        return None
    find_ties = partial(_ties, problem, answer, watch.seconds_left)
    result = Result(problem, answer.selection, "optimal", answer.gap, gap, find_ties, answer.exact)
    if result.broken:
        raise StoppedError(f"HiGHS gave a selection that breaks {result.broken[0]}.")
    return result if answer.gap <= gap else replace(result, status="stopped")


def _search(problem: Problem, gap: float, reduce: bool, watch: Watch) -> Answer | None:
    from fairopt.solving.bands import Search  # Pyomo takes long to import

    families = problem.rows()
    if problem.merit.leximin or all(rows.counts for rows in families) or _enumerable(problem):
        gap = 0
    # A user's own variables may be unbounded, and then no price on their rows bounds the gain.
    reduce &= not any(rows.link and rows.link.unknowns.variables for rows in families)
    taken = Pick(problem.pins(True))
    return Search(Task(problem, families, taken, problem.free, gap, reduce, watch)).run()


def _enumerable(problem: Problem) -> bool:
    places, n = problem.places, len(problem)
    m = min(max(n // 2, places.least), places.most)
    return math.lgamma(n + 1) - math.lgamma(m + 1) - math.lgamma(n - m + 1) < ENUMERABLE


def _ties(problem: Problem, answer: Answer, seconds: float) -> Ties:
    """Solve again with tickets that favour a new outcome for anyone not yet known to be tied."""
    merit, mask, clock = problem.merit, answer.selection, Watch(problem, seconds)
    split: Ints = split_classes(merit, mask, problem.free)
    known: Mask = by_swaps(problem, mask, split)
    likely = len(split) or merit.alpha == 0 or not merit.benefit.all()
    effort = Effort() if answer.exact else Effort(TIE_EFFORT)
    complete = answer.unique
    while not complete and (answer.exact or likely):
        trial = problem.with_merit(merit.with_tickets(Contrary(mask, known)))
        try:
            other = optimum(trial, clock.seconds_left, 0, effort=effort)
        except StoppedError:
            break
        if other is None or merit.compare(other.mask, mask):
            break
        complete = other.status == "optimal" and not ((other.mask != mask) & ~known).any()
        known = known | (other.mask != mask) | by_swaps(problem, other.mask, split, known)
        if other.status != "optimal":
            break
    return Ties(np.flatnonzero(known), complete)
