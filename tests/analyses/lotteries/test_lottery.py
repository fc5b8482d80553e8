"""A lottery's chances, against programs over all the lists."""

import itertools
import math

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy.optimize import brentq, linprog, minimize
from support import dp, people

import fairopt


def small(seed, alpha):
    """A problem in which rules bind, and a row for each list that meets them."""
    frame = people(10, seed, groups=2)
    budget, metric = round(frame.cost.mean() * 4, 2), ["demographic_parity", "predictive_parity"]
    frame["base"] = (frame.base / 4).round(1) + 0.1
    rule = {"metric": metric[seed % 3 == 2], "tolerance": 0.35}
    frame = frame.assign(qualified=[1, 1, 0, 1, 0] * 2, group=list("aaaaaabbbb"))
    limits = [{"sum": "cost", "max": budget}] * (seed % 2)
    tests = [oracle.parity(frame, **rule), *[oracle.budget(frame.cost, budget)] * (seed % 2)]
    lists = np.array([[i in s for i in range(10)] for s in oracle.feasible(10, [4], *tests)], float)
    assert 1 < len(lists) < math.comb(10, 4)
    keys = {"select": 4, "alpha": alpha, "group": "group", "qualified": "qualified"}
    return frame, lists, fairopt.Problem(frame, parity=[rule], constraints=limits, **keys)


def worth(utility, alpha):
    return np.log(utility).sum() if alpha == 1 else (utility ** (1 - alpha)).sum() / (1 - alpha)


def leximin(utilities):
    """For a column a list. Each level is tested person by person, with no use of duals."""
    n, k = utilities.shape
    held = np.full(n, np.nan)
    while (free := np.isnan(held)).any():
        ones = {"A_eq": [[1] * k + [0]], "b_eq": [1], "bounds": [(0, 1)] * k + [(None, None)]}
        level = -linprog([0] * k + [-1], np.c_[-utilities, free], -np.nan_to_num(held), **ones).fun
        floor = np.where(free, level, held) - 1e-10
        for i in np.flatnonzero(free):
            most = -linprog(
                np.r_[-utilities[i], 0], np.c_[-utilities, 0 * free], -floor, **ones
            ).fun
            held[i] = level - 1e-10 if most < level + 1e-6 else np.nan
    return held


@pytest.mark.parametrize(("seed", "alpha"), list(zip(range(6), [0.5, 1, 2, 5, 1, 0.5])))
def test_chances_are_those_of_a_convex_program_over_all_lists(seed, alpha):
    frame, lists, problem = small(seed, alpha)
    a, b = frame.benefit.to_numpy(), frame.base.to_numpy()
    scale = abs(worth(b + a * lists.mean(0), alpha) - worth(b, alpha))
    best = minimize(
        lambda w: -worth(b + a * (w @ lists), alpha) / scale,
        np.full(len(lists), 1 / len(lists)),
        jac=lambda w: -lists @ (a * (b + a * (w @ lists)) ** -alpha) / scale,
        bounds=[(0, 1)] * len(lists),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    found, gain = fairopt.lottery(problem), -best.fun * scale - worth(b, alpha)
    assert found.status == "optimal" and found.gap <= 1e-6 and found.share_gained > 1e-4
    assert found.gain == pytest.approx(gain, rel=1.1e-6)
    assert found.gain == pytest.approx(worth(b + a * found.chances, alpha) - worth(b, alpha))
    assert found.chances.to_numpy() == pytest.approx(best.x @ lists, abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_leximin_chances_are_those_over_all_lists(seed):
    frame, lists, problem = small(seed, math.inf)
    a, b = frame.benefit.to_numpy(), frame.base.to_numpy()
    found = fairopt.lottery(problem)
    assert found.status == "optimal"
    expected = (leximin((b + a * lists).T) - b) / a
    assert found.chances.to_numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("alpha", [1, math.inf])
def test_offers(alpha):
    frame = people(5, 1)[["benefit", "base"]].rename_axis("id").reset_index()
    frame = frame.merge(pd.DataFrame({"size": [1, 3]}), how="cross")
    frame["benefit"] *= 2 * np.sqrt(frame["size"])
    budget = {"sum": "size", "max": 5}
    problem = fairopt.Problem(frame, offer="size", select=3, alpha=alpha, constraints=[budget])
    sizes = np.array(list(itertools.product([0, 1, 3], repeat=5)))
    sizes = sizes[((sizes > 0).sum(1) == 3) & (sizes.sum(1) <= 5)]
    lists = frame.base.to_numpy()[::2] + frame.benefit.to_numpy()[::2] * np.sqrt(sizes)
    found = fairopt.lottery(problem)
    utility = found.table.expected_utility.to_numpy()
    assert found.status == "optimal" and found.offer_chances.sum() == pytest.approx(3)
    if alpha == 1:
        assert (lists / utility).sum(1).max() == pytest.approx(5, abs=0.01)  # no list is uphill
    else:
        assert utility == pytest.approx(leximin(lists.T), abs=1e-4)
    assert not found.draw(1).broken


def test_chances_in_proportion_to_benefit():
    frame = pd.DataFrame({"benefit": [50, 1, 2, 3, 4, 5, 5]})
    found = fairopt.lottery(fairopt.Problem(frame, base=0, alpha=0.5, select=3))
    assert found.chances.tolist() == pytest.approx([1, 0.1, 0.2, 0.3, 0.4, 0.5, 0.5], abs=2e-3)
    assert found.chances[5] == found.chances[6]


def test_alpha_zero_draws_only_optimal_lists():
    frame = pd.DataFrame({"benefit": [3, 2, 2, 2, 1]})
    found = fairopt.lottery(fairopt.Problem(frame, alpha=0, select=2))
    assert found.chances.tolist() == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 0])


