"""What each person can get from a lottery, and how a pool of people shares what it gets.

A person's expected utility is low + span · fill, with a fill from 0 to 1. Without offers, and for
a positive benefit, the fill is the chance. The linear programs see only each pool's total fill.
Inside a pool it is shared out by water-filling, which lifts everyone in it to one level:

    level = utility                         under leximin
    level = −log(span · utility^(−α))       otherwise, which is −log of the slope of welfare
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairopt import tuning
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, Ints, Mask, crossed

NEXT_TO_NOTHING = 40  # a utility of zero has the level of one that is worth e^-40 of its span
HALVINGS = 54
EVERYONE = slice(None)


@dataclass(frozen=True, eq=False)
class Claims:
    """Choice j adds `effect[j]` to its person's fill, which is `unserved` without any choice.

    Welfare is `indifferent` to what some people get. Their claims are equal, from 0 to 1.
    """

    choices: Choices
    alpha: float
    low: Floats
    span: Floats
    effect: Floats
    unserved: Floats
    indifferent: Mask
    pool: Ints

    @classmethod
    def of(cls, utilities: Utilities, alpha: float) -> Claims:
        """With a pool for each person."""
        choices, benefit = utilities.choices, utilities.benefit
        least, most, low = *np.zeros((2, choices.people)), utilities.base[choices.first]
        np.minimum.at(least, choices.person, benefit)
        np.maximum.at(most, choices.person, benefit)
        np.minimum.at(low, choices.person, utilities.after)
        indifferent = (least == most) | (alpha == 0)
        span = np.where(indifferent, 1, most - least)
        effect = np.where(choices.spread(indifferent), 1, benefit / choices.spread(span))
        unserved = np.where(indifferent, 0, -least / span)
        low = np.where(indifferent, 0, low)
        return cls(choices, alpha, low, span, effect, unserved, indifferent, np.arange(len(low)))

    def pooled(self, code: Ints) -> Claims:
        """Those who share a code are one pool, unless a place helps some and not others."""
        way = np.where(self.indifferent, 2, self.unserved > 0)
        return replace(self, pool=pd.factorize(crossed(code, way))[0])

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.pool)

    @cached_property
    def halvings(self) -> int:
        """Of a range of levels, to find the fill of even the narrowest span."""
        widest = np.ptp(self.low) + self.span.max()
        return HALVINGS + int(np.log2(widest) - np.log2(self.span.min())) * math.isinf(self.alpha)

    def totals(self, fills: Floats) -> Floats:
        return np.bincount(self.pool, fills, len(self.sizes))

    def extreme(self, which: np.ufunc, values: Floats) -> Floats:
        """Each pool's `np.minimum` or `np.maximum` of a value for each person."""
        found = np.empty(len(self.sizes))
        found[self.pool] = values
        which.at(found, self.pool, values)
        return found

    def fills(self, chances: Floats) -> Floats:
        """From a chance for each choice."""
        return self.unserved + np.bincount(self.choices.person, self.effect * chances)

    def level_at(self, fills: Floats | float) -> Floats:
        utility = self.low + self.span * fills
        if math.isinf(self.alpha):
            return utility
        with np.errstate(divide="ignore"):
            logs, log_span = np.log(np.maximum(utility, 0)), np.log(self.span)
        nothing = log_span - NEXT_TO_NOTHING / (abs(1 - self.alpha) or 1)
        return self.alpha * np.where(logs > -np.inf, logs, nothing) - log_span

    def fills_at(self, level: Floats | float, people: Ints | slice = EVERYONE) -> Floats:
        low, span = self.low[people], self.span[people]
        with np.errstate(over="ignore"):
            if not math.isinf(self.alpha):
                level = np.exp((level + np.log(span)) / self.alpha)
            return ((level - low) / span).clip(0, 1)

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """The levels at which each pool begins to fill, and is full."""
        empty, full = self.level_at(0), self.level_at(1)
        return self.extreme(np.minimum, empty), self.extreme(np.maximum, full)

    def shared_out(self, totals: Floats) -> Floats:
        """Each person's fill, if each pool has this total."""
        fills = (totals / self.sizes)[self.pool]
        partly_full = (self.sizes > 1) & (totals > 0) & (totals < self.sizes)
        people = np.flatnonzero(partly_full[self.pool] & ~self.indifferent)
        pool, (below, above) = self.pool[people], self.reach
        less, more = np.zeros(len(people)), np.ones(len(people))
        for _ in range(self.halvings if len(people) else 0):
            level = (below + above) / 2
            at_level = self.fills_at(level[pool], people)
            short = np.bincount(pool, at_level, len(totals)) < totals
            below, above = np.where(short, level, below), np.where(short, above, level)
            less = np.where(short[pool], at_level, less)
            more = np.where(short[pool], more, at_level)
            if (more - less).max() < tuning.NO_CHANCE:
                break
        least, room = (np.bincount(pool, f, len(totals))[pool] for f in (less, more - less))
        fills[people] = less + (more - less) * (totals[pool] - least) / np.where(room, room, 1)
        return fills.clip(0, 1)
