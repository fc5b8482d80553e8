"""At-most-one sets, such as a person's offers or a household's members.

They need no rows while prices are sought: at any prices, each set takes its best reduced cost, or
nothing if none is positive. A choice that is in no such set is a set by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairopt.maths.numbers import Floats, Ints, Mask, renumber
from fairopt.rules.rows import Rows


class Favoured(NamedTuple):
    """Each set's `best` member; its reduced cost, or 0 if less; and the same for the runner-up."""

    best: Ints
    first: Floats
    second: Floats


@dataclass(frozen=True, eq=False)
class Sets:
    """Member j is in the set `of[j]`. `rows` are the families that say no more than this."""

    of: Ints
    size: int
    rows: tuple[Rows, ...] = ()

    @property
    def trivial(self) -> bool:
        return self.size == len(self.of)

    def only(self, members: Ints) -> Sets:
        used, of = renumber(self.of[members])
        return Sets(of, len(used), self.rows)

    def favoured(self, reduced: Floats) -> tuple[Favoured, Mask]:
        """Also which members are taken: the best of each set, if it gains."""
        best = np.empty(self.size, np.intp)
        if self.trivial:
            best[self.of] = np.arange(self.size)
            return Favoured(best, np.maximum(reduced[best], 0), np.zeros(self.size)), reduced > 0
        top, second = np.full(self.size, -np.inf), np.zeros(self.size)
        np.maximum.at(top, self.of, reduced)
        leaders = np.flatnonzero(reduced == top[self.of])[::-1]
        best[self.of[leaders]] = leaders
        others, taken = reduced.copy(), np.zeros(len(reduced), bool)
        others[best], taken[best] = 0, top > 0
        np.maximum.at(second, self.of, others)
        return Favoured(best, np.maximum(top, 0), second), taken

    def losses(self, reduced: Floats, guess: Mask) -> Floats:
        """How far below its best a set must fall if this member's outcome is not the guess's."""
        favoured, taken = self.favoured(reduced)
        first = favoured.first[self.of]
        return np.where(guess, (first - favoured.second[self.of]) * taken, first - reduced)


def find_sets(families: Sequence[Rows], choices: Ints) -> Sets:
    """From the at-most-one family with the fewest rows, and any others that it implies."""
    candidates = sorted(filter(_at_most_one, families), key=lambda rows: rows.size)
    if not candidates:
        return Sets(np.arange(len(choices)), len(choices))
    tally = candidates[0].terms[0][1]
    inside = tally.weights(choices) > 0
    # Numbered in the order of `choices`, so that the table's order leaves no trace.
    of, used = pd.factorize(
        np.where(inside, tally.part[choices], tally.size + np.arange(len(choices)))
    )

    def implied(rows: Rows) -> bool:
        part, enclosing = rows.terms[0][1].part[choices], np.empty(rows.size, np.intp)
        enclosing[part] = of
        return bool((enclosing[part] == of).all())

    return Sets(of, len(used), (candidates[0], *filter(implied, candidates[1:])))


def _at_most_one(rows: Rows) -> bool:
    tally, (lower, upper) = rows.terms[0][1], rows.bounds
    plain = rows.integral and rows.only_counts and rows.size > 1
    signs = plain and (tally.weight is None or tally.weight.values.min() >= 0)
    return bool(signs and (upper == 1).all() and (lower <= 0).all())