def test_draws_match_the_chances_and_meet_the_rules():
    frame = people(14, 3, groups=2).assign(
        benefit=[1, 2] * 7, base=0.5, group=list("aaaaaaaabbbbbb")
    )
    problem = fairopt.Problem(frame, select=5, alpha=2, group="group", parity=[dp(0.25)])
    found, holds = (
        fairopt.lottery(problem),
        oracle.parity(frame, "demographic_parity", tolerance=0.25),
    )
    draws = [set(found.draw(seed).selected) for seed in range(600)]
    assert all(len(chosen) == 5 and holds(chosen) for chosen in draws)
    shares = [np.mean([i in chosen for chosen in draws]) for i in range(14)]
    assert shares == pytest.approx(found.chances.tolist(), abs=0.07)
    assert found.chances.between(0.1, 0.9).all()


def test_many_who_share_chances_are_proven_with_far_fewer_lists():
    problem = fairopt.Problem(people(1500), select=375, alpha=1, group="group", parity=[dp(0.02)])
    found = fairopt.lottery(problem)
    assert found.status == "optimal"
    assert len(found.urn.weights) < found.chances.between(0, 1, "neither").sum() / 4


def test_the_lowest_chance_on_a_panel_is_set_by_the_scarcest_quota():
    frame = pd.DataFrame({"area": ["rural"] * 3 + ["urban"] * 12, "sex": list("ffm" * 5)})
    quotas = [{"per": "area", "min": 2}, {"per": "sex", "min": 2}]
    problem = fairopt.Problem(frame, benefit=1, base=0, alpha="inf", select=4, constraints=quotas)
    found = fairopt.lottery(problem)
    # Two seats are urban. Only one man is rural, so one of them is a man's, and 8 women share one.
    assert found.chances.tolist() == pytest.approx([1 / 2, 1 / 2, 1] + [1 / 8, 1 / 8, 1 / 4] * 4)


@pytest.mark.parametrize("alpha", [1, "inf"])
def test_a_stopped_lottery_is_valid_and_its_gap_holds(alpha):
    problem = fairopt.Problem(people(60), select=15, alpha=alpha, base=0.2)

    def stop(update):
        raise KeyboardInterrupt

    stopped, best = fairopt.lottery(problem, progress=stop), fairopt.lottery(problem)
    assert stopped.status == "stopped" and stopped.chances.sum() == pytest.approx(15)
    assert stopped.gain < best.gain and not best.gain > stopped.gain * (1 + stopped.gap)
    assert fairopt.verify(problem, stopped).status == "unproven"
    boast = stopped.to_dict() | {"gap": 0.0}
    assert fairopt.verify(problem, boast).status == "wrong"


