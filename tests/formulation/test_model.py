"""The Pyomo model, its export, and the models in models/."""

import runpy

import highspy
import pyomo.environ as pyo
import pytest
from support import INSTANCES, ROOT, TALK, people

import fairopt
from fairopt import InputError, Limit, Problem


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


def test_other_solvers_refuse_leximin(talk):
    model = fairopt.build_model(talk.replace(alpha="inf"))
    with pytest.raises(InputError, match="leximin has no single objective"):
        pyo.SolverFactory("highs").solve(model)


def test_the_model_reads_like_the_talk(talk):
    limits = [
        Limit(name="budget", sum="base", min=3, max=20),
        Limit(name="spread", per="group", max=7),
    ]
    model, rule = (
        fairopt.build_model(talk.replace(constraints=limits)),
        "demographic_parity by group",
    )
    assert str(model.places.body) == " + ".join(f"x[{i}]" for i in talk.ids)
    assert model.places.lb == model.places.ub == 9
    assert list(model.parity) == [(rule, "majority"), (rule, "protected")]
    row = model.parity[rule, "protected"]
    assert str(row.body) == f"x[P1] + x[P2] + x[P3] + x[P4] + x[P5] - 5.0*level[{rule}]"
    assert list(model.limits) == ["budget", ("spread", "majority"), ("spread", "protected")]
    assert (model.limits["budget"].lb, model.limits["budget"].ub) == (3, 20)


@pytest.mark.parametrize("against", ["groups", "overall"])
@pytest.mark.parametrize("form", [{"tolerance": 0.1}, {"ratio": 0.8}])
def test_another_solver_finds_the_optimum_of_each_form_of_parity(form, against):
    rule = fairopt.Parity("equalized_odds", against=against, **form)
    problem = Problem(
        people(80), select=40, alpha=1, group="group", qualified="qualified", parity=rule
    )
    pyo.SolverFactory("highs").solve(
        model := fairopt.build_model(problem), options={"mip_rel_gap": 0}
    )
    assert pyo.value(model.gain) == pytest.approx(fairopt.solve(problem).gain)
    assert fairopt.greedy(problem).broken
