import copy
import hashlib
import itertools
import json
import math
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from support import INSTANCES, dp, people

import fairopt
from fairopt.analyses.draws import fingerprint
from fairopt.solving.chances.generation import Mixture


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
    assert len(found.mixture.lists) < found.chances.between(0, 1, "neither").sum() / 4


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


@pytest.fixture(scope="module")
def saved():
    frame = pd.DataFrame({"benefit": [9, 1, 2, 3, 3, 4], "id": list("abcdef")})
    rule = {"where": {"id": ["b", "c"]}, "max": 1}
    problem = fairopt.Problem(frame, base=0.5, alpha=1, select=3, constraints=[rule])
    return problem, json.loads(json.dumps(fairopt.lottery(problem).draw("7 12").to_dict()))


def test_a_draw_follows_the_stated_method(saved):
    def ticket(text):
        return int(hashlib.sha256(text.encode()).hexdigest()[:16], 16) / 2**64

    found = fairopt.lottery(saved[0])
    urn = found.to_dict()
    assert urn["alike"] == [["d", "e"]]
    for seed in range(30):
        number = np.searchsorted(np.cumsum([x["chance"] for x in urn["lists"]]), ticket(str(seed)))
        swap = {"d": "e", "e": "d"} if ticket(f"{seed}:e") < ticket(f"{seed}:d") else {}
        listed = urn["on_every_list"] + urn["lists"][number]["others"]
        assert set(found.draw(seed).selected) == {swap.get(i, i) for i in listed}


def test_a_lottery_and_its_draw_verify(saved):
    problem, drawn = saved
    assert fairopt.verify(problem, drawn["lottery"]).verdict == "Verified."
    assert fairopt.verify(problem, drawn).verdict.startswith("Verified. It takes it as given")


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda d: d.update(selected=["a", "b", "c"]), "The draw"),
        (lambda d: d["lottery"].update(alike=[["b", "f"]]), "Those who are alike"),
        (lambda d: d["lottery"]["lists"][0].update(chance=1.0), "The chances add up"),
        (lambda d: d["lottery"]["lists"][0].update(others=["b", "c"]), "Every list"),
        (lambda d: d["lottery"]["chances"].update(b=0.9), "Figures"),
        (
            lambda d: d["lottery"].update(lists=[d["lottery"]["lists"][0] | {"chance": 1.0}]),
            "Optimal",
        ),
    ],
)
def test_forgeries_fail(saved, forge, fault):
    problem, drawn = saved[0], copy.deepcopy(saved[1])
    forge(drawn)
    verification = fairopt.verify(problem, drawn)
    assert not verification and fault in verification.verdict


def test_the_command_draws_only_from_a_lottery_of_its_instance(run, write):
    talk = INSTANCES / "talk.yaml"
    write(
        "lottery.json", run("lottery", talk, "--json", "--plot", "a.png", "--out", "a.csv").stdout
    )
    fresh = run("lottery", talk, "--draw", "5", "--json").stdout
    assert run("lottery", talk, "--keep", "lottery.json", "--draw", "5", "--json").stdout == fresh
    run("lottery", INSTANCES / "panel.yaml", "--keep", "lottery.json", "--draw", "5", code=2)
    run("solve", talk, "--keep", write("draw.json", fresh), code=2)


@pytest.mark.parametrize("alpha", [0, 4, "inf"])
def test_one_very_poor_person_hides_no_hand_picked_lottery(alpha):
    frame = pd.DataFrame({"base": [1, 9e3, 9.1e3, 9.2e3, 5e5, 9e5], "benefit": 500})
    problem = fairopt.Problem(frame, select=3, alpha=alpha, seed=1)
    found = fairopt.lottery(problem)
    picked = [0, 4, 5] if alpha else np.flatnonzero(found.chances == 0)
    forged = replace(found, mixture=Mixture([np.array(picked)], np.ones(1)))
    assert fairopt.verify(problem, forged).status == "wrong"
    assert fairopt.verify(problem, replace(forged, status="stopped", gap=9.0)).status == "unproven"


def test_an_id_with_a_space_cannot_escape_the_shuffle():
    problem = fairopt.Problem(pd.DataFrame({"benefit": [1] * 10}), select=2, alpha=0)
    saved = fairopt.lottery(problem).to_dict() | {"on_every_list": [" 7", " 9"]}
    saved["fingerprint"] = fingerprint(saved)
    assert fairopt.verify(problem, saved).status == "wrong"


@pytest.mark.parametrize("alpha", [0.5, "inf"])
def test_small_chances_cannot_be_taken_away(alpha):
    frame = pd.DataFrame({"half": [0, 1] * 120})
    rule = {"per": "half", "max": 2}
    problem = fairopt.Problem(frame, benefit=1, base=0, select=2, alpha=alpha, constraints=rule)
    forged = replace(fairopt.lottery(problem), mixture=Mixture([np.array([0, 2])], np.ones(1)))
    assert fairopt.verify(problem, forged).status == "wrong"


def test_a_winner_cannot_give_way_to_a_like_id():
    frame = pd.DataFrame({"id": ["1.1", "1.10"], "benefit": [2, 1]})
    problem = fairopt.Problem(frame, select=1, alpha=0)
    saved = fairopt.lottery(problem).draw(1).to_dict()
    assert fairopt.verify(problem, saved | {"selected": ["1.10"]}).status == "wrong"


def test_no_list_can_contradict_what_is_on_every_list():
    frame = pd.DataFrame({"id": "a", "award": ["half", "full"], "benefit": [2, 1]})
    problem = fairopt.Problem(frame, offer="award", select=1, alpha=0)
    saved = fairopt.lottery(problem).to_dict()
    saved["lists"][0]["others"], saved["on_every_list"] = saved["on_every_list"], {"a": "full"}
    saved["fingerprint"] = fingerprint(saved)
    assert fairopt.verify(problem, saved).failures == ["no id repeated: no"]
