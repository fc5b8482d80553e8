"""A good place for the tangent when many people share chances. It bears only on speed.

A hundred lists give each of them nearly the right chance, but the small errors add up in a bound
that is taken at those chances. So this guesses the optimum itself: the best chances whose tallies
are those of some mixture of the known lists. That has one unknown price for each tally's sum.
"""

import math
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.simplex import best_mix
from fairopt.problem.problem import Problem
from fairopt.rules.tally import Pick
from fairopt.solving.chances.generation import Mixture
from fairopt.solving.chances.kinds import Kinds

NOTHING = -1  # the outcome of someone who gets none of their choices
PRICE_ROUNDS, HALVINGS = 3, 34


class Response(NamedTuple):
    """Each person's best expected benefit at some prices, and the two outcomes that it mixes."""

    benefits: Floats
    less: Ints
    more: Ints


class Smoothing:
    """`excess` is by how much the last guess fell short of its bound, as a share of the gain."""

    def __init__(self, problem: Problem, kinds: Kinds) -> None:
        self.kinds, self.choices, self.alpha = kinds, problem.choices, problem.alpha
        self.tallies = [tally for tally in problem.program.tallies if tally.coarse]
        self.benefit, self.base = np.append(kinds.benefit, 0), kinds.base[kinds.of]
        self.totals: list[Floats] = []  # of each list that was found
        self.excess, self._known = math.inf, 0
        self._prices: Floats | None = None
        self._unit = 1.0  # the utility at which the slope of worth is taken as 1

    def note(self, chosen: Ints) -> None:
        self.totals.append(self._totals(Pick(chosen)))

    def benefits(self, mixture: Mixture, expected: Floats) -> Floats | None:
        """Those of each kind; None if no better guess is needed, or if floats cannot give one."""
        # A guess that met its bound is tried again only once the known lists have doubled.
        done = self.excess < tuning.GAP / 4 and len(self.totals) < 2 * self._known
        if done or len(self.totals[0]) > tuning.FEW_PARTS:
            return None
        self._known = len(self.totals)
        try:
            with np.errstate(over="raise", invalid="raise", divide="ignore"):
                if self._prices is None or self.excess > 100 * tuning.GAP:
                    self._prices = self._fitted(mixture, expected[self.kinds.of])
                for _ in range(PRICE_ROUNDS):
                    self._prices = self._prices + self._step(self._response())
                return self._response().benefits[self.kinds.example]
        except (FloatingPointError, np.linalg.LinAlgError):
            self._prices = None
            return None

    def _totals(self, pick: Pick) -> Floats:
        return np.concatenate([pick.totals(tally)[0] for tally in self.tallies])

    def _uses(self, outcomes: Ints) -> Floats:
        """A row an outcome: what it adds to each sum."""
        parts = [
            np.eye(t.size)[t.part[outcomes]] * t.weights(outcomes)[:, None] for t in self.tallies
        ]
        return np.hstack(parts) * (outcomes != NOTHING)[:, None]

    def _slopes(self, utility: Floats) -> Floats:
        return (utility / self._unit) ** -self.alpha

    def _fitted(self, mixture: Mixture, expected: Floats) -> Floats:
        """Prices at which those who fare differently in the main lists are nearly indifferent."""
        outcomes = np.full((4, self.choices.people), NOTHING)
        for row, j in zip(outcomes, np.resize(np.argsort(-mixture.weights)[:4], 4)):
            row[self.choices.person[mixture.lists[j]]] = mixture.lists[j]
        other, people = np.nonzero(outcomes != outcomes[0])
        one, two = outcomes[0, people], outcomes[other, people]
        utility = (self.base + expected)[people]
        self._unit = float(np.median(utility)) if len(people) else 1.0
        worth = self._slopes(utility) * (self.benefit[one] - self.benefit[two])
        return np.linalg.lstsq(self._uses(one) - self._uses(two), worth)[0]

    def _response(self) -> Response:
        """By bisection: the benefit at whose slope a person's favourite outcome changes."""
        assert self._prices is not None
        prices = np.split(self._prices, np.cumsum([tally.size for tally in self.tallies])[:-1])
        every = np.arange(len(self.choices))
        charge = sum(price[t.part] * t.weights(every) for t, price in zip(self.tallies, prices))

        def favourites(benefits: Floats) -> Ints:
            slopes = self._slopes(np.maximum(self.base + benefits, 1e-12 * self._unit))
            net = self.choices.spread(slopes) * self.kinds.benefit - charge
            if not self.choices.several:
                return np.where(net > 0, every, NOTHING)
            best, outcome = np.zeros(len(slopes)), np.full(len(slopes), NOTHING)
            np.maximum.at(best, self.choices.person, net)
            winners = np.flatnonzero(net == best[self.choices.person])
            outcome[self.choices.person[winners]] = winners
            return outcome

        low, high = (end[self.kinds.of] for end in self.kinds.reach)
        for _ in range(HALVINGS):
            middle = (low + high) / 2
            wants_more = self.benefit[favourites(middle)] > middle
            low, high = np.where(wants_more, middle, low), np.where(wants_more, high, middle)
        less, more = favourites(high), favourites(low)
        return Response(np.where(less == more, self.benefit[less], low), less, more)

    def _step(self, response: Response) -> Floats:
        """Newton's change to the prices, towards the tallies of the best mixture of lists."""
        benefits, less, more = response
        torn = np.flatnonzero(self.benefit[more] > self.benefit[less])
        rise, uses = (
            self.benefit[more[torn]] - self.benefit[less[torn]],
            self._uses(more[torn]) - self._uses(less[torn]),
        )
        share = (benefits[torn] - self.benefit[less[torn]]) / rise
        used = self._totals(Pick(less[less != NOTHING])) + share @ uses
        utility = np.maximum((self.base + benefits)[torn], 1e-12 * self._unit)
        give = uses.T @ (uses * (utility / (self.alpha * self._slopes(utility) * rise**2))[:, None])
        size = np.sqrt(np.diag(give)) + (np.diag(give) == 0)
        stiffness = np.linalg.pinv(give / np.outer(size, size), 1e-10) / np.outer(size, size)
        offsets = np.unique(self.totals, axis=0) - used
        curvature, slope = offsets @ stiffness @ offsets.T, offsets @ self._prices
        start = 1.0 * (np.arange(len(slope)) == np.argmax(slope - np.diag(curvature) / 2))
        return -stiffness @ (best_mix(start, slope - curvature @ start, curvature) @ offsets)
