"""Choices sorted into cells, the best first, so that a selection is a count for each cell."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Pick, Tally


class Blocks(NamedTuple):
    """Runs of neighbours in a cell. One that its cell's count includes has a negative `size`."""

    cell: Ints
    first: Ints  # the position of the member nearest to the margin, where the count ends
    size: Ints

    @property
    def middle(self) -> Ints:
        return self.first + np.sign(self.size) * (abs(self.size) // 2)

    def last_moved(self, x: Floats) -> Ints:
        """The position of the farthest member that `x` moves, or else of the first."""
        return self.first + np.trunc(x * (1 - tuning.BLUR)).astype(int)


class SortedCells:
    """`choices` by cell, and within a cell by falling `key`; if `stable`, equals keep their order.

    A position is an index into `choices`.
    """

    def __init__(self, choices: Ints, cell: Ints, key: Floats, stable: bool = False) -> None:
        self.sizes = np.bincount(cell)
        self.starts = np.cumsum(self.sizes) - self.sizes
        order = np.argsort(cell.astype(np.min_scalar_type(len(self.sizes))), kind="stable")
        self.negated_key = -key[order]  # it rises within a cell, as `searchsorted` needs
        for start, end in zip(self.starts, self.starts + self.sizes):
            within = np.argsort(self.negated_key[start:end], kind="stable" if stable else None)
            order[start:end] = order[start:end][within]
            self.negated_key[start:end] = self.negated_key[start:end][within]
        self.choices = choices[order]
        self._sharpened: set[int] = set()

    def sharpen(
        self, positions: Ints, cells: Ints, noise: float, order: Callable[[Ints], Ints]
    ) -> None:
        """Put in exact `order` those around `positions` whom keys within `noise` leave in doubt."""
        key, last = self.negated_key, len(self.choices) - 1
        around = key[np.maximum(positions - 1, 0)], key[np.minimum(positions + 1, last)]
        doubtful = np.minimum(*(abs(side - key[positions]) for side in around)) <= noise
        runs = []
        for position, cell in zip(positions[doubtful], cells[doubtful]):
            start, size = self.starts[cell], self.sizes[cell]
            keys = key[start : start + size]
            low = high = position - start
            while (further := np.searchsorted(keys, keys[low] - noise)) < low:
                low = further
            while (further := np.searchsorted(keys, keys[high] + noise, "right") - 1) > high:
                high = further
            if high > low and start + low not in self._sharpened:
                self._sharpened.add(start + low)
                runs.append(np.arange(start + low, start + high + 1))
        if runs:  # one call orders them all, and then each cell takes its members back
            inside = np.unique(np.concatenate(runs))  # rounding may let two runs overlap
            members, cell = self.choices[inside], np.searchsorted(self.starts, inside, "right")
            ordered, by_number = order(members), np.argsort(members)
            its_cell = cell[by_number[np.searchsorted(members, ordered, sorter=by_number)]]
            self.choices[inside] = ordered[np.argsort(its_cell, kind="stable")]

    def blocks(
        self, counts: Ints, width: Ints, step: Ints | int = 1, breaks: Ints | None = None
    ) -> Blocks:
        """Each way from a cell's margin, `width` blocks of `step` choices, then longer ones.

        A block also ends at the distances in `breaks`, which has a row for each way.
        """
        cells, firsts, sizes, growth = [], [], [], max(tuning.BLOCK_GROWTH, 2)
        for cell, each in enumerate(np.broadcast_to(step, len(counts))):
            start, count = self.starts[cell], counts[cell]
            keys: Any = self.negated_key[start : start + self.sizes[cell]]
            for sign, room, side in ((-1, count, "left"), (1, len(keys) - count, "right")):
                if not room:
                    continue
                near = min(width[cell], room)
                far = near + np.cumsum(2 * growth ** np.arange(int(math.log(room, growth)) + 2))
                edges = np.minimum(each * np.concatenate([np.arange(near + 1), far]), room)
                # A block also ends where a tie does, so that moves within the tie are priced truly.
                tied = keys[count + sign * edges[[0, near]].clip(max=room - 1) - (sign < 0)]
                edges = {*edges.tolist(), *abs(keys.searchsorted(tied, side) - count).tolist()}
                edges |= set() if breaks is None else {min(breaks[int(sign > 0), cell], room)}
                edges = np.array(sorted(edges))
                firsts.append(start + count + sign * edges[:-1] - (sign < 0))
                sizes.append(sign * np.diff(edges))
                cells.append(np.full(len(edges) - 1, cell))
        return Blocks(*map(np.concatenate, (cells, firsts, sizes)))

    def columns(self, blocks: Blocks, at: Ints, counts: Ints, given: Pick) -> Columns:
        """The blocks as changes to the counts, each standing as its member at position `at`."""
        counted = Pick(self.choices[self.starts], counts.astype(float))
        lower, upper = np.minimum(blocks.size, 0.0), np.maximum(blocks.size, 0.0)
        return Columns(self.choices[at], lower, upper, (given, counted))

    def cell_counts(self, blocks: Blocks, choices: int) -> Rows:
        """Rows without bounds, which give each cell an integer count to branch on."""
        part = np.zeros(choices, np.min_scalar_type(len(self.sizes)))
        part[self.choices[blocks.first]] = blocks.cell
        return Rows("cells", [(1, Tally(part, len(self.sizes)))])

    def moved(self, blocks: Blocks, counts: Ints, x: Floats) -> Ints:
        return counts + np.rint(np.bincount(blocks.cell, x, len(counts))).astype(int)

    def counted(self, counts: Ints) -> Mask:
        """Which positions are among the first `counts` of their cell."""
        runs = np.ravel([counts, self.sizes - counts], "F")
        return np.repeat(np.tile([True, False], len(counts)), runs)
