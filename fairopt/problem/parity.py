"""Parity rules: every group's rate lies in one band."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from fairopt.errors import Faults, InputError, Key, nearest, some
from fairopt.maths.numbers import Mask, fraction
from fairopt.maths.rates import METRICS, Confusion, Rate, effect
from fairopt.problem.rows import Link, Numbers, Pick, Rows, Tally, Unknowns
from fairopt.problem.rule import Check, Rule
from fairopt.problem.spec import Name, Names, Proportion, Spec, Whole, show
from fairopt.problem.table import Labels, Table, fold

Span = tuple[Fraction, Fraction]
ANY_LEVEL: Span = (Fraction(0), Fraction(1))


def metric_name(value: Any) -> str:
    name = fold(value).replace(" ", "_").replace("-", "_") if isinstance(value, str) else None
    if name == "equal_opportunity":
        raise ValueError(
            "'equal_opportunity' has two meanings; write true_positive_rate, for TP/(TP+FN), or "
            "conditional_use_accuracy, for TP/(TP+FP) and TN/(TN+FN)"
        )
    if name not in METRICS:
        raise ValueError(f"unknown metric {show(value)}{nearest(name, METRICS)}")
    return name


Metric = Annotated[str, PlainValidator(metric_name), WithJsonSchema({"enum": list(METRICS)})]


class Parity(Spec):
    """Keep a rate alike across groups: within `tolerance`, or above `ratio` of the largest."""

    metric: Metric = Field(description="The rate to compare, such as demographic_parity.")
    tolerance: Proportion | None = Field(None, description="The largest difference allowed.")
    ratio: Proportion | None = Field(None, description="The least smallest-to-largest ratio.")
    by: Names = Field(None, description="A column, or columns to cross. Default: group.")
    against: Literal["groups", "overall"] = Field("groups", description="What a group must match.")
    min_group_size: Whole = Field(0, description="Smaller groups are left out of the rule.")
    name: Name | None = Field(None, description="What results call the rule.")

    def __init__(self, metric: str | None = None, **keys: Any) -> None:
        super().__init__(**keys if metric is None else {"metric": metric, **keys})

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.tolerance is None) == (self.ratio is None):
            raise ValueError("give either tolerance (such as 0.05) or ratio (such as 0.8)")
        if self.ratio == 0:
            raise ValueError("a ratio of 0 allows everything; give one above 0")
        return self

    @property
    def form(self) -> str:
        return "tolerance" if self.ratio is None else "ratio"

    @property
    def bound(self) -> Fraction:
        return fraction(getattr(self, self.form))

    def apply(self, key: Key, table: Table, group: Any, qualified: Any) -> "ParityRule":
        faults, rates = Faults(), METRICS[self.metric]
        needs_qualified = any(rate.needs_qualified for rate in rates)
        with faults.at("metric"):
            if needs_qualified and qualified is None:
                raise InputError(f"{self.metric} needs the setting qualified, a column")
        with faults.at("by"):
            if self.by is None and group is None:
                raise InputError("name the column of groups here, or in the setting group")
            groups = table.groups(group if self.by is None else self.by)
        faults.raise_any()
        counter = Counter(groups, table.chances(qualified) if needs_qualified else None)
        name = str(self.name or f"{self.metric} by {groups.title}")
        return ParityRule(name, key, self, [Band(name, self, rate, counter) for rate in rates])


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
        weights = self.qualified and self.qualified.values
        totals = self.groups.sizes if weights is None else np.bincount(self.groups.codes, weights)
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


@dataclass(frozen=True, eq=False)
class Band:
    """One rate of a parity rule: for some level L, low(L) ≤ each group's rate ≤ high(L).

    With a fixed denominator that is linear in L. With a moving one it is linear only once L is
    known, and a span of levels gives a relaxation.
    """

    name: str
    parity: Parity
    rate: Rate
    counter: Counter

    @cached_property
    def edges(self) -> tuple[Span, Span]:
        """The slope and intercept of low(L), and those of high(L)."""
        one, bound, overall = Fraction(1), self.parity.bound, self.parity.against == "overall"
        if self.parity.form == "tolerance":
            return (one, -bound * overall), (one, bound)
        return (bound, 0 * one), (1 / bound if overall else one, 0 * one)

    @cached_property
    def _unselected(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's numerator and denominator when nobody is selected."""
        confusion = self.counter.confusion(Pick(np.arange(0)))
        return confusion.total(self.rate.numerator), confusion.total(self.rate.denominator)

    @cached_property
    def large(self) -> Mask:
        return self.counter.groups.sizes >= self.parity.min_group_size

    @cached_property
    def compared(self) -> Mask:
        return self.large & (self.rate.moves | (self._unselected[1] > 0))

    @cached_property
    def _terms(self) -> tuple[list[tuple[int, Tally]], ...]:
        return self.counter.terms(self.rate.numerator), self.counter.terms(self.rate.denominator)

    @cached_property
    def _pooled(self) -> tuple[list[tuple[int, Tally]], ...]:
        everyone = np.zeros(len(self.counter.groups.codes), np.int8)
        return tuple([(c, Tally(everyone, 1, t.weight)) for c, t in side] for side in self._terms)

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
        if self.parity.against == "overall":
            return max(least, overall), min(most, overall)
        return least, most

    def measure(self, pick: Pick) -> Fraction | None:
        """The largest difference, or the smallest ratio, as the rule defines it."""
        if (rates := self.rates(pick)) is None:
            return None
        *groups, overall = rates
        low, high = min(groups), max(groups)
        pairs = [(low, high)]
        if self.parity.against == "overall":
            pairs = [(min(rate, overall), max(rate, overall)) for rate in (low, high)]
        if self.parity.form == "tolerance":
            return max(high - low for low, high in pairs)
        return min(low / high if high else Fraction(1) for low, high in pairs)

    def rows(self, span: Span) -> Iterator[Rows]:
        """Rows that hold for every selection that meets the rule at a level in `span`."""
        if not self.compared.any():
            return
        name, (start, size) = f"{self.name}: {self.rate.name}", self._unselected
        sets = [(name, self._terms, start, size, self.compared, self.edges)]
        if self.parity.against == "overall":
            pooled = (np.array([array.sum()]) for array in (start, size))
            exactly = (Fraction(1), Fraction(0))
            sets.append((f"{name} overall", self._pooled, *pooled, np.True_, (exactly, exactly)))
        # L is counted in people, so that the solver's tolerance on it is a small part of one.
        scale = float(size.sum()) or 1.0
        level = Unknowns(*(np.array([float(end) * scale]) for end in span), np.array([False]))
        for name, (above, below), start, size, compared, edges in sets:
            for side, (slope, intercept), end in zip(("lower", "upper"), edges, span):
                none = -math.inf if side == "lower" else math.inf
                if self.rate.moves or span != ANY_LEVEL:
                    edge = slope * end + intercept
                    terms = [*above, *((-edge * c, tally) for c, tally in below)]
                    bound = np.where(compared, edge * size - start, none)
                    yield Rows(f"{name}, {side} edge", terms, **{side: bound})
                if not self.rate.moves:
                    weight = Numbers((-slope * size).astype(float) / scale)
                    link = Tally(np.arange(len(size)), len(size), weight, np.zeros(len(size), int))
                    bound = np.where(compared, intercept * size - start, none)
                    yield Rows(f"{name}, {side}", above, link=Link(level, link), **{side: bound})
        if self.rate.moves:
            yield Rows(f"{self.name}: {self.rate.denominator}", self._terms[1], self._filled)

    @cached_property
    def _filled(self) -> np.ndarray:
        """The least that selection must add to each denominator for it not to be empty."""
        certain = self.compared
        if len(set(effect(self.rate.denominator))) > 1 and self.counter.qualified:
            # Someone whose outcome is uncertain adds to the denominator either way.
            uncertain = np.bincount(self.counter.groups.codes, self.counter.qualified.values % 1)
            certain = certain & (uncertain == 0)
        return np.where(certain, 1 - self._unselected[1], -math.inf)


