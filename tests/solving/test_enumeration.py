"""The solver against enumeration in exact arithmetic."""

from decimal import Decimal

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import ALPHAS
from support import dp, people

import fairopt
from fairopt import Limit, Parity, Problem, tuning


def assert_matches(frame, allowed, **keys):
    """The reduced and the whole solve give one list, the best of those allowed."""
    problem = Problem(frame, **keys)
    if not allowed:
        with pytest.raises(fairopt.InfeasibleError):
            fairopt.solve(problem)
        return
    reduced, whole = (fairopt.solve(problem, reduce=reduce) for reduce in (True, False))
    assert (reduced.status, reduced.gap) == ("optimal", 0)
    oracle.assert_best(frame, problem.alpha, allowed, reduced.selected)
    assert list(reduced.selected) == list(whole.selected)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_parity_budget_and_callable(alpha, unit):
    frame = people(11, seed=ALPHAS.index(alpha), groups=2, unit=unit)
    frame["group"] = ["a"] * 7 + ["b"] * 4
    frame.loc[3, "benefit"] = -0.5 * frame.base[3]
    most = round(frame.cost.sum() * 0.5, 2)
    tests = (
        oracle.parity(frame, "demographic_parity", tolerance=0.3),
        oracle.budget(frame.cost, most),
    )
    allowed = oracle.feasible(11, [5], *tests, lambda chosen: 0 not in chosen or 1 in chosen)
    assert allowed
    constraints = [Limit(sum="cost", max=most), lambda x, candidates: x[0] <= x[1]]
    assert_matches(
        frame,
        allowed,
        select=5,
        alpha=alpha,
        group="group",
        parity=[dp(0.3)],
        constraints=constraints,
    )


@pytest.mark.parametrize("against", ["groups", "overall"])
@pytest.mark.parametrize("form", [{"tolerance": 0.15}, {"ratio": 0.75}])
@pytest.mark.parametrize("metric", [*oracle.RATES, *oracle.PAIRS])
def test_all_22_measures(metric, form, against):
    """Each case is the first seed on which the rule can be met, but not by greedy."""
    keys = {"select": {"min": 4, "max": 5}, "alpha": 0.7, "group": "group"}
    for qualified in ("qualified", "chance"):
        for seed in range(200):
            frame = people(9, seed, groups=2 + (seed + len(metric)) % 2)
            frame["qualified"] = frame[qualified]
            holds = oracle.parity(frame, metric, against=against, **form)
            if holds(set(fairopt.greedy(Problem(frame, **keys)).selected)):
                continue
            if allowed := oracle.feasible(9, [4, 5], holds):
                break
        else:
            pytest.fail("the rule never binds")
        rule = Parity(metric, against=against, **form)
        assert_matches(frame, allowed, parity=[rule], qualified="qualified", **keys)


@pytest.mark.parametrize("metric", [*oracle.RATES, *oracle.PAIRS])
def test_each_measure_can_be_infeasible(metric):
    frame = people(7, groups=2).assign(group=list("aaaabbb"))
    frame["qualified"] = [0.11, 0.23, 0.37, 0.41, 0.53, 0.67, 0.79]
    assert not oracle.feasible(7, [3], oracle.parity(frame, metric, tolerance=0))
    rule = Parity(metric, tolerance=0, by="group")
    assert_matches(frame, [], select=3, alpha=1, qualified="qualified", parity=rule)


@pytest.mark.parametrize("gap", [0, 1e-6, 0.02])
@pytest.mark.parametrize("seed", range(7))
def test_the_weighted_reduction(seed, gap, monkeypatch):
    """With a core of two people, so that prices and bounds must settle the others."""
    monkeypatch.setattr(tuning, "CORE_SIZE", 2)
    monkeypatch.setattr(tuning, "ENUMERABLE", 1)
    frame, alpha = people(14, seed, groups=2), [0, 0.7, 1, 5][seed % 4]
    most = round(frame.cost.mean() * 4.2, 2)
    tests = oracle.budget(frame.cost, most), oracle.parity(frame, "selection_rate", "sex", 0.3)
    allowed = oracle.feasible(14, [5], *tests)
    keys = {"parity": dp(0.3, by="sex"), "constraints": Limit(sum="cost", max=most)}
    problem = Problem(frame, select=5, alpha=alpha, **keys)
    assert allowed and fairopt.greedy(problem).broken
    result = fairopt.solve(problem, gap=gap)
    best = fairopt.audit(problem, sorted(oracle.optima(frame, alpha, allowed)[0])).result
    assert result.status == "optimal" and set(result.selected) in allowed
    assert best.gain <= result.gain * (1 + result.gap + 1e-12) and result.gap <= gap


BENEFITS = {
    "ties": lambda random, n: random.integers(0, 4, n) * 1.0,
    "near ties": lambda random, n: 1 + random.integers(0, 9, n) * 1e-13,
    "giants and dwarfs": lambda random, n: (
        random.integers(1, 4, n) * 10.0 ** random.choice([0, 12, -9], n)
    ),
    "one base": lambda random, n: random.uniform(1, 6, n),
}


