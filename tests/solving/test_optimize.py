"""Reduced solves against whole ones, and solves that are stopped."""

import gc
import math
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import textbook
from support import dp, people

import fairopt
from fairopt import Limit, Parity, Problem, tuning
from fairopt.maths.objective import Linear
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize
from fairopt.solving.reduction import counting
from fairopt.solving.reduction.scaling import ScaledValues
from fairopt.solving.scales import search_every_scale
from fairopt.solving.subproblem import Solution

COUNTING = {
    "parity": {"parity": [dp(0.03)]},
    "two attributes": {"parity": [dp(0.03), dp(0.02, by="sex")]},
    "equalized odds": {"parity": [Parity("equalized_odds", ratio=0.85, against="overall")]},
    "predictive parity": {"parity": [Parity("predictive_parity", tolerance=0.03, by="sex")]},
    "quotas": {"parity": [dp(0.05)], "constraints": [Limit(where={"age": {"max": 25}}, min="35%")]},
    "households": {"parity": [dp(0.05)], "constraints": [Limit(per="household", max=1)]},
}


def problem(frame, **keys):
    return Problem(
        frame, **{"select": "25%", "alpha": 0.7, "group": "group", "qualified": "qualified"} | keys
    )


def assert_agree(problem):
    reduced, whole = (fairopt.solve(problem, reduce=reduce) for reduce in (True, False))
    assert reduced.status == whole.status == "optimal"
    if reduced.gap == whole.gap == 0:
        assert reduced.gain == pytest.approx(whole.gain, rel=1e-12, abs=0)
    assert reduced.gain == pytest.approx(whole.gain, rel=1e-6, abs=0)
    assert reduced.gap <= 1e-6
    return reduced, whole


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("alpha", [0, 0.7, 20, math.inf])
@pytest.mark.parametrize("rules", COUNTING)
def test_counting_rules_give_the_same_list(rules, alpha, ties):
    frame = people(120 if rules == "predictive parity" else 300, seed=len(rules))
    if ties:
        frame = frame.assign(benefit=np.ceil(4 * frame.benefit) - 1, base=np.ceil(frame.base))
    reduced, whole = assert_agree(problem(frame, alpha=alpha, **COUNTING[rules]))
    assert list(reduced.selected) == list(whole.selected)