def test_the_tied_share_their_places_though_a_rule_tells_them_apart():
    frame = pd.DataFrame({"benefit": [9] + [5] * 6 + [1], "cost": [1, 1, 2, 3, 4, 5, 9, 1]})
    budget = {"sum": "cost", "max": 8}
    found = fairopt.lottery(fairopt.Problem(frame, alpha=0, select=3, constraints=[budget]))
    assert found.chances.tolist() == pytest.approx([1, *[0.4] * 5, 0, 0], abs=1e-4)


def test_a_household_of_one_and_an_ignored_base_are_no_difference():
    frame = pd.DataFrame({"benefit": 1, "base": range(1, 21), "home": range(20)})
    problem = fairopt.Problem(frame, alpha=0, select=5, constraints=[{"per": "home", "max": 1}])
    assert fairopt.lottery(problem).chances.tolist() == pytest.approx([0.25] * 20, abs=1e-12)


def test_a_giant_hides_nobody_s_chance():
    frame = pd.DataFrame({"base": [1e-3, 100, 101, 102, 300], "benefit": 10})
    found = fairopt.lottery(fairopt.Problem(frame, alpha=8, select=2))
    # Equal benefits lift the three who share to one utility: 104⅓.
    assert found.chances.tolist() == pytest.approx([1, 13 / 30, 10 / 30, 7 / 30, 0], abs=1e-3)


def test_leximin_without_rules_fills_to_one_level():
    frame = people(300)
    found = fairopt.lottery(fairopt.Problem(frame, alpha="inf", select=60))
    level = brentq(lambda u: ((u - frame.base) / frame.benefit).clip(0, 1).sum() - 60, 0, 1e3)
    expected = ((level - frame.base) / frame.benefit).clip(0, 1)
    assert found.status == "optimal"
    assert found.chances.tolist() == pytest.approx(expected.tolist(), abs=1e-6)


@pytest.mark.parametrize(("size", "money"), [(9, 100_000), (11, 911_576)])
def test_uneven_grants_have_equal_chances_of_the_whole_budget(size, money):
    cost = np.random.default_rng(3).lognormal(size, 0.6, 40).round()
    keys = {"benefit": 1, "base": 0, "alpha": "inf", "select": {"min": 0}}
    budget = {"sum": "cost", "max": money}
    found = fairopt.lottery(
        fairopt.Problem(pd.DataFrame({"cost": cost}), constraints=budget, **keys)
    )
    assert found.status == "optimal"
    assert found.chances.tolist() == pytest.approx([money / cost.sum()] * 40, abs=1e-4)


@pytest.mark.parametrize("alpha", [5000, 1e6])
def test_a_huge_alpha_lifts_everyone_to_one_utility_under_a_rule(alpha):
    frame = pd.DataFrame({"benefit": [1, 1, 1, 1, 2], "base": [1, 1.2, 1.4, 1.6, 1.5]})
    frame, budget = frame.assign(cost=[1, 2, 1, 2, 3]), {"sum": "cost", "max": 4}
    found = fairopt.lottery(fairopt.Problem(frame, alpha=alpha, select=2, constraints=[budget]))
    assert found.status == "optimal"
    assert found.table.expected_utility.tolist() == pytest.approx([53 / 30] * 5, abs=1e-3)


def test_a_giant_benefit_leaves_the_others_their_leximin_chances():
    frame = pd.DataFrame({"benefit": [1e16, 1, 2, 3, 6]})
    found = fairopt.lottery(fairopt.Problem(frame, base=0, alpha="inf", select=1))
    assert found.chances.tolist() == pytest.approx([0, 1 / 2, 1 / 4, 1 / 6, 1 / 12], abs=1e-6)


