"""All that a draw depends on, and what follows from it exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairopt import tuning
from fairopt.analyses.lotteries.roll import Roll
from fairopt.inputs.labels import Labels
from fairopt.maths.numbers import Floats, Ints, Mask, crossed
from fairopt.solving.chances.mixture import members

SURE = 1e-12  # a chance this near to 0 or 1 is only a sum's rounding


@dataclass(frozen=True, eq=False)
class Urn:
    """A draw takes one of the `lists`, fills each hat that it `uses`, and shuffles the `alike`.

    `lists` and `hats` are sparse matrices with a column for each entry of the roll. A hat gives its
    `places` to people whom no rule tells apart, with chances in proportion to their weights in it.
    `alike` has a number for each person on the roll, which those who are shuffled together share.
    """

    roll: Roll
    lists: Any
    weights: Floats
    hats: Any
    places: Ints
    uses: Any
    alike: Ints

    @cached_property
    def choice_chances(self) -> Floats:
        from_hats = (self.weights @ self.uses * self.places / self.hats.sum(axis=1)) @ self.hats
        twin = crossed(self.roll.entries.spread(self.alike), self.roll.offer)
        chances = np.bincount(twin, self.weights @ self.lists + from_hats)[twin]
        return _snapped(chances / np.bincount(twin)[twin])[self.roll.entry]

    @cached_property
    def person_chances(self) -> Floats:
        by_place = np.bincount(self.roll.entries.person, self.choice_chances[self.roll.choices])
        return _snapped(by_place)[self.roll.place]

    @property
    def by_lot(self) -> Mask:
        """The people whose outcome depends on the draw."""
        return self.roll.problem.choices.selected(self.choice_chances % 1 > 0)

    @cached_property
    def sets(self) -> list[Ints]:
        """Those of `alike` that have several people, as places on the roll."""
        several = np.flatnonzero(np.bincount(self.alike)[self.alike] > 1)
        several = several[np.argsort(self.alike[several], kind="stable")]
        found = np.split(several, np.flatnonzero(np.diff(self.alike[several])) + 1)
        return sorted(filter(len, found), key=lambda places: places[0])

    def examples(self) -> Iterator[Mask]:
        """For each list, a selection that no rule can tell from any other that it may give."""
        for number in range(len(self.weights)):
            drawn = (row(self.hats, hat)[: self.places[hat]] for hat in row(self.uses, number))
            entries = np.concatenate([row(self.lists, number), *drawn])
            yield self.roll.problem.selection(self.roll.choices[entries])

    def range_of_places(self, groups: Labels) -> tuple[Ints, Ints]:
        """The least and the most that a draw can give each group.

        Hats and sets of the alike are pools, of which any people may take the pool's places.
        """
        owners, group = members(self.roll.entries.person), members(groups.codes[self.roll.people])
        sets = members(self.alike)
        pools = sparse.vstack([sets, (self.hats > 0) @ owners.T])
        places = sparse.hstack([self.lists @ (sets @ owners).T, self.uses * self.places], "csc")
        parts = sparse.coo_array(pools @ group.T)  # the people of each group in each pool
        least, most = (places[:, parts.row] for _ in range(2))
        part = np.repeat(np.arange(parts.nnz), np.diff(most.indptr))
        least.data = np.maximum(least.data - (pools.sum(axis=1)[parts.row] - parts.data)[part], 0)
        most.data = np.minimum(most.data, parts.data[part])
        ends = np.zeros((2, len(self.weights), len(groups)), int)
        for end, taken in zip(ends, (least, most)):
            end[:, : group.shape[0]] = (taken @ members(parts.col).T).toarray()
        return ends[0].min(axis=0), ends[1].max(axis=0)

    def is_like(self, other: Urn) -> bool:
        """Whether they are the same, but for rounding."""

        def layout(urn: Urn) -> list[Any]:
            matrices = [
                part for m in (urn.lists, urn.hats, urn.uses) for part in (m.indptr, m.indices)
            ]
            return [urn.roll.people, urn.roll.codes, urn.places, *urn.sets, *matrices]

        ours, theirs = layout(self), layout(other)
        return (
            len(ours) == len(theirs)
            and all(map(np.array_equal, ours, theirs))
            and np.allclose(self.weights, other.weights, rtol=0, atol=tuning.BLUR)
            and np.allclose(self.hats.data, other.hats.data, rtol=tuning.BLUR, atol=2)
        )


def row(matrix: Any, number: int) -> Ints:
    """The columns that a row of a sparse matrix has."""
    return matrix.indices[matrix.indptr[number] : matrix.indptr[number + 1]]


def _snapped(chances: Floats) -> Floats:
    return np.where(abs(chances - np.rint(chances)) < SURE, np.rint(chances), chances)
