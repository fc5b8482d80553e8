"""What decided each person's outcome in a draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.analyses.lotteries.draw import Draw
from fairopt.analyses.lotteries.find import lottery
from fairopt.analyses.reasons.causes import Cause, Causes
from fairopt.maths.numbers import Ints, Mask
from fairopt.rules.rule import Rule


class Repeated(NamedTuple):
    """Who is certain, in another lottery, of the `same` outcome, and who of one that is `as_good`.

    They differ where a person's offers have equal benefits, since a lottery may then give any.
    """

    same: Mask
    as_good: Mask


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

    def _repeated_without(self, rules: Sequence[Rule]) -> Repeated:
        result, problem = self.result, self.result.problem
        if not rules or (self._by_lot | self._held)[problem.competing].all():
            return Repeated(*np.ones((2, len(problem)), bool))
        other = lottery(problem.without(*rules), progress=False)
        person, benefit = problem.choices.person, problem.utilities.benefit
        as_good = other.choice_chances * (benefit == benefit[result.shown][person])
        offered = other.choice_chances[result.shown], np.bincount(person, as_good)
        chances = np.where(result.mask, offered, 1 - other.person_chances)
        return Repeated(*(chances >= 1 - 2 * tuning.CHANCE))

    @cached_property
    def _without_rules(self) -> Repeated:
        return self._repeated_without(self._droppable)

    @cached_property
    def _obstacles(self) -> tuple[Rule, ...]:
        """The rules that the ranking breaks."""
        return self._broken_by(self._rankings[0])

    @cached_property
    def _by_obstacles(self) -> Mask:
        """The people whose outcome is as certain under those rules alone."""
        if not self._obstacles or self._without_rules.as_good[~self._by_lot].all():
            return np.zeros(len(self._by_lot), bool)
        others = [rule for rule in self._droppable if rule not in self._obstacles]
        return self._repeated_without(others).same

    @property
    def _marks(self) -> list[Ints | Mask]:
        marks = self._by_lot, self._included, self._by_obstacles, self._against_rankings[0]
        return [*marks, *self._without_rules]

    def _of_a_competitor(self, person: int, selected: bool, tied: bool | None) -> Cause:
        if self._by_lot[person]:
            return Cause(selected, "lottery", "draw")
        same, as_good = (mask[person] for mask in self._without_rules)
        if not as_good or self._included[person] and not same:
            return Cause(selected, "rule", "certain", self._rules_behind(person))
        on_merit = same and not self._against_rankings[0][person]
        return Cause(selected, "merit" if on_merit else "lottery", "certain")

    def _rules_behind(self, person: int) -> tuple[Rule, ...]:
        if self._included[person]:
            return self._pins(True)
        return self._obstacles if self._by_obstacles[person] else self._droppable
