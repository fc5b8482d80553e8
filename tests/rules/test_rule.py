"""What every kind of rule promises the solver."""

import itertools

import numpy as np
import pytest
from support import dp, people, selections

from fairopt import Limit, Parity, Problem
from fairopt.rules.tally import Pick

RULES = [
    {"constraints": Limit(sum="cost", min=2500, max=3200)},
    {"constraints": Limit(per="household", max=2)},
    {"constraints": Limit(mean="age", per="sex", min=33)},
    {"constraints": Limit(sum="cost", per="sex", max="60%")},
    {"constraints": lambda x, _: [x[0] + x[1] <= x[2], x[2] + x[3] <= 1]},
    {"parity": dp(0.3, by="sex")},
    {"parity": Parity("predictive_parity", tolerance=0.3, by="sex")},
]


@pytest.mark.parametrize("keys", RULES)
def test_a_swap_that_a_rule_allows_keeps_to_it(keys):
    problem = Problem(people(8), select=4, alpha=0, qualified="qualified", **keys)
    (rule,), valid = problem.side_rules, {tuple(x) for x in selections(problem)}
    verdicts = set()
    for x in map(np.array, valid):
        pairs = np.array(list(itertools.product(np.flatnonzero(x), np.flatnonzero(~x))))
        for pair, allowed in zip(pairs, rule.allows(Pick(np.flatnonzero(x)), *pairs.T)):
            holds = tuple(x ^ np.isin(np.arange(8), pair)) in valid
            assert holds or not allowed
            verdicts.add(bool(allowed))
    assert verdicts == {True, False}
