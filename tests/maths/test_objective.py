"""Comparing selections and rates, against 400 digits."""

import itertools
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
import pytest

import fairopt
from fairopt.maths.disparity import GAP, RATIO


@pytest.mark.parametrize("alpha", oracle.ALPHAS)
def test_compare_is_exact(alpha):
    frame = pd.DataFrame(
        {"benefit": [0.1, 0.2, 0.3, 1, 3, 1 + 1e-15], "base": [1, 1.1, 1, 1, 3, 1]}
    )
    objective = fairopt.Problem(frame, select={}, alpha=alpha).objective
    sets = [{0, 1}, {2}, {3}, {4}, {5}, {2, 3}, {0, 1, 5}]
    for one, other in itertools.permutations(sets, 2):
        mine, theirs = (oracle.welfare(frame, chosen, alpha) for chosen in (one, other))
        expected = 0 if oracle.same(mine, theirs) else 1 if mine > theirs else -1
        masks = (np.isin(np.arange(6), list(chosen)) for chosen in (one, other))
        assert objective.compare(*masks) == expected


@pytest.mark.parametrize("disparity, bound", [(GAP, Fraction(1, 5)), (RATIO, Fraction(3, 5))])
def test_a_band_has_a_level_just_when_the_disparity_is_within_bounds(disparity, bound):
    low_edge, high_edge = disparity.band(bound, around=False)
    for low, high in itertools.combinations_with_replacement([Fraction(k, 5) for k in range(6)], 2):
        fits = high_edge.level_for(high) <= low_edge.level_for(low)
        assert fits == (disparity.slack(disparity.between(low, high), bound) >= 0)


def test_the_rule_and_the_audit_agree_that_zero_rates_are_equal(talk):
    problem = talk.replace(select=0, parity={"metric": "selection_rate", "ratio": 0.8})
    audit = fairopt.audit(problem, [])
    assert audit.gaps.ratio["selection_rate"] == audit.checks.value.iloc[1] == 1


@pytest.mark.parametrize("alpha", [0, 2])
def test_nothing_adds_up_to_nothing_in_its_own_unit(alpha):
    frame = pd.DataFrame({"benefit": [0, 0], "base": 1})
    objective = fairopt.Problem(frame, select=1, alpha=alpha).objective
    assert objective.gain(np.array([True, False]), objective.log_size.max()) == 0
