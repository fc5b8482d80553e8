"""What can be read off the rows before any search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairopt.maths.numbers import Ints, Mask, marking
from fairopt.maths.ranking import Ranking
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Pick, Tally


@dataclass(frozen=True, eq=False)
class Domain:
    """Every selection has all of `taken`, some of `free`, and `least` to `most` choices in all."""

    size: int
    taken: Pick
    free: Ints
    least: int
    most: int

    def selection(self, choices: Ints) -> Mask:
        """`taken`, with some of the free choices."""
        selected = marking(self.taken.choices, self.size)
        selected[choices] = True
        return selected

    def greedy(self, ranking: Ranking) -> Mask:
        """The optimum if no row but the number of choices binds."""
        taken = len(self.taken.choices)
        return self.selection(ranking.greedy(self.free, self.least - taken, self.most - taken))

    def only(self, free: Ints, selection: Mask) -> "Domain":
        """The domain in which all but `free` are as in `selection`."""
        taken = Pick(np.flatnonzero(selection & ~marking(free, self.size)))
        return Domain(self.size, taken, free, self.least, self.most)


def presolve(families: Sequence[Rows], size: int) -> Domain:
    """Fix the choices in forcing rows: counts that must be nobody, or everybody in them."""
    ones, zeros, least, most = np.zeros(size, bool), np.zeros(size, bool), 0, size
    for rows, tally in _plain_counts(families):
        lower, upper = rows.bounds
        if tally.weight is None and tally.size == 1:
            least, most = int(max(least, lower[0])), int(min(most, upper[0]))
        elif (lower > 0).any() or (upper <= 0).any():
            counted = np.ones(size, bool) if tally.weight is None else tally.weight.values > 0
            everybody = np.bincount(tally.part[counted], minlength=tally.size)
            ones |= counted & (lower >= everybody)[tally.part]
            zeros |= counted & (upper <= 0)[tally.part]
    return Domain(size, Pick(np.flatnonzero(ones)), np.flatnonzero(~(ones | zeros)), least, most)


def _plain_counts(families: Sequence[Rows]) -> Iterator[tuple[Rows, Tally]]:
    for rows in families:
        if rows.integral and rows.counts:
            tally = rows.terms[0][1]
            if tally.weight is None or tally.weight.values.min(initial=0) >= 0:
                yield rows, tally
