"""The LP that is read from the rows, against the Pyomo model and against known duals."""

import numpy as np
import pandas as pd
import pytest
from support import dp, people, subproblem

import fairopt
from fairopt import Limit, Parity, Problem
from fairopt.formulation.formulate import Columns
from fairopt.solving.highs.call import maximize
from fairopt.solving.highs.linear import LinearProgram


def program_of(problem):
    sub = subproblem(problem)
    return LinearProgram(sub.families, Columns.one_each(np.arange(len(problem))), sub.monitor)


def test_it_is_the_relaxation_of_the_pyomo_model():
    parity = [dp(0.05), Parity("equalized_odds", ratio=0.9, by="sex", against="overall")]
    limits = [Limit(mean="age", min=42), Limit(per="household", max=1), lambda x, _: x[0] == x[1]]
    keys = {"group": "group", "qualified": "chance", "parity": parity, "constraints": limits}
    problem = Problem(people(90), select=20, alpha=0, **keys)
    model, values = fairopt.build_model(problem), problem.objective.values()
    stated = maximize(model, [], subproblem(problem).monitor, relax=None)
    optimum = program_of(problem).maximize(values)
    assert values @ optimum.x == pytest.approx(stated.gain)
    assert all(any(optimum.duals[rows].any() for rows in rule.rows) for rule in problem.rules)


@pytest.mark.parametrize("unit", [1e-15, 1, 1e30])
def test_duals_sets_and_breaches_in_any_unit(unit):
    frame = pd.DataFrame({"benefit": [10.0, 6, 5], "cost": unit * np.array([5, 4, 4])})
    problem = Problem(frame, select={}, alpha=0, constraints=Limit(sum="cost", max=8 * unit))
    program, (budget,), gain = program_of(problem), problem.rules[-1].rows, frame.benefit.values
    assert program.maximize(gain).duals[budget] * unit == pytest.approx([1.5])
    program.add_sets(np.array([7, 7, 2]))
    assert program.maximize_elastic(gain, 1e3).x == pytest.approx([1, 0, 0.75])
    everyone = program_of(problem.replace(select=3))
    assert everyone.maximize(gain) is None and everyone.maximize_elastic(gain, 1e3).short
