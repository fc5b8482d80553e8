"""One rate of a parity rule: its exact value in each group, and the rows that confine it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fairopt.maths.numbers import Mask
from fairopt.maths.rates import Confusion, Rate, effect
from fairopt.problem.labels import Labels
from fairopt.problem.rows import Link, Numbers, Pick, Rows, Tally, Unknowns

Span = tuple[Fraction, Fraction]
ANY_LEVEL: Span = (Fraction(0), Fraction(1))


@dataclass(frozen=True, eq=False)
class Counter:
    """Counts each group's TP, FP, FN and TN exactly: expected counts, given probabilities."""

    groups: Labels
    qualified: Numbers | None

    @cached_property
    def selected(self) -> Tally:
        return Tally(self.groups.codes, len(self.groups))

    @cached_property
    def both(self) -> Tally:
        return Tally(self.groups.codes, len(self.groups), self.qualified)

    @cached_property
    def _qualified_in_group(self) -> np.ndarray:
        if not self.both.whole:
            return self._exact(Pick(np.arange(len(self.groups.codes))), self.both)
        totals = self.groups.sizes
        if self.qualified:
            totals = np.bincount(self.groups.codes, self.qualified.values)
        return np.array([Fraction(total) for total in totals.tolist()], object)

    def _exact(self, pick: Pick, tally: Tally) -> np.ndarray:
        return pick.exact(tally, np.arange(tally.size))

    def confusion(self, pick: Pick) -> Confusion:
        selected = self._exact(pick, self.selected)
        both = selected if self.qualified is None else self._exact(pick, self.both)
        people = self.groups.sizes.astype(object)
        return Confusion.of(people, self._qualified_in_group, selected, both)

    def terms(self, cells: str) -> list[tuple[int, Tally]]:
        """What selection adds to a sum such as "TP+FN", in tallies."""
        if_qualified, if_not = effect(cells)
        if self.qualified is None or if_qualified == if_not:
            return [(if_qualified, self.selected)] if if_qualified else []
        if not self.qualified.whole:
            return [(if_qualified - if_not, self.both)] + [(if_not, self.selected)] * abs(if_not)
        weight = Numbers(if_not + (if_qualified - if_not) * self.qualified.values)
        return [(1, Tally(self.groups.codes, len(self.groups), weight))]


class Sums(NamedTuple):
    """For each group, `start` + Σ coefficient · tally."""

    terms: Sequence[tuple[Any, Tally]]
    start: Any

    def __mul__(self, factor: Any) -> "Sums":
        return Sums([(factor * c, tally) for c, tally in self.terms], factor * self.start)

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums([*self.terms, *(other * -1).terms], self.start - other.start)

    def rows(self, name: str, side: str, wanted: Any, link: Link | None = None) -> Rows:
        """That zero is a lower bound, or an upper one, for the `wanted` groups."""
        bound = np.where(wanted, -self.start, -math.inf if side == "lower" else math.inf)
        return Rows(name, self.terms, link=link, **{side: bound})

    def split(self, near: Mask | None) -> tuple["Sums", "Sums"]:
        """The change from a selection: over those who can only raise it, and over the rest."""
        if near is None:
            return Sums([], 0), Sums([], 0)
        everyone, pick = np.arange(len(near)), Pick(np.flatnonzero(near))
        rises = (sum(c * tally.weights(everyone) for c, tally in self.terms) > 0) != near
        halves = []
        for inside in (rises, ~rises):
            terms = [
                (c, Tally(tally.part, tally.size, Numbers(tally.weights(everyone) * inside)))
                for c, tally in self.terms
            ]
            halves.append(Sums(terms, -sum(c * pick.totals(tally)[0] for c, tally in terms)))
        return halves[0], halves[1]


