"""People who are alike in benefit, base and every rule. A lottery treats each kind as one."""

from functools import cached_property

import numpy as np

from fairopt.maths.numbers import Floats, Ints, crossed
from fairopt.problem.problem import Problem
from fairopt.rules.tally import cells


class Kinds:
    """Person i is of the kind `of[i]`. Shuffling a kind's outcomes changes no rule's check."""

    def __init__(self, problem: Problem) -> None:
        self.choices, self.benefit = problem.choices, problem.utilities.benefit
        self.offer = (
            problem.roster.offers.codes if problem.roster.offers else np.zeros(len(problem), int)
        )
        code = np.unique_inverse(self.benefit)[1]
        rule_cell = cells(problem.program.tallies, np.arange(len(self.choices)))
        for other in (np.unique_inverse(problem.utilities.base)[1], rule_cell, self.offer):
            code = crossed(code, other)
        self.of = self._by_person(code) if self.choices.several else code
        self.sizes, self.of_choice = np.bincount(self.of), self.choices.spread(self.of)
        self.example = np.empty(len(self.sizes), np.intp)  # a person of each kind
        self.example[self.of] = np.arange(len(self.of))
        self.base = problem.utilities.base[self.choices.first[self.example]]

    def _by_person(self, code: Ints) -> Ints:
        """People are alike if all their choices are."""
        order, counts = np.lexsort((code, self.choices.person)), np.bincount(self.choices.person)
        table = np.full((len(counts), counts.max()), -1)
        table[np.arange(counts.max()) < counts[:, None]] = code[order]
        return np.unique(table, axis=0, return_inverse=True)[1].ravel()

    def __len__(self) -> int:
        return len(self.sizes)

    def benefits(self, chosen: Ints) -> Floats:
        """What a person of each kind can expect from some choices, once they are shuffled."""
        return np.bincount(self.of_choice[chosen], self.benefit[chosen], len(self)) / self.sizes

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """The least and the most benefit that each kind can get."""
        least, most = np.zeros((2, len(self)))
        np.minimum.at(least, self.of_choice, self.benefit)
        np.maximum.at(most, self.of_choice, self.benefit)
        return least, most

    def shuffled(self, chances: Floats) -> Floats:
        """Each choice's chance, once the outcomes within each kind are shuffled."""
        twin = crossed(self.of_choice, self.offer)
        return (np.bincount(twin, chances) / np.bincount(twin))[twin]
