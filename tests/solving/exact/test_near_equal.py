"""Weights that differ only beyond the digits that HiGHS resolves, under rules that just hold."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fairopt
from fairopt import Limit, Parity, Problem
from fairopt.solving.highs import call


def candidates(n, seed, unit):
    """Costs in cents, a few more than three, four or five units."""
    random = np.random.default_rng(seed)
    cents = unit * random.integers(3, 6, n) + random.integers(30, size=n)
    frame = pd.DataFrame({"benefit": random.integers(1, 20, n), "cents": cents})
    return frame.assign(cost=cents / 100, base=random.integers(20, 900, n))


@pytest.mark.parametrize("alpha", [1, math.inf])
def test_a_budget_that_only_the_cheapest_fit_is_not_called_infeasible(alpha):
    for seed in range(12):
        frame, places = candidates(70, seed, 10**9), 4 + seed
        least = frame.cents.nsmallest(places).sum()
        budget = Limit(sum="cost", max=least / 100)
        result = fairopt.solve(Problem(frame, select=places, alpha=alpha, constraints=budget))
        assert frame.cents[result.selected].sum() == least


def test_a_budget_to_be_spent_exactly_gives_the_best_list():
    lists = np.array(list(combinations(range(30), 4)))
    for seed in range(25):
        frame = candidates(30, seed, 10**10)
        spent, gains = (frame[c].to_numpy()[lists].sum(1) for c in ("cents", "benefit"))
        budget = Limit(sum="cost", min=spent[0] / 100, max=spent[0] / 100)
        result = fairopt.solve(Problem(frame, select=4, alpha=0, constraints=budget))
        assert result.gain == pytest.approx(gains[spent == spent[0]].max())


def test_equal_rates_on_probabilities_that_nearly_tie_give_the_best_list():
    lists = np.array(list(combinations(range(12), 4)))
    rule = Parity("true_positive_rate", tolerance=0)
    for seed in range(15):
        frame = candidates(12, seed, 10**7).assign(group=np.arange(12) % 2)
        frame["cents"] = frame.cents[::2].repeat(2).to_numpy()  # the groups have equal totals
        frame["qualified"] = frame.cents / 10**8
        equal = (frame.cents * (1 - 2 * frame.group)).to_numpy()[lists].sum(1) == 0
        keys = {"group": "group", "qualified": "qualified", "parity": rule}
        result = fairopt.solve(Problem(frame, select=4, alpha=0, **keys))
        assert result.gain == pytest.approx(frame.benefit.to_numpy()[lists[equal]].sum(1).max())


@pytest.mark.parametrize("seed", [99, 142, 175])
def test_two_rules_that_both_just_hold_are_not_called_infeasible(seed):
    frame = candidates(18, seed, 10**5).assign(points=candidates(18, seed + 1, 10**5).cents)
    cheapest = frame.nsmallest(6, "cents")[["cents", "points"]].sum()
    rules = [Limit(sum="cents", max=cheapest.cents), Limit(sum="points", min=cheapest.points)]
    result = fairopt.solve(Problem(frame, select=6, alpha=0, constraints=rules))
    assert frame.cents[result.selected].sum() == cheapest.cents


def test_a_list_that_one_search_of_the_digits_misses_is_found_by_the_other(monkeypatch):
    maximize = call.maximize

    def forgetful(model, *arguments, **options):
        first_on_digits = len(model.integers) and "feasibility" not in options
        return None if first_on_digits else maximize(model, *arguments, **options)

    monkeypatch.setattr(call, "maximize", forgetful)
    frame = candidates(18, 0, 10**10)
    least = frame.cents.nsmallest(3).sum()
    result = fairopt.solve(
        Problem(frame, select=3, alpha=0, constraints=Limit(sum="cents", max=least))
    )
    assert frame.cents[result.selected].sum() == least
