"""Regional knapsacks: their patterns, their bound and their cores, against enumeration."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support import dp, people, selections, subproblem

import fairopt
from fairopt import Limit, Problem, tuning
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize
from fairopt.solving.reduction.knapsacks import KnapsacksKept, keep_knapsacks
from fairopt.solving.reduction.patterns import NOBODY, Knapsack, Moves, Room
from fairopt.solving.reduction.weighted import Pricing


def test_patterns_are_all_the_subsets_that_fit_and_lose_little():
    random = np.random.default_rng(0)
    within, loss, weight = np.arange(10) // 2, random.random(10), random.normal(0, 5, 10)
    moves = Moves(within, np.full(10, NOBODY), np.arange(10), loss, weight)
    knapsack, losses = Knapsack(moves, Room(-9, -2), price=0.3), {}
    for taken in itertools.product(*([[], [2 * k], [2 * k + 1]] for k in range(5))):
        if -9 <= weight[taken := sum(taken, [])].sum() <= -2:
            losses[*taken] = loss[taken].sum() + 0.3 * (-2 - weight[taken].sum())
    assert knapsack.least_loss == pytest.approx(min(losses.values()))
    expected = {taken for taken in losses if losses[taken] <= knapsack.least_loss + 1}
    found = knapsack.patterns(1)
    listed = [tuple(sorted(found.choice[found.pattern == p])) for p in range(len(found.loss))]
    assert set(listed) == expected and 3 < len(expected) < len(losses)
    assert found.loss == pytest.approx([losses[taken] for taken in listed])
    fewest = found.undominated(kind=np.zeros(10, int))
    sizes = {len(taken) for taken in expected}
    best = sorted(min(losses[t] for t in expected if len(t) == size) for size in sizes)
    assert fewest.loss == pytest.approx(best)


def regional(n, seed, sets=None, sites=2):
    frame = people(n, seed, groups=2).assign(site=np.arange(n) % sites, id=np.arange(n))
    keys = {"select": {"max": n // 2}, "alpha": 0.7, "group": "group", "parity": dp(0.3)}
    limits = [Limit(sum="cost", per="site", max=round(0.3 * frame.cost.sum() / sites))]
    if sets == "twins":  # of one household, in two regions, and worth the same at any prices
        frame.loc[:1, ["benefit", "base", "cost", "household"]] = 5, 1, 0, -1
        frame.loc[1, "group"] = frame.group[0]
    if sets in ("households", "twins"):
        limits.append(Limit(per="household", max=1))
    if sets == "offers":
        frame = frame[: n // 2].merge(pd.DataFrame({"size": [1, 1.7]}), how="cross")
        frame = frame.assign(benefit=frame.benefit * frame["size"] ** 0.5)
        frame, keys["offer"] = frame.assign(cost=(frame.cost * frame["size"]).round(2)), "size"
    return Problem(frame, constraints=limits, **keys)


@pytest.mark.parametrize(
    "sets, seed", [(None, 0), (None, 1), ("households", 2), ("twins", 2), ("offers", 1)]
)
def test_the_bound_and_each_core_cover_every_selection(sets, seed):
    sub = subproblem(problem := regional(12, seed, sets))
    pricing = Pricing(sub)
    priced, scaled, every = pricing.bound(), pricing.scaled, selections(problem)
    bound = keep_knapsacks(sub, priced, 0)
    assert bound.everywhere + scaled.lead(bound.guess, priced.guess) < priced.everywhere - 0.01
    assert max(scaled.lead(x, bound.guess) for x in every) <= bound.everywhere
    for size in (1, 100, 1000):
        core, outside, _ = bound.core(size)
        beyond = np.setdiff1d(np.arange(12), core)
        inside = [scaled.lead(x, bound.guess) for x in every if (x == bound.guess)[beyond].all()]
        assert max(scaled.lead(x, bound.guess) for x in every) <= max([outside, *inside])


@pytest.mark.parametrize("sets", [None, "households", "offers"])
@pytest.mark.parametrize("most", [3, tuning.MOST_PATTERNS])
def test_the_list_is_that_of_the_whole_model(sets, most, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_PATTERNS", most)
    monkeypatch.setattr(tuning, "ENUMERABLE", 1)
    problem = regional(60, 4, sets, sites=3).replace(parity=dp(0.05))
    assert fairopt.solve(problem).gain == pytest.approx(fairopt.solve(problem, reduce=False).gain)


def test_prices_from_the_patterns_lower_the_bound():
    sub = subproblem(regional(300, 4, sites=6).replace(parity=dp(0.02)))
    priced = (pricing := Pricing(sub)).bound()
    first, bound = (
        KnapsacksKept(sub, budgets(sub), priced, priced.lp),
        keep_knapsacks(sub, priced, 0),
    )
    assert bound.everywhere + pricing.scaled.lead(bound.guess, first.guess) < first.everywhere


def test_a_region_needs_one_pattern_for_each_number_of_people_if_nothing_else_counts():
    sub = subproblem(regional(300, 0, sites=3).replace(parity=[]))
    (hull,) = keep_knapsacks(sub, Pricing(sub).bound(), 0).core(1000).rows
    assert 3 < len(hull.link.unknowns.lower) <= 3 * 5


def budgets(sub):
    return next(rows for rows in sub.families if not rows.only_counts)


def test_twelve_regions_take_little_work():
    problem = regional(1500, 0, sites=12).replace(parity=[])
    assert optimize(problem.program, Limits(work=1e5)).status == "optimal"


def test_a_pattern_that_only_floats_allow_displaces_no_other():
    """3 × 1.1 is 3.3000000000000003, so some ways to spend 110 are over by a hair."""
    random = np.random.default_rng(4)
    hours = random.integers(1, 30, 60)
    benefit = (hours * random.uniform(0.8, 1.2, 60)).round(3)
    frame = pd.DataFrame({"cost": hours * 1.1, "benefit": benefit, "site": np.arange(60) % 3})
    best = 0
    for _, site in frame.groupby("site"):
        gains = {Fraction(0): 0.0}  # by what is spent
        for cost, gain in zip(site.cost.tolist(), site.benefit):
            for spent, before in list(gains.items()):
                if (total := spent + Fraction(str(cost))) <= 110:
                    gains[total] = max(gains.get(total, 0), before + gain)
        best += max(gains.values())
    budgets = Limit(sum="cost", per="site", max=110)
    result = fairopt.solve(Problem(frame, alpha=0, select={}, constraints=budgets))
    assert result.gain == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("seed", [19, 25])
def test_row_order_does_not_choose_between_equal_patterns(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": range(60), "benefit": random.integers(2, 15, 60) / 10})
    frame["cost"] = (frame.benefit * 1000 * random.uniform(0.6, 1.4, 60)).round(-1)
    frame = frame.assign(site=frame.id % 4).merge(pd.DataFrame({"size": [1, 2]}), how="cross")
    frame["benefit"] = (frame.benefit * frame["size"] ** 0.5).round(1)
    frame["cost"] *= frame["size"]
    keys = {"alpha": 0, "select": {"max": 20}, "seed": 1, "offer": "size"}
    one, other = (
        fairopt.solve(Problem(rows, constraints=Limit(sum="cost", per="site", max=4000), **keys))
        for rows in (frame, frame.sample(frac=1, random_state=1))
    )
    assert one.offers.sort_index().equals(other.offers.sort_index())
