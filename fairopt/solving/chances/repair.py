"""Mend a sampled list by swaps, until its sums lie where they should. It is a heuristic.

With r for what the rows miss and d for what a swap changes, each step looks for two swaps with a
small |r + d₁ + d₂|. It takes pairs to spend a budget to the cent.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, ranges
from fairopt.solving.chances.matrices import Bounds

ROUNDING = 1e-9
MOST_STEPS = 400
NEARLY = 1e-4  # so small a miss may grow again, since other pairs are then in reach
LOOSE = 0.3  # the weight of a row that is met, but near a bound


class Repair:
    """For a matrix in units of people. Short rows, such as households, tie columns into a `set`."""

    def __init__(self, matrix: Any, short: Mask, random: np.random.Generator) -> None:
        self._rows, self._columns = sparse.csr_array(matrix), sparse.csr_array(matrix.T)
        self._random, self.short, size = random, short, matrix.shape[1]
        links = abs(self._rows[self.short])
        graph = sparse.block_array([[None, links.T], [links, None]])
        self.set = connected_components(graph)[1][:size]

    def mended(
        self,
        counts: Floats,
        wanted: Floats,
        room: Bounds,
        bounds: Bounds,
        aims: Bounds,
        patience: int,
    ) -> tuple[Floats, bool]:
        """Counts within their `room`, and whether their sums meet the `aims`.

        If they do not, they are the nearest that were seen to meet the `bounds`.
        """
        sums, idle, lowest = self._rows @ counts, 0, np.inf
        best, least = counts, np.inf if _misses(sums, bounds) else _misses(sums, aims)
        for _ in range(MOST_STEPS):
            if not least or idle > (patience if least < 1 else tuning.PATIENCE):
                break
            rows, changes, moves = self._moves(counts - wanted, counts, room, sums, aims)
            inner, outer = (Bounds(lower[rows], upper[rows]) for lower, upper in (aims, bounds))
            before, after = _misses(sums[rows], inner), _misses(sums[rows] + changes, inner)
            valid = np.where(_misses(sums[rows] + changes, outer), np.inf, after)
            if valid.min() < least:
                best, least = _moved(counts, moves[valid.argmin()]), valid.min()
            step, sideways = after.argmin(), np.flatnonzero(changes.any(axis=1) & (after < NEARLY))
            if after[step] >= before and len(sideways):
                step = self._random.choice(sideways)
            if after[step] < max(before, NEARLY):
                counts = _moved(counts, moves[step])
                sums[rows] += changes[step]
            lowest = min(lowest, before)
            idle = 0 if after[step] < max(0.8 * lowest, lowest - 0.5) else idle + 1
        if least == np.inf and aims is not bounds:
            return self.mended(counts, wanted, room, bounds, bounds, patience)[0], False
        return best, not least

    def _moves(
        self, excess: Floats, counts: Floats, room: Bounds, sums: Floats, aims: Bounds
    ) -> tuple[Ints, Floats, Ints]:
        """The rows at stake; and for some promising moves, their changes to those, and who leaves,
        enters, leaves and enters. There −1 is nobody.
        """
        miss = sums - sums.clip(*aims)
        luck = self._luck(miss)
        leaving = _likeliest(counts > room.lower, luck, excess)
        entering = _likeliest(counts < room.upper, luck, -excess)
        rows, block = self._dense(np.concatenate([leaving, entering]), np.flatnonzero(miss))
        lower, sums, upper, miss = aims.lower[rows], sums[rows], aims.upper[rows], miss[rows]
        near = np.minimum(sums - lower, upper - sums) < 2
        weight = np.where((miss != 0) | (upper - lower < 1), 1, LOOSE * near)
        out, into, miss = block[: len(leaving)], block[len(leaving) :], weight * miss
        at_stake = miss, weight * out, weight * into
        i, j = np.hstack([self._best_pairs(*at_stake), self._complements(*at_stake)])
        twice = (i[:, 0] == i[:, 1]) & (i[:, 0] > 0) | (j[:, 0] == j[:, 1]) & (j[:, 0] > 0)
        i, j = i[~twice], j[~twice]
        moves = np.stack([leaving[i], entering[j]], axis=2).reshape(-1, 4)
        return rows, into[j].sum(axis=1) - out[i].sum(axis=1), moves

    def _best_pairs(self, miss: Floats, out: Floats, into: Floats) -> tuple[Ints, Ints]:
        """Each promising swap alone, and the best pairs of them: who goes out, and who comes in."""
        i, j = self._swaps(miss, out, into)
        sizes = _sizes(miss, swaps := into[j] - out[i], swaps)
        sizes[np.tri(len(i), dtype=bool)] = np.inf
        paired = np.column_stack(np.divmod(_smallest(sizes.ravel(), 2 * tuning.SWAPS), len(i)))
        pairs = np.vstack([np.column_stack([np.arange(len(i)), 0 * i]), paired])
        return i[pairs], j[pairs]

    def _complements(self, miss: Floats, out: Floats, into: Floats) -> tuple[Ints, Ints]:
        """Pairs of any swaps that together just make up the miss, by meeting in the middle.

        Swaps are matched on one random projection of the rows, and judged on three.
        """
        projection = self._random.normal(size=(len(miss), 3))
        swaps = (into @ projection - (out @ projection)[:, None]).reshape(-1, 3)
        swaps += ROUNDING * self._random.random(swaps.shape)  # so that no rounding decides a tie
        order, rest = swaps[:, 0].argsort(), -(miss @ projection) - swaps
        line = swaps[order, 0]
        other = order[np.searchsorted((line[1:] + line[:-1]) / 2, rest[:, 0])]
        best = _smallest(np.linalg.norm(swaps[other] - rest, axis=1), 2 * tuning.SWAPS)
        return np.divmod(np.column_stack([best, other[best]]), len(into))

    def _luck(self, miss: Floats) -> Floats:
        """A random number for each set, which is lower in one of the rows that miss the most."""
        luck = self._random.exponential(size=len(self.set))[self.set]
        row = (abs(miss) * self._random.random(len(miss))).argmax()
        inside = self._rows.indices[self._rows.indptr[row] : self._rows.indptr[row + 1]]
        luck[inside] *= (len(inside) / len(luck)) ** 1.5
        return luck

    def _swaps(self, miss: Floats, out: Floats, into: Floats) -> tuple[Ints, Ints]:
        """No swap; then some that go the whole way, and some that go half. No two are alike."""
        whole, names = _sizes(miss, -out, into), self._random.random(len(miss))
        half = (whole - (into @ miss - (out @ miss)[:, None])).ravel()
        repeated = pd.Index((into @ names - (out @ names)[:, None]).round(9).ravel()).duplicated()
        pairs = np.flatnonzero(~repeated)
        picks = [pairs[_smallest(sizes[pairs], tuning.SWAPS)] for sizes in (whole.ravel(), half)]
        return np.divmod(np.unique(np.concatenate([[0], *picks])), len(into))

    def _dense(self, columns: Ints, more_rows: Ints) -> tuple[Ints, Floats]:
        """The rows that some columns enter, with more; and the entries, a line for each column."""
        matrix = self._columns
        sizes = (matrix.indptr[columns + 1] - matrix.indptr[columns]) * (columns >= 0)
        entries = ranges(matrix.indptr[columns], sizes)
        used = np.zeros(matrix.shape[1], bool)
        used[more_rows] = used[matrix.indices[entries]] = True
        block, place = np.zeros((len(columns), used.sum())), used.cumsum() - 1
        line = np.repeat(np.arange(len(columns)), sizes)
        block[line, place[matrix.indices[entries]]] = matrix.data[entries]
        return np.flatnonzero(used), block


def _misses(sums: Floats, bounds: Bounds) -> Any:
    """The squared distance from the bounds, for one line of sums or for each of several.

    It is coarse, so that a tie is a tie on every processor.
    """
    outside = np.maximum(np.maximum(bounds.lower - sums, sums - bounds.upper) - ROUNDING, 0)
    return (outside * outside).sum(axis=-1).astype(np.float32)


def _likeliest(able: Mask, luck: Floats, rounding: Floats) -> Ints:
    """Nobody, and then a sample of the `able` that favours those who were rounded the other way."""
    columns = np.flatnonzero(able)
    key = luck[columns] / np.maximum(rounding[columns], 1e-3)
    return np.append(-1, columns[np.argsort(key, kind="stable")[: tuning.MOVABLE]])


def _sizes(start: Floats, one: Floats, other: Floats) -> Floats:
    """|start + one[i] + other[j]|², for each i and j."""
    one = one + start
    return (one * one).sum(axis=1)[:, None] + (other * other).sum(axis=1) + 2 * one @ other.T


def _smallest(values: Floats, most: int) -> Ints:
    """The positions of so many finite values, or of the first among equals."""
    values = values.round(10).astype(np.float32)  # as in `_misses`
    limit = np.partition(values, most)[most] if most < len(values) else np.inf
    below, equal = np.flatnonzero(values < limit), np.flatnonzero(values == limit)
    return np.append(below, equal[: (most - len(below)) * (limit < np.inf)])


def _moved(counts: Floats, move: Ints) -> Floats:
    counts = np.append(counts, 0)
    np.add.at(counts, move, [-1, 1, -1, 1])
    return counts[:-1]
