"""Draws vary as names from a hat do. Each figure is an exact sum over the lottery."""

import itertools

import numpy as np
import pandas as pd
import pytest
from draws import together
from support import INSTANCES, dp, people

import fairopt


def spread(both, inside):
    """The variance of a set's places, over that of independent draws."""
    chances = both.diagonal()[inside]
    return (both[np.ix_(inside, inside)].sum() - chances.sum() ** 2) / (chances @ (1 - chances))


def assert_no_two_are_bound(found, both):
    assert both.diagonal() == pytest.approx(found.chances.to_numpy(), abs=1e-9)
    sharing = np.flatnonzero(found.chances.between(0.05, 0.95))
    apart = both.diagonal() + both.diagonal()[:, None] - 2 * both + np.eye(len(both))
    assert len(sharing) > 5 and apart[np.ix_(sharing, sharing)].min() > 0.01


@pytest.mark.parametrize("weights", [[1, 2, 3, 4, 5, 6], [1, 1, 1, 2, 2, 3]])
def test_no_set_at_all_varies_more_in_a_hat(weights):
    problem = fairopt.Problem(pd.DataFrame({"benefit": weights}), base=0, alpha=0.5, select=3)
    assert_no_two_are_bound(found := fairopt.lottery(problem), both := together(found))
    sets = (list(s) for size in range(1, 6) for s in itertools.combinations(range(6), size))
    assert max(spread(both, inside) for inside in sets) <= 1 + 1e-9


def test_a_school_s_two_classes_share_every_draw():
    frame = pd.DataFrame({"benefit": [2] * 100 + [1] * 200})
    found = fairopt.lottery(fairopt.Problem(frame, base=0, alpha=0.5, select=60))
    places = [(found.draw(seed).selected < 100).sum() for seed in range(300)]
    independent = 100 * 0.3 * 0.7
    assert np.mean(places) == pytest.approx(30, abs=0.6) and 3 < np.var(places) < independent


def budget_and_parity():
    frame = people(300, 4)
    budget = {"sum": "cost", "max": round(70 * frame.cost.mean(), 2)}
    keys = {"alpha": 1, "group": "group", "parity": [dp(0.1)], "constraints": [budget]}
    return fairopt.Problem(frame, select=75, **keys)


@pytest.mark.parametrize(
    "make", [budget_and_parity, lambda: fairopt.load(INSTANCES / "panel.yaml")]
)
def test_bands_and_unused_labels_vary_no_more_under_rules(make):
    found = fairopt.lottery(make())
    assert_no_two_are_bound(found, both := together(found))
    sharing = np.flatnonzero(found.chances.between(0, 1, "neither"))
    by_chance = sharing[np.argsort(found.chances.to_numpy()[sharing])]
    unused = np.random.default_rng(0).permutation(sharing)
    for order in (by_chance, sharing, unused):
        assert max(spread(both, part) for part in np.array_split(order, 3)) <= 1


def test_each_group_s_least_and_most_places_are_those_of_the_draws():
    frame = pd.DataFrame({"benefit": [90, 1, 2, 3, 1, 2], "group": list("aaabbc")})
    found = fairopt.lottery(fairopt.Problem(frame, base=0, alpha=0.5, select=3, group="group"))
    places = pd.DataFrame([found.draw(seed).by_group.selected for seed in range(150)])
    assert found.by_group.least_places.tolist() == places.min().tolist() == [1, 0, 0]
    assert found.by_group.most_places.tolist() == places.max().tolist() == [3, 2, 1]
