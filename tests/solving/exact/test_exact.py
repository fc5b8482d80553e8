"""Exact answers from one model, with no reduction or search around it."""

import math
from decimal import Decimal

import numpy as np
import oracle
import pandas as pd
import pytest
from support import selections, subproblem

import fairopt
from fairopt import Limit, Problem
from fairopt.formulation.formulate import Columns
from fairopt.solving.exact.digits import spell_out
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.obvious import fix_obvious
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.exact.terms import Terms


def model_of(problem):
    sub = subproblem(problem)
    return ExactModel(sub.families, Columns.one_each(np.arange(len(problem))), sub.monitor)


def knapsack(benefit, cost, most, alpha=0, base=1):
    frame = pd.DataFrame({"benefit": benefit, "base": base, "cost": cost})
    return Problem(frame, select={}, alpha=alpha, constraints=Limit(sum="cost", max=most))


def test_digits_admit_just_the_selections_that_the_row_does():
    problem = knapsack(1, [3e12 + 0.01, 2e12 + 0.02, 1e12, -0.01, 0.01], "3000000000000.01")
    valid = {tuple(x) for x in selections(problem)}
    for x in np.unpackbits(np.arange(32, dtype=np.uint8)[:, None], axis=1)[:, 3:]:
        model = model_of(problem)
        spell_out(model.stated, model.families[-1], 0)
        model.fix(x >= 0, x)
        assert bool(model.relaxation(np.zeros(5))) == (tuple(x) in valid)


def test_a_model_never_returns_what_only_tolerances_allow():
    model = model_of(knapsack(1, [1e12, 1e12 + 0.01, 1e12], 2e12))
    gain = np.array([2.0, 3, 1.5])
    assert model.relaxation(gain).gain == pytest.approx(5)
    assert model.maximize(gain).values.tolist() == [1, 0, 1]


@pytest.mark.parametrize("alpha", [0, 1, 30])
def test_terms_add_up_to_the_gain(alpha):
    frame = pd.DataFrame({"benefit": [1, 1, 2, -0.5, 0.01, 0], "base": [1, 1, 2, 1, 2, 1]})
    terms = Terms(Problem(frame, select={}, alpha=alpha).objective, np.arange(6))
    assert len(terms) == {0: 4, 1: 3, 30: 5}[alpha]
    for chosen in ({0, 1}, {2, 3}, {0, 3, 4, 5}):
        totals = terms.totals(np.isin(np.arange(6), list(chosen)))
        gain = sum(value() * Decimal(total) for value, total in zip(terms.exact, totals))
        expected = oracle.welfare(frame, chosen, alpha) - oracle.welfare(frame, set(), alpha)
        assert float(gain) == pytest.approx(float(expected), rel=1e-14, abs=0)


def test_what_is_obvious_is_fixed_and_no_more():
    """The giant fits and the second never does. The third looks best, but two others beat it."""
    problem = knapsack([1e40, 1e30, 3, 2, 2], [1, 99, 3, 2, 2], 5)
    model = model_of(problem)
    fix_obvious(model, Terms(problem.objective, np.arange(5)))
    assert model.lower[0] == 1 and (model.lower[2:] < model.upper[2:]).all()


@pytest.mark.parametrize("alpha", [0, math.inf])
@pytest.mark.parametrize("extra, winners", [(1e-15, [0, 1]), (-1e-15, [2])])
def test_refinement_sees_the_sixteenth_digit(alpha, extra, winners):
    """At alpha inf, the first two take one person from 1 to 3 between them, as the third does."""
    problem = knapsack([1, 1 + extra, 2], [1, 1, 2], 2, alpha, base=[1, 2, 1])
    settled = Refinement(model_of(problem), problem.ranking).settle()
    assert np.flatnonzero(settled.x).tolist() == winners


@pytest.mark.parametrize("costs", [["1.0000000000000001", "1", "3"], [2**53 + 1, 2**53, 2**54]])
def test_digits_that_a_float_loses_still_count(costs):
    frame = pd.DataFrame({"benefit": 1, "cost": costs})
    budget = Limit(sum="cost", max=costs[1])
    for seed in range(4):
        problem = Problem(frame, select=1, alpha=0, seed=seed, constraints=budget)
        result = fairopt.solve(problem)
        assert list(result.selected) == [1] and result.ties.empty
        assert fairopt.lottery(problem).chances.tolist() == [0, 1, 0]
