"""What the solver maximizes: a linear objective, alpha-fair welfare, or leximin.

Each choice has a value; under welfare that is its differential Δ. Values can overflow floats, so
they are held as a sign and a logarithm, and are read in a unit that is given by its logarithm.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fairopt import tuning
from fairopt.maths.choices import Utilities
from fairopt.maths.numbers import (
    EXACT,
    Floats,
    Ints,
    Mask,
    decimal,
    frozen,
    in_company,
    in_steps,
    starts,
    sum_of,
)
from fairopt.maths.welfare import log_differential, worth

ALL = slice(None)
VALUE = Context(prec=tuning.VALUE_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)


class Objective(ABC):
    """Floats order nearly all choices and selections; decimals settle the rest."""

    additive: ClassVar[bool] = True  # whether floats can stand for the values, and add up to a gain

    @property
    @abstractmethod
    def sign(self) -> Floats: ...

    @property
    @abstractmethod
    def log_size(self) -> Floats:
        """log |value|."""

    @cached_property
    def key(self) -> Floats:
        """A float that rises with the value, but for `noise`."""
        key = self.log_size - (self._log_range[0] - 1)
        return frozen(np.copysign(np.maximum(key, 0, out=key), self.sign, out=key))

    @property
    def noise(self) -> float:
        """The most by which rounding can part two keys."""
        return 0.0

    def values(self, choices: Ints | Mask | slice = ALL, log_unit: float = 0) -> Floats:
        with np.errstate(over="ignore"):
            return np.copysign(np.exp(self.log_size[choices] - log_unit), self.sign[choices])

    @abstractmethod
    def exact_value(self, choice: int) -> Decimal: ...

    @abstractmethod
    def _compare_exactly(self, one: Mask, other: Mask) -> int: ...

    def _order_within_runs(self, choices: Ints, run: Ints) -> Floats:
        """Numbers that fall as the value rises, within each run of keys that noise may blur."""
        return np.zeros(len(choices))

    @cached_property
    def _log_range(self) -> tuple[float, float]:
        logs = self.log_size if self.sign.all() else self.log_size[self.sign != 0]
        return (float(logs.min()), float(logs.max())) if len(logs) else (0.0, 0.0)

    @property
    def log_unit(self) -> float:
        """That of the largest value: in this unit no gain overflows."""
        return self._log_range[1]

    @property
    def step(self) -> float:
        """A number of which every value is a modest multiple, or 0."""
        return 0.0

    def heights(self, choices: Ints) -> Floats:
        """`log_size`, or a stand-in whose differences mean something."""
        return self.log_size[choices]

    def gain(self, selection: Mask, log_unit: float = 0) -> float:
        return self._total(np.flatnonzero(selection), 1, log_unit)

    def lead(self, one: Mask, other: Mask, log_unit: float = 0) -> float:
        """How much more one selection gains than another."""
        differ = np.flatnonzero(one != other)
        return self._total(differ, np.where(one[differ], 1, -1), log_unit)

    def share_lost(self, best: Mask, other: Mask) -> float:
        """The lead of `best` over its gain; NaN unless that gain is positive."""
        log_unit = self.log_size[best].max(initial=-math.inf)
        if log_unit == -math.inf or not (gain := self.gain(best, log_unit)) > 0:
            return math.nan
        return self.lead(best, other, log_unit) / gain

    def _total(self, choices: Ints, signs: Ints | int, log_unit: float) -> float:
        if not self.sign[choices].any():  # in any unit, even one of 0
            return 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            total = sum_of(signs * self.values(choices, log_unit))
            if np.isnan(total):  # gain and harm both overflow
                total = np.inf * self._total(choices, signs, self.log_size[choices].max())
        return float(total)

    def compare(self, one: Mask, other: Mask) -> int:
        """The sign of gain(one) − gain(other), exactly."""
        differ = np.flatnonzero(one != other)
        if self.additive and self.sign[differ].any():
            values = self.values(differ, self.log_size[differ].max())
            change = np.where(one[differ], values, -values).sum()
            if abs(change) > (tuning.FLOAT_NOISE + self.noise) * abs(values).sum():
                return int(np.sign(change))
        return self._compare_exactly(one, other)

    def classes(self, choices: Ints) -> Ints:
        """Each choice's place among the distinct values of `choices`, the best first."""
        key = self.key[choices]
        order = np.argsort(-key)
        first = np.ones(len(choices), bool)
        first[1:] = -np.diff(key[order]) > self.noise
        if self.noise and len(close := np.flatnonzero(in_company(first))):
            run = np.cumsum(first[close])
            finer = self._order_within_runs(choices[order[close]], run)
            by_finer = np.lexsort((finer, run))
            order[close], first[close] = order[close][by_finer], starts(run, finer[by_finer])
        classes = np.empty(len(choices), np.intp)
        classes[order] = np.cumsum(first) - 1
        return classes


