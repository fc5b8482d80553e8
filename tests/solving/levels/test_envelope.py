"""An envelope admits every selection that meets its band within the interval."""

from fractions import Fraction

import numpy as np
import pytest
from support import people, selections

from fairopt import Parity, Problem
from fairopt.rules.tally import Pick
from fairopt.solving.levels.envelope import Interval, envelope


def admits(families, x, level):
    """Whether the rows hold at one value of L. The lattice rows hold for any selection."""
    pick = Pick(np.flatnonzero(x))
    for rows in families:
        if not (rows.link and rows.link.unknowns.integer.any()):
            value = rows.activity(pick)[0] + (
                rows.link.tally.weight.values * level if rows.link else 0
            )
            if (np.minimum(value - rows.bounds[0], rows.bounds[1] - value) < -1e-9).any():
                return False
    return True


@pytest.mark.parametrize("against", ["groups", "overall"])
@pytest.mark.parametrize("form", [{"tolerance": 0.2}, {"ratio": 0.7}])
@pytest.mark.parametrize("metric", ["predictive_parity", "true_positive_among_correct", "accuracy"])
def test_nothing_valid_is_cut_off_and_a_point_is_exact(metric, form, against):
    free = Problem(people(8, 1), select={"min": 3, "max": 5}, alpha=0, qualified="chance")
    (band,) = free.replace(parity=Parity(metric, by="sex", against=against, **form)).program.bands
    every, seen = selections(free), set()
    needs = [band.levels(Pick(np.flatnonzero(x))) for x in every]
    point = next(need[0] for need in needs if need and 0 <= need[0] <= need[1])
    for interval in (Interval(point, point), Interval(point / 2, (point + Fraction(1)) / 2)):
        families = list(envelope(band, interval, every[7]))
        for x, need in zip(every, needs):
            least, most = (
                (max(need[0], interval.low), min(need[1], interval.high)) if need else (1, 0)
            )
            if least <= most:
                assert admits(families, x, float(least)) and admits(families, x, float(most))
            elif need and interval.low == interval.high:
                assert not admits(families, x, float(point))
            seen.add(least <= most)
    assert seen == {True, False}
