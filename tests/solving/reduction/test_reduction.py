"""Each bound of the reductions, against every selection of a small problem."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog
from support import dp, people, selections, subproblem

from fairopt import Limit, Problem, tuning
from fairopt.solving.reduction.cells import SortedCells
from fairopt.solving.reduction.counting import relax_by_counts, solve_by_counts
from fairopt.solving.reduction.guess import guess_counts
from fairopt.solving.reduction.lagrangian import LagrangianBound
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
def test_the_lagrangian_bound_holds_at_any_prices(seed, wrong):
    sub = subproblem(problem := budgeted(12, seed))
    pricing = Pricing(sub)
    lp, scaled = pricing.linear_program(), pricing.scaled
    assert lp.duals[pricing.priced[0]][0] > 0
    lp.duals[pricing.priced[0]] *= wrong
    bound = LagrangianBound(sub, pricing.priced, lp, pricing.choices, scaled.values, pricing.cell)
    beyond, outside = np.setdiff1d(np.arange(12), bound.core(1)), bound.outside(1)
    assert outside < bound.everywhere + 1e-6
    for x in selections(problem):
        differs = (x != bound.guess)[beyond].any()
        assert scaled.lead(x, bound.guess) <= (outside if differs else bound.everywhere + 1e-9)


def test_sampled_prices_are_those_of_the_whole_lp():
    problem = budgeted(20_000, 1, parity=[])
    pricing, frame = Pricing(subproblem(problem)), problem.candidates
    lp, (budget,) = pricing.linear_program(), pricing.priced
    rows = {
        "A_ub": [frame.cost],
        "b_ub": budget.bounds[1],
        "A_eq": np.ones((1, 20_000)),
        "b_eq": 10_000,
    }
    whole = linprog(-problem.objective.values(), bounds=(0, 1), method="highs-ipm", **rows)
    price = lp.duals[budget][0] * math.exp(pricing.scaled.log_unit)
    assert price == pytest.approx(-whole.ineqlin.marginals[0], rel=1e-3)


def test_giants_are_capped_and_earn_no_tolerance():
    sub = subproblem(Problem([{"benefit": b} for b in (1e12, 2, 1)], select=2, alpha=0), gap=0.01)
    scaled = ScaledValues(sub, np.arange(3))
    assert scaled.values == pytest.approx([tuning.VALUE_CAP, 2, 1])
    assert scaled.tolerance(sub.greedy) == pytest.approx(0.01 * (tuning.GIANT + 2))
    assert scaled.cap_is_harmless(sub.greedy) and not scaled.cap_is_harmless(~sub.greedy)