@dataclass(frozen=True, eq=False)
class ParityRule(Rule):
    parity: Parity
    bands: list[Band]

    def rows(self, spans: Mapping[Band, Span] | None = None) -> list[Rows]:
        return [r for band in self.bands for r in band.rows((spans or {}).get(band, ANY_LEVEL))]

    def measure(self, pick: Pick) -> Fraction | None:
        """The worst of the rates' differences or ratios; None if one is undefined."""
        measures = [m for band in self.bands if (m := band.measure(pick)) is not None]
        worst = max if self.parity.form == "tolerance" else min
        return worst(measures) if len(measures) == len(self.bands) else None

    def slack(self, measure: Fraction) -> Fraction:
        return (self.parity.bound - measure) * (1 if self.parity.form == "tolerance" else -1)

    def check(self, pick: Pick) -> Check:
        parity = self.parity
        formulas = " and ".join(band.rate.formula for band in self.bands)
        relation = "gap ≤" if parity.form == "tolerance" else "ratio ≥"
        against = " against overall" if parity.against == "overall" else ""
        requires = f"{formulas}: {relation} {getattr(parity, parity.form)}{against}"
        if (measure := self.measure(pick)) is None:
            return Check(self.name, requires, math.nan, math.nan, False)
        slack = self.slack(measure)
        return Check(self.name, requires, float(measure), float(slack), slack >= 0)

    def notes(self) -> list[str]:
        counter, small = self.bands[0].counter, ~self.bands[0].large
        reasons = {f"fewer than {self.parity.min_group_size} people": small} | {
            f"{band.rate.name} is undefined, as {band.rate.denominator} = 0": ~band.compared
            & ~small
            for band in self.bands
        }
        notes = [
            f"{self.name} leaves out {some(np.array(counter.groups.text)[out].tolist(), 20)}: {why}."
            for why, out in reasons.items()
            if out.any()
        ]
        if not counter.both.whole:
            notes.append(f"{self.name} compares expected rates, as qualified is a probability.")
        return notes
