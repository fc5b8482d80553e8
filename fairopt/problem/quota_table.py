"""Each bound of the limits, beside what a list reaches or a lottery can expect."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairopt.problem.problem import Problem
from fairopt.rules.bounds import LimitRule
from fairopt.rules.tally import Pick

AS_A_SHARE = ", as a share"
MOST_PARTS = 60  # a limit on more, such as one on households, is not set out part by part


def limits_in_the_table(problem: Problem) -> list[LimitRule]:
    return [r for r in problem.rules if isinstance(r, LimitRule) and r.total.size <= MOST_PARTS]


def by_label(problem: Problem) -> list[LimitRule]:
    """The limits in the table that have several bounds by label, which no sentence holds well."""
    return [
        r for r in limits_in_the_table(problem) if sum(b.label is not None for b in r.bounds) > 1
    ]


def quota_table(problem: Problem, pick: Pick, title: str) -> pd.DataFrame:
    """A row for each label of each limit, with its `min`, its `max`, and its value as `title`."""
    rows = [row for rule in limits_in_the_table(problem) for row in _rows(rule, pick)]
    table = pd.DataFrame(rows, columns=["rule", "label", "min", "max", title])
    return table.set_index(["rule", "label"])


def _rows(rule: LimitRule, pick: Pick) -> Iterator[tuple[str, str, float, float, float]]:
    labels = rule.labels.text if rule.labels else ["all"]
    for divisor in dict.fromkeys(bound.divisor for bound in rule.bounds):
        ends = {"min": np.full(len(labels), np.nan), "max": np.full(len(labels), np.nan)}
        for bound in (bound for bound in rule.bounds if bound.divisor is divisor):
            ends[bound.end][slice(None) if bound.sums is None else bound.sums] = float(bound.value)
        name = rule.name + AS_A_SHARE * (divisor is not None and rule.limit.mean is None)
        for label, least, most, value in zip(labels, *ends.values(), rule.values(pick, divisor)):
            if not np.isnan([least, most]).all():
                yield name, label, least, most, value
