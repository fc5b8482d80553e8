"""Where greedy's selection changes as α grows.

A differential is the integral of u^(−α) over a person's rise, so two people swap rank at most once.
Whoever beats all the unselected at both ends of a span of α therefore does so throughout, and
bisection finds every change among ever fewer people.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.objective import welfare_objective
from fairopt.maths.ranking import Ranking, Tickets

PRECISION = 1e-10  # of 1 + α


class Swap(NamedTuple):
    """Who enters and who leaves by `alpha`."""

    alpha: float
    entering: Ints
    leaving: Ints


def halfway(low: float, high: float) -> float:
    """The middle of a span of α on a scale that is linear near 0 and logarithmic far from it."""
    return math.sqrt((1 + low) * (1 + high)) - 1


def swaps(
    benefit: Floats,
    base: Floats,
    tickets: Tickets,
    number: int,
    low: float,
    high: float,
    skip: Callable[[Ints], bool] = lambda _: False,
) -> Iterator[Swap]:
    """The changes to the best `number` from `low` to `high`, in order.

    A span is passed in one step if `skip` says so, given the people who might change within it.
    """

    def ranks(people: Ints, alpha: float) -> Ints:
        some = Utilities(Choices.one_each(len(people)), benefit[people], base[people])
        ranking = Ranking(welfare_objective(some, alpha), lambda i: tickets(people[i]))
        return np.argsort(ranking.order(np.arange(len(people))))

    def between(
        people: Ints, number: int, low: float, high: float, first: Ints, last: Ints
    ) -> Iterator[Swap]:
        before, after = first < number, last < number
        if (before == after).all():
            return
        stays = before & (last < last[~before].min())
        doubtful = ~stays & (before | (last < last[before].max()))
        if high - low < PRECISION * (1 + high) or skip(people[doubtful]):
            yield Swap(high, people[after & ~before], people[before & ~after])
            return
        people, number, middle = people[doubtful], number - stays.sum(), halfway(low, high)
        first, last = (np.argsort(np.argsort(rank[doubtful])) for rank in (first, last))
        centre = ranks(people, middle)
        yield from between(people, number, low, middle, first, centre)
        yield from between(people, number, middle, high, centre, last)

    everyone = np.arange(len(benefit))
    return between(everyone, number, low, high, ranks(everyone, low), ranks(everyone, high))
