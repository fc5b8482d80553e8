"""Alpha-fair welfare, and the differential: what selecting one person adds to it.

With t = 1 − α, a utility u is worth u^t / t (log u at t = 0), and selection takes u from the
base b to a + b. The differential Δ is the difference of the two worths.
"""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from functools import lru_cache

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import EXACT, Floats, decimal, sum_of

WORTH = Context(prec=tuning.WORTH_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)


def utility_if_selected(benefit: Floats, base: Floats) -> Floats:
    """a + b, added as decimals where harm nearly cancels the base and floats would lose digits."""
    after = benefit + base
    if benefit.min(initial=0) < 0:
        for i in np.flatnonzero((after > 0) & (after < base / 100)):
            after[i] = EXACT.add(decimal(benefit[i]), decimal(base[i]))
    return after


def log_differential(benefit: Floats, base: Floats, alpha: float) -> Floats:
    """log |Δ| for 0 < α < inf. It neither overflows nor cancels; the sign of Δ is the benefit's."""
    t = 1 - alpha
    with np.errstate(all="ignore"):
        after = utility_if_selected(benefit, base)
        low = np.minimum(base, after)
        size = np.abs(benefit)
        size /= low
        np.log1p(size, out=size)
        if t:
            size *= -abs(t)
            np.expm1(size, out=size)
            size /= -abs(t)
        np.log(size, out=size)
        if t:
            anchor = low if t < 0 else np.maximum(base, after, out=after)
            np.log(anchor, out=anchor)
            anchor *= t
            size += anchor
    size[benefit == 0] = -np.inf
    return size


@lru_cache(maxsize=1 << 16)
def worth(utility: Decimal, alpha: float) -> Decimal:
    """What one utility adds to welfare at a finite α."""
    if alpha == 0:
        return utility
    if alpha == 1:
        return WORTH.ln(utility)
    t = EXACT.subtract(1, decimal(alpha))
    return WORTH.divide(WORTH.power(utility, t), t)


def break_even(surplus: dict[Decimal, int], alpha: float) -> Decimal | None:
    """The utility for one more person that cancels a surplus of people at other utilities.

    The surplus has the lowest utility first. None if no utility would do.
    """
    if math.isinf(alpha):
        lowest, people = next(iter(surplus.items()))
        return lowest if people < 0 else None
    with localcontext(EXACT):
        owed = -sum((people * worth(u, alpha) for u, people in surplus.items()), Decimal(0))
        t = 1 - decimal(alpha)
    if alpha in (0, 1):
        return WORTH.exp(owed) if alpha else owed
    power = WORTH.multiply(owed, t)
    return WORTH.power(power, WORTH.divide(1, t)) if power > 0 else None


def welfare(utility: Floats, alpha: float) -> float:
    """The alpha-fair welfare of `utility`; at α = inf, the lowest utility."""
    if math.isinf(alpha):
        return float(utility.min())
    with np.errstate(all="ignore"):
        t = float(1 - decimal(alpha))
        worths = utility**t / t if t else np.log(utility)
        return sum_of(worths)


def equivalent_utility(utility: Floats, alpha: float, people: Floats | None = None) -> float:
    """The utility that, given to everyone, has the same welfare. So many `people` have each."""

    def mean(values: Floats) -> float:
        return (
            sum_of(values) / len(values)
            if people is None
            else sum_of(values * people) / sum_of(people)
        )

    if alpha == 0:
        return mean(utility)
    anchor = utility.max() if alpha < 1 else utility.min()
    if math.isinf(alpha) or anchor == 0:
        return float(anchor)
    t = 1 - alpha
    with np.errstate(divide="ignore"):
        logs = np.log(utility / anchor)
    return float(anchor * np.exp(np.log1p(mean(np.expm1(t * logs))) / t if t else mean(logs)))
