"""Where values span many decades, fix at once the columns that many stages would fix in turn."""

import math

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, marking
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.terms import Terms

# A column is worth between a half and 1.5 times its largest term, so one whose largest term is
# over three times those of all that a solution misses is worth more than they are.
OUTWEIGHS = math.log(3.01)


def fix_obvious(model: ExactModel, terms: Terms) -> Floats | None:
    """A solution that agrees with what was fixed; None if the model has none."""
    log_size, sign = _largest_terms(model, terms)
    rank = np.unique_inverse(log_size)[1]
    in_order = sign * np.exp(tuning.STAGE_RANGE * (rank / rank.max(initial=1) - 1))
    if (best := model.maximize(tuning.COST_SCALE * in_order)) is None:
        return None
    x = best.values
    missed = np.where(sign > 0, model.upper - x, x - model.lower) * (sign != 0)
    regret = np.logaddexp.reduce(log_size[missed > 0] + np.log(missed[missed > 0]), initial=-np.inf)
    model.fix((missed == 0) & (sign != 0) & (log_size > regret + OUTWEIGHS), x)
    _fix_out_of_reach(model, x, missed, sign, log_size)
    return x


def _largest_terms(model: ExactModel, terms: Terms) -> tuple[Floats, Floats]:
    """For each column, the log of its largest live term, and the direction that gains."""
    entries = np.flatnonzero(terms.live[terms.term])
    entries = entries[np.argsort(terms.log_size[terms.term[entries]])]  # the last written wins
    log_size, sign = np.full(len(model.x), -np.inf), np.zeros(len(model.x))
    log_size[terms.column[entries]] = terms.log_size[terms.term[entries]]
    sign[terms.column[entries]] = terms.weight[entries]
    return log_size, sign * (model.lower < model.upper)


def _fix_out_of_reach(
    model: ExactModel, x: Floats, missed: Floats, sign: Floats, log_size: Floats
) -> None:
    """Fix the largest missed columns, a batch at a time, while no solution moves any of them."""
    left, batch = np.flatnonzero(missed), tuning.REACH_BATCH
    left = left[np.argsort(-log_size[left])]
    while len(left):
        tried = marking(left[:batch], len(x))
        one_more = (sign * tried) @ x + 0.5
        partly_taken = (missed != model.upper - model.lower)[tried].any()
        if partly_taken or model.relaxation(sign * tried, cutoff=one_more, target=one_more):
            return
        model.fix(tried, x)
        left, batch = left[batch:], 4 * batch
