"""Linear rows that hold wherever a band is met at a level within an interval [a, b].

The band asks low(L)·D ≤ N ≤ high(L)·D. Since D ≥ 0 and both edges rise with L, that implies

    low(a)·D ≤ N ≤ high(b)·D

which is exact when a = b. Where D moves, L·D is a product of variables, and a McCormick envelope
ties the groups to one L. It is taken around a nearby selection, whose denominator is D₀:

    L·D = L·D₀ + L·rise + L·fall,    with rise ≥ 0 ≥ fall

Putting the worse end of the interval for L in the last two terms leaves linear rows, which are
nearly exact for selections close to that one.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Mask, Numbers
from fairopt.rules.band import Band, Quotients, Sums, level_link
from fairopt.rules.rows import Link, Rows, Unknowns
from fairopt.rules.tally import Pick, Tally


class Interval(NamedTuple):
    low: Fraction
    high: Fraction

    def split(self, point: Fraction) -> list[Interval]:
        return [Interval(self.low, point), Interval(point, self.high)]

    @property
    def middle(self) -> Fraction:
        """A simple fraction near the middle, to keep the rows' coefficients small."""
        middle, most = (self.low + self.high) / 2, 1
        while abs(middle.limit_denominator(most) - middle) > (self.high - self.low) / 8:
            most *= 2
        return middle.limit_denominator(most)


ANY_LEVEL = Interval(Fraction(0), Fraction(1))


def envelope(band: Band, interval: Interval, near: Mask | None) -> Iterator[Rows]:
    """What the interval adds to the band's own rows."""
    if band.linear and interval == ANY_LEVEL:
        return
    least, most = np.array([interval], float).T
    level = Unknowns(f"{band.title}, in its interval", least, most, np.array([False]))
    for rates in band.quotients:
        for side, rate in (
            ("lower", rates.low.at(interval.low)),
            ("upper", rates.high.at(interval.high)),
        ):
            yield _against_zero(band, rates, side, rates.above - rates.below * rate)
        if not band.linear and near is not None:
            yield from _mccormick(band, rates, interval, level, near)
    whole = all(tally.integral for tally in band.tallies)
    if whole and not band.linear and near is not None and interval != ANY_LEVEL:
        yield from _lattice(band, interval, near)


def looseness(band: Band, interval: Interval, near: Mask) -> float:
    """By how many people the rows for an interval may miss the band, around a selection."""
    below = band.groups.below.exact(
        Pick(np.flatnonzero(near)), np.flatnonzero(band.groups.compared)
    )
    return float((interval.high - interval.low) * below.max())


def _against_zero(
    band: Band, rates: Quotients, side: str, sums: Sums, link: Link | None = None
) -> Rows:
    name = f"{band.title}, {'McCormick' if link else 'edge'}"
    return Rows(name, sums.terms, link=link, suffix=(side,), **rates.bounds(side, -sums.start))


def _mccormick(
    band: Band, rates: Quotients, interval: Interval, level: Unknowns, near: Mask
) -> Iterator[Rows]:
    rise, fall = _changes(rates.below, near)
    there = rates.below.start - rise.start - fall.start
    for side, edge, ends in (("lower", rates.low, interval), ("upper", rates.high, interval[::-1])):
        on_rise, on_fall = map(edge.at, ends)
        rest = rates.above - rise * on_rise - fall * on_fall - Sums((), edge.intercept * there)
        yield _against_zero(band, rates, side, rest, level_link(level, -edge.slope * there))


def _changes(sums: Sums, near: Mask) -> tuple[Sums, Sums]:
    """The change from a selection: over the choices that can only raise it, and over the rest."""
    everything, pick = np.arange(len(near)), Pick(np.flatnonzero(near))
    raises = (np.sum([c * t.weights(everything) for c, t in sums.terms], axis=0) > 0) != near

    def over(inside: Mask) -> Sums:
        terms = tuple(
            (c, Tally(tally.part, tally.size, Numbers(tally.weights(everything) * inside)))
            for c, tally in sums.terms
        )
        return Sums(terms, -sum(c * pick.totals(tally)[0] for c, tally in terms))

    return over(raises), over(~raises)


def _lattice(band: Band, interval: Interval, near: Mask) -> Iterator[Rows]:
    """Integers q·N − p·D to branch on, for simple fractions p/q near a group's edge of the band.

    They bound nothing. Whole counts near an edge lie on few lines of such a slope, and HiGHS
    crosses those in one branch where it would otherwise creep along them.
    """
    rates, pick, groups = (
        band.groups,
        Pick(np.flatnonzero(near)),
        np.arange(len(band.groups.compared)),
    )
    above, below = (sums.exact(pick, groups) for sums in (rates.above, rates.below))
    for side, edge in (("lower", rates.low), ("upper", rates.high)):
        least, most = (edge.at(end) * below for end in interval)
        at_edge = rates.compared & (np.maximum(least - above, above - most) <= tuning.LATTICE_REACH)
        if not len(each := np.flatnonzero(at_edge)):
            continue
        slope = edge.at((interval.low + interval.high) / 2).limit_denominator(
            tuning.LATTICE_DENOMINATOR
        )
        name = f"{band.title}, {side} lattice"
        reach = np.full(len(each), 2.0 * slope.denominator * len(near))
        link = Link(
            Unknowns(name, -reach, reach, reach > 0),
            Tally(each, len(groups), None, np.arange(len(each))),
        )
        terms = (rates.above * slope.denominator - rates.below * slope.numerator).terms
        yield Rows(name, terms, np.where(at_edge, 0, -np.inf), np.where(at_edge, 0, np.inf), link)
