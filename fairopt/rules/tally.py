"""Sums over the selected choices, in floats and exactly."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import EXACT, Floats, Ints, Numbers, crossed, sums_by


@dataclass(frozen=True, eq=False)
class Tally:
    """`size` sums over a selection: entry i adds `weight[i]`, or 1, to the sum `part[i]`.

    Entry i is choice i, or else choice `member[i]`, which lets one choice join several sums.
    """

    part: Ints
    size: int
    weight: Numbers | None = None
    member: Ints | None = None

    @classmethod
    def total(cls, choices: int, weight: Numbers | None = None) -> Tally:
        """One sum over all the choices."""
        return cls(np.broadcast_to(np.int8(0), choices), 1, weight)

    @property
    def integral(self) -> bool:
        return self.weight is None or self.weight.integral

    @property
    def lossy(self) -> bool:
        """Whether some weight has more digits than its float."""
        return self.weight is not None and self.weight.lost_digits is not None

    @cached_property
    def only_counts(self) -> bool:
        """Whether it only counts choices, for or against."""
        return self.weight is None or self.integral and abs(self.weight.values).max(initial=0) <= 1

    @cached_property
    def in_steps(self) -> tuple[Fraction, Tally]:
        """The step of which all weights are multiples, or else 1; and the tally in such steps."""
        if self.weight is None or self.only_counts or not (steps := self.weight.steps):
            return Fraction(1), self
        return steps.step, replace(self, weight=Numbers(steps.multiples))

    @property
    def coarse(self) -> bool:
        """Whether it splits choices into few parts, or large ones: groups, not households."""
        return self.member is None and self.size <= max(
            tuning.FEW_PARTS, len(self.part) / tuning.CELL_SIZE
        )

    def entries(self, choices: Ints) -> tuple[Ints, Ints]:
        """The entries of `choices`, and for each the position of its choice in `choices`."""
        if self.member is None:
            return choices, np.arange(len(choices))
        position = np.full(max(self.member.max(initial=0), choices.max(initial=0)) + 1, -1)
        position[choices] = np.arange(len(choices))
        entry = np.flatnonzero(position[self.member] >= 0)
        return entry, position[self.member[entry]]

    def weights(self, entry: Ints) -> Floats:
        return np.ones(len(entry)) if self.weight is None else self.weight.values[entry]

    def exact_weights(self, entry: Ints) -> list[Decimal]:
        return [Decimal(1)] * len(entry) if self.weight is None else self.weight.exact(entry)


@dataclass(frozen=True, eq=False)
class Pick:
    """A selection: each of `choices` once, or `amounts` of choices just like them."""

    choices: Ints
    amounts: Floats | None = None
    _totals: dict[Tally, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    def totals(self, tally: Tally) -> tuple[Floats, Floats]:
        """The sums in floats, and a bound on the rounding in each."""
        if tally not in self._totals:
            entry, position = tally.entries(self.choices)
            part = tally.part[entry]
            added = tally.weights(entry) * (1 if self.amounts is None else self.amounts[position])
            if tally.integral:
                totals, noise = np.bincount(part, added, tally.size), np.zeros(tally.size)
            else:
                totals = sums_by(part, added, tally.size)
                sizes = (
                    totals if added.min(initial=0) == 0 else sums_by(part, abs(added), tally.size)
                )
                noise = sizes * 2e-16 * (len(entry) + 4)
            self._totals[tally] = totals.astype(float), noise
        return self._totals[tally]

    def exact(self, tally: Tally, parts: Ints) -> np.ndarray:
        """Some of the sums, as fractions."""
        if tally.integral:
            return np.array([Fraction(v) for v in self.totals(tally)[0][parts].tolist()], object)
        entry, position = tally.entries(self.choices)
        wanted = np.isin(tally.part[entry], parts)
        entry, position = entry[wanted], position[wanted]
        amounts = np.ones(len(entry)) if self.amounts is None else self.amounts[position]
        sums: defaultdict[int, Decimal] = defaultdict(Decimal)
        with localcontext(EXACT):
            added = zip(tally.exact_weights(entry), amounts.astype(int).tolist())
            for part, (weight, amount) in zip(tally.part[entry].tolist(), added):
                sums[part] += weight * amount
        return np.array([Fraction(sums[part]) for part in parts.tolist()], object)


def cells(tallies: Iterable[Tally], choices: Ints) -> Ints:
    """A number for each of `choices`, shared by those that the tallies cannot tell apart."""
    cell: Ints = np.zeros(len(choices), np.intp)
    for tally in dict.fromkeys(tallies):
        codes = []
        if tally.member is not None:
            entry, position = tally.entries(choices)
            codes.append(_kinds(tally, entry, position, len(choices)))
        else:
            if tally.size > 1:
                codes.append(tally.part[choices])
            if tally.weight is not None:
                weight = tally.weight.values[choices]
                signs = (weight + 1).astype(np.intp) if tally.only_counts else None
                codes.append(np.unique_inverse(weight)[1] if signs is None else signs)
                if tally.weight.lost_digits is not None:
                    codes.append(tally.weight.lost_digits[choices])
        for code in codes:
            cell = crossed(cell, code)
    return cell


def _kinds(tally: Tally, entry: Ints, position: Ints, choices: int) -> Ints:
    """A number a choice, shared by those with the same entries in a tally."""
    entries = defaultdict(list)
    columns = [position, tally.part[entry], tally.weights(entry)]
    if tally.weight is not None and tally.weight.lost_digits is not None:
        columns.append(tally.weight.lost_digits[entry])
    for i, *what in zip(*(column.tolist() for column in columns)):
        entries[i].append(tuple(what))
    kinds: dict[tuple, int] = {}
    code = np.zeros(choices, np.intp)
    for i in sorted(entries):
        code[i] = kinds.setdefault(tuple(sorted(entries[i])), len(kinds) + 1)
    return code
