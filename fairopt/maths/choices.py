"""The binary variables of a problem, and the utilities that they bring about."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from fairopt.maths.numbers import EXACT, Floats, Ints, Mask, decimal, frozen
from fairopt.maths.welfare import utility_if_selected


@dataclass(frozen=True, eq=False)
class Choices:
    """Choice j is a binary variable that belongs to `person[j]`. A selection marks choices."""

    person: Ints
    people: int

    @classmethod
    def one_each(cls, people: int) -> "Choices":
        return cls(frozen(np.arange(people)), people)

    def __len__(self) -> int:
        return len(self.person)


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
        return np.where(selection, self.after, self.base)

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
