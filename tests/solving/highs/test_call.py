"""Small Pyomo models with known answers."""

import pyomo.core as pyo
import pytest
from support import subproblem

from fairopt import StoppedError
from fairopt.solving.highs.call import maximize


@pytest.fixture
def solve(talk):
    return lambda model, **options: maximize(
        model, list(model.x.values()), subproblem(talk).monitor, **options
    )


def knapsack(unit=1.0):
    model = pyo.ConcreteModel()
    model.x = x = pyo.Var(range(3), domain=pyo.Binary)
    model.gain = pyo.Objective(expr=10 * x[0] + 6 * x[1] + 5 * x[2], sense=pyo.maximize)
    model.room = pyo.Constraint(expr=unit * (5 * x[0] + 4 * x[1] + 4 * x[2]) <= unit * 8)
    return model


@pytest.mark.parametrize("unit", [1e-15, 1, 1e30])
def test_optimum_and_cutoff_in_any_unit(solve, unit):
    model = knapsack(unit)
    assert solve(model).values.round().tolist() == [0, 1, 1]
    assert solve(model, cutoff=10.5).gain == pytest.approx(11) and not solve(model, cutoff=11.5)
    assert solve(model, relax=None).gain == pytest.approx(14.5)


def test_a_good_start_is_kept_and_a_wrong_one_does_no_harm(solve):
    model = knapsack()
    x = list(model.x.values())
    assert solve(model, start=list(zip(x, [0, 1, 1])), gap=100).gain > solve(model, gap=100).gain
    assert solve(model, start=list(zip(x, [1, 1, 1]))).gain == pytest.approx(11)


def test_a_gap_never_hides_a_solution_above_the_cutoff(solve):
    """HiGHS may stop at the start, worth 10. That does not show that nothing is worth 11."""
    model = knapsack()
    start = list(zip(model.x.values(), [1, 0, 0]))
    assert solve(model, start=start, cutoff=10.5, gap=100).bound >= 11


def test_a_negligible_entry_only_loosens_its_row(solve):
    model = knapsack()
    model.count = pyo.Var(domain=pyo.Integers, bounds=(0, 1e9))
    model.room.set_value(5 * model.x[0] + 4 * model.x[1] + 4 * model.x[2] - 1e-8 * model.count <= 4)
    assert solve(model).gain == pytest.approx(21)


def test_a_level_keeps_its_value_and_an_unreadable_row_is_refused(solve):
    model = knapsack()
    model.x[0].domain, model.x[0].bounds = pyo.Reals, (0, 1)
    model.room.set_value(4e7 * model.x[0] + model.x[1] + model.x[2] <= 1e7 + 2)
    assert solve(model).values == pytest.approx([0.25, 1, 1], abs=1e-12)
    model.flow = pyo.Var()
    model.gate = pyo.Constraint(expr=model.flow <= 1e20 * model.x[1])
    with pytest.raises(StoppedError, match="cannot read"):
        solve(model)
