"""Search again at a finer scale, wherever a search within a gap was too coarse.

Such a search works in a unit near the largest value that the selection goes without, and cannot
see a difference of less than `CORE_BLUR` of that unit. Two things may hide there:

- the whole gain, if the unit is that of a giant whom no selection can take;
- the dwarfs, whose values are so far below the unit that the gap may exceed them.
"""

import math
from dataclasses import replace

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Ints, Mask, sum_of
from fairopt.solving.levels.search import LevelSearch
from fairopt.solving.reduction.luck import best_of_twins
from fairopt.solving.subproblem import Solution, Start, Subproblem

UNSEEN = 4 * tuning.CORE_BLUR  # in its unit, the most that a search leaves where the gap is less


def search_every_scale(sub: Subproblem) -> Solution | None:
    solution, log_unit = _search(sub)
    if solution is None or solution.exact:
        return solution
    selection = solution.selection
    all_seen = sub.objective.step or not solution.gap  # no step is as small as the blur
    if not all_seen and sub.gap * abs(sub.objective.gain(selection, log_unit)) < UNSEEN:
        free = sub.domain.free
        if len(reachable := _within_reach(sub, selection, log_unit)) < len(free):
            return search_every_scale(sub.only(reachable, sub.domain.selection(reachable)))
        return LevelSearch(replace(sub, gap=0)).run()
    if not sub.ties:
        return solution
    if solution.gap > sub.gap:  # some box had a unit that was too coarse for its own gain
        return LevelSearch(replace(sub, gap=0)).run()
    return solution._replace(selection=_with_dwarfs_decided(sub, selection, log_unit))


def _search(sub: Subproblem) -> tuple[Solution | None, float]:
    """Also the log of the largest unit that the search used; minus infinity if it needed none."""
    sub.monitor.coarsest_unit = -math.inf
    return LevelSearch(sub).run(), sub.monitor.coarsest_unit


def _within_reach(sub: Subproblem, selection: Mask, log_unit: float) -> Ints:
    """The free choices, without those that would beat the bound whatever harm came with them."""
    free = sub.domain.free
    with np.errstate(invalid="ignore"):  # giants that overflow give NaN, and then all stay
        values = sub.objective.values(free, log_unit)
        bound = sum_of(values[selection[free]]) + UNSEEN
        return free[selection[free] | ~(values + sum_of(values[values < 0]) > bound)]


def _with_dwarfs_decided(sub: Subproblem, selection: Mask, log_unit: float) -> Mask:
    """Each round holds the larger choices as they are, and so has a unit of its own."""
    while True:
        free = sub.domain.free
        dwarfs = free[sub.objective.log_size[free] < log_unit + math.log(tuning.DWARF)]
        if not 0 < len(dwarfs) < len(free):
            return selection
        sub = sub.only(dwarfs, selection)
        if (sub.greedy == selection).all():
            return selection
        selection = best_of_twins(sub, sub.ranked, selection)
        with sub.monitor.local_search():
            again, log_unit = _search(
                replace(sub, incumbent=selection, start=Start(selection, feasible=True))
            )
        assert again  # the incumbent, if there is nothing better
        selection = again.selection
