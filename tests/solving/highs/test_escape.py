"""Models that can hardly be met, against enumeration."""

import math
from itertools import product

import numpy as np
import pyomo.core as pyo
import pytest
from support import people, subproblem

import fairopt
from fairopt.solving.highs import call
from fairopt.solving.highs.escape import add_escape

POINTS = np.array(list(product([0, 1], repeat=9)))


def subset_sums(seed):
    """A model with two narrow rows, and the gains of all its solutions."""
    random = np.random.default_rng(seed)
    gain, weights = random.integers(-90, 40, 9), random.integers(10, 60, (2, 9))
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(9), domain=pyo.Binary)
    model.gain = pyo.Objective(expr=gain @ list(model.x.values()), sense=pyo.maximize)
    model.rows = pyo.ConstraintList()
    for row in weights:
        model.rows.add((150, row @ list(model.x.values()), 153))
    sums = POINTS @ weights.T
    return model, (POINTS @ gain)[((sums >= 150) & (sums <= 153)).all(axis=1)]


@pytest.mark.parametrize("gap", [0, 1e4])
def test_the_escape_is_never_taken_for_a_solution_and_hides_none(talk, gap):
    monitor, feasible = subproblem(talk).monitor, []
    for seed in range(30):
        (model, gains), found = subset_sums(seed), []
        x = list(model.x.values())
        best = call.maximize(model, x, monitor, gap=gap, found=found.append, pump=False)
        feasible.append(len(gains) > 0)
        assert bool(best) == bool(found) == feasible[-1]
        if best:
            assert round(best.gain) in gains and best.gain + 0.5 > gains.max() - gap
    assert 5 < sum(feasible) < 25


def test_highs_has_a_solution_from_the_start_even_if_the_model_has_none(talk, monkeypatch):
    model = next(model for model, gains in map(subset_sums, range(30)) if not len(gains))
    run, reports = call._run, []
    monkeypatch.setattr(call, "_run", lambda *job: reports.append(run(*job)) or reports[-1])
    for pump in (True, False):
        assert not call.maximize(model, [], subproblem(talk).monitor, pump=pump)
    assert [report.status for report in reports] == ["kInfeasible", "kOptimal"]


@pytest.mark.parametrize("alpha", [1, math.inf])
def test_only_leximin_goes_without_the_pump(alpha, monkeypatch):
    escapes = []
    monkeypatch.setattr(call, "add_escape", lambda *a: escapes.append(a) or add_escape(*a))
    budget = fairopt.Limit(sum="cost", max=15_000)
    fairopt.solve(fairopt.Problem(people(120), select=30, alpha=alpha, constraints=budget))
    assert bool(escapes) == (alpha == math.inf)
