"""Leximin by runs, against enumeration and against refinement of the whole model."""

import math
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from support import dp, people, subproblem

import fairopt
from fairopt import Limit, Problem, tuning
from fairopt.solving.reduction.leximin import Narrowing, solve_leximin


def candidates(n, seed):
    """Bases that are distinct or tied, some harm, and utilities that meet other people's bases."""
    random, frame = np.random.default_rng(seed), people(n, seed, groups=2)
    frame["home"] = random.integers(n, size=n)
    if seed % 2:
        frame = frame.assign(
            base=random.integers(1, 2 + n // 2, n), benefit=random.integers(-1, 4, n)
        )
    return frame


@pytest.fixture(autouse=True)
def narrow_to_the_end(monkeypatch):
    monkeypatch.setattr(tuning, "LEXIMIN_CORE", 1)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 7])
def test_against_enumeration(seed):
    frame = candidates(11, seed)
    most, homes = round(3.7 * frame.cost.mean()), frame.home.to_numpy()
    tests = oracle.budget(frame.cost, most), lambda s: len(set(homes[list(s)])) == len(s)
    limits = [Limit(sum="cost", max=most), Limit(per="home", max=1)]
    problem = Problem(frame, select=4, alpha=math.inf, constraints=limits)
    optima = oracle.optima(frame, math.inf, oracle.feasible(11, [4], *tests))
    result = fairopt.solve(problem)
    assert set(result.selected) in optima and set(result.ties.index) == oracle.tied(optima)
    assert fairopt.greedy(problem).broken


@pytest.mark.parametrize("seed", range(4))
def test_with_offers_and_parity(seed):
    frame = (
        candidates(24, seed)
        .rename_axis("id")
        .reset_index()
        .merge(pd.DataFrame({"size": [1, 2]}), how="cross")
    )
    frame = frame.assign(benefit=frame.benefit * frame["size"], cost=frame.cost * frame["size"])
    keys = {"group": "group", "parity": dp(0.15), "constraints": Limit(sum="cost", max=7000)}
    problem = Problem(frame, offer="size", select={"max": 9}, alpha=math.inf, **keys)
    assert fairopt.solve(problem).offers.equals(fairopt.solve(problem, reduce=False).offers)
    assert fairopt.greedy(problem).broken


def test_narrowing_ends_once_an_incumbent_is_better():
    frame = candidates(40, 0)
    loose = Problem(frame, select=12, alpha=math.inf, constraints=Limit(sum="cost", max=9000))
    tight = loose.replace(constraints=Limit(sum="cost", max=6000))
    better, own = (fairopt.solve(problem).selection for problem in (loose, tight))
    assert Narrowing(replace(subproblem(tight), incumbent=better)).run() is None
    assert (solve_leximin(replace(subproblem(tight), incumbent=own)).selection == own).all()
