"""A Lagrangian bound that keeps a knapsack for each region: Dantzig-Wolfe decomposition.

An LP spends each regional budget to the cent, and whole people cannot. Once the other rows are
priced, the regions are independent, so each one's least loss comes off the bound. A selection
within some excess of that bound has, in every region, a pattern within that excess of the best.
HiGHS is given those patterns to choose from, and so never has to search inside a region.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask, Numbers, crossed, renumber
from fairopt.rules.rows import Link, Rows, Unknowns, tallies
from fairopt.rules.tally import Pick, Tally, cells
from fairopt.solving.highs.linear import LinearProgram
from fairopt.solving.reduction import prices
from fairopt.solving.reduction.lagrangian import AllPriced, Core
from fairopt.solving.reduction.patterns import NOBODY, Knapsack, Moves, Patterns, Room
from fairopt.solving.reduction.prices import PricedLP
from fairopt.solving.reduction.sets import Sets
from fairopt.solving.subproblem import Subproblem


def keep_knapsacks(sub: Subproblem, priced: AllPriced, tolerance: float) -> KnapsacksKept | None:
    """None unless several knapsacks bind, and together lose more than the `tolerance`."""
    duals = priced.lp.duals
    families = [rows for rows in duals if _splits_into_knapsacks(rows)]
    regions = max(families, key=lambda rows: np.count_nonzero(duals[rows]), default=None)
    if regions is None or not 2 <= np.count_nonzero(duals[regions]) <= tuning.FEW_PARTS:
        return None
    dearest = abs(priced.lp.charge([regions], priced.choices)).max()
    if dearest * np.count_nonzero(duals[regions]) <= tolerance:
        return None
    bound = KnapsacksKept(sub, regions, priced, priced.lp)
    return bound.repriced() if bound.least_loss > max(tolerance, tuning.FIRM) else None


def _splits_into_knapsacks(rows: Rows) -> bool:
    """Whether the rows are weighted sums, and no choice is in two of them."""
    part = rows.terms[0][1].part
    disjoint = all(tally.member is None and tally.part is part for _, tally in rows.terms)
    return disjoint and not rows.link and not rows.only_counts


class KnapsacksKept:
    """Choices are numbered as in `priced`.

    A core is set by an excess. Its "size" is the square of that, in a unit that makes it grow about
    as the number of its patterns does.
    """

    def __init__(self, sub: Subproblem, regions: Rows, priced: AllPriced, lp: PricedLP) -> None:
        self._sub, self._regions, self._priced = sub, regions, priced
        choices, sets = priced.choices, priced.sets
        reduced = priced.values - lp.charge(list(lp.duals), choices)

        # A set that spans regions, as a household may, is cut into pieces and priced.
        piece = crossed(sets.of, regions.terms[0][1].part[choices])
        pieces = Sets(piece, piece.max() + 1)
        spans = pieces.size > sets.size
        set_price = _set_prices(sets, pieces, reduced) if spans else np.zeros(sets.size)
        reduced = reduced - set_price[sets.of]
        taken = pieces.favoured(reduced)[1]
        self.guess = sub.domain.selection(choices[taken])
        unused: Any = lp.allowance(list(lp.duals), Pick(np.flatnonzero(self.guess)))
        unused += set_price @ (1 - np.bincount(sets.of, taken, sets.size))

        weight: Any = sum(float(c) * tally.weights(choices) for c, tally in regions.terms)
        moves = _moves(pieces, taken, reduced, weight)
        self._knapsacks = list(self._by_region(moves, lp.duals[regions]))
        self.least_loss = sum(knapsack.least_loss for knapsack in self._knapsacks)
        self.everywhere = unused - self.least_loss + tuning.BLUR * (1 + abs(unused))
        self._first_excess = tuning.FIRST_EXCESS * self.least_loss / len(self._knapsacks)
        self._dearest_move = moves.loss.max()
        others = [r for r in sub.families if r is not regions and (spans or r not in sets.rows)]
        self._others = tallies(others)

    def _by_region(self, moves: Moves, price: Floats) -> Iterator[Knapsack]:
        """A knapsack for each region with a price, and one that stands for all the rest."""
        regions, choices = self._regions, self._priced.choices
        region = regions.terms[0][1].part[choices]  # of each choice, and so of its move
        (used, noise), (lower, upper) = (
            regions.activity(Pick(np.flatnonzero(self.guess))),
            regions.bounds,
        )
        sizes: Any = sum(abs(float(c) * tally.weights(choices)) for c, tally in regions.terms)
        doubt = 2 * noise + tuning.FLOAT_NOISE * np.bincount(region, sizes, regions.size)
        for r in np.flatnonzero(price):
            room = Room(lower[r] - used[r], upper[r] - used[r], 0 if regions.integral else doubt[r])
            yield Knapsack(moves.only(np.flatnonzero(region == r)), room, price[r])
        yield Knapsack(moves.only(np.flatnonzero(price[region] == 0)), Room(-np.inf, np.inf), 0)

    def repriced(self) -> KnapsacksKept:
        """One round of column generation: prices from the LP over this bound's patterns."""
        sub, priced, regions = self._sub, self._priced, self._regions
        members, hull = self._within(tuning.PRICING_EXCESS * self._first_excess)
        choices, values = priced.choices[members], priced.values[members]
        near = sub.only(choices, self.guess)
        columns = Columns.one_each(choices, near.domain.taken)
        master = LinearProgram([*sub.families, *hull], columns, sub.monitor)
        if not len(members) or (optimum := master.maximize(values)) is None:
            return self
        lp = replace(priced.lp, duals={rows: optimum.duals[rows] for rows in priced.lp.duals})
        # The patterns leave the regions' own rows without a price, so those get an LP of their own.
        values = values - lp.charge([rows for rows in lp.duals if rows is not regions], choices)
        alone = replace(near, families=[regions])
        lp.duals |= prices.estimate(alone, choices, values, priced.sets.only(members)).duals
        other = KnapsacksKept(sub, regions, priced, lp)
        lead = priced.values @ (1.0 * other.guess - self.guess)[priced.choices]
        better = other.least_loss > tuning.FIRM and other.everywhere + lead < self.everywhere
        return other if better else self

    def needed(self, loss: float) -> int:
        excess = min(max(loss, 0) + tuning.BLUR, 2 * self._dearest_move + self._first_excess)
        return math.floor(tuning.PATTERN_CORE * (excess / self._first_excess) ** 2) + 1

    def core(self, size: int) -> Core:
        excess = self._first_excess * math.sqrt(size / tuning.PATTERN_CORE)
        if excess > 2 * self._dearest_move + self._first_excess:
            return Core(self._priced.choices, -math.inf)
        members, hull = self._within(excess)
        return Core(self._priced.choices[members], self.everywhere - excess, hull)

    def _within(self, excess: float) -> tuple[Ints, list[Rows]]:
        """The choices that may change, and rows that hold the regions with few patterns to them."""
        choices = self._priced.choices
        movable = [knapsack.moves(excess).choices for knapsack in self._knapsacks]
        kind, every = np.zeros(len(choices), np.intp), np.concatenate(movable)
        kind[every] = cells(self._others, choices[every])
        listed = []
        for k, knapsack in enumerate(self._knapsacks):
            patterns = knapsack.patterns(excess)
            patterns = patterns and patterns.undominated(kind)
            if patterns and 0 < len(patterns.loss) <= tuning.MOST_PATTERNS:
                movable[k] = patterns.choice
                listed.append(patterns)
        return np.unique(np.concatenate(movable)), [self._hull(listed)] if listed else []

    def _hull(self, listed: list[Patterns]) -> Rows:
        """xⱼ − Σₚ changeⱼₚ·zₚ = guessⱼ for each choice j, and −Σₚ zₚ = −1 for each region."""
        counts = np.array([len(patterns.loss) for patterns in listed])
        pattern = np.concatenate([n + p.pattern for n, p in zip(counts.cumsum() - counts, listed)])
        members, row = renumber(np.concatenate([patterns.choice for patterns in listed]))
        change = np.concatenate([patterns.change for patterns in listed])
        choices, size, each = (
            self._priced.choices[members],
            len(members) + len(listed),
            counts.sum(),
        )
        z = Unknowns("pattern", np.zeros(each), np.ones(each), np.zeros(each, bool))
        uses = Tally(
            np.append(row, len(members) + np.repeat(np.arange(len(listed)), counts)),
            size,
            Numbers(-np.append(change, np.ones(each))),
            np.append(pattern, np.arange(each)),
        )
        x = Tally(np.arange(len(members)), size, member=choices)
        ends = np.append(1 * self.guess[choices], np.full(len(listed), -1))
        return Rows("patterns", [(1, x)], ends, ends, Link(z, uses))


def _set_prices(sets: Sets, pieces: Sets, reduced: Floats) -> Floats:
    """Midway between a set's two best pieces, which keeps the LP's bound; 0 if only one gains."""
    best = pieces.favoured(reduced)[0].best
    _, first, second = Sets(sets.of[best], sets.size).favoured(reduced[best])[0]
    return (first + second) / 2 * (second > 0)


def _moves(sets: Sets, taken: Mask, reduced: Floats, weight: Floats) -> Moves:
    """A move for each choice: one that is `taken` leaves, and any other takes its set's place."""
    each, favourite = np.arange(len(taken)), np.full(sets.size, NOBODY)
    favourite[sets.of[taken]] = each[taken]
    leaving, entering = favourite[sets.of], np.where(taken, NOBODY, each)
    reduced, weight = np.append(reduced, 0), np.append(weight, 0)  # those of NOBODY
    loss, added = reduced[leaving] - reduced[entering], weight[entering] - weight[leaving]
    return Moves(sets.of, leaving, entering, loss, added)
