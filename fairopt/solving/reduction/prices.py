"""Prices (LP duals) for the rows, from small linear programs over weighted samples.

Any prices give a valid Lagrangian bound. Good ones give a tight one, and show what is marginal.

Each round starts from the selection that the last prices favour, whose use of the rows is known
exactly, and lets the LP change it. The sets nearest to changing their mind are all in the LP; those
further off are sampled ever more thinly, and each stands for those left out. So the error shrinks
with the size of the change, and the last round, which moves only the nearest, is exact.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Columns
from fairopt.maths.numbers import Floats, Ints, Mask, evenly, sum_of, sums_by
from fairopt.rules.rows import Rows, Unknowns, tallies
from fairopt.rules.tally import Pick, Tally, cells
from fairopt.solving.highs.linear import LinearProgram
from fairopt.solving.reduction.sets import Favoured, Sets
from fairopt.solving.subproblem import Subproblem


@dataclass
class PricedLP:
    """What a unit more of each row gains, the LP's selection, and whether that breaks a row."""

    duals: dict[Rows, Floats]
    x: Floats
    short: bool

    def charge(self, families: Sequence[Rows], choices: Ints) -> Floats:
        """What each of `choices` uses of the rows, at these prices."""
        by_tally: dict[Tally, Any] = defaultdict(float)
        for rows in families:
            for coefficient, tally in rows.terms if self.duals[rows].any() else ():
                dual = np.bincount(rows.sums_of(tally), self.duals[rows], tally.size)
                by_tally[tally] = by_tally[tally] + float(coefficient) * dual
        charge = np.zeros(len(choices))
        for tally, price in by_tally.items():
            charge += _charge(tally, price, choices)
        return charge

    def allowance(self, families: Sequence[Rows], *picks: Pick) -> float:
        """The most that what `picks` leave unused of the rows is worth, at these prices."""
        worth: Any = 0.0
        on_unknowns: dict[Unknowns, Any] = defaultdict(float)
        for rows in families:
            dual, (used, noise), (lower, upper) = (
                self.duals[rows],
                rows.activity(*picks),
                rows.bounds,
            )
            unused = np.where(dual > 0, upper, np.where(dual < 0, lower, 0)) - used
            worth += sum_of(dual * unused + abs(dual) * noise)
            if rows.link:
                unknowns, tally = rows.link
                on_unknowns[unknowns] += _charge(tally, dual, np.arange(len(unknowns.lower)))
        for unknowns, charge in on_unknowns.items():
            worth -= np.minimum(charge * unknowns.lower, charge * unknowns.upper).sum()
        return worth


def _charge(tally: Tally, price: Floats, members: Ints) -> Floats:
    if tally.member is None:
        each = price[0] if tally.size == 1 else price[tally.part[members]]
        return each if tally.weight is None else each * tally.weight.values[members]
    entry, position = tally.entries(members)
    return sums_by(position, price[tally.part[entry]] * tally.weights(entry), len(members))


def estimate(
    sub: Subproblem, choices: Ints, values: Floats, sets: Sets, start: dict | None = None
) -> PricedLP:
    """The prices of the LP over `choices`. The rows of the `sets` get none."""
    return _Sampler(sub, choices, values, sets).run(
        PricedLP(start, 0 * values, False) if start else None
    )


def refutes(lp: PricedLP, sub: Subproblem, choices: Ints, sets: Sets) -> bool:
    """Farkas's test: at these prices, even the cheapest selection costs more than rows allow."""
    charge = lp.charge(list(lp.duals), choices)
    left = lp.allowance(list(lp.duals), sub.domain.taken) + sets.favoured(-charge)[0].first.sum()
    return left < -100 * tuning.FLOAT_NOISE * abs(charge).sum() - tuning.BLUR * tuning.PENALTY


