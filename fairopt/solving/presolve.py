"""What can be read off the rows before any search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fairopt import tuning
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask, marking
from fairopt.maths.ranking import Ranking
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Pick, Tally


@dataclass(frozen=True, eq=False)
class Domain:
    """Every selection has all of `taken`, some of `free`, and `least` to `most` choices in all."""

    choices: Choices
    taken: Pick
    free: Ints
    least: int
    most: int
    _ranked: dict[Ranking, Ints] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return len(self.choices)

    def selection(self, choices: Ints) -> Mask:
        """`taken`, with some of the free choices."""
        selected = marking(self.taken.choices, self.size)
        selected[choices] = True
        return selected

    def ranked(self, ranking: Ranking) -> Ints:
        if ranking not in self._ranked:
            self._ranked[ranking] = ranking.order(self.free)
        return self._ranked[ranking]

    def greedy(self, ranking: Ranking) -> Mask:
        """The optimum if no rule but the number of choices binds."""
        taken, free = len(self.taken.choices), self.free
        if self.choices.several:
            served = marking(self.choices.person[self.taken.choices], self.choices.people)
            free = ranking.favourites(free[~served[self.choices.person[free]]], self.choices)
        return self.selection(ranking.greedy(free, self.least - taken, self.most - taken))

    def without_blocked(self, families: Sequence[Rows]) -> Domain:
        """Without the choices for which a count or a budget has no room left."""
        blocked = np.zeros(len(self.free), bool)
        for rows, tally in _plain_sums(families) if len(self.taken.choices) else ():
            room = rows.room(self.taken)[1] * (1 + tuning.FLOAT_NOISE)
            blocked |= tally.weights(self.free) > np.maximum(room, 0)[tally.part[self.free]]
        return replace(self, free=self.free[~blocked])

    def only(self, free: Ints, selection: Mask) -> Domain:
        """The domain in which all but `free` are as in `selection`."""
        taken = Pick(np.flatnonzero(selection & ~marking(free, self.size)))
        return Domain(self.choices, taken, free, self.least, self.most)


def tightened(rows: Rows, domain: Domain) -> Rows:
    """A limit's rows in whole steps of its weights, such as cents.

    The solver then meets the same numbers in any currency, and the bounds of a plain sum round
    inward to what whole choices can add up to.
    """
    if domain.least == domain.most:
        rows = _with_places_known(rows, domain.most)
    if rows.component != "limits" or rows.link or rows.only_counts:
        return rows
    terms = [(c * tally.in_steps[0], tally.in_steps[1]) for c, tally in rows.terms]
    unit = rows.terms[0][1].in_steps[0]
    lower, upper = (np.array(bound, object) / unit for bound in (rows.lower, rows.upper))
    return replace(rows, terms=[(c / unit, tally) for c, tally in terms], lower=lower, upper=upper)


def _with_places_known(rows: Rows, places: int) -> Rows:
    """A share or a mean of everyone selected is then a plain sum."""
    *terms, (coefficient, last) = rows.terms
    if not terms or last.size > 1 or last.weight is not None or last.member is not None:
        return rows
    known = coefficient * places
    return replace(rows, terms=terms, lower=rows.lower - known, upper=rows.upper - known)


def presolve(families: Sequence[Rows], choices: Choices) -> Domain:
    """Fix the choices in forcing rows: counts that must be nobody, or everybody in them."""
    size = len(choices)
    ones, zeros, least, most = np.zeros(size, bool), np.zeros(size, bool), 0, size
    for rows, tally in _plain_sums(families):
        lower, upper = rows.bounds
        if not tally.only_counts:
            continue
        if tally.weight is None and tally.size == 1:
            least, most = int(max(least, lower[0])), int(min(most, upper[0]))
        elif (lower > 0).any() or (upper <= 0).any():
            counted = np.ones(size, bool) if tally.weight is None else tally.weight.values > 0
            everybody = np.bincount(tally.part[counted], minlength=tally.size)
            ones |= counted & (lower >= everybody)[tally.part]
            zeros |= counted & (upper <= 0)[tally.part]
    domain = Domain(
        choices, Pick(np.flatnonzero(ones)), np.flatnonzero(~(ones | zeros)), least, most
    )
    return domain.without_blocked(families)


def _plain_sums(families: Sequence[Rows]) -> Iterator[tuple[Rows, Tally]]:
    """The rows that are one sum, with no negative weight."""
    for rows in families:
        (coefficient, tally), *others = rows.terms
        plain = coefficient == 1 and not others and not rows.link and tally.member is None
        if plain and (tally.weight is None or tally.weight.values.min(initial=0) >= 0):
            yield rows, tally
