"""What decided each person's outcome: the lottery, a rule, or merit."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Ints, Mask, crossed
from fairopt.problem.result import Result, Ties, ranked
from fairopt.rules.places import Pins
from fairopt.rules.rule import Rule
from fairopt.solving.solve import optimum
from fairopt.solving.ties import find_more_ties
from fairopt.tuning import GAP


class Cause(NamedTuple):
    """Under "rule": the `rules` that each decided alone, or else all those that did `together`."""

    selected: bool
    decided_by: str
    rules: tuple[Rule, ...] = ()
    together: bool = False

    @property
    def rule(self) -> str | None:
        return "; ".join(rule.name for rule in self.rules) or None


def gap_for(result: Result) -> float:
    """For the solves that give a result's reasons: the default, or its own if that is finer."""
    return min(GAP, result.requested_gap)


@dataclass(frozen=True, eq=False)
class Causes:
    """It takes one solve for each rule that binds, however many people are asked about."""

    result: Result

    @cached_property
    def ties(self) -> Ties:
        """Those of the result, and any more that a longer search finds."""
        result, ties = self.result, Ties(self.result.tied, self.result.ties_complete)
        with suppress(StoppedError):
            if not ties.complete:
                return find_more_ties(result.problem.program, result.selection, ties)
        return ties

    @cached_property
    def _exclusion(self) -> list[Rule]:
        return [r for r in self.result.problem.rules if isinstance(r, Pins) and not r.selected]

    @cached_property
    def _droppable(self) -> list[Rule]:
        """Every rule but the number of places, and `exclude`: the excluded do not compete."""
        return [rule for rule in self.result.problem.side_rules if rule not in self._exclusion]

    @cached_property
    def _changed_by(self) -> dict[Rule, Mask]:
        """For each rule, whose outcome changes when it alone is dropped."""
        result, problem, changed = self.result, self.result.problem, {}
        for rule in self._droppable:
            other = optimum(problem.without(rule), gap=gap_for(result))
            if result.exact and problem.objective.compare(other.selection, result.selection) < 0:
                other = optimum(other.problem, gap=0)  # the rule's effect lay inside the gap
            # Within the gap, another solve may give another list though the rule is no obstacle.
            binds = not rule.check(other.pick).met
            binds = binds and problem.objective.compare(other.selection, result.selection) >= 0
            changed[rule] = (other.mask != result.mask) & binds
            if isinstance(rule, Pins) and result.earlier:  # an offer won by lot is not one of merit
                changed[rule] |= problem.mask(np.intersect1d(rule.named, other.tied))
        return changed

    @cached_property
    def _against_ranking(self) -> Mask:
        problem = self.result.problem
        return problem.choices.selected(ranked(problem, problem.competing)) != self.result.mask

    def of(self, person: int, tied: bool | None = None) -> Cause:
        """`tied` spares the search for ties, where it is known already."""
        selected = bool(self.result.mask[person])
        if person in self.result.problem.pins(False):
            return Cause(selected, "rule", tuple(self._exclusion))
        if tied or tied is None and person in self.ties.people:
            return Cause(selected, "lottery")
        if rules := tuple(rule for rule, changed in self._changed_by.items() if changed[person]):
            return Cause(selected, "rule", rules)
        if self._against_ranking[person]:
            return Cause(selected, "rule", tuple(self._droppable), together=True)
        return Cause(selected, "merit")

    def kinds(self, *marks: Ints | Mask) -> Ints:
        """A number a person, shared by those who have the same cause and the same `marks`."""
        problem, kind = self.result.problem, np.zeros(len(self.result.mask), np.intp)
        named = problem.mask(problem.pins(False)), problem.mask(self.ties.people)
        for mark in (
            self.result.mask,
            *named,
            self._against_ranking,
            *self._changed_by.values(),
            *marks,
        ):
            kind = crossed(kind, mark)
        return kind
