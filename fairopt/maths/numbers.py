"""Array types, and numbers as they were typed: 0.1 is one tenth."""

import math
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# NumPy's stubs lose track of dtypes through bincount and the like, so these two only inform.
Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[np.bool_]

# Wide enough to add any doubles without rounding, and to hold their powers.
EXACT = Context(prec=800, Emax=MAX_EMAX, Emin=MIN_EMIN)


def decimal(number: Any) -> Decimal:
    """The shortest decimal that reads back as `number`."""
    return Decimal(str(number))


def fraction(number: Any) -> Fraction:
    """The fraction that `number` prints as."""
    return Fraction(str(number))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


class Steps(NamedTuple):
    """Numbers as whole `multiples` of a `step`, such as a cent. No unit changes the multiples."""

    multiples: Floats
    step: Fraction


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of numbers. `typed` holds the originals where a float may have lost digits."""

    values: Floats
    typed: pd.Series | None = None

    def __post_init__(self) -> None:
        vars(self)["values"] = frozen(self.values)

    def exact(self, rows: Ints) -> list[Decimal]:
        source = self.values[rows] if self.typed is None else self.typed.iloc[rows]
        return list(map(decimal, source.tolist()))

    def only(self, inside: Mask) -> Numbers:
        """The same numbers for those `inside`, and 0 for the rest."""
        typed = None if self.typed is None else self.typed.astype("str").where(inside, "0")
        return Numbers(np.where(inside, self.values, 0), typed)

    @cached_property
    def lost_digits(self) -> Ints | None:
        """A code a row that parts numbers which share a float; None if every float is exact."""
        if self.typed is None:
            return None
        text = pa.array(self.typed.astype("str"))
        odd = np.flatnonzero(np.asarray(pc.not_equal(text, pa.array(self.values).cast(text.type))))
        pairs = list(zip(text.take(odd).to_pylist(), self.values[odd].tolist()))
        loss = {(typed, kept): fraction(typed) - fraction(kept) for typed, kept in set(pairs)}
        lost = pd.Series([loss[pair] for pair in pairs], odd, object)
        if not (lost := lost[lost != 0]).size:
            return None
        codes = np.zeros(len(self.values), np.intp)
        codes[lost.index] = 1 + pd.factorize(lost, sort=True)[0]
        return codes

    @cached_property
    def steps(self) -> Steps | None:
        steps = in_steps(self.values)
        return steps if steps and self.lost_digits is None else None

    @cached_property
    def integral(self) -> bool:
        """Whether these are integers so small that floats add them exactly."""
        whole = (self.values == np.rint(self.values)).all() and abs(self.values).sum() < 1e13
        return bool(whole and self.lost_digits is None)


def sum_of(values: Floats) -> float:
    """Added in order of size, so that not even the last digit depends on the order of the rows."""
    return float(np.sort(values).sum())


def sums_by(part: Ints, values: Floats, parts: int) -> Floats:
    """As `sum_of`, for each part."""
    if parts == 1:
        return np.array([sum_of(values)])
    order = np.argsort(values)
    return np.bincount(part[order], values[order], parts).astype(float)


def marking(positions: Ints, size: int) -> Mask:
    marks = np.zeros(size, bool)
    marks[positions] = True
    return marks


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct non-negative `codes` in order, and each one's position among them."""
    if len(codes) == 0 or codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes) > 0
    return np.flatnonzero(used), codes if used.all() else (np.cumsum(used) - 1)[codes]


def crossed(one: Ints, other: Ints) -> Ints:
    """A code for each distinct pair of non-negative codes."""
    return renumber(one.astype(np.intp, copy=False) * (int(other.max(initial=0)) + 1) + other)[1]


def straddling(classes: Ints, marked: Mask) -> Mask:
    """Whose class has both marked and unmarked members."""
    inside = np.bincount(classes, marked)
    return ((inside > 0) & (inside < np.bincount(classes)))[classes]


def starts(*columns: NDArray[Any]) -> Mask:
    """Where a run of equal rows begins."""
    first = np.ones(len(columns[0]), bool)
    first[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return first


def in_company(first: Mask) -> Mask:
    """Who is in a run of two or more, given where runs begin."""
    return ~(first & np.append(first[1:], True)[: len(first)])


def ranges(first: Ints, sizes: Ints) -> Ints:
    """first[0], first[0] + 1, ... for sizes[0] numbers, then likewise from first[1], and so on."""
    return np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)


def evenly(numbers: NDArray[Any]) -> Floats:
    """Multiples of the golden ratio modulo 1, which any run of numbers spreads evenly."""
    return (numbers + 1) * ((5**0.5 - 1) / 2) % 1


def in_steps(values: Floats) -> Steps | None:
    """The values as multiples of the largest number that divides them all, as they were typed.

    None if they are all zero, or span more digits than a float holds.
    """
    if not 0 < (largest := abs(values).max(initial=0)) < 1e37:
        return None
    places = min(14 - math.floor(math.log10(largest)), 22)  # a float holds 10 ** 22 exactly
    up, down = 10 ** max(places, 0), 10 ** max(-places, 0)
    for some in (values[:100], values):  # the first few usually show that there is no step
        whole = np.rint(some * float(up) / float(down))
        if (whole * float(down) / float(up) != some).any():
            return None
    divisor = int(np.gcd.reduce(whole.astype(np.int64)))
    return Steps(whole / divisor, Fraction(divisor * down, up))