@dataclass(frozen=True, eq=False)
class Linear(Objective):
    """Σ weight · x, with each weight taken as its shortest decimal. It is welfare at α = 0."""

    weight: Floats

    @cached_property
    def sign(self) -> Floats:
        return frozen(np.sign(self.weight))

    @cached_property
    def log_size(self) -> Floats:
        with np.errstate(divide="ignore"):
            return frozen(np.log(abs(self.weight)))

    @property
    def key(self) -> Floats:
        return self.weight

    @cached_property
    def step(self) -> float:
        steps = in_steps(self.weight)
        modest = steps and abs(steps.multiples).max() <= tuning.MOST_STEPS
        return float(steps.step) if steps and modest else 0.0

    def values(self, choices: Ints | Mask | slice = ALL, log_unit: float = 0) -> Floats:
        with np.errstate(over="ignore", divide="ignore"):
            return self.weight[choices] / np.exp(log_unit)

    def exact_value(self, choice: int) -> Decimal:
        return decimal(self.weight[choice])

    def _compare_exactly(self, one: Mask, other: Mask) -> int:
        differ = np.flatnonzero(one != other)
        weights, kind = np.unique(self.weight[differ], return_inverse=True)
        surplus = np.bincount(kind, np.where(one[differ], 1, -1)).astype(int).tolist()
        with localcontext(EXACT):
            changes = (n * decimal(weight) for weight, n in zip(weights.tolist(), surplus) if n)
            return int(sum(changes, Decimal(0)).compare(0))


@dataclass(frozen=True, eq=False)
class Weighted(Objective):
    """Σ weight · benefit · x. The weights are given as logarithms, so they may span any range."""

    benefit: Floats
    log_weight: Floats

    @cached_property
    def sign(self) -> Floats:
        return frozen(np.sign(self.benefit) * (self.log_weight > -np.inf))

    @cached_property
    def log_size(self) -> Floats:
        with np.errstate(divide="ignore"):
            return frozen(np.log(abs(self.benefit)) + self.log_weight)

    def exact_value(self, choice: int) -> Decimal:
        return VALUE.multiply(VALUE.exp(Decimal(self.log_size[choice])), int(self.sign[choice]))

    def _compare_exactly(self, one: Mask, other: Mask) -> int:
        differ = np.flatnonzero((one != other) & (self.sign != 0))
        log_unit = self.log_size[differ].max(initial=-np.inf)
        return int(np.sign(math.fsum(self.values(differ, log_unit) * np.where(one[differ], 1, -1))))


@dataclass(frozen=True, eq=False)
class Welfare(Objective):
    """A value is the worth of the utility with a choice, less that of the utility without it."""

    utilities: Utilities

    @abstractmethod
    def _exact_key(self, choice: int) -> tuple[Decimal | int, ...]: ...

    @abstractmethod
    def steep(self, choices: Ints) -> Mask:
        """Which values are nearly all one utility's worth, so that the other may round away."""

    @cached_property
    def sign(self) -> Floats:
        return frozen(np.sign(self.utilities.benefit))

    def _order_within_runs(self, choices: Ints, run: Ints) -> Floats:
        benefit = self.utilities.benefit[choices]
        base = np.where(benefit == 0, 0, self.utilities.base[choices])
        finer = -benefit  # on one base, Δ rises with the benefit
        mixed = np.flatnonzero(np.isin(run, run[starts(base) & ~starts(run)]))
        pairs = benefit[mixed] + 1j * base[mixed]
        _, examples, pair = np.unique(pairs, return_index=True, return_inverse=True)
        keys = [self._exact_key(choice) for choice in choices[mixed[examples]]]
        place = {key: i for i, key in enumerate(sorted(set(keys), reverse=True))}
        finer[mixed] = np.array([place[key] for key in keys])[pair]
        return finer


