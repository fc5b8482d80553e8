"""Lists that look like names from a hat, and that together give some chances.

Each list is sampled at about those chances, and repaired until it meets the rules. Where the
chances lie at a bound, every list must, so the repair aims at that too. Whoever has had less than
their share so far gets a better chance in the next list. The last lists have ever less weight, so
the error that they leave shrinks with it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, crossed, marking
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.matrices import Bounds, RuleMatrices, scaled
from fairopt.solving.chances.mixture import NO_WEIGHT, Mixture, members, nearest_weights
from fairopt.solving.chances.regions import Regime
from fairopt.solving.chances.repair import Repair
from fairopt.solving.monitor import Limits, Stop

RIDGE = 0.01  # in people; without it, least squares would magnify a processor's rounding


class Sharers:
    """The choices whose chance is neither 0 nor 1, in groups of which a list needs only a count.

    A group is a cell if its chances leave the count room to move, and otherwise a kind.
    """

    def __init__(self, chances: Floats, kinds: Kinds) -> None:
        self.sure = np.flatnonzero(chances >= 1 - tuning.NO_CHANCE)
        self.choices = np.flatnonzero(abs(chances - 0.5) < 0.5 - tuning.NO_CHANCE)
        self.chances, twin = chances[self.choices], kinds.twin[self.choices]
        give, cell = np.minimum(self.chances, 1 - self.chances), kinds.cell[self.choices]
        roomy = (np.bincount(cell, give) >= tuning.ROOMY_CELL)[cell] & (not kinds.choices.several)
        self.group = pd.factorize(crossed(cell, np.where(roomy, 0, twin + 1)))[0]
        first = np.unique(self.group, return_index=True)[1]
        self.example, self.sizes = self.choices[first], np.bincount(self.group)
        self.places = np.bincount(self.group, self.chances)
        self._turn = pd.Series(self.group).groupby(self.group).cumcount().to_numpy()
        self._several, self._size = kinds.choices.several, len(chances)
        # With offers, the groups of one kind share its people.
        self.kind = pd.factorize(kinds.of[kinds.choices.person[self.example]])[0]

    def selection(self, counts: Floats) -> Mask:
        """One of the lists that have these counts."""
        before = (
            pd.Series(counts).groupby(self.kind).cumsum().to_numpy() if self._several else counts
        )
        taken = (self._turn < before[self.group]) & (self._turn >= (before - counts)[self.group])
        return marking(np.concatenate([self.sure, self.choices[taken]]), self._size)

    def plans(self, counts: Floats, weights: Floats) -> sparse.csr_array:
        """For a line of counts each. On average they give each choice its chance, if they can."""
        if self._several:
            return sparse.vstack([sparse.csr_array([1.0 * self.selection(c)]) for c in counts])
        chances, more = self.chances, (counts - self.places)[:, self.group]
        most, least = (abs(end).clip(tuning.NO_CHANCE) for end in (more.max(0), more.min(0)))
        give = np.minimum((1 - chances) / most, chances / least)
        shared = (chances + more * give / np.bincount(self.group, give)[self.group]).round(13)
        if len(
            over := np.flatnonzero(
                np.isin(self.group, self.group[(abs(shared - 0.5) > 0.5).any(0)])
            )
        ):
            shared[:, over] = _fitted(shared[:, over], pd.factorize(self.group[over])[0], weights)
        whole = np.hstack([np.ones((len(counts), len(self.sure))), shared.round(13).clip(0, 1)])
        plans = sparse.csr_array(whole)
        columns = np.concatenate([self.sure, self.choices])[plans.indices]
        return sparse.csr_array((plans.data, columns, plans.indptr), (len(counts), self._size))


class Care(NamedTuple):
    """How near the lists must come to the chances."""

    waste: float  # of one person's use, what a list may leave of a bound at which it aims
    left: float  # the weight that they may leave, which bounds the error in a chance
    exact_among: int  # with no more groups, a linear program makes the weights exact


class Balancer:
    def __init__(
        self,
        sharers: Sharers,
        rules: RuleMatrices,
        regimes: Sequence[Regime],
        care: Care,
        random: np.random.Generator,
    ) -> None:
        self.sharers, self._rules, self._regimes = sharers, rules, regimes
        self._care, waste = care, care.waste
        self._random = random
        whole, people = sparse.vstack([rules.limits, rules.bands], "csc"), members(sharers.kind)
        given = np.append(whole[:, sharers.sure].sum(axis=1), np.zeros(people.shape[0]))
        matrix, factor = scaled(sparse.vstack([whole[:, sharers.example], people]))
        size = np.bincount(sharers.kind, sharers.sizes) / np.bincount(sharers.kind)

        def with_bands(bands: Bounds) -> Bounds:
            ends = zip(rules.bounds, bands, (0 * size, size))
            return Bounds(*((np.concatenate(end) - given) * factor for end in ends))

        anywhere = Bounds(*np.full((2, rules.bands.shape[0]), [[-np.inf], [np.inf]]))
        at_lower, at_upper = abs(matrix @ sharers.places - with_bands(anywhere)) < tuning.FIRM
        ends = []
        for regime in regimes:
            (least, most), (lower, upper) = with_bands(regime.bounds), with_bands(regime.aims)
            lower, upper = np.where(at_upper, upper, lower), np.where(at_lower, lower, upper)
            ends.append(
                [least, most, np.maximum(lower - waste, least), np.minimum(upper + waste, most)]
            )
        live = _can_miss(matrix, sharers.sizes, *np.array(ends)[:, 2:].swapaxes(0, 1))
        self._targets = [(Bounds(*end[:2]), Bounds(*end[2:])) for end in np.array(ends)[..., live]]
        self._matrix = matrix[live]
        short = np.diff(matrix.indptr) <= max(matrix.shape[1] // tuning.CELL_SIZE, 1)
        short[rules.limits.shape[0] : whole.shape[0]] = False
        self._repair = Repair(self._matrix, short[live], self._random)
        counting = short & _only_count(matrix)
        self._counting = counting[live], matrix[live & counting]
        self._long = matrix[live & ~short].toarray()
        self._stratum = _strata(self._long, self._repair.set)
        self._checked: dict[bytes, bool] = {}

    def mixture(self, most: int, limits: Limits, tick: Callable[[], None]) -> Mixture | None:
        """With at `most` so many lists of equal weight, before the small ones.

        None if no list could be made. If time runs out, it has the lists so far.
        """
        weights: dict[bytes, float] = {}
        few = len(self.sharers.places) <= self._care.exact_among
        with suppress(Stop):
            lists, left = self._lists(most), 1.0
            for enough in (1 / tuning.FEWEST_LISTS, self._care.left)[not few :]:
                for counts, weight in lists:
                    weights[counts.tobytes()] = weights.get(counts.tobytes(), 0) + weight
                    tick()
                    if (left := left - weight) < enough:
                        break
                if few and weights and (exact := self._exact(weights, limits)):
                    return self._as_mixture(exact)
        return self._as_mixture(weights) if weights else None

    def _exact(self, weights: dict[bytes, float], limits: Limits) -> dict[bytes, float] | None:
        counts, near = np.array(list(map(np.frombuffer, weights))), np.array([*weights.values()])
        exact = nearest_weights(counts, self.sharers.places, near, limits)
        return None if exact is None else {k: w for k, w in zip(weights, exact) if w > NO_WEIGHT}

    def _as_mixture(self, weights: dict[bytes, float]) -> Mixture:
        counts, chances = np.array(list(map(np.frombuffer, weights))), np.array([*weights.values()])
        return Mixture(
            self.sharers.plans(counts, chances / chances.sum()), chances
        ).without_unused()

    def _lists(self, most: int) -> Iterator[tuple[Floats, float]]:
        """Invariant: the lists still to come have the weight `left`, and should give `owed`."""
        places = self.sharers.places
        lists = np.clip(tuning.LISTS_PER_SHARER * len(places), tuning.FEWEST_LISTS, most)
        owed, regimes = places.copy(), np.array([regime.weight for regime in self._regimes])
        anyhow = Bounds(0 * places, self.sharers.sizes)
        means = np.array([self._shifted(places, anyhow, aims) for _, aims in self._targets])
        at_first, share, failures, misses = regimes, tuning.TAIL_SHARE, 0, 0
        for _ in range(lists + tuning.MOST_LISTS):
            regime, left = int((regimes / at_first).argmax()), regimes.sum()
            weight = min(usual := min(1 / lists, share * left), regimes[regime])
            later = regimes - weight * (np.arange(len(regimes)) == regime)
            room, bounds = self._room(owed, left, weight), self._targets[regime][0]
            aims = self._aims(regime, owed, later, weight)
            wanted = means[regime] + tuning.FEEDBACK * (owed - regimes @ means) / usual
            wanted = self._within_sets(self._shifted(wanted.clip(*room), room, aims), room, aims)
            patience = tuning.PATIENCE * (misses < tuning.MOST_MISSES)
            counts, met = self._repair.mended(
                self._sample(wanted), wanted, room, bounds, aims, patience
            )
            misses = max(misses + (-1 if met else 1), 0)
            if not self._meets_the_rules(counts):  # a list of less weight has more room
                share, failures = max(share * 0.7, tuning.TAIL_SHARE / 8), failures + 1
                if failures > tuning.MOST_MISSES:
                    return
                continue
            share, failures = min(share * 1.05, tuning.TAIL_SHARE), max(failures - 1, 0)
            owed, regimes = owed - weight * counts, later
            yield counts, weight

    def _room(self, owed: Floats, left: float, weight: float) -> Bounds:
        """The counts that the later lists could still make up for."""
        sizes = self.sharers.sizes
        upper = np.floor(owed / weight).clip(0, sizes)
        return Bounds((sizes - np.floor((sizes * left - owed) / weight)).clip(0, upper), upper)

    def _aims(self, regime: int, owed: Floats, later: Floats, weight: float) -> Bounds:
        """Those of a regime, narrowed to the sums that the `later` weights could make up for."""
        aims = np.array([aims for _, aims in self._targets])
        least, most = np.tensordot(later[later > 0], aims[later > 0], 1)
        (lower, upper), sums, waste = aims[regime], self._matrix @ owed, self._care.waste
        return Bounds(
            np.maximum(np.minimum((sums - most) / weight, upper) - waste, lower),
            np.minimum(np.maximum((sums - least) / weight, lower) + waste, upper),
        )

    def _shifted(self, wanted: Floats, room: Bounds, aims: Bounds) -> Floats:
        """Towards the aims of the long rows, by least squares. That leaves less to repair."""
        lower, upper = (end[~self._repair.short] for end in aims)
        for _ in range(tuning.SHIFTS):
            sums = self._long @ wanted
            miss = sums - sums.clip(lower, upper)
            if abs(miss).max(initial=0) < 1:
                break
            rows = (miss != 0) | (upper - lower < 1)
            give, matrix = np.minimum(wanted - room.lower, room.upper - wanted), self._long[rows]
            prices = np.linalg.solve(
                matrix * give @ matrix.T + RIDGE * np.eye(len(matrix)), miss[rows]
            )
            wanted = (wanted - give * (prices @ matrix)).clip(*room)
        return wanted

    def _within_sets(self, wanted: Floats, room: Bounds, aims: Bounds) -> Floats:
        """To whole counts that meet the aims of short rows. Sampling then keeps to those."""
        rows, matrix = self._counting
        lower = np.ceil(aims.lower[rows] - tuning.BLUR)
        upper = np.floor(aims.upper[rows] + tuning.BLUR)
        sums, above, below = matrix @ wanted, room.upper - wanted, wanted - room.lower
        for change, give in (((lower - sums).clip(0), above), (-(sums - upper).clip(0), below)):
            wanted = wanted + give * (change / np.maximum(matrix @ give, tuning.BLUR) @ matrix)
        return wanted.clip(*room)

    def _sample(self, wanted: Floats) -> Floats:
        """Systematic sampling, in a random order that keeps each set and each stratum together."""
        own, sets, strata = self._random.random((3, len(wanted)))
        order = np.lexsort(
            (own, own[self.sharers.kind], sets[self._repair.set], strata[self._stratum])
        )
        counts = np.empty(len(wanted))
        ends = np.floor(np.append(0, wanted[order].cumsum()) + self._random.uniform(0.001, 0.999))
        counts[order] = np.diff(ends)
        return counts

    def _meets_the_rules(self, counts: Floats) -> bool:
        """In exact arithmetic."""
        if (name := counts.tobytes()) not in self._checked:
            sharers = self.sharers
            selection = sharers.selection(counts)
            whole = selection.sum() == len(sharers.sure) + counts.sum()
            self._checked[name] = whole and not self._rules.program.broken_rule(selection)
        return self._checked[name]


def _fitted(plans: Floats, group: Ints, weights: Floats) -> Floats:
    """From 0 to 1, with the same sum for each group in each plan, and nearly the same averages."""

    def moved(sums: Floats, wanted: Floats, most: Any, at: Any) -> Floats:
        rise = (wanted - sums).clip(0) / np.maximum(most - sums, NO_WEIGHT)
        fall = (sums - wanted).clip(0) / np.maximum(sums, NO_WEIGHT)
        return plans + rise[at] * (1 - plans) - fall[at] * plans

    adding, averages = members(group).T, (weights @ plans).clip(0, 1)
    counts, plans = np.rint(plans @ adding), plans.clip(0, 1)
    for _ in range(tuning.FITS):
        plans = moved(weights @ plans, averages, 1, np.s_[:])
        plans = moved(plans @ adding, counts, np.bincount(group), np.s_[:, group])
        if abs(weights @ plans - averages).max() < tuning.NO_CHANCE:
            break
    return plans


def _can_miss(matrix: sparse.csr_array, sizes: Ints, lower: Floats, upper: Floats) -> Mask:
    """The rows that some counts take past one of several bounds."""
    least, most = matrix.minimum(0) @ sizes, matrix.maximum(0) @ sizes
    return (least < most) & ((least < lower) | (most > upper)).any(axis=0)


def _only_count(matrix: sparse.csr_array) -> Mask:
    """The rows whose entries are all 1."""
    return (matrix == 1).sum(axis=1) == np.diff(matrix.indptr)


def _strata(long_rows: Floats, sets: Ints) -> Ints:
    """A number a column, shared by the sets whose first columns enter the same long rows."""
    stratum = np.unique(long_rows.T != 0, axis=0, return_inverse=True)[1].ravel()
    return pd.factorize(stratum)[0][np.unique(sets, return_index=True)[1]][sets]
