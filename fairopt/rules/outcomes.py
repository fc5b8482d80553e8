"""Each group's TP, FP, FN and TN as sums over the selection: expected ones, given probabilities."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairopt.inputs.labels import Labels
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask, Numbers
from fairopt.maths.rates import Confusion, effect
from fairopt.rules.band import Sums
from fairopt.rules.tally import Pick, Tally


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`groups` and `qualified` have a value a person. Without `qualified`, everyone is."""

    choices: Choices
    groups: Labels
    qualified: Numbers | None
    _sums: dict[str, Sums] = field(default_factory=dict, init=False)

    @property
    def expected(self) -> bool:
        return self.qualified is not None and not self.qualified.integral

    @cached_property
    def selected(self) -> Tally:
        return Tally(self.choices.spread(self.groups.codes), len(self.groups))

    @cached_property
    def both(self) -> Tally:
        """Those who are both selected and qualified."""
        weight = self.qualified
        if weight and self.choices.several:
            weight = Numbers(self.choices.spread(weight.values))
        return Tally(self.selected.part, len(self.groups), weight)

    @cached_property
    def unselected(self) -> Confusion:
        """The exact counts when nobody is selected."""
        groups, nobody = self.groups, np.full(len(self.groups), Fraction(0))
        if self.expected:
            everyone = Pick(self.choices.first)
            qualified = everyone.exact(self.both, np.arange(len(groups)))
        elif self.qualified:
            totals = np.bincount(groups.codes, self.qualified.values, len(groups))
            qualified = totals.astype(int).astype(object)
        else:
            qualified = groups.sizes.astype(object)
        return Confusion.of(groups.sizes.astype(object), qualified, nobody, nobody)

    def sums(self, cells: str) -> Sums:
        """A sum such as "TP+FN"."""
        if cells not in self._sums:
            self._sums[cells] = Sums(tuple(self._terms(cells)), self.unselected.total(cells))
        return self._sums[cells]

    def _terms(self, cells: str) -> list[tuple[int, Tally]]:
        if_qualified, if_not = effect(cells)
        if self.qualified is None or if_qualified == if_not:
            return [(if_qualified, self.selected)] if if_qualified else []
        if self.expected:
            return [(if_qualified - if_not, self.both)] + [(if_not, self.selected)] * abs(if_not)
        weight = Numbers(
            if_not + (if_qualified - if_not) * self.choices.spread(self.qualified.values)
        )
        return [(1, Tally(self.selected.part, len(self.groups), weight))]

    def pooled(self, sums: Sums, stratum: Ints) -> Sums:
        """The same over all the groups of each stratum together."""
        start, part = np.zeros(stratum.max() + 1, object), stratum[self.selected.part]
        np.add.at(start, stratum, sums.start)
        return Sums(tuple((c, Tally(part, len(start), t.weight)) for c, t in sums.terms), start)

    def never_empty(self, cells: str) -> Mask:
        """The groups in which someone's outcome is uncertain, if that adds to a sum either way."""
        if len(set(effect(cells))) == 1 or not self.qualified:
            return np.zeros(len(self.groups), bool)
        return np.bincount(self.groups.codes, self.qualified.values % 1, len(self.groups)) > 0