@pytest.mark.parametrize("seed", range(6))
def test_budgets_give_the_same_gain(seed):
    frame = people(400, seed)
    select = {"max": 150} if seed % 3 == 0 else 100
    budget = Limit(sum="cost", max=round(95 * frame.cost.mean()))
    assert_agree(
        problem(
            frame,
            alpha=[0, 0.7, 3][seed // 2],
            select=select,
            parity=[dp(0.05)],
            constraints=[budget],
        )
    )


@pytest.mark.parametrize("seed, gap", [(34, 0.01), (122, 0.01), (174, 0.02)])
def test_a_wide_gap_is_never_understated(seed, gap):
    random = np.random.default_rng(seed)
    n = int(random.choice([40, 60, 100]))
    frame = pd.DataFrame(random.uniform(10, 100, (2, n)).round(2).T, columns=["cost", "hours"])
    frame["benefit"] = (frame.sum(axis=1) * random.uniform(0.7, 1.3, n)).round(4)
    limits = [Limit(sum=column, max=400) for column in ("cost", "hours")]
    budgets = Problem(frame, alpha=0, select={}, constraints=limits)
    rough = fairopt.solve(budgets, gap=gap)
    assert fairopt.solve(budgets, reduce=False).gain <= rough.gain * (1 + rough.gap + 1e-12)


def test_the_textbook_model_agrees():
    frame = people(300)
    most, groups = round(70 * frame.cost.mean()), list(frame.groupby("group").indices.values())
    delta = textbook.differentials(frame.benefit.to_numpy(), frame.base.to_numpy(), 0.7)
    model = textbook.textbook_model(
        delta, (75, 75), [(groups, 0.04)], [(frame.index, frame.cost, most)]
    )
    ours = fairopt.solve(
        problem(frame, parity=[dp(0.04)], constraints=[Limit(sum="cost", max=most)])
    )
    assert ours.gain == pytest.approx(delta[textbook.solve(model)].sum(), rel=1e-6)


def test_a_best_answer_far_from_the_lps():
    """Exact parity between 80 and 120 people moves in steps of 5; 79 and 121, all or nobody."""
    for sizes, select, places in (((80, 120), {"max": 99}, 95), ((79, 121), {"min": 1}, 200)):
        frame = people(200).assign(group=np.repeat(["a", "b"], sizes))
        frame["benefit"] -= 0.9 * (places == 200)
        reduced, _ = assert_agree(problem(frame, alpha=0, select=select, parity=[dp(0)]))
        assert len(reduced.selected) == places


def test_a_tiny_group_moves_everyone():
    frame = people(900)
    frame.loc[:2, "group"] = "tiny"
    reduced, _ = assert_agree(problem(frame, select={"max": 500}, parity=[dp(0.01)]))
    assert reduced.by_group.selected["tiny"] == 1


def test_a_core_that_is_infeasible_while_the_problem_is_not():
    """Costs are even but for the worst candidate's, and the total must be odd."""
    frame = people(600).assign(cost=lambda f: 2 * (1 + f.index % 5))
    frame.loc[0, ["benefit", "cost"]] = 1e-3, 5
    reduced, _ = assert_agree(problem(frame, constraints=[Limit(sum="cost", min=801, max=801)]))
    assert 0 in reduced.selected


def test_the_proof_does_not_depend_on_the_first_guess(monkeypatch):
    frame = people(2000)
    parity = problem(frame, parity=[dp(0.02)])
    budget = parity.replace(constraints=[Limit(sum="cost", max=round(480 * frame.cost.mean()))])
    expected = [fairopt.solve(p) for p in (parity, budget)]
    monkeypatch.setattr(counting, "guess_counts", lambda sub, ordered: 0 * ordered.sizes)
    monkeypatch.setattr(tuning, "CORE_SIZE", 4)
    assert list(fairopt.solve(parity).selected) == list(expected[0].selected)
    assert fairopt.solve(budget).gain == pytest.approx(expected[1].gain, rel=1e-6)


def test_dwarfed_people_are_decided_on_merit():
    random = np.random.default_rng(0)
    small = pd.DataFrame(
        {"benefit": random.uniform(1, 2, 500), "cost": random.integers(1, 50, 500)}
    )
    giants = pd.DataFrame({"benefit": [9e14, 8e14, 7e14], "cost": 5000}, [500, 501, 502])
    keys = {"alpha": 0, "select": {}}
    alone = fairopt.solve(Problem(small, constraints=[Limit(sum="cost", max=2000)], **keys))
    both = fairopt.solve(
        Problem(pd.concat([small, giants]), constraints=[Limit(sum="cost", max=12000)], **keys)
    )
    assert list(both.selected[-2:]) == [500, 501]
    assert small.benefit[both.selected[:-2]].sum() == pytest.approx(alone.gain, rel=2e-6)


def test_a_large_problem_has_no_better_swap():
    frame = people(100_000, groups=5)
    table = fairopt.solve(problem(frame, parity=[dp(0.02)])).table
    rates = table.groupby("group").selected.mean()
    assert rates.max() - rates.min() <= 0.02
    for _, group in table.groupby("group"):
        assert group.differential[group.selected].min() >= group.differential[~group.selected].max()


def test_ctrl_c_gives_the_best_checked_selection(hard):
    updates = []

    def interrupt(update):
        updates.append(update)
        if update.gain and len(updates) > 3:
            raise KeyboardInterrupt

    result = fairopt.solve(hard, progress=interrupt)
    assert result.status == "stopped" and not result.broken
    assert (
        0
        < updates[-1].gain
        <= result.gain
        < result.gain * (1 + result.gap)
        <= updates[-1].bound + 1e-6
    )


def test_the_gap_of_a_stopped_solve_is_true(hard):
    stopped, loose = fairopt.solve(hard, time_limit=1.5), fairopt.solve(hard, gap=0.05)
    assert (stopped.status, loose.status) == ("stopped", "optimal")
    assert (
        stopped.gain * (1 + stopped.gap) >= loose.gain
        and loose.gain * (1 + loose.gap) >= stopped.gain
    )


def test_stopping_with_nothing_is_not_infeasibility(talk):
    with pytest.raises(fairopt.StoppedError, match="there may be one"):
        fairopt.solve(talk.replace(alpha=2), time_limit=0)


def test_solving_from_several_threads():
    problems = [problem(people(1000, seed), parity=[dp(0.02)]) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = [list(result.selected) for result in pool.map(fairopt.solve, problems)]
    assert together == [list(fairopt.solve(p).selected) for p in problems]


def test_a_benefit_exactly_at_the_cap():
    frame = pd.DataFrame(
        {"benefit": [9090000] + [909] * 59, "cost": [1000] + [2, 3, 4] * 19 + [5, 6]}
    )
    capped = Problem(frame, select=20, alpha=0, constraints=[Limit(sum="cost", max=100)])
    assert fairopt.solve(capped).gain == 20 * 909


@pytest.mark.parametrize("seed", [7, 9])
def test_the_bound_shown_never_falls_below_the_optimum(seed, monkeypatch):
    monkeypatch.setattr(tuning, "PROGRESS_INTERVAL", 0)
    frame, updates = people(150, seed, groups=2), []
    rules = {
        "parity": Parity("predictive_parity", tolerance=0.01),
        "constraints": Limit(sum="cost", max=36 * frame.cost.mean()),
    }
    result = fairopt.solve(problem(frame, **rules), progress=updates.append)
    assert min(update.bound for update in updates) >= result.gain * (1 - 1e-9)


def test_a_proof_that_falls_short_gives_way_to_an_exact_one(monkeypatch):
    frame = people(400)
    budget = problem(frame, constraints=[Limit(sum="cost", max=round(90 * frame.cost.mean()))])
    usual = fairopt.solve(budget)
    monkeypatch.setattr(ScaledValues, "tolerance", lambda *_: 5.0)
    result = fairopt.solve(budget)
    assert result.exact and not usual.exact and result.gain >= usual.gain


@pytest.mark.parametrize(
    "limits, status",
    [
        ({"seconds": 0}, "time_limit"),
        ({"work": 1e5}, "work_limit"),
        ({"first_feasible": True}, "first_feasible"),
    ],
)
def test_the_answer_says_why_it_stopped(hard, limits, status):
    assert optimize(hard.program, Limits(**limits)).status == status


def test_any_linear_objective_and_its_prices():
    """With one budget and any number of places, the price is the marginal ratio."""
    frame = people(2000)
    most, weight = frame.cost.sum() // 3, frame.age.to_numpy(float)
    program = Problem(frame, select={}, alpha=2, constraints=Limit(sum="cost", max=most)).program
    status, solution = optimize(replace(program, objective=Linear(weight)))
    by_ratio = frame.assign(ratio=frame.age / frame.cost).sort_values("ratio", ascending=False)
    fits = by_ratio.cost.cumsum() <= most
    assert status == "optimal" and 0 <= weight @ solution.selection - by_ratio.age[fits].sum() < 60
    _, (of_a_cent,) = solution.prices.duals.values()
    price = 100 * of_a_cent * math.exp(solution.prices.log_unit)
    assert price == pytest.approx(by_ratio.ratio[~fits].iloc[0], rel=1e-3)


def test_a_selection_that_breaks_a_rule_is_never_an_answer(monkeypatch):
    problem = fairopt.Problem(people(60), select=15, alpha=1, group="group", parity=[dp(0.1)])
    ranked = fairopt.greedy(problem)
    assert ranked.broken
    monkeypatch.setattr(
        "fairopt.solving.optimize._search", lambda *_: Solution(ranked.selection.copy())
    )
    with pytest.raises(fairopt.StoppedError, match="breaks demographic_parity"):
        fairopt.solve(problem)


@pytest.mark.parametrize("constraints", [[], fairopt.Limit(sum="cost", max=90_000)])
def test_a_solve_frees_its_arrays_without_the_garbage_collector(constraints):
    keys = {"select": 125, "alpha": 0.7, "group": "group", "parity": dp(0.02)}
    program = fairopt.Problem(people(500), constraints=constraints, **keys).program
    alive = weakref.ref(program)
    gc.disable()
    try:
        assert optimize(program).status == "optimal"
        del program
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "alpha, gap", [(1, "(gap 0)"), (math.inf, "(gap 0 in the lowest utility)")]
)
def test_a_stopped_list_says_what_its_gap_covers(talk, alpha, gap):
    stopped = replace(fairopt.solve(talk.replace(alpha=alpha)), status="stopped")
    assert stopped.headline().startswith(f"Stopped before a proof {gap}:")


def test_counts_that_meet_the_rules_start_the_next_search(monkeypatch):
    starts, first_stage = [], Refinement.first_stage
    monkeypatch.setattr(counting, "guess_counts", lambda sub, ordered: 0 * ordered.sizes)
    monkeypatch.setattr(
        Refinement, "first_stage", lambda *a: starts.append(a[2]) or first_stage(*a)
    )
    fairopt.solve(problem(people(2000), parity=[dp(0.02)]))
    assert starts[0] is None and starts[1] is not None


def test_a_proof_that_falls_short_of_the_gap_is_not_called_optimal(monkeypatch):
    def short(sub):
        return search_every_scale(sub)._replace(gap=0.01)

    monkeypatch.setattr("fairopt.solving.optimize.search_every_scale", short)
    budget = {"sum": "cost", "max": 3000}
    result = fairopt.solve(fairopt.Problem(people(20), select=5, alpha=1, constraints=budget))
    assert (result.status, result.gap) == ("stopped", 0.01)
