"""Giants hide neither the gain nor the other people, whether or not they can be selected."""

import numpy as np
import pandas as pd
import pytest
from support import people

import fairopt
from fairopt import Limit, Parity, Problem

PLACES = 15


def ordinary(seed, **keys):
    frame = people(70, seed, groups=2, unit=1e4)
    budget = Limit(sum="cost", max=round(0.65 * PLACES * frame.cost.mean()))
    return frame, {"alpha": 8, "constraints": [budget], "qualified": "qualified", **keys}


def with_giants(frame, bases, cost, **cells):
    giants = frame.head(len(bases)).assign(base=bases, cost=cost, **cells)
    return pd.concat([frame, giants], ignore_index=True)


@pytest.mark.parametrize("harm", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_giants_whom_no_list_can_take_change_nothing(seed, harm):
    """Each fits the budget, but leaves too little for the other places."""
    frame, keys = ordinary(seed, select=PLACES)
    expected = fairopt.solve(Problem(frame, **keys), gap=0)
    frame = with_giants(frame, [1, 30, 400], keys["constraints"][0].max - 1)
    if harm:  # a list could pair it with a giant, so that no bound rules those out
        frame = with_giants(frame, [2.0], 1, benefit=-1.5)
    result = fairopt.solve(Problem(frame, **keys))
    assert result.status == "optimal" and result.gap <= 1e-6
    assert result.gain >= expected.gain * (1 - result.gap)
    assert result.exact == harm


@pytest.mark.parametrize("seed", range(3))
def test_the_others_are_decided_over_every_parity_level(seed):
    """One giant is selected, and one cannot be, so that the gap exceeds all other values."""
    rule = Parity("predictive_parity", tolerance=0.03, by="sex")
    frame, keys = ordinary(seed, select=PLACES, parity=rule)
    frame = with_giants(frame, [1, 1.5], [100, 1e6])
    problem = Problem(frame, **keys)
    expected = fairopt.solve(problem.replace(include=[70], exclude=[71]), gap=0)
    assert fairopt.audit(problem, fairopt.solve(problem.replace(parity=[]))).broken
    assert fairopt.solve(problem).selected.equals(expected.selected)


def test_a_gap_that_floats_cannot_prove_gives_the_exact_optimum():
    frame, keys = ordinary(0, select=PLACES)
    problem = Problem(frame, **keys)
    rough, fine = (fairopt.solve(problem, gap=gap) for gap in (1e-6, 1e-14))
    assert rough.gap > 0 and not rough.exact
    assert (fine.status, fine.gap, fine.exact) == ("optimal", 0, True)
    assert np.array_equal(fine.selection, fairopt.solve(problem, gap=0, reduce=False).selection)


def test_dwarfs_who_gain_nothing_need_no_unit_of_their_own():
    frame, keys = ordinary(0, select=PLACES, alpha=100)
    frame = frame.assign(benefit=frame.benefit.where(frame.index % 7 == 0, 0))
    result = fairopt.solve(problem := Problem(frame, **keys))
    assert result.gain == pytest.approx(fairopt.solve(problem, gap=0).gain, rel=1e-6, abs=0)
