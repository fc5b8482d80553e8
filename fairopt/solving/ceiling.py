"""A bound on every selection's gain under weighted rows, and the core that it points to.

At any prices for those rows, a selection gains at most its people's net values plus what the rows
allow. What remains only counts people, so blocks on a ladder bound it for everyone at once.
"""

import math
from collections.abc import Sequence

import numpy as np

from fairopt.maths.numbers import Floats, Ints
from fairopt.problem.rows import Pick, Rows
from fairopt.solving.core import Core
from fairopt.solving.ladder import Ladder
from fairopt.solving.prices import Prices
from fairopt.solving.stages import SCALE
from fairopt.solving.task import Task


class Ceiling:
    """No selection gains more than `everywhere` above `guess`, which need not obey priced rows."""

    def __init__(
        self,
        task: Task,
        priced: Sequence[Rows],
        prices: Prices,
        people: Ints,
        value: Floats,
        cell: Ints,
    ) -> None:
        self._task, self._counting = task, [rows for rows in task.families if rows not in priced]
        ladder = self._ladder = Ladder(
            people, cell, value - prices.charge(priced, people), stable=True
        )
        self._cut = np.rint(np.bincount(cell, prices.x)).astype(int).clip(0, ladder.sizes)
        self.cells = len(self._cut)
        for _ in range(8):
            before = self._cut
            rise, self._cut = self._most(12)
            if rise == -math.inf or (abs(self._cut - before) <= 12).all():
                break
        self.guess = task.selection(ladder.people[ladder.above(self._cut)])
        self._allowance = prices.allowance(priced, Pick(np.flatnonzero(self.guess)))
        self.everywhere = self._allowance + self._most(12)[0]

    def core(self, width: int) -> Ints:
        """The `width` people on either side of each cell's cut."""
        ladder, cut = self._ladder, self._cut
        outer, inner = np.minimum(cut + width, ladder.sizes), np.maximum(cut - width, 0)
        return ladder.people[ladder.above(outer) & ~ladder.above(inner)]

    def outside(self, width: int) -> float:
        """The bound on the selections that differ from the guess in someone beyond the core."""
        return (
            self._allowance + self._most(width, outside=True)[0] + 1e-9 * (1 + abs(self._allowance))
        )

    def _most(self, width: int, outside: bool = False) -> tuple[float, Ints]:
        """The most that net values can rise from the cut, and the cut at which they do."""
        task, ladder, cut = self._task, self._ladder, self._cut
        blocks = ladder.blocks(cut, np.full(len(cut), width))
        columns = ladder.columns(blocks, blocks.first, cut, task.taken)
        core = Core(
            self._counting, columns, task.watch, counts=ladder.counts(blocks, len(task.problem))
        )
        if outside:
            offset = blocks.first - (ladder.starts + cut)[blocks.cell]
            far = (offset >= width) | (offset < -width)
            core.model.added.add(core.sum(1.0 * np.sign(blocks.size) * far) >= 1)
        net = -ladder.key[blocks.first]
        scale = SCALE / max(abs(net).max(), 1)
        if outcome := core.relaxation(scale * net):
            return outcome.bound / scale, ladder.moved(blocks, cut, outcome.values)
        return -math.inf, cut
