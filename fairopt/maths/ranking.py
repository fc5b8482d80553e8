"""The exact order of choices by value, with lottery tickets among equals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.objective import Objective

Tickets = Callable[[Ints], Floats]  # a number for each of some choices; the lowest wins a tie


@dataclass(frozen=True, eq=False)
class Ranking:
    objective: Objective
    tickets: Tickets

    def order(self, choices: Ints) -> Ints:
        """`choices` from the best to the worst."""
        classes = self.objective.classes(choices)
        order = np.empty_like(choices)
        sizes = np.bincount(classes)
        order[(np.cumsum(sizes) - sizes)[classes]] = choices
        tied = sizes[classes] > 1
        by_lot = np.lexsort((self.tickets(choices[tied]), classes[tied]))
        order[np.repeat(sizes > 1, sizes)] = choices[tied][by_lot]
        return order

    def best(self, choices: Ints, number: int) -> Ints:
        """The first `number` of `order(choices)`, found without sorting them all."""
        if not 0 < number < len(choices):
            return choices[: max(number, 0)]
        key, noise = self.objective.key[choices], self.objective.noise
        last = np.partition(key, -number)[-number]
        clear = key > last + noise
        marginal = self.order(choices[~clear & (key >= last - noise)])
        return np.concatenate([choices[clear], marginal[: number - np.count_nonzero(clear)]])

    def favourites(self, choices: Ints, owners: Choices) -> Ints:
        """Of `choices`, the best that each person has."""
        if not owners.several:
            return choices
        key, person = self.objective.key[choices], owners.person[choices]
        best = np.full(owners.people, -np.inf)
        np.maximum.at(best, person, key)
        near = key >= best[person] - self.objective.noise
        choices, person = choices[near], person[near]
        doubtful = np.bincount(person)[person] > 1
        ordered = self.order(choices[doubtful])
        winners = ordered[np.unique(owners.person[ordered], return_index=True)[1]]
        return np.concatenate([choices[~doubtful], winners])

    def greedy(self, choices: Ints, least: int, most: int) -> Ints:
        """The best `least` of `choices`, and more, up to `most`, for as long as they gain."""
        if least >= most:
            return self.best(choices, most)
        sign = self.objective.sign[choices]
        wanted = (sign > 0).sum() + (self.tickets(choices[sign == 0]) < 0).sum()
        return self.best(choices, int(np.clip(wanted, least, most)))

    def rank(self, choice: int, among: Ints) -> int:
        """A choice's place in the order of those `among` which it is, from 1."""
        lead, noise = self.objective.key[among] - self.objective.key[choice], self.objective.noise
        near = self.order(among[abs(lead) <= noise])
        return int((lead > noise).sum() + np.argmax(near == choice)) + 1
