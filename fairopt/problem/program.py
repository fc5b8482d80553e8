"""What the formulation and the solver are handed: choices, rules and an objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask
from fairopt.maths.objective import Objective
from fairopt.maths.ranking import Ranking, Tickets
from fairopt.rules.band import Band
from fairopt.rules.rows import Rows, tallies
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick, Tally, cells


@dataclass(frozen=True, eq=False)
class BinaryProgram:
    """Of the selections that meet the rules, take the best; of those, the lowest sum of tickets."""

    choices: Choices
    rules: tuple[Rule, ...]
    objective: Objective
    tickets: Tickets
    one_offer: Rows | None = None  # the rows that give nobody two choices, if anyone has several

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.objective, self.tickets)

    @property
    def rows(self) -> list[Rows]:
        of_rules = [rows for rule in self.rules for rows in rule.rows]
        return of_rules + [self.one_offer] if self.one_offer else of_rules

    @property
    def bands(self) -> list[Band]:
        return [band for rule in self.rules for band in rule.bands]

    @property
    def tallies(self) -> list[Tally]:
        """All that the rules can see of a selection."""
        return list(dict.fromkeys(tally for rule in self.rules for tally in rule.tallies))

    def twins(self, choices: Ints) -> Ints:
        """A number for each of `choices`, shared by those that can trade places under any rule."""
        return cells([*self.tallies, *tallies(self.rows)], choices)

    def broken_rule(self, selection: Mask) -> str | None:
        """The name of the first rule that a selection breaks, in exact arithmetic."""
        pick = Pick(np.flatnonzero(selection))
        if self.one_offer and len(self.one_offer.broken(pick)):
            return self.one_offer.name
        return next((rule.name for rule in self.rules if not rule.check(pick).met), None)
