"""Greedy against the whole, unreduced HiGHS model, and against high precision."""

import hashlib
import math
import subprocess
import sys

import oracle
import pandas as pd
import pytest
from oracle import ALPHAS
from support import INSTANCES, TALK, dp, people

import fairopt


def assert_greedy_is_optimal(problem):
    solved = fairopt.solve(problem, reduce=False)
    assert solved.status == "optimal"
    assert list(solved.selected) == list(fairopt.greedy(problem).selected)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_random_problems(alpha, unit):
    for seed, select in enumerate([17, {"min": 5, "max": 55}, "90%"]):
        frame = people(60, seed, unit=unit)
        frame.loc[::5, "benefit"] = -0.3 * frame.base
        assert_greedy_is_optimal(fairopt.Problem(frame, select=select, alpha=alpha))


@pytest.mark.parametrize("unit", [1e-8, 1e-4, 1])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_job_training(alpha, unit):
    frame = pd.read_csv(INSTANCES / "job_training.csv")
    frame[["benefit", "base"]] *= unit
    assert_greedy_is_optimal(fairopt.Problem(frame, select=100, alpha=alpha))


@pytest.mark.parametrize("alpha", [*ALPHAS, 100])
def test_ranking_agrees_with_400_digits(alpha):
    benefit = [1e-14, 2e-14, 3, 4, 5, 1e-9, -0.5, -0.999999, 0, 7e3, 3.0000000000001]
    frame = pd.DataFrame({"benefit": benefit, "base": [1, 1.5, 1, 1, 1, 1e5, 2, 1, 3, 90, 1]})
    ranks = fairopt.greedy(fairopt.Problem(frame, select=1, alpha=alpha)).table["rank"]
    exact = sorted(frame.index, key=lambda i: oracle.welfare(frame, {i}, alpha), reverse=True)
    assert list(ranks.sort_values().index) == exact


@pytest.mark.parametrize("alpha", ALPHAS[:-1])
def test_welfare_and_equivalent_utility(alpha):
    frame = people(20, unit=1e4)
    result = fairopt.greedy(fairopt.Problem(frame, select=5, alpha=alpha))
    total = oracle.welfare(frame, set(result.selected), alpha)
    assert result.gain == pytest.approx(
        float(total - oracle.welfare(frame, set(), alpha)), rel=1e-11, abs=0
    )
    equal = frame.assign(base=result.equivalent_utility)
    lower, higher = (
        oracle.welfare(equal.assign(base=equal.base * f), set(), alpha)
        for f in (1 - 1e-9, 1 + 1e-9)
    )
    assert lower < total < higher
    assert result.welfare == pytest.approx(float(total), rel=1e-11, abs=0)


def test_equivalent_utility_survives_underflow():
    frame = people(20, unit=1e4)
    result = fairopt.greedy(fairopt.Problem(frame, select=5, alpha=500))
    assert result.welfare == 0
    assert result.equivalent_utility == pytest.approx(result.table.utility.min(), rel=0.01)


@pytest.mark.parametrize(
    "select, number",
    [(3, 3), ("50%", 2), ({"max": 4}, 2), ({"min": 4}, 4), ({"min": "50%"}, 3), ({}, 2), (0, 0)],
)
def test_forms_of_select(select, number):
    rows = [{"benefit": benefit} for benefit in (5, 4, 0, -1, -2)]
    result = fairopt.solve(fairopt.Problem(rows, select=select, alpha=0))
    assert list(result.selected) == list(range(1, number + 1))
    assert result.harmed == max(number - 3, 0)


@pytest.mark.parametrize("alpha", [0, 0.7, 1, 5, 50])
def test_currency_changes_neither_list_nor_price(alpha):
    keys = {"select": 40, "alpha": alpha, "group": "group", "parity": [dp(0.05)]}
    prices = [
        fairopt.price_of_parity(fairopt.Problem(people(200, unit=u), **keys))
        for u in (1, 1e-5, 1e9)
    ]
    for price in prices[1:]:
        assert list(price.constrained.selected) == list(prices[0].constrained.selected)
        assert price.share_of_gain == pytest.approx(prices[0].share_of_gain, rel=1e-8, abs=0)


def test_share_of_gain_is_undefined_under_leximin(talk):
    assert math.isnan(fairopt.price_of_parity(talk.replace(alpha="inf")).share_of_gain)


def test_the_lottery_can_be_recomputed_by_anyone():
    ids = [f"p{i}" for i in range(30)]
    result = fairopt.solve(
        fairopt.Problem(pd.DataFrame({"id": ids, "benefit": 1}), select=7, alpha=0, seed=42)
    )
    winners = sorted(ids, key=lambda i: hashlib.sha256(f"42:{i}".encode()).hexdigest())[:7]
    assert set(result.selected) == set(winners) == set(result.ties.query("selected").index)
    assert len(result.ties) == 30


@pytest.mark.parametrize(
    "rules",
    [{}, {"parity": [dp(0.05)]}, {"constraints": [{"sum": "age", "max": 33_000}]}],
)
def test_row_order_decides_nothing(rules):
    frame = people(7000, groups=5).assign(benefit=lambda f: (5 * f.benefit).round())
    keys = {"select": 1000, "alpha": 0, "group": "group"} | rules
    first, shuffled = (
        fairopt.solve(fairopt.Problem(f, **keys))
        for f in (frame, frame.sample(frac=1, random_state=1))
    )
    assert set(first.selected) == set(shuffled.selected)
    assert set(first.ties.index) == set(shuffled.ties.index)
    assert set(first.selected) != set(fairopt.solve(first.problem.replace(seed=1)).selected)
    assert len(first.ties) and bool(rules) == bool(fairopt.greedy(first.problem).broken)


def test_greedy_and_the_audit_do_not_import_pyomo():
    code = (
        f"import fairopt, sys; problem = fairopt.load({str(TALK)!r}, alpha=2);"
        "print(fairopt.audit(problem, fairopt.greedy(problem)).gaps);"
        "sys.exit('pyomo' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_the_price_survives_overflow():
    frame = pd.DataFrame(
        {"benefit": 0.01, "base": [0.01, 0.011, 0.02, 0.021], "group": list("aabb")}
    )
    price = fairopt.price_of_parity(
        fairopt.Problem(frame, select=2, alpha=400, group="group", parity=dp(0))
    )
    assert price.gain_lost == math.inf
    assert price.share_of_gain == pytest.approx(1.1**-399, rel=1e-9, abs=0)
