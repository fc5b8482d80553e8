"""People in cells, each cell in order of merit, so that a selection is a count for each cell."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fairopt.formulation.program import Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.rows import Pick, Rows, Tally


class Blocks(NamedTuple):
    """Runs of neighbours in a cell. One above its cell's cut has a negative `size`."""

    cell: Ints
    first: Ints  # the ladder position of the member nearest to the cut
    size: Ints

    @property
    def middle(self) -> Ints:
        return self.first + np.sign(self.size) * (abs(self.size) // 2)


class Ladder:
    """`people` by cell, and within a cell by falling `key`, equals keeping the order given."""

    def __init__(self, people: Ints, cell: Ints, key: Floats, stable: bool = False) -> None:
        self.sizes = np.bincount(cell)
        self.starts = np.cumsum(self.sizes) - self.sizes
        order = np.argsort(cell.astype(np.min_scalar_type(len(self.sizes))), kind="stable")
        self.key = -key[order]
        for start, end in zip(self.starts, self.starts + self.sizes):
            within = np.argsort(self.key[start:end], kind="stable" if stable else None)
            order[start:end], self.key[start:end] = (
                order[start:end][within],
                self.key[start:end][within],
            )
        self.people = people[order]
        self._sorted: set[int] = set()

    def sharpen(
        self, positions: Ints, cells: Ints, noise: float, order: Callable[[Ints], Ints]
    ) -> None:
        """Put in exact `order` those around `positions` whom keys within `noise` leave in doubt."""
        key, last = self.key, len(self.key) - 1
        around = key[np.maximum(positions - 1, 0)], key[np.minimum(positions + 1, last)]
        doubtful = np.minimum(*(abs(side - key[positions]) for side in around)) <= noise
        for position, cell in zip(positions[doubtful], cells[doubtful]):
            start, size = self.starts[cell], self.sizes[cell]
            rungs = key[start : start + size]
            low = high = position - start
            while (further := np.searchsorted(rungs, rungs[low] - noise)) < low:
                low = further
            while (further := np.searchsorted(rungs, rungs[high] + noise, "right") - 1) > high:
                high = further
            if high > low and start + low not in self._sorted:
                self._sorted.add(start + low)
                run = slice(start + low, start + high + 1)
                self.people[run] = order(self.people[run])

    def blocks(self, cut: Ints, width: Ints, step: Ints | int = 1) -> Blocks:
        """Each way from a cell's cut, `width` blocks of `step` people, then ever longer ones."""
        cells, firsts, sizes = [], [], []
        for cell, each in enumerate(np.broadcast_to(step, len(cut))):
            start, at = self.starts[cell], cut[cell]
            keys: Any = self.key[start : start + self.sizes[cell]]
            for sign, room, side in ((-1, at, "left"), (1, len(keys) - at, "right")):
                if not room:
                    continue
                near = min(width[cell], room)
                far = near + np.cumsum(2 * 4 ** np.arange(int(room // each).bit_length() // 2 + 1))
                edges = np.minimum(each * np.concatenate([np.arange(near + 1), far]), room)
                # A block also ends where a tie does, so that moves within the tie are priced truly.
                tied = keys[at + sign * edges[[0, near]].clip(max=room - 1) - (sign < 0)]
                edges = np.union1d(edges, abs(keys.searchsorted(tied, side) - at))
                firsts.append(start + at + sign * edges[:-1] - (sign < 0))
                sizes.append(sign * np.diff(edges))
                cells.append(np.full(len(edges) - 1, cell))
        return Blocks(*map(np.concatenate, (cells, firsts, sizes)))

    def columns(self, blocks: Blocks, at: Ints, cut: Ints, given: Pick) -> Columns:
        """The blocks as changes to the cut, each priced as its member at position `at`."""
        counted = Pick(self.people[self.starts], cut.astype(float))
        lower, upper = np.minimum(blocks.size, 0.0), np.maximum(blocks.size, 0.0)
        return Columns(self.people[at], lower, upper, (given, counted))

    def counts(self, blocks: Blocks, people: int) -> Rows:
        """Rows without bounds, which give each cell an integer count."""
        part = np.zeros(people, np.min_scalar_type(len(self.sizes)))
        part[self.people[blocks.first]] = blocks.cell
        return Rows("cells", [(1, Tally(part, len(self.sizes)))])

    def moved(self, blocks: Blocks, cut: Ints, x: Floats) -> Ints:
        return cut + np.rint(np.bincount(blocks.cell, x, len(cut))).astype(int)

    def above(self, cut: Ints) -> Mask:
        """Which positions lie above their cell's cut."""
        return np.repeat(np.tile([True, False], len(cut)), np.ravel([cut, self.sizes - cut], "F"))
