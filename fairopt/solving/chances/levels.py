"""The leximin lottery: raise the lowest expected utility as far as it goes, hold it, and go on.

An LP mixes the known lists. Its duals weigh the kinds of people, and the pricing step finds the
best list at those weights. If that is worth at most ε more than the mixture, then a kind with the
dual y cannot rise by more than ε / y without someone who is no better off falling.
"""

import math
from collections.abc import Callable

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.problem import Problem
from fairopt.rules.tally import cells
from fairopt.solving.chances.generation import ColumnGeneration, Mixture
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.highs.dives import Dives
from fairopt.solving.highs.growing import LevelProgram, Vertex
from fairopt.solving.monitor import Limits

PROVEN = tuning.CHANCE / 10  # of the largest dual: the excess at which a level ends
NOISE = 1e-8  # in the excess, from the LP's tolerances


class LeximinSearch(ColumnGeneration):
    """A kind's `fill` is its expected benefit over its `span`: without offers, its chance."""

    def __init__(
        self, problem: Problem, kinds: Kinds, first: Ints, limits: Limits, show: Callable | None
    ) -> None:
        super().__init__(problem, kinds, first, limits, show)
        least, most = kinds.reach
        self.open = most > least  # the kinds that are not yet held
        self.span = np.where(self.open, most - least, 1)
        self.emptiest, self.fullest = least / self.span, most / self.span
        self.unit, self.floor = (most - least).max() or 1, kinds.base.min()
        self.program = LevelProgram(
            np.where(self.open, (self.floor - kinds.base) / self.span, 0),
            self.open * self.unit / self.span,
            worth=len(kinds),
        )
        self.lists: list[Ints] = []
        self.known: set[bytes] = set()
        self.fill = self._fill(first)
        self._add(first)
        self.dives = Dives(problem.program) if len(problem.choices) <= tuning.DIVE_CHOICES else None
        self.mean_duals = self.kinds.sizes / self.kinds.sizes.mean()
        self.highest_low = (kinds.base + most).min()  # a bound on the lowest expected utility

    def _search(self) -> bool:
        if self.dives:
            self._first_lists(self.dives)
        while self.open.any():
            duals, excess = self._raise_level()
            held = self.open & (duals * tuning.CHANCE >= excess + NOISE)
            if not held.any():
                return False
            if (held & self._empty).any():
                held |= self._also_empty(duals)
            self.program.hold(np.flatnonzero(held), self.fill[held])
            self.open &= ~held
            self.gap, self.settled = 0.0, int(self.kinds.sizes[~self.open].sum())
        self.gap = 0.0
        return True

    def _fill(self, chosen: Ints) -> Floats:
        return self.kinds.benefits(chosen) / self.span

    @property
    def _empty(self) -> Mask:
        return self.fill <= self.emptiest + NOISE

    def _add(self, chosen: Ints) -> bool:
        """Whether the list is new."""
        if (name := chosen.tobytes()) in self.known:
            return False
        self.known.add(name)
        self.lists.append(chosen)
        self.program.add(self._fill(chosen))
        return True

    def _weigh(self) -> Vertex:
        self.tick()
        vertex = self.program.solve(self.limits.seconds_left)
        self.mixture = Mixture(list(self.lists), vertex.weights).without_unused()
        lists, weights = self.mixture
        chosen = np.concatenate(lists)
        shares = np.repeat(weights, list(map(len, lists))) * self.kinds.benefit[chosen]
        self.fill = np.bincount(self.kinds.of_choice[chosen], shares, len(self.kinds))
        self.fill = self.fill / self.kinds.sizes / self.span
        if len(self.lists) > (room := 2 * len(self.kinds) + 100) + len(self.kinds):
            idle = np.argsort(vertex.losses)[room:]
            self._drop(idle[vertex.losses[idle] > 100 * NOISE])
        return vertex

    def _drop(self, columns: Ints) -> None:
        self.program.drop(columns)
        self.lists = [self.lists[j] for j in np.delete(np.arange(len(self.lists)), columns)]
        self.known = {chosen.tobytes() for chosen in self.lists}

    def _raise_level(self) -> tuple[Floats, float]:
        """The duals at which no list is worth much more than the mixture, and that excess."""
        left = math.inf
        while True:
            duals = self._weigh().duals
            worth, enough = duals @ self.fill, PROVEN * duals[self.open].max()
            self._bound_lowest(excess := duals @ self.fullest - worth)
            if excess <= enough:
                return duals, max(excess, 0)
            if self.dives and self._improve_by_dives(self.dives, duals, worth + enough):
                continue
            for aim in (max(left / 5, enough / 2), enough / 2):
                chosen, found, left = self._best_list(duals, aim)
                self._bound_lowest(left)
                if left <= enough:
                    return duals, left
                if found > NOISE and self._add(chosen):
                    break
            else:
                return duals, left

    def _best_list(self, duals: Floats, aim: float) -> tuple[Ints, float, float]:
        """A list within about `aim` of the best; its excess, and the most that any has."""
        worth = duals @ self.fill
        with np.errstate(divide="ignore"):
            chosen, log_slack = self.price(
                np.log(duals / self.span / self.kinds.sizes), aim / max(abs(float(worth)), NOISE)
            )
        found = duals @ self._fill(chosen) - worth
        return chosen, found, max(found + math.exp(log_slack), 0)

    def _values(self, duals: Floats) -> Floats:
        return (duals / self.span / self.kinds.sizes)[self.kinds.of_choice] * self.kinds.benefit

    def _first_lists(self, dives: Dives) -> None:
        """Each favours those who are worst off under the lists before it."""
        total = self.fill.copy()
        for number in range(1, min(len(self.kinds), tuning.FIRST_LISTS)):
            self.tick()
            lead = ((self.kinds.base - self.floor) * number + total * self.span) / self.unit
            chosen = dives.dive(self._values(self.kinds.sizes * np.exp(lead.min() - lead)))
            if chosen is None or not self._add(chosen):
                break
            total += self._fill(chosen)

    def _improve_by_dives(self, dives: Dives, duals: Floats, worth: float) -> bool:
        """Whether dives gave new lists that are worth more than this.

        Duals jump from round to round, so the dives follow their running mean, and then lean ever
        more to the latest. Each gives less weight to those whom the one before it took.
        """
        self.mean_duals += (duals - self.mean_duals) * tuning.DUAL_SMOOTHING
        values, mean = self._values(duals), self._values(self.mean_duals)
        fading, added = np.ones(len(values)), 0
        for lean in np.linspace(0, 1, tuning.DIVES):
            chosen = dives.dive(fading * (mean + lean * (values - mean)))
            if chosen is not None and values[chosen].sum() > worth and self._add(chosen):
                fading[chosen] *= tuning.FADING
                added += 1
        return added > 0

    def _bound_lowest(self, excess: float) -> None:
        if not self.settled:
            utility = self.kinds.base + self.fill * self.span
            level = utility[self.open].min() + excess * self.unit / len(self.kinds)
            self.highest_low, lowest = min(self.highest_low, level), utility.min()
            short, gain = max(self.highest_low - lowest, 0), abs(lowest - self.floor)
            self.gap = short / gain if gain else math.inf if short else 0.0

    def _also_empty(self, duals: Floats) -> Mask:
        """Once someone is shown to get nothing, the same weights often show it for many more."""
        suspects, bonus = self.open & self._empty, duals[self.open].max() / 10
        counting = [t for t in self.problem.program.tallies if t.coarse and t.only_counts]
        cell = cells(counting, self.kinds.choices.first[self.kinds.example])
        while (suspects & (duals == 0)).any():
            chosen, _, excess = self._best_list(duals + bonus * suspects, PROVEN * bonus)
            if excess + NOISE <= tuning.CHANCE * bonus:
                return suspects
            raised = suspects & (self._fill(chosen) > self.emptiest)
            if not raised.any():
                break
            suspects &= ~np.isin(cell, cell[raised])
        return np.zeros(len(suspects), bool)
