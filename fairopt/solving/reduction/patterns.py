"""The ways to fill one knapsack that lose little against the guess.

A move changes what one set takes. A pattern is some moves, in different sets, that keep to the
knapsack's row. It loses what its moves lose, and the price of the room that it leaves unused.
"""

import math
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, marking, renumber

NOBODY = -1


class Moves(NamedTuple):
    """In the set `within`, one choice or `NOBODY` replaces another. That adds `weight`."""

    within: Ints
    leaving: Ints
    entering: Ints
    loss: Floats
    weight: Floats

    def only(self, which: Ints) -> Moves:
        return Moves(*(column[which] for column in self))

    @property
    def choices(self) -> Ints:
        return np.setdiff1d([self.leaving, self.entering], NOBODY)


class Patterns(NamedTuple):
    """Their losses, in rising order. By entry k, `pattern[k]` adds `change[k]` of `choice[k]`.

    One that is not `sure` to fit is so near an end of the row that only an exact check can tell.
    """

    loss: Floats
    sure: Mask
    pattern: Ints
    choice: Ints
    change: Floats

    def only(self, kept: Ints) -> Patterns:
        stays = marking(kept, len(self.loss))
        inside = stays[self.pattern]
        pattern = (stays.cumsum() - 1)[self.pattern[inside]]
        return Patterns(
            self.loss[kept], self.sure[kept], pattern, self.choice[inside], self.change[inside]
        )

    def undominated(self, kind: Ints) -> Patterns:
        """Without any that takes as many choices of each `kind` as a better one that is sure."""
        kinds, column = renumber(kind[self.choice])
        counts = np.zeros((len(self.loss), len(kinds) + 1), np.int16)
        np.add.at(counts, (self.pattern, column), self.change.astype(np.int16))
        rows = counts.view(np.dtype((np.void, counts.strides[0]))).ravel()
        alike, each = np.unique(rows, return_inverse=True)[1], np.arange(len(rows))
        first_sure = np.full(len(rows), len(rows))
        np.minimum.at(first_sure, alike[self.sure], each[self.sure])
        return self.only(np.flatnonzero(each <= first_sure[alike]))


class Room(NamedTuple):
    """What the moves may add to a row. Floats may be wrong about that by `doubt`."""

    least: float
    most: float
    doubt: float = 0.0


class Knapsack:
    """No pattern loses less than `least_loss`. Without a price, none is listed."""

    def __init__(self, moves: Moves, room: Room, price: float) -> None:
        self._moves, self._price = moves.only(np.argsort(moves.loss, kind="stable")), price
        self._room = room
        self._listed: Patterns | None = None
        self._listed_to, self._too_many_from = -math.inf, math.inf
        self.least_loss = self._lowest_loss() if price and len(moves.loss) else 0.0

    def _lowest_loss(self) -> float:
        """Or a bound on it, if the patterns become too many to list before any is found."""
        losses, known = self._moves.loss, 0.0
        limit = max(losses[: tuning.FIRST_MOVES][-1], tuning.FIRM)
        while limit < tuning.VALUE_CAP and (patterns := self._up_to(limit)):
            if len(patterns.loss):
                return float(patterns.loss[0])
            known, limit = limit, limit * tuning.LOSS_GROWTH
        return known

    def moves(self, excess: float) -> Moves:
        """Those that can be part of a pattern which loses at most `excess` more than the best."""
        return self._moves.only(np.flatnonzero(self._moves.loss <= self.least_loss + excess))

    def patterns(self, excess: float) -> Patterns | None:
        """All that lose at most `excess` more than the best; None if they are too many to list."""
        return self._up_to(self.least_loss + excess) if self._price else None

    def _up_to(self, limit: float) -> Patterns | None:
        if self._listed_to < limit < self._too_many_from:
            if (listed := self._list(limit)) is None:
                self._too_many_from = limit
            else:
                self._listed, self._listed_to = listed, limit
        if self._listed is None or limit > self._listed_to:
            return None
        return self._listed.only(np.flatnonzero(self._listed.loss <= limit))

    def _list(self, limit: float) -> Patterns | None:
        """Grow subsets of moves a set at a time. The dearest come first, as they add the fewest."""
        moves = self._moves.only(np.flatnonzero(self._moves.loss <= limit))
        by_set: dict[int, list[int]] = {}
        for move, within in enumerate(moves.within.tolist()):
            by_set.setdefault(within, []).append(move)
        # Subset k is the subset `parent[k]` with the move `last[k]`. Subset 0 is empty.
        loss, weight = np.empty((2, tuning.MOST_SUBSETS))
        parent, last = np.empty((2, tuning.MOST_SUBSETS), np.int32)
        loss[0], weight[0], size = 0, 0, 1
        for rivals in reversed(by_set.values()):
            without = loss[:size]
            for move in rivals:
                (old,) = (without <= limit - moves.loss[move]).nonzero()
                if (new := slice(size, size := size + len(old))).stop > tuning.MOST_SUBSETS:
                    return None
                loss[new], weight[new] = (
                    loss[old] + moves.loss[move],
                    weight[old] + moves.weight[move],
                )
                parent[new], last[new] = old, move

        least, most, doubt = self._room
        above, below = weight[:size] - least, most - weight[:size]
        loss = loss[:size] + abs(self._price) * ((below if self._price > 0 else above) - doubt)
        slack = np.minimum(above, below)
        kept = np.flatnonzero((slack >= -doubt) & (loss <= limit))
        kept = kept[np.argsort(loss[kept], kind="stable")]
        return _patterns(loss[kept], slack[kept] >= doubt, moves, *_traced(kept, parent, last))


def _traced(subsets: Ints, parent: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Each move of each of the subsets, with the subset's position among them."""
    position = np.arange(len(subsets))
    positions, moves = [position[:0]], [position[:0]]
    while len(subsets):
        subsets, position = subsets[subsets > 0], position[subsets > 0]
        positions.append(position)
        moves.append(last[subsets])
        subsets = parent[subsets]
    return np.concatenate(positions), np.concatenate(moves)


def _patterns(loss: Floats, sure: Mask, moves: Moves, pattern: Ints, move: Ints) -> Patterns:
    choice = np.append(moves.leaving[move], moves.entering[move])
    change, someone = np.repeat([-1.0, 1.0], len(move)), choice != NOBODY
    return Patterns(loss, sure, np.tile(pattern, 2)[someone], choice[someone], change[someone])
