"""The gain of a model as Σ value · total, where a total is a whole number of choices.

Choices of equal value share a term. A steep differential is two terms, the worth of one utility
less that of another, so that people on one base are told apart by what would round away.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial

import numpy as np

from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.maths.objective import AlphaFair, Objective, Welfare
from fairopt.maths.welfare import worth


class Terms:
    """Entry k adds `weight[k]` (±1) times column `column[k]` to the total of term `term[k]`.

    Every value is positive; `log_size` is its log, and `exact` computes it in decimals. Terms stay
    `live` until their totals are settled.
    """

    def __init__(self, objective: Objective, choices: Ints) -> None:
        self._lexicographic = not objective.additive
        self.term, self.column = np.zeros((2, 0), int)
        self.weight, self.log_size = np.zeros((2, 0))
        self.exact: list[Callable[[], Decimal]] = []
        self.live = np.zeros(0, bool)
        steep = np.zeros(len(choices), bool)
        if isinstance(objective, Welfare):
            steep = objective.steep(choices)
        self._add_values(
            objective, choices, np.flatnonzero(~steep & (objective.sign[choices] != 0))
        )
        if isinstance(objective, Welfare) and steep.any():
            self._add_worths(objective, choices, np.flatnonzero(steep))

    def __len__(self) -> int:
        return len(self.log_size)

    def _add(self, log_size: Floats, term: Ints, column: Ints, weight: Floats) -> None:
        """New terms, and their entries, which number those terms from 0."""
        self.term, self.column = (
            np.append(self.term, len(self) + term),
            np.append(self.column, column),
        )
        self.weight, self.log_size = (
            np.append(self.weight, weight),
            np.append(self.log_size, log_size),
        )
        self.live = np.append(self.live, np.ones(len(log_size), bool))

    def _add_values(self, objective: Objective, choices: Ints, columns: Ints) -> None:
        """A term for each distinct value."""
        classes = objective.classes(choices[columns])
        examples = choices[columns[np.unique(classes, return_index=True)[1]]]
        self.exact += [partial(_absolute, objective.exact_value, choice) for choice in examples]
        self._add(objective.log_size[examples], classes, columns, objective.sign[choices[columns]])

    def _add_worths(self, objective: Welfare, choices: Ints, columns: Ints) -> None:
        """A term for each distinct utility: a choice takes one person off one, and onto another."""
        ends = [end for choice in choices[columns] for end in objective.utilities.ends(choice)]
        place = {utility: i for i, utility in enumerate(sorted(set(ends)))}
        log_size = np.zeros(len(place))
        if isinstance(objective, AlphaFair):
            alpha = objective.alpha
            self.exact += [partial(_absolute, worth, utility, alpha) for utility in place]
            log_size = (1 - alpha) * np.log(np.array(list(place), float)) - math.log(alpha - 1)
        term = np.array([place[end] for end in ends], int)
        self._add(log_size, term, np.repeat(columns, 2), np.tile([1.0, -1.0], len(columns)))

    def totals(self, x: Floats) -> Floats:
        return np.bincount(self.term, self.weight * x[self.column], len(self))

    def ranges(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        low, high = np.sort(self.weight * [lower[self.column], upper[self.column]], axis=0)
        return np.bincount(self.term, low, len(self)), np.bincount(self.term, high, len(self))

    def spread(self, values: Floats | Mask, columns: int) -> Floats:
        """The coefficient of each column in Σ values · totals."""
        return np.bincount(self.column, self.weight * values[self.term], columns).astype(float)

    def retire_settled(self, lower: Floats, upper: Floats) -> None:
        """Drop the terms that cannot vary. Under leximin, each other outweighs all above it."""
        least, most = self.ranges(lower, upper)
        self.live &= least < most
        if self._lexicographic:
            self.log_size = -np.cumsum(np.where(self.live, np.log(2 + most - least), 0))

    def revalue(self, term: int, value: Decimal) -> None:
        if value < 0:
            self.weight[self.term == term] *= -1
        self.exact[term], self.live[term] = value.copy_abs, bool(value)
        self.log_size[term] = value.copy_abs().ln() if value else -math.inf

    def append(self, column: int, value: Decimal) -> None:
        self._add(np.zeros(1), np.zeros(1, int), np.array([column]), np.ones(1))
        self.exact.append(Decimal)
        self.revalue(len(self) - 1, value)


def _absolute(function: Callable[..., Decimal], *arguments: object) -> Decimal:
    return function(*arguments).copy_abs()
