"""The gain of a core as Σ value · total, where a total is a whole number of people.

People with equal differentials share a term. A steep differential is two terms, the worth of one
utility less that of another, so that people on one base are told apart by what would round away.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import numpy as np

from fairopt.maths.merit import Merit
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.maths.welfare import worth


class Terms:
    """Entry k adds `weight[k]` (±1) times column `column[k]` to the total of term `term[k]`.

    Every value is positive; `size` is its log, and `exact` computes it in decimals. Terms stay
    `live` until their totals are settled.
    """

    def __init__(self, merit: Merit, people: Ints) -> None:
        self.leximin = merit.leximin
        steep = merit.steep(people)
        flat = np.flatnonzero(~steep & (merit.benefit[people] != 0))
        _, first, classes = np.unique(
            merit.classes(people[flat]), return_index=True, return_inverse=True
        )
        examples = people[flat[first]]
        self.exact: list[Callable[[], Decimal]] = [
            partial(_absolute, merit.exact, p) for p in examples
        ]

        ends = [level for person in people[steep] for level in merit.levels(person)]
        levels = sorted(set(ends))
        place = {level: len(examples) + i for i, level in enumerate(levels)}
        self.exact += [partial(_absolute, worth, level, merit.alpha) for level in levels]
        sizes = np.zeros(len(levels))
        if levels and not merit.leximin:
            sizes = (1 - merit.alpha) * np.log(np.array(levels, float)) - math.log(merit.alpha - 1)

        self.size = np.concatenate([merit.size[examples], sizes])
        self.term = np.concatenate([classes, np.array([place[end] for end in ends], int)])
        self.column = np.concatenate([flat, np.repeat(np.flatnonzero(steep), 2)])
        signs = np.sign(merit.benefit[people[flat]])
        self.weight = np.concatenate([signs, np.tile([1.0, -1.0], steep.sum())])
        self.live = np.ones(len(self.size), bool)

    def __len__(self) -> int:
        return len(self.size)

    def totals(self, x: Floats) -> Floats:
        return np.bincount(self.term, self.weight * x[self.column], len(self))

    def ranges(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        ends = np.sort(self.weight * [lower[self.column], upper[self.column]], axis=0)
        return np.bincount(self.term, ends[0], len(self)), np.bincount(
            self.term, ends[1], len(self)
        )

    def spread(self, values: Floats | Mask, columns: int) -> Floats:
        """The coefficient of each column in Σ values · totals."""
        return np.bincount(self.column, self.weight * values[self.term], columns).astype(float)

    def retire_settled(self, lower: Floats, upper: Floats) -> None:
        """Drop the terms that cannot vary. Under leximin, each other outweighs all above it."""
        least, most = self.ranges(lower, upper)
        self.live &= least < most
        if self.leximin:
            steps = np.where(self.live, np.log(2 + most - least), 0)
            self.size = -np.cumsum(steps)

    def revalue(self, term: int, value: Decimal) -> None:
        if value < 0:
            self.weight[self.term == term] *= -1
        self.exact[term], self.live[term] = value.copy_abs, bool(value)
        self.size[term] = value.copy_abs().ln() if value else -math.inf

    def append(self, column: int, value: Decimal) -> None:
        self.term, self.column = np.append(self.term, len(self)), np.append(self.column, column)
        self.weight, self.size = np.append(self.weight, 1), np.append(self.size, 0)
        self.live = np.append(self.live, True)
        self.exact.append(Decimal)
        self.revalue(len(self) - 1, value)


def _absolute(function: Callable[..., Decimal], *arguments: object) -> Decimal:
    return function(*arguments).copy_abs()
