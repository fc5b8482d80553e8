"""What leximin would do if nothing held it back but the at-most-one sets, utility by utility.

A choice takes one person off one utility and onto another. Under leximin, the number of people at
each utility outweighs all those above it. So a choice has up to two events, each of which helps or
harms at one utility, and each set has a favourite: the member, or none, whose events are best.
A selection matches the ideal on all utilities up to some one just if each set matches its favourite
that far.
"""

from typing import NamedTuple

import numpy as np

from fairopt.maths.choices import Utilities
from fairopt.maths.numbers import Floats, Ints, Mask, in_steps
from fairopt.solving.reduction.sets import Sets


class Ladder(NamedTuple):
    """Each choice takes a person `off` one rung and `onto` another: ranks of exact utilities."""

    off: Ints
    onto: Ints
    rungs: int

    @classmethod
    def of(cls, utilities: Utilities, choices: Ints) -> Ladder:
        base, benefit = utilities.base[choices], utilities.benefit[choices]
        if steps := in_steps(np.concatenate([base, benefit])):
            ends = steps.multiples.reshape(2, -1).cumsum(axis=0)
        else:
            ends = np.array([utilities.ends(choice) for choice in choices.tolist()], object).T
        distinct, rung = np.unique(ends.ravel(), return_inverse=True)
        off, onto = np.zeros((2, len(utilities.base)), np.intp)
        off[choices], onto[choices] = rung.reshape(2, -1)
        return cls(off, onto, len(distinct))

    def effect(self, rung: int) -> Ints:
        """How many people each choice takes off a rung."""
        return 1 * (self.off == rung) - (self.onto == rung)

    def surplus(self, one: Mask, other: Mask) -> Floats:
        """How many more people one selection leaves on each rung than another does."""
        change = 1.0 * one - other
        return np.bincount(self.onto, change, self.rungs) - np.bincount(
            self.off, change, self.rungs
        )


class Wishes(NamedTuple):
    """The lowest rung at which each member falls short of its set's favourite, and at which a set
    that takes nothing does. It is `rungs` where that never happens."""

    member_fails: Ints
    empty_fails: Ints


def wishes(ladder: Ladder, choices: Ints, sets: Sets, above: int, required: Mask) -> Wishes:
    """For the rungs `above` one. The `required` sets must take a member."""
    off, onto, top = ladder.off[choices], ladder.onto[choices], ladder.rungs
    # An event scores more the lower it helps, or the higher it harms. No event scores 0.
    leaving, arriving = (top - off) * (off > above), (onto - top) * (onto > above)
    leaving, arriving = leaving * (off != onto), arriving * (off != onto)
    lower = abs(leaving) > abs(arriving)
    first, second = np.where(lower, [leaving, arriving], [arriving, leaving])

    order = np.lexsort((second, first))
    best = np.empty((2, sets.size), np.intp)
    best[:, sets.of[order]] = first[order], second[order]  # the last written is the best
    best[:, (best[0] < 0) & ~required] = 0

    def fails(first: Ints, second: Ints, best: Ints) -> Ints:
        differing = np.where(first != best[0], np.maximum(abs(first), abs(best[0])), 0)
        later = (differing == 0) & (second != best[1])
        return top - np.where(later, np.maximum(abs(second), abs(best[1])), differing)

    return Wishes(
        fails(first, second, best[:, sets.of]),
        np.where(required, above, fails(0 * best[0], 0 * best[0], best)),
    )
