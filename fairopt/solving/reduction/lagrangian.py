"""Lagrangian bounds on every selection's gain, and the cores that they point to.

Give each priced row Ax ≤ b a price λ ≥ 0. Every selection that meets those rows has

    Σ Δ·x  ≤  Σ (Δ − λA)·x + λb

where Δ − λA are the reduced costs. Each bound maximizes the right side, and calls the maximizer
the guess. A core is the choices that are cheapest to change from it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, marking
from fairopt.rules.rows import Rows, tallies
from fairopt.rules.tally import Pick, cells
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.reduction.cells import SortedCells
from fairopt.solving.reduction.prices import PricedLP
from fairopt.solving.reduction.sets import Sets
from fairopt.solving.subproblem import Subproblem


class Core(NamedTuple):
    """No selection gains more than `outside` if it differs from the guess beyond these choices.

    With further `rows`, the same holds for one that breaks them, unless one as good meets them.
    """

    choices: Ints
    outside: float
    rows: Sequence[Rows] = ()


class LagrangianBound(Protocol):
    """No selection gains more than `everywhere` above `guess`, which need not obey priced rows."""

    guess: Mask
    everywhere: float

    def needed(self, loss: float) -> int:
        """The size of a core beyond which a change should lose more than this."""

    def core(self, size: int) -> Core: ...


class AllPriced:
    """Every row is priced, so each at-most-one set decides alone. A core is reduced cost fixing.

    `nudge` parts equal values as it did in the LP. It shapes the cores, and no bound.
    """

    def __init__(
        self,
        sub: Subproblem,
        lp: PricedLP,
        choices: Ints,
        values: Floats,
        sets: Sets,
        nudge: Floats,
    ) -> None:
        self.lp, self.choices, self.values, self.sets = lp, choices, values, sets
        self.reduced = values - lp.charge(list(lp.duals), choices)
        taken = sets.favoured(self.reduced + nudge)[1]
        self.guess = sub.domain.selection(choices[taken])
        self.favoured = sets.favoured(self.reduced)[0]
        unused = lp.allowance(list(lp.duals), Pick(np.flatnonzero(self.guess)))
        self.everywhere = unused + self.favoured.first.sum() - self.reduced[taken].sum()
        self._loss = sets.losses(self.reduced, taken)
        self._doubt = self._loss + np.where(taken, nudge, -nudge)
        self._rounding = tuning.BLUR * (1 + abs(unused))

    def needed(self, loss: float) -> int:
        beyond = self._doubt[self._loss <= loss + 2 * self._rounding].max(initial=-np.inf)
        return int(np.count_nonzero(self._doubt <= beyond))

    def core(self, size: int) -> Core:
        if size >= len(self.choices):
            return Core(self.choices, -math.inf)
        inside = self._doubt <= np.partition(self._doubt, size - 1)[size - 1]
        # A member can replace its set's favourite only if that may leave.
        inside |= (
            marking(self.sets.of[inside], self.sets.size)[self.sets.of] & self.guess[self.choices]
        )
        least_loss = self._loss[~inside].min(initial=np.inf)
        return Core(self.choices[inside], self.everywhere - least_loss + self._rounding)


class CountsKept:
    """Some counting rows stay in force, with whole counts, which the LP lacks; the rest are priced.

    The right side is then maximized as in counting.py, with cells sorted by reduced cost.
    """

    def __init__(self, sub: Subproblem, kept: list[Rows], priced: AllPriced) -> None:
        self._sub, self._kept = sub, kept
        lp, sets = priced.lp, priced.sets
        members = np.flatnonzero(marking(sub.domain.free, sub.domain.size)[priced.choices])
        choices, rows = priced.choices[members], [rows for rows in lp.duals if rows not in kept]
        # Any price from a set's runner-up to its favourite keeps the LP's optimum. Midway, both are
        # firmly on their sides; with no rival, the row needs no price.
        first, second = priced.favoured.first, priced.favoured.second
        crowded = np.bincount(sets.of[members], minlength=sets.size) > 1
        set_price = (first + second) / 2 * (crowded & (second > 0))
        reduced = priced.values[members] - lp.charge(rows, choices) - set_price[sets.of[members]]

        cell = cells(tallies(kept), choices)
        ordered = self._ordered = SortedCells(choices, cell, reduced, stable=True)
        self._counts = np.rint(np.bincount(cell, lp.x[members])).astype(int).clip(0, ordered.sizes)
        singles = np.full(len(self._counts), tuning.BOUND_SINGLES)
        for _ in range(tuning.BOUND_ROUNDS):
            before, here = self._counts, self._total()
            rise, self._counts = self._maximize(singles)
            if rise == -math.inf or (abs(self._counts - before) <= singles).all():
                break
        self.guess = sub.domain.selection(ordered.choices[ordered.counted(self._counts)])
        unused = lp.allowance(rows, Pick(np.flatnonzero(self.guess)))
        unused += set_price @ (1 - np.bincount(sets.of, self.guess[priced.choices], sets.size))
        self._unused, self.everywhere = unused, unused + rise - (self._total() - here)
        self._distance = self._distances()

    def _total(self) -> float:
        return -math.fsum(self._ordered.negated_key[self._ordered.counted(self._counts)])

    def _distances(self) -> Floats:
        """For each position, how far its reduced cost is from the first one across the margin."""
        ordered, key = self._ordered, self._ordered.negated_key
        margin, ends = (
            ordered.starts + self._counts,
            (ordered.starts, ordered.starts + ordered.sizes - 1),
        )
        last_in, first_out = (
            np.repeat(key[at.clip(*ends)], ordered.sizes) for at in (margin - 1, margin)
        )
        return np.where(ordered.counted(self._counts), last_in - key, key - first_out)

    def needed(self, loss: float) -> int:
        return int(np.count_nonzero(self._distance <= loss))

    def core(self, size: int) -> Core:
        ordered, counts = self._ordered, self._counts
        if size >= len(ordered.choices):
            return Core(ordered.choices, -math.inf)
        near = self._distance <= np.partition(self._distance, size - 1)[size - 1]
        cell, counted = np.repeat(np.arange(len(counts)), ordered.sizes), ordered.counted(counts)
        down, up = (np.bincount(cell, near & side).astype(int) + 1 for side in (counted, ~counted))
        inner, outer = np.maximum(counts - down, 0), np.minimum(counts + up, ordered.sizes)
        core = ordered.choices[ordered.counted(outer) & ~ordered.counted(inner)]
        rise = self._maximize(np.full(len(counts), tuning.BOUND_SINGLES), np.array([down, up]))[0]
        return Core(core, self._unused + rise + tuning.BLUR * (1 + abs(self._unused)))

    def _maximize(self, singles: Ints, beyond: Ints | None = None) -> tuple[float, Ints]:
        """The most by which Σ reduced costs can rise from the counts, and the counts that do it.

        With `beyond`, something must change further from a margin than its (down, up) widths.
        """
        sub, ordered, counts = self._sub, self._ordered, self._counts
        blocks = ordered.blocks(counts, singles, breaks=beyond)
        columns = ordered.columns(blocks, blocks.first, counts, sub.domain.taken)
        cell_counts = ordered.cell_counts(blocks, sub.domain.size)
        model = ExactModel(self._kept, columns, sub.monitor, cell_counts=cell_counts)
        if beyond is not None:
            offset, (down, up) = (
                blocks.first - (ordered.starts + counts)[blocks.cell],
                beyond[:, blocks.cell],
            )
            model.pyomo.added.add(
                model.sum(1.0 * np.sign(blocks.size) * ((offset >= up) | (offset < -down))) >= 1
            )
        reduced_costs = -ordered.negated_key[blocks.first]
        scale = tuning.COST_SCALE / max(abs(reduced_costs).max(), 1)
        if outcome := model.relaxation(scale * reduced_costs):
            return outcome.bound / scale, ordered.moved(blocks, counts, outcome.values)
        return -math.inf, counts