@dataclass(frozen=True, eq=False)
class AlphaFair(Welfare):
    """Σ Δ · x, for 0 < α < inf."""

    alpha: float

    @cached_property
    def log_size(self) -> Floats:
        return frozen(log_differential(self.utilities.benefit, self.utilities.base, self.alpha))

    @cached_property
    def noise(self) -> float:
        return tuning.FLOAT_NOISE * (1 + max(map(abs, self._log_range)) + self.alpha)

    def exact_value(self, choice: int) -> Decimal:
        before, after = self.utilities.ends(choice)
        return EXACT.subtract(worth(after, self.alpha), worth(before, self.alpha))

    def steep(self, choices: Ints) -> Mask:
        if self.alpha <= 1:
            return np.zeros(len(choices), bool)
        rise = self.utilities.after[choices] / self.utilities.base[choices]
        return (self.alpha - 1) * abs(np.log(rise)) > tuning.STEEP

    def _exact_key(self, choice: int) -> tuple[Decimal | int, ...]:
        (before, after), sign = self.utilities.ends(choice), int(self.sign[choice])
        with localcontext(EXACT):
            if self.alpha == 1:
                return (after / before,)
            delta = VALUE.plus(self.exact_value(choice))
            if self.alpha < 1 or not sign:
                return (delta,)
            # A worth that is lost in the rounding of Δ still decides between equal ones.
            rest = worth(max(before, after), self.alpha)
            return delta, sign * rest if abs(rest).scaleb(VALUE.prec // 2) < abs(delta) else 0

    def _compare_exactly(self, one: Mask, other: Mask) -> int:
        surplus = self.utilities.surplus(one, other)
        with localcontext(EXACT):
            worths = [people * worth(utility, self.alpha) for utility, people in surplus.items()]
            total = sum(worths, Decimal(0))
            equal = abs(total).scaleb(tuning.SUM_DIGITS) <= max(map(abs, worths), default=0)
            return 0 if equal else int(total.compare(0))


@dataclass(frozen=True, eq=False)
class Leximin(Welfare):
    """The worst off first, then the next: each utility outweighs all those above it.

    No float can hold such values, so `log_size` only has their order, and the gain is the rise of
    the lowest utility.
    """

    additive = False

    @cached_property
    def log_size(self) -> Floats:
        lower = np.minimum(self.utilities.base, self.utilities.after)
        return frozen(np.where(self.sign == 0, -np.inf, -lower))

    @cached_property
    def noise(self) -> float:
        return tuning.FLOAT_NOISE * (1 + max(map(abs, self._log_range)))

    @property
    def log_unit(self) -> float:
        return 0.0

    def heights(self, choices: Ints) -> Floats:
        return np.unique_inverse(self.log_size[choices])[1].astype(float)

    def values(self, choices: Ints | Mask | slice = ALL, log_unit: float = 0) -> Floats:
        return np.full(len(self.sign[choices]), math.nan)

    def exact_value(self, choice: int) -> Decimal:
        return Decimal("NaN")

    def steep(self, choices: Ints) -> Mask:
        return self.sign[choices] != 0

    def gain(self, selection: Mask, log_unit: float = 0) -> float:
        return float(self.utilities.under(selection).min() - self.utilities.base.min())

    def lead(self, one: Mask, other: Mask, log_unit: float = 0) -> float:
        return self.gain(one) - self.gain(other)

    def share_lost(self, best: Mask, other: Mask) -> float:
        return math.nan

    def _exact_key(self, choice: int) -> tuple[Any, ...]:
        (low, high), sign = sorted(self.utilities.ends(choice)), int(self.sign[choice])
        return sign, EXACT.multiply(-sign, low), EXACT.multiply(sign, high)

    def _compare_exactly(self, one: Mask, other: Mask) -> int:
        return -int(np.sign(next(iter(self.utilities.surplus(one, other).values()), 0)))


def welfare_objective(utilities: Utilities, alpha: float) -> Objective:
    if alpha == 0:
        return Linear(utilities.benefit)
    return Leximin(utilities) if math.isinf(alpha) else AlphaFair(utilities, alpha)
