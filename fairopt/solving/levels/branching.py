"""Which band's interval to split next, and where. No proof depends on it."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Mask
from fairopt.rules.band import Band
from fairopt.rules.tally import Pick
from fairopt.solving.levels.envelope import ANY_LEVEL, Interval, looseness
from fairopt.solving.subproblem import Start

Box = dict[Band, Interval]  # a band that it omits may be at any level


class Split(NamedTuple):
    band: Band
    point: Fraction

    def halves(self, box: Box) -> list[Box]:
        return [box | {self.band: half} for half in box.get(self.band, ANY_LEVEL).split(self.point)]


def to_tighten(moving: Sequence[Band], box: Box, selection: Mask, thin: float) -> Split | None:
    """Halve the loosest envelope, unless it is `thin` or the LP's selection meets its band."""
    pick = Pick(np.flatnonzero(selection))
    loose = {
        band: looseness(band, box.get(band, ANY_LEVEL), selection)
        for band in moving
        if not (needs := band.levels(pick)) or needs[0] > needs[1]
    }
    band = max(loose, key=loose.__getitem__, default=None)
    return Split(band, box.get(band, ANY_LEVEL).middle) if band and loose[band] > thin else None


def to_round(counting: Sequence[Band], box: Box, lp: Start) -> Split | None:
    """Split the band whose own rows have the highest prices, at the LP's level.

    Those rows end between whole people, and the rows of an interval do not. Once only the latter
    have prices, the LP splits nobody for this band.
    """
    dear = {
        band: _price(band, lp)
        for band in counting
        if looseness(band, box.get(band, ANY_LEVEL), lp.selection) > tuning.THIN_FOR_ROUNDING
    }
    band = max(dear, key=dear.__getitem__, default=None)
    if band is None or dear[band] < tuning.FIRM:
        return None
    needs, (low, high) = band.levels(Pick(np.flatnonzero(lp.selection))), box.get(band, ANY_LEVEL)
    assert needs
    end = (high - low) / tuning.END_SHARE
    point = min(max((needs[0] + needs[1]) / 2, low + end), high - end)
    return Split(band, Interval(point - end, point + end).middle)


def _price(band: Band, lp: Start) -> float:
    """That of its own rows, which are the ones that join its numerators to a level."""
    duals = lp.prices.duals if lp.prices else {}
    own = (d for rows, d in duals.items() if rows.link and rows.terms is band.groups.above.terms)
    return sum(float(abs(dual) @ band.groups.compared) for dual in own)
