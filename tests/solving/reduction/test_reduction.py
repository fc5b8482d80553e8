"""Each bound of the reductions, against every selection of a small problem."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog
from support import dp, people, selections, subproblem

from fairopt import Limit, Problem, solve, tuning
from fairopt.solving.reduction.cells import SortedCells
from fairopt.solving.reduction.counting import relax_by_counts, solve_by_counts
from fairopt.solving.reduction.guess import guess_counts
from fairopt.solving.reduction.lagrangian import AllPriced, CountsKept
from fairopt.solving.reduction.scaling import ScaledValues
from fairopt.solving.reduction.weighted import Pricing, relax_by_prices


def budgeted(n, seed, **keys):
    frame = people(n, seed, groups=2)
    budget = Limit(sum="cost", max=round(0.42 * frame.cost.sum()))
    keys = {"group": "group", "parity": dp(0.25), "constraints": budget} | keys
    return Problem(frame, select=n // 2, alpha=0.7, **keys)


@pytest.mark.parametrize("step", [1, 7])
def test_blocks_cover_each_cell_once_and_stand_as_their_nearest_member(step):
    random = np.random.default_rng(0)
    key, cell = random.integers(0, 90, 900) * 1.0, random.integers(0, 3, 900)
    ordered = SortedCells(np.arange(900), cell, key)
    counts = np.array([0, 100, ordered.sizes[2]])
    blocks, counted, seen = ordered.blocks(counts, np.full(3, 2), step), ordered.counted(counts), []
    for c, first, size in zip(*blocks):
        positions = np.arange(first, first + size, np.sign(size))
        members = ordered.choices[positions]
        assert (cell[members] == c).all() and (counted[positions] == (size < 0)).all()
        assert (np.sign(size) * (key[members[0]] - key[members]) >= 0).all()
        seen += members.tolist()
    assert sorted(seen) == list(range(900))


def test_the_guess_is_near_the_optimum():
    sub = subproblem(problem := budgeted(20_000, 0, constraints=[], parity=dp(0.01)))
    ordered = SortedCells(sub.domain.free, problem.groups.codes, problem.objective.key)
    optimum = np.bincount(problem.groups.codes, solve_by_counts(sub).selection)
    assert abs(guess_counts(sub, ordered) - optimum).max() <= tuning.SINGLES


@pytest.mark.parametrize("seed", [0, 1])
def test_relaxations_bound_every_selection(seed):
    for relax, keys in ((relax_by_prices, {}), (relax_by_counts, {"constraints": []})):
        sub = subproblem(problem := budgeted(10, seed, **keys))
        best = max(map(sub.monitor.gain, selections(problem)))
        assert best <= relax(sub).bound < 1.25 * best


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("wrong", [1, 0.3, 3])
@pytest.mark.parametrize("sets", [False, True])
def test_the_lagrangian_bounds_hold_at_any_prices(seed, wrong, sets):
    problem = budgeted(12, seed)
    pairs = Limit(per="pair", max=1)
    if sets:
        frame = problem.candidates.assign(pair=[0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7])
        problem = problem.replace(candidates=frame, constraints=[pairs, *problem.constraints])
    sub = subproblem(problem)
    pricing = Pricing(sub)
    lp, scaled, (budget,) = pricing.bound().lp, pricing.scaled, problem.rules[-1].rows
    assert lp.duals[budget][0] > 0
    lp.duals[budget] *= wrong
    priced = AllPriced(sub, lp, pricing.choices, scaled.values, pricing.sets, np.zeros(12))
    kept = CountsKept(sub, [rows for rows in lp.duals if rows.defines_cells], priced)
    for bound in (priced, kept):
        core, outside, _ = bound.core(2)
        beyond = np.setdiff1d(np.arange(12), core)
        assert len(beyond) and outside < bound.everywhere + 1e-6
        for x in selections(problem):
            differs = (x != bound.guess)[beyond].any()
            assert scaled.lead(x, bound.guess) <= (outside if differs else bound.everywhere + 1e-9)


@pytest.mark.parametrize("sets", [False, True])
def test_sampled_prices_give_the_bound_of_the_whole_lp(sets, monkeypatch):
    monkeypatch.setattr(tuning, "LARGE_POOL", 1000)
    frame = people(6000).assign(home=lambda f: f.index // 3)
    limits = [Limit(sum="cost", max=900_000), *[Limit(per="home", max=1)] * sets]
    sub = subproblem(problem := Problem(frame, select=1200, alpha=0.7, constraints=limits))
    homes = sparse.kron(sparse.eye(2000), np.ones((1, 3)))
    rows = (
        sparse.vstack([sparse.csr_array([frame.cost]), *[homes] * sets]),
        [900_000, *[1] * 2000 * sets],
    )
    whole = linprog(
        -problem.objective.values(), *rows, np.ones((1, 6000)), 1200, (0, 1), "highs-ipm"
    )
    bound = relax_by_prices(sub).bound * math.exp(problem.objective.log_unit)
    assert whole.ineqlin.marginals[0] < 0 and bound == pytest.approx(-whole.fun, rel=1e-6)


def test_giants_are_capped_and_earn_no_tolerance():
    sub = subproblem(Problem([{"benefit": b} for b in (1e12, 2, 1)], select=2, alpha=0), gap=0.01)
    scaled = ScaledValues(sub, np.arange(3))
    assert scaled.values == pytest.approx([tuning.VALUE_CAP, 2, 1])
    assert scaled.tolerance(sub.greedy) == pytest.approx(0.01 * (tuning.GIANT + 2))
    assert scaled.cap_is_harmless(sub.greedy) and not scaled.cap_is_harmless(~sub.greedy)


def test_runs_of_near_ties_that_overlap_by_rounding_lose_nobody():
    high, low = 5.000000000006779, 4.999999999999972
    base = [68, high, high, low, low, low, 55, 46, 41, 31, 33, 22]
    frame = pd.DataFrame({"base": base, "benefit": -1, "group": np.arange(12) // 6})
    problem = Problem(frame, select=8, alpha=math.inf, group="group", parity=dp(0), seed=0)
    assert solve(problem).selected.equals(solve(problem, reduce=False).selected)
