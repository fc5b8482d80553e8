"""What decided each person's outcome in one round: the lottery, a rule, or merit.

An outcome is the offer that a person gets, or none.
"""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.numbers import Ints, Mask, crossed
from fairopt.problem.result import Result, Ties, ranked
from fairopt.rules.places import Pins
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick
from fairopt.solving.solve import optimum
from fairopt.solving.ties import find_more_ties

SAME, PLACE, OFFER = range(3)  # what another list changes for a person
type Ground = Literal[
    "ineligible",
    "excluded",
    "held",  # since an earlier round
    "tie",
    "each rule",  # of its `rules` changes the outcome, if it alone is dropped
    "ranking",  # gives another outcome, but breaks its `rules`
    "merit",
    "draw",
    "certain",  # before the draw
]


class Cause(NamedTuple):
    """`otherwise` says what would be different without the `rules`: the PLACE, or the OFFER."""

    selected: bool
    decided_by: str
    ground: Ground
    rules: tuple[Rule, ...] = ()
    otherwise: frozenset[int] = frozenset()

    @property
    def rule(self) -> str | None:
        return "; ".join(rule.name for rule in self.rules) or None


def gap_for(result: Result) -> float:
    """For the solves that give a result's reasons: the default, or its own if that is finer."""
    return min(tuning.GAP, result.requested_gap)


@dataclass(frozen=True, eq=False)
class Causes(ABC):
    result: Result

    def of(self, person: int, tied: bool | None = None) -> Cause:
        """`tied` spares the search for ties, where it is known already."""
        selected = bool(self.result.mask[person])
        if person in self.result.problem.pins(False):
            return Cause(selected, "rule", "excluded", self._pins(False))
        if self._held[person]:
            return Cause(selected, "rule", "held", self._pins(True))
        return self._of_a_competitor(person, selected, tied)

    def kinds(self, people: Ints) -> Ints:
        """A number for each of some people, shared by those with one outcome and one cause."""
        result, problem = self.result, self.result.problem
        offers, excluded = problem.roster.offers, problem.mask(problem.pins(False))
        marks = [result.mask, excluded, self._held, problem.objective.sign[result.shown] <= 0]
        marks += [result.standing.cat.codes.to_numpy()[problem.roster.people]]
        marks += [offers.codes[result.shown] * result.mask] if offers else []
        if not (excluded | self._held)[people].all():
            marks += self._marks
        kind = np.zeros(len(people), np.intp)
        for mark in marks:
            kind = crossed(kind, mark[people])
        return kind

    @property
    def may_lack_ties(self) -> bool:
        return False

    @abstractmethod
    def _of_a_competitor(self, person: int, selected: bool, tied: bool | None) -> Cause: ...

    @property
    @abstractmethod
    def _marks(self) -> list[Ints | Mask]:
        """All that the cause of a competitor depends on, by person."""

    def _pins(self, selected: bool) -> tuple[Pins, ...]:
        rules = self.result.problem.rules
        return tuple(rule for rule in rules if isinstance(rule, Pins) and rule.selected == selected)

    @cached_property
    def _droppable(self) -> tuple[Rule, ...]:
        """Every rule but the number of places, and `exclude`: the excluded do not compete."""
        return tuple(r for r in self.result.problem.side_rules if r not in self._pins(False))

    def _broken_by(self, selection: Mask) -> tuple[Rule, ...]:
        pick = Pick(np.flatnonzero(selection))
        return tuple(rule for rule in self._droppable if not rule.check(pick).met)

    @cached_property
    def _held(self) -> Mask:
        """Those who have just what they had in the round before."""
        result, roster = self.result, self.result.problem.roster
        if not result.earlier:
            return np.zeros(len(result.mask), bool)
        held = result.earlier[-1].held
        held = held[np.isin(roster.search(held.index), roster.people[result.mask])]
        if roster.offers is None:
            return result.problem.mask(roster.locate(held.index))
        choices = result.problem.selection(roster.locate_offers(held))
        return roster.choices.selected(choices & result.selection)

    def _difference(self, other: Mask) -> Ints:
        """For each person, what another selection changes."""
        result, selected = self.result, self.result.problem.choices.selected
        offer = np.where(selected(other != result.selection), OFFER, SAME)
        return np.where(selected(other) != result.mask, PLACE, offer)

    @cached_property
    def _rankings(self) -> list[Mask]:
        """Going down the ranking for as many places as were given, and for all that there are."""
        problem = self.result.problem
        return [problem.selection(self.result.by_ranking), ranked(problem, problem.competing)]

    @cached_property
    def _against_rankings(self) -> list[Ints]:
        return list(map(self._difference, self._rankings))


@dataclass(frozen=True, eq=False)
class CausesInAList(Causes):
    """It takes one solve for each rule that binds, however many people are asked about."""

    @cached_property
    def _ties(self) -> Ties:
        """Those of the result, and any more that a longer search finds."""
        result, ties = self.result, Ties(self.result.tied, self.result.ties_complete)
        with suppress(StoppedError):
            if not ties.complete:
                return find_more_ties(result.problem.program, result.selection, ties)
        return ties

    @property
    def may_lack_ties(self) -> bool:
        return not self._ties.complete

    @cached_property
    def _changed_by(self) -> dict[Rule, Ints]:
        """For each rule, what dropping it alone changes for each person."""
        result, problem, changed = self.result, self.result.problem, {}
        for rule in self._droppable:
            other = optimum(problem.without(rule), gap=gap_for(result))
            if result.exact and problem.objective.compare(other.selection, result.selection) < 0:
                other = optimum(other.problem, gap=0)  # the rule's effect lay inside the gap
            # Within the gap, another solve may give another list though the rule is no obstacle.
            binds = not rule.check(other.pick).met
            binds = binds and problem.objective.compare(other.selection, result.selection) >= 0
            changed[rule] = self._difference(other.selection) * binds
        return changed

    @property
    def _marks(self) -> list[Ints | Mask]:
        tied = self.result.problem.mask(self._ties.people)
        return [
            tied,
            self.result.surely_by_lot,
            *self._against_rankings,
            *self._changed_by.values(),
        ]

    def _of_a_competitor(self, person: int, selected: bool, tied: bool | None) -> Cause:
        if tied or tied is None and person in self._ties.people:
            return Cause(selected, "lottery", "tie")
        if changes := {r: int(c[person]) for r, c in self._changed_by.items() if c[person]}:
            return Cause(selected, "rule", "each rule", tuple(changes), frozenset(changes.values()))
        for ranking, differences in zip(self._rankings, self._against_rankings):
            if change := int(differences[person]):
                broken = self._broken_by(ranking)
                return Cause(selected, "rule", "ranking", broken, frozenset([change]))
        return Cause(selected, "merit", "merit")
