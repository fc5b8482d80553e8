"""Differentials as a solver can take them: in a unit near the margin, with giants capped.

The cap is harmless if every capped person then gets their way: any other selection loses at least
as much against ours without the cap as with it.
"""

import math

import numpy as np

from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.solving.task import Task

CAP = 1e4
DWARFED = math.log(100)


class Scale:
    """`unit` is the log of a differential near the largest that a selection must go without."""

    def __init__(self, task: Task, people: Ints) -> None:
        self.task, self.people = task, people
        self.size, self.sign = task.merit.size[people], np.sign(task.merit.benefit[people])
        self._least = -math.inf
        self._move(self.size.max() if self.sign.any() else 0.0)
        self.follow(task.ranked[people])

    def _move(self, unit: float) -> None:
        self.unit = unit
        self.value = self.sign * np.exp(np.minimum(self.size - unit, math.log(CAP)))

    def of(self, people: Ints) -> Floats:
        return np.clip(self.task.merit.differential(people, self.unit), -CAP, CAP)

    def _largest_missed(self, x: Floats | Mask) -> float:
        return self.size[(x > 0.5) != (self.sign > 0)].max(initial=-math.inf)

    def fair_to(self, selection: Mask) -> bool:
        """Whether every capped person gets their way."""
        return self._below_cap(self._largest_missed(selection[self.people]))

    def _below_cap(self, size: float) -> bool:
        return size - self.unit < math.log(CAP)

    def follow(self, x: Floats | Mask) -> bool:
        """Move the unit to the largest differential that `x` misses, if that is far off."""
        top = max(self._largest_missed(x), self._least)
        if top == -math.inf or top - self.unit > -DWARFED and self._below_cap(top):
            return False
        if top > self.unit:
            self._least = top
        self._move(top)
        return True

    def lead(self, one: Mask, other: Mask) -> float:
        differ = np.flatnonzero(one != other)
        return math.fsum(self.of(differ) * np.where(one[differ], 1, -1))

    def tolerance(self, selection: Mask) -> float:
        """The task's gap of the gain, with no credit for giants: they must not hide the rest."""
        if not self.task.gap:
            return 0.0
        modest = abs(self.value[selection[self.people]].clip(-10, 10).sum())
        return self.task.gap * np.fmin(modest, abs(self.task.merit.gain(selection, self.unit)))

    @property
    def in_watch_units(self) -> float:
        return math.exp(self.unit - self.task.merit.unit)
