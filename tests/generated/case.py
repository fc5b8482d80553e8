"""One generated instance with fairopt's answer to it, which every check starts from."""

from functools import cached_property

import numpy as np
import pandas as pd

import fairopt
from generated.reference import Reference

SECONDS = 2  # a few instances are hard; a check then holds the stopped list to its gap, or ends


def problem_of(instance):
    return fairopt.Problem(instance.frame, **instance.keywords)


def outcome(result):
    """Each selected id, as text, with its offer."""
    offers = [None] * len(result.selected) if result.offers is None else result.offers.astype(str)
    return dict(zip(result.selected.astype(str), offers))


class Case:
    """`note` records that something was tried, so that a run can show what it never reached."""

    def __init__(self, instance, folder):
        self.instance, self.folder, self.seen = instance, folder, set()
        self.random = np.random.default_rng([instance.seed, 1])
        self.reference, self.note = Reference(instance), self.seen.add

    @cached_property
    def problem(self):
        return problem_of(self.instance)

    @cached_property
    def answer(self):
        """A Result, or the InfeasibleError."""
        try:
            return fairopt.solve(self.problem, time_limit=SECONDS)
        except fairopt.InfeasibleError as error:
            return error

    @property
    def proven(self):
        return isinstance(self.answer, fairopt.Result) and self.answer.status == "optimal"

    def chosen(self, result):
        """A result's list as a mask over the reference's rows."""
        rows, given = self.reference.rows, outcome(result)
        if result.offers is None:
            return rows.id.astype(str).isin(list(given)).to_numpy()
        return pd.MultiIndex.from_frame(rows[["id", "award"]].astype(str)).isin(list(given.items()))

    def one_of(self, *options):
        return options[self.random.integers(len(options))]
