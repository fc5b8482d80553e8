"""Constraints as Python functions."""

from fractions import Fraction

import pandas as pd
import pytest
from support import people

import fairopt
from fairopt import InputError, Limit, Problem


def solve_with(rule):
    return fairopt.solve(Problem(people(30), select=8, alpha=1, constraints=[rule]))


@pytest.mark.parametrize(
    "function, limit",
    [
        (lambda x, c: x.groupby(c.household).sum() <= 1, Limit(per="household", max=1)),
        (lambda x, c: (x * c.cost).sum() <= 6000, Limit(sum="cost", max=6000)),
        (lambda x, c: (5, x[c.sex == "f"].sum(), 6), Limit(where={"sex": "f"}, min=5, max=6)),
        (
            lambda x, c: [x[c.age > 99].sum() <= 1, x[c.age < 30].sum() == 4],
            Limit(where={"age": {"max": 29}}, min=4, max=4),
        ),
    ],
)
def test_a_function_equals_its_limit(function, limit):
    assert list(solve_with(function).selected) == list(solve_with(limit).selected)


def test_an_impossible_rule_over_nobody():
    with pytest.raises(fairopt.InfeasibleError, match="drop constraint 1"):
        solve_with(lambda x, c: x[c.age > 99].sum() >= 1)


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda x, c: x[0] * x[1] <= 0, "not linear"),
        (lambda x, c: x[0] < x[1], "write <= or >="),
        (lambda x, c: None, "must give comparisons"),
        (lambda x, c: x[0] + x[1], "must give comparisons"),
        (lambda x, c: (x * c["cots"]).sum() <= 1, "did you mean 'cost'"),
        (lambda x, c: float("nan") * x[0] <= 1, "missing or infinite"),
    ],
)
def test_a_bad_function_is_an_input_error(function, message):
    with pytest.raises(InputError, match=rf"constraints\[0\].*{message}"):
        solve_with(function)


def test_a_coefficient_may_be_a_fraction():
    def rule(x, _):
        return Fraction(2, 3) * x[0] + Fraction(2, 3) * x[1] <= 1

    problem = fairopt.Problem(
        pd.DataFrame({"benefit": [4, 3, 2]}), select=2, alpha=0, constraints=rule
    )
    assert list(fairopt.solve(problem).selected) == [0, 2]
