"""Who is tied, and what decided each outcome, against enumeration."""

import hashlib
import math
from functools import cache

import numpy as np
import oracle
import pandas as pd
import pytest
from support import dp, people

import fairopt
from fairopt import Limit, Parity, Problem

N = 9


def programme(seed):
    """A small problem with many equals, and a test for each of its rules."""
    random = np.random.default_rng(seed)
    frame = people(N, seed, groups=2).assign(
        benefit=random.integers(seed % 2, 4, N) * 1.0,
        base=random.integers(1, 3, N) * 1.0,
        cost=random.integers(1, 6, N),
    )
    most, (a, b) = int(frame.cost.sum() * 0.42), map(int, random.choice(N, 2, replace=False))
    homes = frame.household.to_numpy()
    every = {
        "dp": (dp(0.3, name="dp"), oracle.parity(frame, "selection_rate", tolerance=0.3)),
        "ppv": (
            Parity("predictive_parity", tolerance=0.25, by="sex", name="ppv"),
            oracle.parity(frame, "predictive_parity", "sex", 0.25),
        ),
        "budget": (Limit(name="budget", sum="cost", max=most), oracle.budget(frame.cost, most)),
        "homes": (
            Limit(name="homes", per="household", max=2),
            lambda s: np.bincount(homes[list(s)], minlength=1).max() <= 2,
        ),
        "include": (None, lambda s: a in s),
        "exclude": (None, lambda s: b not in s),
    }
    rules = {name: rule for name, rule in every.items() if random.random() < 0.4}
    specs = [spec for spec, _ in rules.values()]
    sizes = [4] if seed % 3 else [2, 3, 4, 5]
    problem = Problem(
        frame,
        select={"min": sizes[0], "max": sizes[-1]},
        alpha=[0, 0, 1, 2, math.inf][seed % 5],
        group="group",
        qualified="qualified",
        parity=[spec for spec in specs if isinstance(spec, Parity)],
        constraints=[spec for spec in specs if isinstance(spec, Limit)],
        include=[a] * ("include" in rules),
        exclude=[b] * ("exclude" in rules),
    )
    return frame, problem, sizes, {name: cache(test) for name, (_, test) in rules.items()}


def drawn(frame, problem, sizes, tests):
    """The optimum with the lowest sum of tickets, and all the optima."""
    optima = oracle.optima(frame, problem.alpha, oracle.feasible(N, sizes, *tests))
    tickets = [hashlib.sha256(f"{problem.seed}:{i}".encode()).digest()[:8] for i in range(N)]
    return min(optima, key=lambda s: sum(int.from_bytes(tickets[i]) for i in s)), optima


@pytest.mark.parametrize("seeds", np.arange(30).reshape(2, -1).tolist(), ids=lambda s: str(s[0]))
def test_ties_and_reasons(seeds):
    verdicts = set()
    for seed in seeds:
        frame, problem, sizes, tests = programme(seed)
        if not oracle.feasible(N, sizes, *tests.values()):
            continue
        chosen, optima = drawn(frame, problem, sizes, tests.values())
        for reduce in (True, False):
            result = fairopt.solve(problem, reduce=reduce)
            assert set(result.selected) == chosen
            assert set(result.ties.index) == oracle.tied(optima) and result.ties_complete
        ranking, free = drawn(frame, problem, sizes, [tests[k] for k in tests if k == "exclude"])
        assert "exclude" in tests or set(fairopt.greedy(problem).ties.index) == oracle.tied(free)
        without = {
            name: drawn(frame, problem, sizes, [tests[k] for k in tests if k != name])[0]
            for name in tests.keys() - {"exclude"}
        }
        for person in range(seed % 3, N, 3):
            why = fairopt.explain(problem, person)
            rules = {name for name, other in without.items() if person in chosen ^ other}
            if person in problem.exclude:
                assert (why.decided_by, why.rule, why.rank) == ("rule", "exclude", None)
            elif person in oracle.tied(optima):
                assert why.decided_by == "lottery"
            elif rules:
                assert why.decided_by == "rule" and set(why.rule.split("; ")) == rules
            else:
                as_given = why.rank <= len(chosen)
                agree = (person in chosen) == (person in ranking) == as_given
                assert why.decided_by == ("merit" if agree else "rule")
            verdicts.add(why.decided_by)
    assert verdicts == {"merit", "rule", "lottery"}


def test_rules_that_decide_only_together():
    frame = pd.DataFrame({"benefit": [3, 2], "cost": [9, 1], "hours": [9, 1]})
    limits = [Limit(name=column, sum=column, max=5) for column in ("cost", "hours")]
    why = fairopt.explain(Problem(frame, select=1, alpha=0, constraints=limits), 0)
    assert why.decided_by == "rule" and "The rules together decided: cost; hours." in str(why)


def test_the_excluded_take_no_rank():
    problem = Problem(pd.DataFrame({"benefit": [3, 2, 1]}), select=1, alpha=0, exclude=[0])
    assert fairopt.solve(problem).table["rank"].tolist() == [pd.NA, 1, 2]
    assert "rank 1 of 2" in str(why := fairopt.explain(problem, 1)) and why.decided_by == "merit"


@pytest.mark.parametrize("budget", [None, 3.2, 2.2])
def test_ties_among_many_against_one_solve_for_each_person(budget):
    random = np.random.default_rng(1)
    frame = people(60).assign(benefit=random.integers(1, 6, 60), cost=random.integers(1, 7, 60))
    limits = [Limit(sum="cost", max=20 * budget)] if budget else []
    problem = Problem(frame, select=20, alpha=0, group="group", parity=dp(0.1), constraints=limits)
    result = fairopt.solve(problem)
    reversals = (
        problem.replace(**{"exclude" if person in result.selected else "include": [person]})
        for person in frame.index
    )
    truly = {i for i, other in enumerate(reversals) if fairopt.solve(other).gain == result.gain}
    assert set(result.ties.index) == truly != set() and result.ties_complete


def test_an_unfinished_search_for_ties_says_so():
    frame = people(200)
    budget = Limit(sum="cost", max=45 * frame.cost.mean())
    result = fairopt.solve(Problem(frame, select=50, alpha=1, constraints=budget))
    assert not result.ties_complete and "No tie was found, but there may be" in str(result)
