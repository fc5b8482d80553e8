"""Values as HiGHS can take them: in a unit near the margin, with giants capped.

The cap is harmless if every capped choice goes its own way (taken if it gains, left if it harms):
any other selection then loses at least as much against ours without the cap as with it.
"""

import math
import sys
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.solving.subproblem import Subproblem


def _steady(values: Any) -> Any:
    """Rounded to `VALUE_BITS` by Veltkamp's splitting, so that they are the same in any unit."""
    spread = values * (2.0 ** (53 - tuning.VALUE_BITS) + 1)
    return spread - (spread - values)


class ScaledValues:
    """`log_unit` is that of a value near the largest that a selection must go without."""

    def __init__(self, sub: Subproblem, choices: Ints) -> None:
        self._objective, self._choices = sub.objective, choices
        self._gap = min(sub.gap, tuning.PENALTY)  # so that every tolerance is finite
        self._log_size, self._sign = sub.objective.log_size[choices], sub.objective.sign[choices]
        self._least_unit = -math.inf  # once the unit has had to rise it stays up, or it could cycle
        self._rescale(self._log_size.max() if self._sign.any() else sub.objective.log_unit)
        self.follow(sub.greedy[choices])

    def _rescale(self, log_unit: float) -> None:
        self.log_unit = log_unit
        capped = np.minimum(self._log_size - log_unit, math.log(tuning.VALUE_CAP))
        self.values = _steady(self._sign * np.exp(capped))

    def of(self, choices: Ints) -> Floats:
        values = self._objective.values(choices, self.log_unit)
        return _steady(values.clip(-tuning.VALUE_CAP, tuning.VALUE_CAP))

    def _largest_missed(self, x: Floats | Mask) -> float:
        return self._log_size[(x > 0.5) != (self._sign > 0)].max(initial=-math.inf)

    def _below_cap(self, log_size: float) -> bool:
        return log_size - self.log_unit < math.log(tuning.VALUE_CAP)

    def cap_is_harmless(self, selection: Mask) -> bool:
        return self._below_cap(self._largest_missed(selection[self._choices]))

    def follow(self, x: Floats | Mask) -> bool:
        """Move the unit to the largest value that `x` misses, if that is far off."""
        top = max(self._largest_missed(x), self._least_unit)
        near = top - self.log_unit > math.log(tuning.DWARF) and self._below_cap(top)
        if top == -math.inf or near:
            return False
        if top > self.log_unit:
            self._least_unit = top
        self._rescale(top)
        return True

    def lead(self, one: Mask, other: Mask) -> float:
        differ = np.flatnonzero(one != other)
        return math.fsum(self.of(differ) * np.where(one[differ], 1, -1))

    def tolerance(self, selection: Mask) -> float:
        """The gap's share of the gain, with no credit for giants: they must not hide the rest.

        It leaves room for the blur. It is never less than that, which scales.py makes up for.
        """
        if not self._gap:
            return 0.0
        modest = abs(self.values[selection[self._choices]].clip(-tuning.GIANT, tuning.GIANT).sum())
        gain = np.fmin(modest, abs(self._objective.gain(selection, self.log_unit)))
        return max(self._gap * _steady(gain) - 2 * tuning.CORE_BLUR, tuning.CORE_BLUR)

    @property
    def step(self) -> float:
        """Just under the least by which two gains can differ, where values are whole numbers."""
        if not self._objective.step:
            return 0.0
        return _steady(self._objective.step * math.exp(-self.log_unit)) * (1 - tuning.STEP_MARGIN)

    def gap(self, selection: Mask, shortfall: float) -> float:
        """A shortfall in this unit, as a share of the selection's gain."""
        shortfall = max(shortfall, 0)
        if shortfall < self.step * (1 + tuning.STEP_MARGIN / 2) or not self._sign.any():
            return 0.0
        # A gain that overflows counts as the largest float, so that the share does not become 0.
        gain = min(abs(self._objective.gain(selection, self.log_unit)), sys.float_info.max)
        return (shortfall + tuning.CORE_BLUR) / gain if gain else math.inf

    @property
    def in_monitor_units(self) -> float:
        return math.exp(self.log_unit - self._objective.log_unit)
