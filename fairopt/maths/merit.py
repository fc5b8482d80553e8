"""The exact order of people by differential, with a lottery among equals."""

import math
from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from functools import cached_property

import numpy as np

from fairopt.maths.numbers import EXACT, Floats, Ints, Mask, decimal, in_company, starts
from fairopt.maths.welfare import log_differential, utility_if_selected, worth

# Differentials that agree to this many digits, such as log(2/1) and log(6/3), are equal.
EQUAL = Context(prec=40, Emax=MAX_EMAX, Emin=MIN_EMIN)


@dataclass(frozen=True, eq=False)
class Merit:
    """Everyone's differential. People are named by their row positions.

    Floats order nearly everyone; decimals settle those whom floats cannot tell apart.
    """

    benefit: Floats
    base: Floats
    alpha: float
    tickets: Callable[[Ints], Floats]  # among equals, the lowest wins

    def with_tickets(self, tickets: Callable[[Ints], Floats]) -> "Merit":
        other = copy(self)  # it remembers the differentials
        vars(other)["tickets"] = tickets
        return other

    def __len__(self) -> int:
        return len(self.benefit)

    @property
    def leximin(self) -> bool:
        return math.isinf(self.alpha)

    @cached_property
    def after(self) -> Floats:
        return utility_if_selected(self.benefit, self.base)

    @cached_property
    def size(self) -> Floats:
        """log |Δ|. Under leximin only its order counts: the lower the utility, the larger."""
        if self.leximin:
            return np.where(self.benefit == 0, -np.inf, -np.minimum(self.base, self.after))
        return log_differential(self.benefit, self.base, self.alpha)

    @cached_property
    def _size_range(self) -> tuple[float, float]:
        sizes = self.size if self.benefit.all() else self.size[self.benefit != 0]
        return (sizes.min(), sizes.max()) if len(sizes) else (0.0, 0.0)

    @cached_property
    def key(self) -> Floats:
        """A float that rises with Δ, but for `noise`."""
        if self.alpha == 0:
            return self.benefit
        key = self.size - (self._size_range[0] - 1)
        return np.copysign(np.maximum(key, 0, out=key), self.benefit, out=key)

    @cached_property
    def noise(self) -> float:
        """The most by which rounding can part two keys."""
        if self.alpha == 0:
            return 0.0
        reach = max(map(abs, self._size_range))
        return 1e-13 * (1 + reach + (0 if self.leximin else self.alpha))

    @property
    def unit(self) -> float:
        """log of the largest |Δ|: in this unit no gain overflows."""
        return float(self._size_range[1])

    def differential(self, people: Ints | Mask | slice = slice(None), unit: float = 0) -> Floats:
        """Δ / e^unit at a finite α."""
        with np.errstate(over="ignore"):
            if self.alpha == 0:
                return self.benefit[people] / np.exp(unit)
            return np.copysign(np.exp(self.size[people] - unit), self.benefit[people])

    def utility(self, selected: Mask) -> Floats:
        return np.where(selected, self.after, self.base)

    def gain(self, selected: Mask, unit: float = 0) -> float:
        """Σ Δ / e^unit; under leximin, the rise of the lowest utility."""
        if self.leximin:
            return float(self.utility(selected).min() - self.base.min())
        return self._total(np.flatnonzero(selected), 1, unit)

    def lead(self, one: Mask, other: Mask, unit: float) -> float:
        """How much more one selection gains than another at a finite α, over e^unit."""
        differ = np.flatnonzero(one != other)
        return self._total(differ, np.where(one[differ], 1, -1), unit)

    def _total(self, people: Ints, signs: Ints | int, unit: float) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            # Sorted, so that not even the last digit depends on the order of the rows.
            total = np.sort(signs * self.differential(people, unit)).sum()
            if np.isnan(total):  # gain and harm both overflow
                total = np.inf * self._total(people, signs, self.size[people].max())
        return float(total)

    def levels(self, person: int) -> tuple[Decimal, Decimal]:
        """A person's exact utility without and with selection."""
        base = decimal(self.base[person])
        return base, EXACT.add(base, decimal(self.benefit[person]))

    def exact(self, person: int) -> Decimal:
        """Δ at a finite α, to far more digits than a float has."""
        before, after = self.levels(person)
        return EXACT.subtract(worth(after, self.alpha), worth(before, self.alpha))

    def steep(self, people: Ints) -> Mask:
        """Whose Δ is nearly all the worth of one utility, so that the other may round away."""
        if self.leximin or self.alpha <= 1:
            return (self.benefit[people] != 0) & self.leximin
        return (self.alpha - 1) * np.abs(np.log(self.after[people] / self.base[people])) > 5

    def _exact_key(self, person: int) -> tuple[Decimal | int, ...]:
        before, after = self.levels(person)
        sign = int(np.sign(self.benefit[person]))
        with localcontext(EXACT):
            if self.leximin:
                return sign, -sign * min(before, after), sign * max(before, after)
            if self.alpha == 1:
                return (after / before,)
            delta = EQUAL.plus(self.exact(person))
            if self.alpha < 1 or not sign:
                return (delta,)
            rest = worth(max(before, after), self.alpha)
            return delta, sign * rest if abs(rest).scaleb(20) < abs(delta) else 0

    def classes(self, people: Ints) -> Ints:
        """Each person's place among the distinct differentials of `people`, the best first."""
        key = self.key[people]
        order = np.argsort(-key)
        first = np.ones(len(people), bool)
        first[1:] = -np.diff(key[order]) > self.noise
        close = np.flatnonzero(in_company(first))
        if self.alpha and len(close):
            run = np.cumsum(first[close])
            finer = self._classes_within_runs(people[order[close]], run)
            by_finer = np.lexsort((finer, run))
            order[close], first[close] = order[close][by_finer], starts(run, finer[by_finer])
        classes = np.empty(len(people), np.intp)
        classes[order] = np.cumsum(first) - 1
        return classes

    def _classes_within_runs(self, people: Ints, run: Ints) -> Floats:
        benefit = self.benefit[people]
        base = np.where(benefit == 0, 0, self.base[people])
        finer = -benefit  # on one base, Δ rises with the benefit
        mixed = np.flatnonzero(np.isin(run, run[starts(base) & ~starts(run)]))
        pairs = benefit[mixed] + 1j * base[mixed]
        _, examples, pair = np.unique(pairs, return_index=True, return_inverse=True)
        keys = [self._exact_key(person) for person in people[mixed[examples]]]
        place = {key: i for i, key in enumerate(sorted(set(keys), reverse=True))}
        finer[mixed] = np.array([place[key] for key in keys])[pair]
        return finer

    def order(self, people: Ints) -> Ints:
        """`people` from the best to the worst, with equals in the order of the lottery."""
        classes = self.classes(people)
        order = np.empty_like(people)
        sizes = np.bincount(classes)
        order[(np.cumsum(sizes) - sizes)[classes]] = people
        tied = sizes[classes] > 1
        by_lot = np.lexsort((self.tickets(people[tied]), classes[tied]))
        order[np.repeat(sizes > 1, sizes)] = people[tied][by_lot]
        return order

    def best(self, people: Ints, number: int) -> Ints:
        """The first `number` of `order(people)`, found without sorting them all."""
        if not 0 < number < len(people):
            return people[: max(number, 0)]
        key = self.key[people]
        cut = np.partition(key, -number)[-number]
        clear = key > cut + self.noise
        marginal = self.order(people[~clear & (key >= cut - self.noise)])
        return np.concatenate([people[clear], marginal[: number - np.count_nonzero(clear)]])

    def leaders(self, people: Ints, number: int) -> Ints:
        """The first `number` of `order(people)`, in order."""
        return self.order(self.best(people, number))

    def rank(self, person: int, among: Ints) -> int:
        """The person's place in the order of those `among` whom they are, from 1."""
        lead = self.key[among] - self.key[person]
        near = self.order(among[abs(lead) <= self.noise])
        return int((lead > self.noise).sum() + np.argmax(near == person)) + 1

    def surplus(self, one: Mask, other: Mask) -> Counter[Decimal]:
        """How many more people have each utility under one selection than under another."""
        surplus: Counter[Decimal] = Counter()
        for person in np.flatnonzero(one != other).tolist():
            (before, after), side = self.levels(person), 1 if one[person] else -1
            surplus[after] += side
            surplus[before] -= side
        return surplus

    def compare(self, one: Mask, other: Mask) -> int:
        """The sign of welfare(one) − welfare(other), exactly."""
        differ = np.flatnonzero(one != other)
        side = np.where(one[differ], 1, -1)
        if not self.leximin and self.benefit[differ].any():
            change = side * self.differential(differ, self.size[differ].max())
            if abs(change.sum()) > (1e-13 + self.noise) * np.abs(change).sum():
                return int(np.sign(change.sum()))
        surplus = self.surplus(one, other)
        levels = sorted(level for level, people in surplus.items() if people)
        if self.leximin or not levels:
            return -int(np.sign(surplus[levels[0]])) if levels else 0
        with localcontext(EXACT):
            worths = [surplus[level] * worth(level, self.alpha) for level in levels]
            total = sum(worths, Decimal(0))
            return 0 if abs(total).scaleb(70) < max(map(abs, worths)) else int(total.compare(0))