@dataclass(frozen=True, eq=False)
class Band:
    """One rate of a parity rule: for some level L, low(L) ≤ each group's rate ≤ high(L).

    With a fixed denominator that is linear in L. With a moving one it is linear only once L is
    known, and a span of levels gives a relaxation.
    """

    name: str
    form: str
    bound: Fraction
    overall: bool
    min_group_size: int
    rate: Rate
    counter: Counter

    @cached_property
    def edges(self) -> tuple[Span, Span]:
        """The slope and intercept of low(L), and those of high(L)."""
        one, bound, overall = Fraction(1), self.bound, self.overall
        if self.form == "tolerance":
            return (one, -bound * overall), (one, bound)
        return (bound, 0 * one), (1 / bound if overall else one, 0 * one)

    @cached_property
    def _unselected(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's numerator and denominator when nobody is selected."""
        confusion = self.counter.confusion(Pick(np.arange(0)))
        return confusion.total(self.rate.numerator), confusion.total(self.rate.denominator)

    @cached_property
    def large(self) -> Mask:
        return self.counter.groups.sizes >= self.min_group_size

    @cached_property
    def compared(self) -> Mask:
        return self.large & (self.rate.moves | (self._unselected[1] > 0))

    @cached_property
    def _sums(self) -> list[Sums]:
        """Each group's numerator and denominator."""
        terms = map(self.counter.terms, self.rate[1:])
        return [Sums(*pair) for pair in zip(terms, self._unselected)]

    @cached_property
    def _pooled(self) -> list[Sums]:
        everyone = np.zeros(len(self.counter.groups.codes), np.int8)
        return [
            Sums([(c, Tally(everyone, 1, t.weight)) for c, t in terms], np.array([start.sum()]))
            for terms, start in self._sums
        ]

    def rates(self, pick: Pick) -> list[Fraction] | None:
        """The compared groups' rates, then the overall one; None if a denominator is empty."""
        confusion = self.counter.confusion(pick)
        above, below = (confusion.total(cells) for cells in self.rate[1:])
        if not below[self.compared].all():
            return None
        rates = list(above[self.compared] / below[self.compared])
        return [*rates, above.sum() / below.sum()] if rates else [Fraction(0)] * 2

    def levels(self, rates: list[Fraction]) -> Span:
        """The least and the most that L may be for these rates. They cross if the rule fails."""
        *groups, overall = rates
        (low_slope, low_start), (high_slope, high_start) = self.edges
        least, most = (max(groups) - high_start) / high_slope, (min(groups) - low_start) / low_slope
        if self.overall:
            return max(least, overall), min(most, overall)
        return least, most

    def measure(self, pick: Pick) -> Fraction | None:
        """The largest difference, or the smallest ratio, as the rule defines it."""
        if (rates := self.rates(pick)) is None:
            return None
        *groups, overall = rates
        low, high = min(groups), max(groups)
        pairs = [(low, high)]
        if self.overall:
            pairs = [(min(rate, overall), max(rate, overall)) for rate in (low, high)]
        if self.form == "tolerance":
            return max(high - low for low, high in pairs)
        return min(low / high if high else Fraction(1) for low, high in pairs)

    def looseness(self, span: Span, near: Mask) -> float:
        """By how many people the rows for a span of levels may miss the rule, around `near`."""
        below = self.counter.confusion(Pick(np.flatnonzero(near))).total(self.rate.denominator)
        return float((span[1] - span[0]) * below.max())

    def rows(self, span: Span, near: Mask | None) -> Iterator[Rows]:
        """Rows that hold for every selection that meets the rule at a level in `span`.

        For a moving denominator, they are nearly exact for selections close to `near`.
        """
        if not self.compared.any():
            return
        name, sums = f"{self.name}: {self.rate.name}", self._sums
        sets = [(name, sums, self.compared, self.edges)]
        if self.overall:
            exactly = (Fraction(1), Fraction(0))
            sets.append((f"{name} overall", self._pooled, np.array([True]), (exactly, exactly)))
        # L is counted in people, so that the solver's tolerance on it is a small part of one.
        scale = len(self.counter.groups.codes)
        least, most = np.array([span], float).T * scale
        level = Unknowns(least, most, np.array([False]))
        for name, (above, below), compared, edges in sets:
            rising, falling = below.split(near if self.rate.moves else None)
            there = below.start - rising.start - falling.start
            for side, (slope, intercept), ends in zip(
                ("lower", "upper"), edges, (span, span[::-1])
            ):
                low, high = (slope * end + intercept for end in ends)
                if self.rate.moves or span != ANY_LEVEL:
                    yield (above - below * low).rows(f"{name}, {side} edge", side, compared)
                if near is not None or not self.rate.moves:
                    # L·D = L·D(near) + L·(D's rise) + L·(its fall), with L in the span.
                    rest = above - rising * low - falling * high - Sums([], intercept * there)
                    weight, parts = Numbers((-slope * there).astype(float) / scale), len(there)
                    link = Link(level, Tally(np.arange(parts), parts, weight, np.zeros(parts, int)))
                    yield rest.rows(f"{name}, {side}", side, compared, link)
        if self.rate.moves and span != ANY_LEVEL and self.counter.both.whole:
            yield from self._lattice(sum(span) / 2)
        if self.rate.moves:
            yield Rows(f"{self.name}: {self.rate.denominator}", sums[1].terms, self._filled)

    def _lattice(self, level: Any) -> Iterator[Rows]:
        """Integers q·N − p·D for simple fractions p/q near the band's edges.

        They bound nothing. Whole counts near an edge lie on few lines of such a slope, and the
        solver crosses those in one branch where it would otherwise creep along them.
        """
        (above, below), groups, people = (
            self._sums,
            len(self.compared),
            len(self.counter.groups.codes),
        )
        edges = [slope * level + intercept for slope, intercept in self.edges]
        for p_q in sorted({edge.limit_denominator(most) for edge in edges for most in (6, 60)}):
            reach, each = np.full(groups, 2.0 * p_q.denominator * people), np.arange(groups)
            link = Link(Unknowns(-reach, reach, reach > 0), Tally(each, groups, None, each))
            terms = (above * p_q.denominator - below * p_q.numerator).terms
            yield Rows(f"{self.name}: lattice {p_q}", terms, 0, 0, link)

    @cached_property
    def _filled(self) -> np.ndarray:
        """The least that selection must add to each denominator for it not to be empty."""
        certain = self.compared
        if len(set(effect(self.rate.denominator))) > 1 and self.counter.qualified:
            # Someone whose outcome is uncertain adds to the denominator either way.
            uncertain = np.bincount(self.counter.groups.codes, self.counter.qualified.values % 1)
            certain = certain & (uncertain == 0)
        return np.where(certain, 1 - self._unselected[1], -math.inf)
