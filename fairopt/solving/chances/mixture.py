"""A lottery as the search holds it: plans, and the chance that each is drawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairopt.maths.numbers import Floats, Ints
from fairopt.solving.highs.growing import GrowingProgram, NoOptimum
from fairopt.solving.monitor import Limits

NO_WEIGHT = 1e-11  # a smaller one is only the rounding of a linear program


class Mixture(NamedTuple):
    """`plans` has a row a plan, with its chance for each choice.

    A list is a plan of zeros and ones. In any other plan, the chances within each cell add up to a
    whole number of places, and any people of that cell may take them. Every plan meets every rule.
    """

    plans: Any
    weights: Floats

    @classmethod
    def of_lists(cls, lists: Sequence[Ints], weights: Floats, choices: int) -> Mixture:
        return cls(matrix_of(lists, choices), weights)

    @property
    def chances(self) -> Floats:
        return self.weights @ self.plans

    def without_unused(self) -> Mixture:
        used = np.flatnonzero(self.weights > NO_WEIGHT)
        return Mixture(self.plans[used], self.weights[used] / self.weights[used].sum())

    def joined(self, other: Mixture) -> Mixture:
        """With the plans of another, which get no weight."""
        plans = sparse.vstack([self.plans, other.plans], "csr")
        return Mixture(plans, np.append(self.weights, 0 * other.weights))


def nearest_weights(points: Floats, mean: Floats, near: Floats, limits: Limits) -> Floats | None:
    """Weights that give some points this mean, and keep all that they can of those `near`."""
    offsets = (points - mean)[:, abs(points - mean).max(axis=0) > NO_WEIGHT]
    matrix, sums = np.vstack([offsets.T, np.ones(len(near))]), np.append(0 * offsets[0], 1)
    program = GrowingProgram(limits)
    program.add_rows(sums, sums)
    kept, added = program.add_columns(matrix, near), program.add_columns(matrix, 1)
    program.set_gains(kept, 1)
    try:
        values = program.solve().values
    except NoOptimum:
        return None
    return values[kept] + values[added]


def members(group: Ints, weight: Floats | None = None) -> Any:
    """A matrix with a row for each group, which adds up its members."""
    weight = np.ones(len(group)) if weight is None else weight
    shape = group.max(initial=-1) + 1, len(group)
    return sparse.csr_array((weight, (group, np.arange(len(group)))), shape)


def matrix_of(rows: Sequence[Any], columns: int, values: Sequence[Any] | None = None) -> Any:
    """A sparse matrix, from the columns that each row has. Their `values` are 1 by default."""
    column = np.concatenate([[], *rows]).astype(np.intp)
    data = np.ones(len(column)) if values is None else np.concatenate([[], *values])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((data, column, starts), (len(rows), columns)).sorted_indices()
