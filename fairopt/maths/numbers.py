"""Array types, and numbers as they were typed: 0.1 is one tenth."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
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


def renumber(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct non-negative `codes` in order, and each one's position among them."""
    if len(codes) == 0 or codes.max() > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes) > 0
    return np.flatnonzero(used), codes if used.all() else (np.cumsum(used) - 1)[codes]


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
