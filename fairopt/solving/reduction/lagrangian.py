"""A Lagrangian bound on every selection's gain, and the core that it points to.

Give each priced row Ax ≤ b a price λ ≥ 0. Every selection that meets those rows has

    Σ Δ·x  ≤  Σ (Δ − λA)·x + λb

where Δ − λA are the reduced costs. The other rows stay in force. They only count, so the right side
is maximized as in counting.py, with cells sorted by reduced cost.
"""

import math
from collections.abc import Sequence

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Pick
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.reduction.cells import SortedCells
from fairopt.solving.reduction.prices import PricedLP
from fairopt.solving.subproblem import Subproblem


class LagrangianBound:
    """No selection gains more than `everywhere` above `guess`, which need not obey priced rows."""

    def __init__(
        self,
        sub: Subproblem,
        priced: Sequence[Rows],
        lp: PricedLP,
        choices: Ints,
        values: Floats,
        cell: Ints,
    ) -> None:
        self._sub, self._counting = sub, [rows for rows in sub.families if rows not in priced]
        reduced_costs = values - lp.charge(priced, choices)
        ordered = self._ordered = SortedCells(choices, cell, reduced_costs, stable=True)
        self._counts = np.rint(np.bincount(cell, lp.x)).astype(int).clip(0, ordered.sizes)
        self.cells, singles = len(self._counts), tuning.BOUND_SINGLES
        for _ in range(tuning.BOUND_ROUNDS):
            before = self._counts
            rise, self._counts = self._maximize(singles)
            if rise == -math.inf or (abs(self._counts - before) <= singles).all():
                break
        self.guess = sub.domain.selection(ordered.choices[ordered.counted(self._counts)])
        self._allowance = lp.allowance(priced, Pick(np.flatnonzero(self.guess)))
        self.everywhere = self._allowance + self._maximize(singles)[0]

    def core(self, width: int) -> Ints:
        """The `width` choices on either side of each cell's margin."""
        ordered, counts = self._ordered, self._counts
        outer, inner = np.minimum(counts + width, ordered.sizes), np.maximum(counts - width, 0)
        return ordered.choices[ordered.counted(outer) & ~ordered.counted(inner)]

    def outside(self, width: int) -> float:
        """The bound on the selections that differ from the guess somewhere beyond the core."""
        rounding = tuning.BLUR * (1 + abs(self._allowance))
        return self._allowance + self._maximize(width, outside=True)[0] + rounding

    def _maximize(self, singles: int, outside: bool = False) -> tuple[float, Ints]:
        """The most by which Σ reduced costs can rise from the counts, and the counts that do it."""
        sub, ordered, counts = self._sub, self._ordered, self._counts
        blocks = ordered.blocks(counts, np.full(len(counts), singles))
        columns = ordered.columns(blocks, blocks.first, counts, sub.domain.taken)
        cell_counts = ordered.cell_counts(blocks, sub.domain.size)
        model = ExactModel(self._counting, columns, sub.monitor, cell_counts=cell_counts)
        if outside:
            offset = blocks.first - (ordered.starts + counts)[blocks.cell]
            beyond = (offset >= singles) | (offset < -singles)
            model.pyomo.added.add(model.sum(1.0 * np.sign(blocks.size) * beyond) >= 1)
        reduced_costs = -ordered.negated_key[blocks.first]
        scale = tuning.COST_SCALE / max(abs(reduced_costs).max(), 1)
        if outcome := model.relaxation(scale * reduced_costs):
            return outcome.bound / scale, ordered.moved(blocks, counts, outcome.values)
        return -math.inf, counts
