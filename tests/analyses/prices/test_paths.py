"""Alpha paths, implied alphas and frontiers, against solving at each point."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np
import oracle
import pandas as pd
import pytest
from support import captains, dp, people

import fairopt
from fairopt import Limit, Parity, Problem
from fairopt.errors import OutOfTime
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle


@pytest.mark.parametrize("seed", range(3))
def test_exact_breakpoints(seed):
    frame = people(40, seed)
    frame.loc[::4, "benefit"] *= -0.1
    problem = Problem(frame, select=[10, 20, 35][seed], alpha=1, group="group")
    path = fairopt.alpha_path(problem)
    assert path.exact and path.breakpoints
    selected = set(fairopt.greedy(problem.replace(alpha=0)).selected)
    for low, high in pairwise([*path.alphas, 5]):
        selected ^= set(path.moves.id[path.moves.index == low])
        for alpha in np.linspace(low + 1e-7, high - 1e-7, 4):
            assert selected == set(fairopt.greedy(problem.replace(alpha=alpha)).selected)


def test_a_grid_says_so(talk):
    path = fairopt.alpha_path(talk, [0, 0.7, 2])
    assert (100 * path.table.share_of_gain).round(4).tolist() == [2.9412, 0, 4.6014]
    assert not path.exact and "grid" in str(path)
    assert not fairopt.alpha_path(Problem(people(5000), select=2000, alpha=1), points=3).exact


@pytest.mark.parametrize(
    "rule",
    [
        dp(0.1),
        dp(0.05, against="overall"),
        Parity("equalized_odds", ratio=0.6),
        Parity("predictive_parity", tolerance=0.08),
        dp(0, by="sex"),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_implied_alpha_is_where_greedy_meets_the_rule(rule, seed):
    problem = Problem(
        people(150, seed, groups=2),
        select=51,
        alpha=0,
        group="group",
        qualified="qualified",
        parity=rule,
    )
    spans = fairopt.implied_alpha(problem)
    for alpha in [*np.linspace(0.001, 4, 60), 10, 100, *(sum(span) / 2 for span in spans)]:
        check = fairopt.greedy(problem.replace(alpha=alpha)).checks.iloc[1]
        assert check.met == any(low <= alpha <= high for low, high in spans)
        assert spans or not check.slack > -abs(spans.closest[1] - float(rule.bound)) + 1e-5


def test_no_alpha_gives_parity(talk):
    spans = fairopt.implied_alpha(talk.replace(select=8))
    assert spans == [] and spans.closest[1] == pytest.approx(0.1)


def test_implied_alpha_under_a_budget_is_searched_on_a_grid(talk):
    spans = fairopt.implied_alpha(talk.replace(constraints=[Limit(sum="base", max=99)]))
    assert not spans.exact and spans == [pytest.approx((0.6343, 1.2565), abs=1e-3)]


@pytest.mark.parametrize(
    "rule",
    [dp(0.1), Parity("demographic_parity", ratio=0.8), Parity("predictive_parity", tolerance=0.1)],
)
def test_frontier_against_enumeration(rule):
    frame = people(11, 3)
    problem = Problem(frame, select=5, alpha=0, group="group", qualified="qualified", parity=rule)
    table = fairopt.frontier(problem, points=5).table

    def allowed(bound):
        return oracle.feasible(
            11, [5], oracle.parity(frame, rule.metric, **{rule.disparity.key: bound})
        )

    for bound, lost in table.gain_lost.items():
        best = max(frame.benefit[list(chosen)].sum() for chosen in allowed(bound))
        assert lost == pytest.approx(frame.benefit.nlargest(5).sum() - best, abs=1e-12)
    tighter = round(table.index[0] + (1e-4 if rule.disparity.key == "ratio" else -1e-4), 4)
    assert not 0 <= tighter <= 1 or not allowed(tighter)


def test_the_captains_frontier_runs_from_tightest_to_free(data):
    table = fairopt.frontier(
        Problem(captains(data), select=7, alpha=0, group="Race", parity=dp(0))
    ).table
    assert table.index[0] == 0.0275 and table.gain_lost.iloc[-1] == 0 < table.gain_lost.iloc[-2]


def test_a_process_pool_gives_the_same_and_progress_is_shown(talk):
    problem, updates = talk.replace(alpha=2), []
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for analysis in (fairopt.alpha_path, fairopt.frontier):
            shared = analysis(problem, points=4, executor=pool, progress=updates.append)
            pd.testing.assert_frame_equal(shared.table, analysis(problem, points=4).table)
    assert updates[-1].startswith("4 of 4")


def test_a_frontier_whose_search_runs_out_of_time_keeps_a_ratio_above_zero(monkeypatch):
    def too_slow(*_):
        raise OutOfTime

    monkeypatch.setattr(FeasibilityOracle, "find", too_slow)
    rows = [{"benefit": 1 + i, "group": i < 6} for i in range(12)]  # welfare takes from one alone
    rule = {"metric": "selection_rate", "ratio": 0.5}
    problem = fairopt.Problem(rows, select=4, alpha=0, group="group", parity=rule)
    assert fairopt.frontier(problem, points=3).table.index.tolist() == [0.0001]


@pytest.mark.parametrize("benefits, binds", [([9, 8, 2, 1], True), ([9, 2, 8, 1], False)])
def test_a_ratio_never_stops_binding_where_welfare_gives_a_group_nothing(benefits, binds):
    frame = pd.DataFrame({"benefit": benefits, "group": list("aabb")})
    parity = fairopt.Parity("selection_rate", ratio=0.8)
    problem = fairopt.Problem(frame, group="group", select=2, alpha=0, parity=parity)
    found = fairopt.frontier(problem, points=3)
    assert (found.table.gain_lost.iloc[-1] > 0) == binds
    assert ("stops binding" in str(found)) == ("nothing" in " ".join(found.limits())) != binds


def test_a_frontier_ends_at_a_ratio_too_small_for_four_decimals():
    frame = pd.DataFrame({"benefit": [9, 2] + [1] * 11_999, "group": ["a"] + ["b"] * 12_000})
    frame = pd.concat([frame.head(1), frame], ignore_index=True)
    parity = fairopt.Parity("selection_rate", ratio=0.00005)
    problem = fairopt.Problem(frame, group="group", select=3, alpha=0, parity=parity)
    table = fairopt.frontier(problem, points=2).table
    assert table.index[-1] == 0.00008 and table.gain_lost.iloc[-1] == 0  # 1 in 12,000 is 0.000083