@pytest.mark.parametrize("kind", BENEFITS)
@pytest.mark.parametrize("alpha", ALPHAS)
def test_differentials_that_floats_cannot_separate(alpha, kind):
    for seed in range(3):
        random = np.random.default_rng(seed)
        frame = people(9, seed, groups=2).assign(
            benefit=BENEFITS[kind](random, 9), base=random.choice([1.0, 2.0], 9)
        )
        most = float(frame.cost.sum() // 2)
        tests = (
            oracle.parity(frame, "demographic_parity", "sex", 0.4),
            oracle.budget(frame.cost, most),
        )
        keys = {"parity": [dp(0.4, by="sex")], "constraints": [Limit(sum="cost", max=most)]}
        assert_matches(frame, oracle.feasible(9, [4], *tests), select=4, alpha=alpha, **keys)


@pytest.mark.parametrize("size", [1e2, 1e5, 1e9, 1e13, 1e15])
def test_a_budget_one_cent_short_is_never_exceeded(size):
    for seed in range(4):
        frame = people(10, seed)
        frame["cost"] = (frame.cost / frame.cost.max() * size).round(2 if size < 1e15 else 0)
        spent = sum(Decimal(str(cost)) for cost in frame.nlargest(4, "benefit").cost)
        for most in (spent - Decimal("0.01"), spent):
            allowed = oracle.feasible(10, [4], oracle.budget(frame.cost, most))
            assert_matches(
                frame, allowed, select=4, alpha=0, constraints=[Limit(sum="cost", max=most)]
            )


def test_small_costs_count_beside_a_huge_one():
    frame = pd.DataFrame({"benefit": [1000, *range(1, 61)], "cost": [1e15] + [0.01] * 60})
    budget = Limit(sum="cost", max="1000000000000000.05")
    result = fairopt.solve(
        Problem(
            frame, select={}, alpha=0, constraints=[budget, Limit(where={"benefit": 1000}, min=1)]
        )
    )
    assert list(result.selected) == [0, 56, 57, 58, 59, 60]


def test_a_tolerance_is_inclusive_as_typed():
    frame = pd.DataFrame({"benefit": [2] * 10 + [1] * 10, "group": ["a"] * 10 + ["b"] * 10})
    result = fairopt.solve(Problem(frame, select=15, alpha=0, group="group", parity=[dp(0.1)]))
    assert result.by_group.selected.tolist() == [8, 7]  # in floats, 0.8 - 0.7 > 0.1


def test_equal_sums_go_to_the_lottery():
    rules = [lambda x, _: [x[0] == x[1], x[2] == x[3]]]
    problem = Problem(pd.DataFrame({"benefit": [3, 1, 2, 2]}), select=2, alpha=0, constraints=rules)
    results = [fairopt.solve(problem.replace(seed=seed)) for seed in range(12)]
    assert {tuple(result.selected) for result in results} == {(0, 1), (2, 3)}
    assert all(len(result.ties) == 4 for result in results)


def test_crossed_groups_and_small_groups():
    frame = people(12, 4, groups=2)
    allowed = oracle.feasible(
        12, [6], oracle.parity(frame, "demographic_parity", ["group", "sex"], 0.35)
    )
    assert_matches(frame, allowed, select=6, alpha=1, parity=[dp(0.35, by=["group", "sex"])])
    frame.loc[0, "group"] = "alone"
    rest = oracle.parity(frame[1:], "demographic_parity", tolerance=0.2)
    allowed = oracle.feasible(12, [6], lambda chosen: rest({i - 1 for i in chosen - {0}}))
    keys = {"select": 6, "alpha": 1, "group": "group", "parity": [dp(0.2, min_group_size=2)]}
    assert_matches(frame, allowed, **keys)
    assert "leaves out alone" in fairopt.greedy(Problem(frame, **keys)).notes[0]


LIMITS = [
    (Limit(mean="age", max=33.5), lambda f: f.age.mean() <= 33.5),
    (Limit(mean="age", per="sex", min=38), lambda f: (f.groupby("sex").age.mean() >= 38).all()),
    (Limit(where={"sex": "f"}, min="60%"), lambda f: (f.sex == "f").sum() >= 3),
    (
        Limit(where={"age": {"max": 35}, "sex": ["f", "m"]}, min=3),
        lambda f: (f.age <= 35).sum() >= 3,
    ),
    (Limit(per="household", max=2), lambda f: f.household.value_counts().max() <= 2),
    (
        Limit(per="group", min="20%", max=2),
        lambda f: f.group.nunique() == 3 and f.group.value_counts().max() <= 2,
    ),
    (
        Limit(sum="cost", where={"sex": "m"}, max="30%"),
        lambda f: f.cost[f.sex == "m"].sum() <= 0.3 * f.cost.sum(),
    ),
    (
        Limit(sum="cost", per="group", max=1500),
        lambda f: f.groupby("group").cost.sum().max() <= 1500,
    ),
    (Limit(where={"qualified": True}, max=1), lambda f: f.qualified.sum() <= 1),
]


@pytest.mark.parametrize("limit, holds", LIMITS)
def test_each_form_of_limit(limit, holds):
    frame = people(10, seed=2)
    allowed = oracle.feasible(
        10, [5], lambda chosen: 9 in chosen and 8 not in chosen and holds(frame.iloc[list(chosen)])
    )
    assert_matches(
        frame, allowed, select=5, alpha=2, constraints=[limit], include=[9], exclude=["8"]
    )
