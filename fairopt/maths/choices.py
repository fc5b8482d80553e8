"""The binary variables of a problem, and the utilities that they bring about."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairopt.maths.numbers import EXACT, Floats, Ints, Mask, decimal, frozen, marking
from fairopt.maths.welfare import utility_if_selected


@dataclass(frozen=True, eq=False)
class Choices:
    """Choice j is a binary variable that belongs to `person[j]`. A selection marks choices.

    A person gets at most one of theirs. If each has just one, choice i is that of person i.
    """

    person: Ints
    people: int

    @classmethod
    def one_each(cls, people: int) -> Choices:
        return cls(frozen(np.arange(people)), people)

    def __len__(self) -> int:
        return len(self.person)

    @property
    def several(self) -> bool:
        """Whether anyone has more than one."""
        return len(self) > self.people

    @cached_property
    def first(self) -> Ints:
        """Each person's first choice."""
        first = np.empty(self.people, np.intp)
        first[self.person[::-1]] = np.arange(len(self))[::-1]
        return frozen(first)

    def selected(self, selection: Mask) -> Mask:
        """Which people have a choice in the selection."""
        return marking(self.person[selection], self.people) if self.several else selection

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """A value a choice, from a value a person."""
        return values[self.person] if self.several else values

    def of(self, people: Ints) -> Ints:
        return np.flatnonzero(self.spread(marking(people, self.people)))


@dataclass(frozen=True, eq=False)
class Utilities:
    """Choice j takes its person's utility from `base[j]` to `base[j] + benefit[j]`."""

    choices: Choices
    benefit: Floats
    base: Floats

    @cached_property
    def after(self) -> Floats:
        return frozen(utility_if_selected(self.benefit, self.base))

    def under(self, selection: Mask) -> Floats:
        """Each person's utility."""
        if not self.choices.several:
            return np.where(selection, self.after, self.base)
        utility = self.base[self.choices.first]
        utility[self.choices.person[selection]] = self.after[selection]
        return utility

    def ends(self, choice: int) -> tuple[Decimal, Decimal]:
        """The exact utility without and with a choice."""
        base = decimal(self.base[choice])
        return base, EXACT.add(base, decimal(self.benefit[choice]))

    def surplus(self, one: Mask, other: Mask) -> dict[Decimal, int]:
        """How many more people have each utility under one selection, the lowest utility first."""
        surplus: Counter[Decimal] = Counter()
        for choice in np.flatnonzero(one != other).tolist():
            (before, after), side = self.ends(choice), 1 if one[choice] else -1
            surplus[after] += side
            surplus[before] -= side
        return {utility: people for utility, people in sorted(surplus.items()) if people}
