"""Additions to the Pyomo model."""

import pickle
import subprocess
import sys
from contextlib import suppress

import oracle
import pyomo.environ as pyo
import pytest
from support import dp, people

import fairopt
from fairopt import InputError, Problem


@pytest.mark.parametrize("alpha", [0, 50, "inf"])
@pytest.mark.parametrize("domain", [pyo.Binary, pyo.NonNegativeReals])
def test_variables_of_ones_own(alpha, domain):
    frame = people(10, unit=1e4)
    problem = Problem(frame, select=4, alpha=alpha, group="sex", parity=[dp(0.4)])
    model = fairopt.build_model(problem)
    model.open = pyo.Var(range(4), domain=domain)
    model.served = pyo.Constraint(range(10), rule=lambda m, i: m.x[i] <= m.open[i % 4])
    model.few = pyo.Constraint(expr=sum(model.open.values()) <= 2)
    model.x[1].fix(1)
    result = fairopt.solve(model)
    tests = (
        oracle.parity(frame, "demographic_parity", "sex", 0.4),
        lambda s: 1 in s and len({i % 4 for i in s}) <= 2,
    )
    oracle.assert_best(frame, problem.alpha, oracle.feasible(10, [4], *tests), result.selected)
    assert [i for i in model.x if model.x[i].value] == list(result.selected)
    assert {s for s in model.open if model.open[s].value} == {i % 4 for i in result.selected}


def test_changes_to_our_part_of_the_model_are_refused(talk):
    for change in (
        lambda m: m.gain.set_value(m.x["M1"]),
        lambda m: m.places.deactivate(),
        lambda m: m.level["demographic_parity by group"].fix(0),
    ):
        change(model := fairopt.build_model(talk))
        with pytest.raises(InputError, match="only additions"):
            fairopt.solve(model)


def test_a_big_m_cannot_hide_in_the_solvers_tolerance(talk):
    model = fairopt.build_model(talk.replace(parity=[]))
    model.flow, model.open = pyo.Var(bounds=(0, 100)), pyo.Var(domain=pyo.Binary)
    model.needs = pyo.Constraint(expr=model.flow >= 0.5 * model.x["P1"])
    model.gate = pyo.Constraint(expr=model.flow <= 1e7 * model.open)
    model.either = pyo.Constraint(expr=model.open + model.x["M1"] <= 1)
    selected = fairopt.solve(model).selected
    assert "P1" in selected and "M1" not in selected


@pytest.mark.parametrize("domain", [pyo.NonNegativeReals, pyo.NonNegativeIntegers])
@pytest.mark.parametrize("price, big", [(5e6, 1e8), (0.5, 1e8), (3, 1e11), (1e9, 1e12)])
def test_a_big_m_row_on_an_unbounded_variable(talk, price, big, domain):
    model = fairopt.build_model(talk.replace(parity=[], select=1))
    model.open, model.spend = pyo.Var(domain=pyo.Binary), pyo.Var(domain=domain)
    model.pay = pyo.Constraint(expr=model.spend >= price * (model.x["P1"] + model.x["M1"]))
    model.cap = pyo.Constraint(expr=model.spend <= big * model.open)
    model.needs = pyo.Constraint(expr=model.open <= model.x["P5"])
    assert list(fairopt.solve(model).selected) == ["M2"]


@pytest.mark.parametrize("needs, big", [(1e-9, 1), (1, 1e20)])
def test_what_highs_cannot_see_is_refused_or_right(talk, needs, big):
    model = fairopt.build_model(talk.replace(parity=[], select=1))
    model.flow, model.open = pyo.Var(domain=pyo.NonNegativeReals), pyo.Var(domain=pyo.Binary)
    model.needs = pyo.Constraint(expr=model.flow >= needs * model.x["P1"])
    model.cap = pyo.Constraint(expr=model.flow <= big * model.open)
    model.closed = pyo.Constraint(expr=model.open == 0)
    with suppress(fairopt.StoppedError):
        assert list(fairopt.solve(model).selected) == ["M1"]


def test_contradictory_bounds_are_refused(talk):
    for value, lower, upper in [(1, 0, 0), (0, 1, 1), (None, 1, 0)]:
        model = fairopt.build_model(talk)
        model.x["M1"].bounds = lower, upper
        if value is not None:
            model.x["M1"].fix(value, skip_validation=True)
        with pytest.raises(InputError, match=r"x\[M1\].*its bounds"):
            fairopt.solve(model)


def test_a_pickled_model_solves_in_another_process(talk, tmp_path):
    model = fairopt.build_model(talk.replace(alpha="inf"))
    model.apart = pyo.Constraint(expr=model.x["M1"] + model.x["M2"] <= 1)
    code = (
        "import fairopt, pickle, sys; print(*fairopt.solve(pickle.load(sys.stdin.buffer)).selected)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(model))
    assert printed.decode().split() == list(fairopt.solve(model).selected)


def test_a_large_constant_with_many_digits_lets_nothing_through():
    frame = people(40)
    model = fairopt.build_model(Problem(frame, select=10, alpha=0))
    last = int(frame.benefit.idxmin())
    model.flow = pyo.Var(bounds=(1, None))
    model.gate = pyo.Constraint(expr=model.flow <= 123456.789 * model.x[last])
    assert last in fairopt.solve(model, time_limit=20).selected


def test_a_model_built_from_a_solved_one_gets_every_value(talk):
    first = fairopt.build_model(talk)
    first.pairs = pyo.Var(domain=pyo.NonNegativeIntegers)
    first.even = pyo.Constraint(expr=sum(first.x[f"M{i}"] for i in range(1, 11)) == 2 * first.pairs)
    second = fairopt.build_model(fairopt.solve(first).problem)
    second.idle = pyo.Var(domain=pyo.Integers, bounds=(2.5, 9))
    fairopt.solve(second)
    assert second.level["own"].value == 3 and second.idle.value == 3
    assert all(row.slack() >= -1e-9 for row in second.component_data_objects(pyo.Constraint))
