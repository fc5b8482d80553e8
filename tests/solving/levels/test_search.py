"""The search over levels: what it splits, and that its answer is that of the whole model."""

import math

import pandas as pd
import pytest
from support import dp, people, subproblem

import fairopt
from fairopt import Limit, Parity, Problem, tuning
from fairopt.solving.levels.branching import Split
from fairopt.solving.levels.search import LevelSearch
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize


def predictive(n, tolerance, **keys):
    rule = Parity("predictive_parity", tolerance=tolerance, by="sex")
    keys = {"alpha": 0.7, "group": "group", "qualified": "qualified"} | keys
    return Problem(people(n), select=n // 4, parity=[dp(0.02), rule], **keys)


def test_a_band_that_does_not_bind_is_not_split():
    """Every interval around its rates has the same LP bound, which no list reaches."""
    problem = predictive(3000, 0.3)
    search = LevelSearch(subproblem(problem))
    without = fairopt.solve(problem.replace(parity=dp(0.02)))
    assert (search.run().selection == without.selection).all() and search.nodes_solved <= 2


def test_leximin_has_a_list_before_any_relaxation_is_solved():
    problem = predictive(400, 0.01, alpha=math.inf, constraints=Limit(sum="cost", max=75_000))
    status, solution = optimize(problem.program, Limits(work=2e4))
    assert status == "work_limit" and not problem.program.broken_rule(solution.selection)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_linear_bands_are_split_where_offers_hide_whole_counts(seed, monkeypatch):
    monkeypatch.setattr(tuning, "CORE_FOR_LEVELS", 1)
    monkeypatch.setattr(tuning, "CORE_SIZE", 2)
    splits, halves = [], Split.halves
    monkeypatch.setattr(Split, "halves", lambda *a: splits.append(a) or halves(*a))
    frame = people(70, seed).rename_axis("id").reset_index()
    frame = frame.merge(pd.DataFrame({"size": [1, 2]}), how="cross")
    frame = frame.assign(benefit=frame.benefit * frame["size"] ** 0.5, cost=frame["size"])
    keys = {"group": "group", "parity": dp(0.06), "constraints": Limit(sum="cost", max=30)}
    problem = Problem(frame, offer="size", select=20, alpha=0.7, **keys)
    search = LevelSearch(subproblem(problem, gap=1e-6))
    solution, whole = search.run(), fairopt.solve(problem, reduce=False)
    assert splits and not search.root.may_give_up and solution.gap == 1e-6
    assert problem.objective.gain(solution.selection) == pytest.approx(whole.gain, rel=1e-6)
