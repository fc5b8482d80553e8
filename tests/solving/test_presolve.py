"""What the rows force, and the monitor's incumbent and bound."""

import numpy as np
import pandas as pd
import pytest
from support import people, selections, subproblem

from fairopt import Limit, Problem
from fairopt.solving.optimize import optimize
from fairopt.solving.presolve import tightened


def test_forcing_rows_fix_what_every_selection_shares():
    frame = people(9).assign(site=list("aabbbcccc"))
    limits = [Limit(where={"site": "a"}, min=2), Limit(where={"site": "b"}, max=0), Limit(max=4)]
    problem = Problem(frame, select={"min": 1}, alpha=0, constraints=limits, include=5, exclude=6)
    domain, every = subproblem(problem).domain, np.array(selections(problem))
    assert domain.taken.choices.tolist() == np.flatnonzero(every.all(0)).tolist() == [0, 1, 5]
    assert domain.free.tolist() == np.flatnonzero(every.any(0) > every.all(0)).tolist() == [7, 8]
    assert (domain.least, domain.most) == (1, 4)


def test_whoever_costs_more_than_is_left_is_blocked():
    frame = pd.DataFrame({"benefit": 1, "cost": [0.7, 0.3, 0.31, 0.9], "site": list("aaab")})
    problem = Problem(frame, select={}, alpha=0, constraints=Limit(sum="cost", per="site", max=1))
    assert subproblem(problem.replace(include=0)).domain.free.tolist() == [1, 3]


@pytest.mark.parametrize(
    "limit, bounds",
    [
        (Limit(where={"site": "a"}, min="30%"), (2, np.inf)),
        (Limit(mean="grade", min=3.01, max=3.14), (121, np.inf)),
        (Limit(sum="tier", per="site", max=1499), (-np.inf, 2)),
    ],
)
def test_bounds_are_rounded_to_what_whole_people_can_reach(limit, bounds):
    """They are in steps: tenths of a grade, and tiers of 500."""
    grades, tiers = [2.7, 3.1, 3.3, 2.9, 3.2, 3.0, 2.8, 3.5], [500, 1000] * 4
    frame = people(8).assign(site=list("aaabbbcc"), grade=grades, tier=tiers)
    problem = Problem(frame, select=4, alpha=0, constraints=limit)
    rows = tightened(problem.rules[-1].rows[0], subproblem(problem).domain)
    assert (rows.bounds[0][0], rows.bounds[1][0]) == bounds and len(rows.terms) == 1


@pytest.mark.parametrize("n", [10, 100])
def test_bounds_that_cross_once_rounded_cannot_be_met(n):
    frame = people(n).assign(share=[0.5, 1] * (n // 2))
    problem = Problem(frame, select=3, alpha=0, constraints=Limit(sum="share", min=2.1, max=2.4))
    assert optimize(problem.program).status == "infeasible"


def test_the_monitor_keeps_the_best_valid_offer_and_only_global_bounds():
    rows = [{"benefit": b} for b in (4, 2, 1)]
    monitor = subproblem(Problem(rows, select=1, alpha=0, exclude=1)).monitor
    for selection in np.eye(3, dtype=bool)[[1, 0, 2]]:
        monitor.offer(selection.view)
    monitor.accept(np.array([False, False, True]))
    assert monitor.incumbent.tolist() == [False, True, False]
    monitor.bound_by(0.25, above=monitor.incumbent.view)
    with monitor.local_search():
        monitor.bound_by(0.6)
    assert monitor.bound == pytest.approx(0.75)


@pytest.mark.parametrize("unit", ["e-12", "e-2", ".000000000000000", "e20"])
def test_the_solver_meets_the_same_row_in_any_unit(unit):
    frame = pd.DataFrame({"benefit": 1, "cost": [f"{cost}{unit}" for cost in (15, 40, 125)]})
    problem = Problem(frame, select={}, alpha=0, constraints=Limit(sum="cost", max=f"57{unit}"))
    rows = tightened(problem.rules[-1].rows[0], subproblem(problem).domain)
    assert rows.entries(np.arange(3))[2].tolist() == [3, 8, 25] and rows.bounds[1] == [11]