class _Sampler:
    """The `pool` holds the choices still in doubt. The rest are as in `x`, and count as `given`."""

    def __init__(self, sub: Subproblem, choices: Ints, values: Floats, sets: Sets) -> None:
        self.sub, self.choices, self.values, self.sets = sub, choices, values, sets
        self.families = [rows for rows in sub.families if rows not in sets.rows]
        self.always = _in_short_rows(self.families, choices)
        self.x = np.zeros(len(choices))
        self._reopen()

    def _reopen(self) -> None:
        self.pool, self.pool_sets = np.arange(len(self.choices)), self.sets
        self.given = [self.sub.domain.taken]

    def run(self, lp: PricedLP | None) -> PricedLP:
        n, accuracy = len(self.choices), np.clip(self.sub.gap / 10, *tuning.PRICE_ACCURACY)
        size, moved = max(tuning.SAMPLE_SIZE, int(tuning.SAMPLE_PER_ROOT * math.sqrt(n))), math.inf
        for turn in range(1, tuning.SAMPLE_ROUNDS + 1):
            moved_before, (lp, moved, everything) = moved, self._round(lp, size, turn, moved)
            if lp.short and refutes(lp, self.sub, self.choices, self.sets):
                break
            if everything and len(self.pool) == n:
                break
            at_rest = moved <= max(accuracy * n, 0.5)
            if at_rest and not lp.short and self._regret(lp) <= accuracy:
                break
            if at_rest or lp.short:  # some were settled too soon
                self._reopen()
            slow = moved >= moved_before / 3 or turn > 3 and len(self.pool) <= tuning.LARGE_POOL
            if slow or lp.short:
                size *= 2
        assert lp is not None
        return replace(lp, x=self.x)

    def _regret(self, lp: PricedLP) -> float:
        """How far the Lagrangian bound lies above the LP's gain, as a share of the values."""
        reduced = self.values - lp.charge(self.families, self.choices)
        regret = self.sets.favoured(reduced)[0].first.sum() - reduced @ self.x
        return regret / max(float(np.minimum(abs(self.values), tuning.GIANT) @ self.x), 1)

    def _round(
        self, last: PricedLP | None, size: int, turn: int, moved: float
    ) -> tuple[PricedLP, float, bool]:
        """The next prices; how many they move who are not in the sample; whether all are in it."""
        if last and not last.short and turn > 1 and self.pool_sets.size > tuning.LARGE_POOL:
            self._settle(last, moved)
        taken, chance, hopeful = self._chances(last, size)
        pool, sets = self.pool, self.pool_sets
        chance[sets.of[self.always[pool]]] = 1
        name = np.empty(sets.size)  # its first member, which names it in every pool
        name[sets.of[::-1]] = pool[::-1]
        sampled = np.flatnonzero((evenly(name) + turn * np.sqrt(2)) % 1 < chance)
        sample = np.flatnonzero(
            np.isin(sets.of, sampled, kind="table") & (hopeful | self.always[pool])
        )
        weight = 1 / chance[sets.of[sample]]
        start = weight * taken[sample]
        given = Pick(self.choices[pool[taken]]), Pick(self.choices[pool[sample]], -start)
        columns = Columns(self.choices[pool[sample]], 0 * weight, weight, (*self.given, *given))
        lp = _solve(self.sub, self.families, columns, self.values[pool[sample]], sets.of[sample])
        self.x[pool], self.x[pool[sample]] = taken, lp.x / weight
        return lp, float(abs(lp.x - start) @ (1 - 1 / weight)), len(sample) == len(pool)

    def _chances(self, lp: PricedLP | None, size: int) -> tuple[Mask, Floats, Any]:
        """What the prices favour; each set's chance of being sampled; which members may be."""
        choices, sets = self.choices[self.pool], self.pool_sets
        if len(choices) <= tuning.WHOLE_LP * size / tuning.SAMPLE_SIZE:
            return np.zeros(len(choices), bool), np.ones(sets.size), True
        if lp is None:
            best, taken = (
                sets.favoured(self.values[self.pool])[0].best,
                np.zeros(len(choices), bool),
            )
            chance = np.full(sets.size, 3 * size / sets.size)
            for part in self._strata(choices[best]):
                chance = np.maximum(chance, 3 * tuning.SAMPLE_PER_PART / np.bincount(part)[part])
            return taken, np.minimum(chance, 1), True
        reduced, favoured, taken, doubt = self._doubts(lp)
        order = np.lexsort((favoured.best, doubt))
        chance = size / np.arange(1.0, sets.size + 1)
        for part in self._strata(choices[favoured.best[order]]):
            by_part, sizes = np.argsort(part.astype(np.int32), kind="stable"), np.bincount(part)
            rank = np.arange(1, len(part) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            chance[by_part] = np.maximum(chance[by_part], (tuning.SAMPLE_PER_PART / rank) ** 2)
        by_set = np.empty(sets.size)
        by_set[order] = np.minimum(chance, 1)
        reach = 2 * doubt + doubt[order[min(4 * size, sets.size - 1)]]
        return taken, by_set, lp.short or (favoured.first[sets.of] - reduced <= reach[sets.of])

    def _doubts(self, lp: PricedLP) -> tuple[Floats, Favoured, Mask, Floats]:
        """The pool's reduced costs, what they favour, and how far each set is from a change."""
        reduced = self.values[self.pool] - lp.charge(self.families, self.choices[self.pool])
        favoured, taken = self.pool_sets.favoured(reduced)
        best, first, second = favoured
        return reduced, favoured, taken, np.where(first > 0, first - second, -reduced[best])

    def _settle(self, lp: PricedLP, moved: float) -> None:
        """Take the surest sets out of a large pool, but for those in small groups."""
        _, (best, _, _), taken, doubt = self._doubts(lp)
        doubt /= 1 + abs(self.values[self.pool[best]])  # an error in prices hits large ones most
        left = int(min(len(doubt) / tuning.SAMPLE_SHRINK, tuning.LARGE_POOL / 2 + 4 * moved))
        kept = doubt <= np.partition(doubt, left)[left]
        for part in self._strata(self.choices[self.pool[best]]):
            kept |= (np.bincount(part, kept) < tuning.SHORT_ROW)[part]
        kept[self.pool_sets.of[self.always[self.pool]]] = True
        stays = kept[self.pool_sets.of]
        self.x[self.pool] = taken
        self.given.append(Pick(self.choices[self.pool[taken & ~stays]]))
        self.pool, self.pool_sets = self.pool[stays], self.pool_sets.only(np.flatnonzero(stays))

    def _strata(self, choices: Ints) -> list[Ints]:
        """For each tally of groups, the group of each choice."""
        coarse = [tally for tally in tallies(self.families) if tally.coarse]
        parts = (cells([t], choices) if t.only_counts else t.part[choices] for t in coarse)
        return [part for part in parts if part.any()]


def _in_short_rows(families: Sequence[Rows], choices: Ints) -> Mask:
    """Which choices share a row with so few others that no sample could stand for them."""
    kept = np.zeros(len(choices), bool)
    for tally in (tally for tally in tallies(families) if not tally.coarse):
        entry, position = tally.entries(choices)
        used = tally.weights(entry) != 0
        part = tally.part[entry[used]]
        kept[position[used][np.bincount(part)[part] < tuning.SHORT_ROW]] = True
    return kept


def _solve(
    sub: Subproblem, families: Sequence[Rows], columns: Columns, values: Floats, set_of: Ints
) -> PricedLP:
    program, scale = (
        LinearProgram(families, columns, sub.monitor),
        tuning.COST_SCALE / tuning.VALUE_CAP,
    )
    program.add_sets(set_of)
    x, duals, short = program.maximize_elastic(scale * values, scale * tuning.PENALTY)
    return PricedLP({rows: dual / scale for rows, dual in duals.items()}, x, short)
