"""What decided each person's outcome in a draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairopt import tuning
from fairopt.analyses.lotteries.draw import Draw
from fairopt.analyses.lotteries.find import lottery
from fairopt.analyses.reasons.causes import Cause, Causes
from fairopt.maths.numbers import Ints, Mask


@dataclass(frozen=True, eq=False)
class CausesInADraw(Causes):
    """An outcome that was certain is put down to the rules if it would not be so without them."""

    result: Draw

    @cached_property
    def _by_lot(self) -> Mask:
        return self.result.urn.by_lot

    @cached_property
    def _included(self) -> Mask:
        """Those for whom `include` leaves just one choice."""
        owners, meant = self.result.problem.choices, [rule.meant for rule in self._pins(True)]
        return np.bincount(owners.person, sum(meant, np.zeros(len(owners)))) == 1

    @cached_property
    def _needs_the_rules(self) -> Mask:
        result, problem = self.result, self.result.problem
        certain = ~(self._by_lot | self._held)[problem.competing]
        if not (self._droppable and certain.any()):
            return np.zeros(len(problem), bool)
        free = lottery(problem.without(*self._droppable), progress=False)
        same = np.where(result.mask, free.choice_chances[result.shown], 1 - free.person_chances)
        return same < 1 - 2 * tuning.CHANCE

    @property
    def _marks(self) -> list[Ints | Mask]:
        return [self._by_lot, self._included, self._needs_the_rules, self._against_rankings[0]]

    def _of_a_competitor(self, person: int, selected: bool, tied: bool | None) -> Cause:
        if self._by_lot[person]:
            return Cause(selected, "lottery", "draw")
        if self._needs_the_rules[person]:
            promised = self._included[person]
            return Cause(
                selected, "rule", "certain", self._pins(True) if promised else self._droppable
            )
        against_ranking = self._against_rankings[0][person]
        return Cause(selected, "lottery" if against_ranking else "merit", "certain")
