"""What an InfeasibleError offers."""

import pickle
from decimal import Decimal
from unittest.mock import patch

import oracle
import pandas as pd
import pytest
from support import captains, dp, people

import fairopt
from fairopt import InfeasibleError, Limit, Parity, Problem


def diagnosis(problem, **options):
    with pytest.raises(InfeasibleError) as caught:
        fairopt.solve(problem, **options)
    return caught.value


def offers(error):
    return {(remedy.rule, remedy.key): remedy.value for remedy in error.remedies}


def test_the_captains(data):
    error = diagnosis(
        Problem(captains(data), select=7, alpha=0, group="Race", parity=[dp(0, name="p")])
    )
    assert error.conflict == ["select", "p"]
    assert offers(error) == {("p", "tolerance"): "0.0275", ("select", "select"): "41"}
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_quotas_that_need_more_people_than_places():
    quotas = [Limit(name=sex, where={"sex": sex}, min=6) for sex in "fm"]
    error = diagnosis(
        Problem(people(40), select=10, alpha=1, constraints=[Limit(sum="cost", max=1e6), *quotas])
    )
    assert error.conflict == ["select", "f", "m"]
    assert offers(error) == {("f", "min"): "4", ("m", "min"): "4", ("select", "select"): "12"}


@pytest.mark.parametrize("n", [12, 5000])
def test_the_least_budget(n):
    frame = people(n)
    error = diagnosis(
        Problem(frame, select=6, alpha=1, constraints=[Limit(name="b", sum="cost", max=500)])
    )
    assert Decimal(offers(error)["b", "max"]) == sum(
        Decimal(str(c)) for c in frame.cost.nsmallest(6)
    )


@pytest.mark.parametrize(
    "rule, key, stricter",
    [
        (dp(0, by="group"), "tolerance", 0.999),
        (Parity("equalized_odds", ratio=1, by="sex"), "ratio", 1.001),
        (Parity("predictive_parity", tolerance=0, by="group"), "tolerance", 0.999),
        (Limit(mean="age", min=59), "min", 1.001),
        (Limit(per="sex", max="40%"), "max", 0.999),
        (Limit(sum="cost", per="sex", max=100), "max", 0.999),
        (Limit(per="sex", max=1), "max", 0.75),
    ],
)
def test_a_suggestion_works_as_printed_and_is_the_least(rule, key, stricter):
    kind = "parity" if isinstance(rule, Parity) else "constraints"

    def problem(value):
        changed = rule.replace(name="r", **{key: value})
        return Problem(people(11, 3), select=7, alpha=1, qualified="chance", **{kind: [changed]})

    value = offers(diagnosis(problem(getattr(rule, key))))["r", key]
    assert fairopt.solve(problem(value)).status == "optimal"
    diagnosis(problem(f"{float(oracle.exact(value.rstrip('%'))) * stricter}{'%' * ('%' in value)}"))


def test_too_many_included(talk):
    error = diagnosis(talk.replace(parity=[], select=1, include=["M1", "M2"]))
    assert error.conflict == ["select", "include"]
    assert "drop include" in str(error) and "select: 2" in str(error)


AREAS = pd.DataFrame({"benefit": range(9), "area": list("aaaabbbbc"), "cost": range(11, 20)})


@pytest.mark.parametrize(
    "rule, remedies",
    [
        ({"min": {"a": 2, "c": 3}}, ["min for c: 1 in r"]),
        ({"min": 2}, ["min for c: 1 in r", "min: 1 in r"]),
        ({"min": {"a": 4, "b": 3}}, ["min for a: 3 in r", "min for b: 2 in r"]),
        ({"min": {"a": "10%", "c": "30%"}}, ["min for c: 16.66% in r"]),
        ({"sum": "cost", "max": {"a": 5, "c": 5}}, ["max for a: 23 in r"]),
    ],
)
def test_a_remedy_names_the_label_that_is_short(rule, remedies):
    limit = Limit(name="r", per="area", **rule)
    error = diagnosis(Problem(AREAS, select=6, alpha=0, constraints=limit))
    assert [str(remedy) for remedy in error.remedies if remedy.rule == "r"] == remedies


def test_a_ratio_against_the_overall_rate_has_a_remedy():
    rule = Parity("selection_rate", ratio=1, by="area", against="overall", name="p")
    error = diagnosis(Problem(AREAS[:8], select=3, alpha=0, parity=rule))
    assert error.complete and offers(error)["p", "ratio"] == "0.6666"  # 1/4 over 3/8


@pytest.mark.parametrize(
    "mishap, words",
    [
        (fairopt.StoppedError("HiGHS gave up."), "could not go on (HiGHS gave up)"),
        (KeyboardInterrupt(), "was interrupted"),
        ([("time_limit", None)] * 99, "ran out of time"),
    ],
)
def test_a_diagnosis_says_what_cut_it_short(mishap, words):
    with patch("fairopt.solving.diagnosis.feasibility.optimize", side_effect=mishap):
        error = diagnosis(Problem(AREAS, select=6, alpha=0, constraints=Limit(max=2)))
    assert not error.complete and f"The diagnosis {words}:" in str(error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