def test_the_tied_have_even_chances_whatever_offers_they_cannot_get():
    frame = pd.DataFrame({"id": list("abb"), "cost": [1, 2, 9], "benefit": [1, 1, 2]})
    keys = {"offer": "cost", "alpha": 0, "select": 1, "constraints": [{"sum": "cost", "max": 3}]}
    assert fairopt.lottery(fairopt.Problem(frame, **keys)).chances.tolist() == pytest.approx(
        [0.5] * 2
    )


def test_hundreds_who_share_chances_under_households_and_a_budget_have_no_better_lottery():
    frame = people(1200, 5).assign(home=np.arange(1200) // 2)
    money = round(280 * frame.cost.mean(), 2)
    rules = [{"per": "home", "max": 1}, {"sum": "cost", "max": money}]
    found = fairopt.lottery(fairopt.Problem(frame, alpha=1, select=300, constraints=rules))
    chances = found.chances.to_numpy()
    assert found.status == "optimal" and ((chances > 0) & (chances < 1)).sum() > 200
    # No chances that meet the rules on average lie much higher on the tangent.
    slopes = (frame.benefit / (frame.base + frame.benefit * chances)).to_numpy()
    uses = np.vstack([np.kron(np.eye(600), [1, 1]), frame.cost])
    best = linprog(-slopes, uses, [1] * 600 + [money], [[1] * 1200], [300], (0, 1))
    assert -best.fun - slopes @ chances < 1e-4 * found.gain


@pytest.mark.parametrize("seed", range(4))
def test_the_tiny_chance_of_a_vast_benefit_is_not_rounded_away(seed):
    frame = pd.DataFrame({"benefit": [1, 1, 0, 1, 1e8, 1, 0, 0], "site": list("babaccaa")})
    keys = {"base": 3, "select": 3, "alpha": 20, "constraints": {"per": "site", "max": 2}}
    found = fairopt.lottery(fairopt.Problem(frame, seed=seed, **keys))
    # The others expect 3.75, and the giant's slope equals theirs at 1e8 ** (1 / 20) times that.
    assert found.chances[4] == pytest.approx((3.75 * 1e8**0.05 - 3) / 1e8, rel=0.3)


@pytest.mark.parametrize(("giant", "status"), [(1e6, "optimal"), (1e12, "stopped")])
def test_leximin_lifts_a_giant_or_falls_back_on_the_best_list(giant, status):
    frame = pd.DataFrame({"benefit": [giant, 1, 2, 3], "base": [3, 3, 3.5, 4]})
    found = fairopt.lottery(fairopt.Problem(frame, alpha="inf", select=2))
    assert found.status == status
    assert found.equivalent_utility == pytest.approx(4 if status == "optimal" else 3.5, rel=1e-3)


@pytest.mark.parametrize("vast", [1e9, 1e15, 1e18])
def test_a_vast_base_does_not_blur_the_chances_of_the_rest(vast):
    frame = pd.DataFrame({"benefit": [2, 6, 7], "base": [vast, 3, 4]})
    found = fairopt.lottery(fairopt.Problem(frame, select=1, alpha="inf"))
    assert found.status == "optimal"
    assert found.chances.tolist() == pytest.approx([0, 8 / 13, 5 / 13], abs=1e-4)


@pytest.mark.parametrize("tiny", [1e-7, 1e-9])
def test_most_people_may_be_giants(tiny):
    frame = pd.DataFrame({"benefit": [tiny, 5, 5, 5]})
    found = fairopt.lottery(fairopt.Problem(frame, base=0, select=1, alpha="inf"))
    assert found.status == "stopped" or found.gain == pytest.approx(tiny, rel=0.02)


def test_twins_show_one_benefit_whatever_the_best_list_offers_them():
    frame = pd.DataFrame({"id": list("aabb"), "cost": [1, 2] * 2, "benefit": [3, 6] * 2})
    keys = {"offer": "cost", "base": 1, "select": 2, "constraints": [{"sum": "cost", "max": 3}]}
    found = fairopt.lottery(fairopt.Problem(frame, alpha=1, **keys))
    assert sorted(found.best.table.benefit) == [3, 6] and list(found.table.benefit) == [6, 6]
