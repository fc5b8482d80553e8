"""Constraints in Python, additions to the Pyomo model, and the models in models/."""

import pickle
import runpy
import subprocess
import sys
from contextlib import suppress

import highspy
import oracle
import pyomo.environ as pyo
import pytest
from support import INSTANCES, ROOT, TALK, dp, people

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
        lambda m: m.rule["select", 0].deactivate(),
    ):
        change(model := fairopt.build_model(talk))
        with pytest.raises(InputError, match="only additions"):
            fairopt.solve(model)


def test_build_model_refuses_a_rule_that_is_not_linear():
    rule = fairopt.Parity("predictive_parity", tolerance=0.1, by="sex")
    with pytest.raises(InputError, match="not linear"):
        fairopt.build_model(
            Problem(people(9), select=3, alpha=0, qualified="qualified", parity=rule)
        )


def test_any_solver_can_take_the_model(talk):
    problem = talk.replace(alpha=2, exclude=["M2"])
    pyo.SolverFactory("highs").solve(model := fairopt.build_model(problem))
    assert pyo.value(model.gain) == pytest.approx(fairopt.solve(problem).gain)


@pytest.mark.parametrize("name", ["model.lp", "model.mps"])
def test_export(run, name):
    run("export", INSTANCES / "scholarships.yaml", name)
    highs = highspy.Highs()
    highs.readModel(name)
    highs.run()
    gain = fairopt.solve(fairopt.load(INSTANCES / "scholarships.yaml")).gain
    assert highs.getObjectiveValue() == pytest.approx(gain, rel=1e-4)
    assert "finite alpha" in run("export", TALK, name, "--alpha", "inf", code=2).stderr


MODELS = {
    "textbook": "[0, 1, 2, 3, 4, 5, 10, 11, 12]",
    "budget": "of 250,000",
    "conflicting_pairs": "M1 M4 M5 M6 M7 M8 P1 P2 P3",
    "opening_sites": "Open sites: 0 1 2",
}


@pytest.mark.parametrize("path", sorted((ROOT / "models").glob("*.py")), ids=lambda path: path.stem)
def test_models_run(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert MODELS[path.stem] in capsys.readouterr().out


def test_the_maths_page_names_every_component(talk):
    page = (ROOT / "models" / "README.md").read_text("utf-8")
    assert all(f"`{part.name}`" in page for part in fairopt.build_model(talk).component_objects())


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


def test_other_solvers_refuse_leximin(talk):
    model = fairopt.build_model(talk.replace(alpha="inf"))
    with pytest.raises(InputError, match="leximin has no single objective"):
        pyo.SolverFactory("highs").solve(model)


def test_a_pickled_model_solves_in_another_process(talk, tmp_path):
    model = fairopt.build_model(talk.replace(alpha="inf"))
    model.apart = pyo.Constraint(expr=model.x["M1"] + model.x["M2"] <= 1)
    code = (
        "import fairopt, pickle, sys; print(*fairopt.solve(pickle.load(sys.stdin.buffer)).selected)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(model))
    assert printed.decode().split() == list(fairopt.solve(model).selected)
