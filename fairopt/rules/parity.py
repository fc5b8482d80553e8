"""Parity rules: every group's rate lies in one band."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from fairopt.errors import Faults, InputError, Key, nearest, some
from fairopt.inputs.cells import fold
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Label, Names, Proportion, Spec, Whole, show
from fairopt.inputs.table import MOST_GROUPS, Table
from fairopt.inputs.words import Words
from fairopt.maths.disparity import GAP, LEVEL, RATIO, Disparity
from fairopt.maths.numbers import Ints, Mask, fraction
from fairopt.maths.rates import METRICS, Rate
from fairopt.rules.band import Band, Quotients, linear_rows
from fairopt.rules.outcomes import Outcomes
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Check, Rule
from fairopt.rules.tally import Pick
from fairopt.summary import count, listing, spaced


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

    metric: Metric = Field(
        kw_only=False, description="The rate to compare, such as demographic_parity."
    )
    tolerance: Proportion | None = Field(
        default=None, description="The largest difference allowed."
    )
    ratio: Proportion | None = Field(
        default=None, description="The least smallest-to-largest ratio."
    )
    by: Names = Field(default=None, description="A column, or columns to cross. Default: group.")
    within: Names = Field(default=None, description="Compare inside each value of this column.")
    against: Literal["groups", "overall"] = Field(
        default="groups", description="What a group must match."
    )
    min_group_size: Whole = Field(default=0, description="Smaller groups are left out of the rule.")
    name: Label | None = Field(default=None, description="What results call the rule.")

    if not TYPE_CHECKING:  # type checkers read the signature from the fields

        def __init__(self, /, metric: str | None = None, **keys: Any) -> None:
            super().__init__(**keys if metric is None else {"metric": metric, **keys})

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.tolerance is None) == (self.ratio is None):
            raise ValueError("give either tolerance (such as 0.05) or ratio (such as 0.8)")
        if self.ratio == 0:
            raise ValueError("a ratio of 0 allows everything; give one above 0")
        return self

    @property
    def disparity(self) -> Disparity:
        return GAP if self.ratio is None else RATIO

    @property
    def bound(self) -> Fraction:
        return fraction(getattr(self, self.disparity.key))

    def apply(self, key: Key, table: Table, group: Any, qualified: Any) -> ParityRule:
        faults = Faults()
        needs_qualified = any(rate.needs_qualified for rate in METRICS[self.metric])
        with faults.at("metric"):
            if needs_qualified and qualified is None:
                raise InputError(f"{self.metric} needs the setting qualified, a column")
        with faults.at("by"):
            if self.by is None and group is None:
                raise InputError("name the column of groups here, or in the setting group")
            groups = table.groups(group if self.by is None else self.by)
        with faults.at("within"):
            strata = None if self.within is None else table.groups(self.within)
        faults.raise_any()
        name = f"{self.metric} by {groups.title}" + (f" within {strata.title}" if strata else "")
        by = tuple(groups.names.names)
        groups = strata.cross(groups) if strata else groups
        if len(groups) > MOST_GROUPS:
            raise InputError(f"it has {len(groups):,} groups; the limit is {MOST_GROUPS:,}")
        chances = table.qualified(qualified) if needs_qualified else None
        outcomes = Outcomes(table.choices, groups, chances)
        return ParityRule(str(self.name or name), key, self, outcomes, strata, by, table.words)


@dataclass(frozen=True, eq=False)
class ParityRule(Rule):
    """A band for each rate of the metric, in each of the `strata`, which the groups cross."""

    parity: Parity
    outcomes: Outcomes
    strata: Labels | None
    by: tuple[Any, ...]  # the columns in which the groups differ
    called: Words

    @cached_property
    def stratum(self) -> Ints:
        """That of each group."""
        return (
            self.groups.within(self.strata) if self.strata else np.zeros(len(self.groups), np.intp)
        )

    @property
    def groups(self) -> Labels:
        return self.outcomes.groups

    @property
    def rates(self) -> list[Rate]:
        return list(METRICS[self.parity.metric])

    @property
    def requires(self) -> str:
        parity, disparity = self.parity, self.parity.disparity
        formulas = " and ".join(rate.formula for rate in self.rates)
        bound = f"{disparity.name} {disparity.relation} {getattr(parity, disparity.key)}"
        within = f" within each {self.strata.title}" if self.strata else ""
        return f"{formulas}: {bound}" + " against overall" * (parity.against == "overall") + within

    @property
    def _compared_in_words(self) -> str:
        by, within = map(self.called.column, (self.by, self.parity.within))
        rates = listing(spaced(rate.name) for rate in self.rates)
        return f"{rates} by {by}" + f" within each {within}" * bool(self.strata)

    @property
    def words(self) -> str:
        parity, bound = self.parity, f"{float(100 * self.parity.bound):g}"
        overall = parity.against == "overall"
        start = f"in the {self._compared_in_words}"
        if parity.ratio is None:
            other = "the overall rate" if overall else "any other"
            return f"{start}, no group is over {bound} percentage points from {other}"
        if overall:
            return f"{start}, each group and the overall rate are at least {bound}% of each other"
        return f"{start}, the lowest group is at least {bound}% of the highest"

    @property
    def has_own_name(self) -> bool:
        return self.parity.name is not None

    @property
    def topic(self) -> str:
        return (
            super().topic
            if self.has_own_name
            else f"the rule that evens out the {self._compared_in_words}"
        )

    @property
    def _large(self) -> Mask:
        """The declared groups that are large enough to be compared."""
        return (self.groups.sizes >= self.parity.min_group_size) & ~self.groups.blank

    def _defined(self, rate: Rate) -> Mask:
        """The groups whose denominator is not zero whatever is selected."""
        return rate.moves | (self.outcomes.sums(rate.denominator).start > 0)

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        return tuple(band for rate in self.rates for band in self._bands_of(rate))

    def _bands_of(self, rate: Rate) -> Iterator[Band]:
        parity, around = self.parity, self.parity.against == "overall"
        edges, compared = (
            parity.disparity.band(parity.bound, around),
            self._large & self._defined(rate),
        )
        sums = self.outcomes.sums(rate.numerator), self.outcomes.sums(rate.denominator)
        above, below = (self.outcomes.pooled(s, self.stratum) for s in sums) if around else sums
        for k in np.unique(self.stratum[compared]).tolist():
            groups = Quotients(*sums, compared & (self.stratum == k), *edges, self.groups)
            pool = np.arange(len(below.start)) == k
            overall = Quotients(above, below, pool, LEVEL, LEVEL, self.strata) if around else None
            names = (
                (rate.name,) * (len(self.rates) > 1),
                self.strata.text[k] if self.strata else None,
            )
            yield Band(self.name, *names, rate, parity.disparity, groups, overall)

    def state(self) -> list[Rows]:
        """A band whose denominators move is left to the solver, but for their not being empty."""
        families = []
        for rate in self.rates:
            if bands := [band for band in self.bands if band.rate == rate]:
                families += [self._filled(bands[0])] if rate.moves else linear_rows(bands)
        return families

    def _filled(self, band: Band) -> Rows:
        """D_g ≥ 1, unless someone whose outcome is uncertain adds to it in any case."""
        below = band.groups.below
        certain = self._large & ~self.outcomes.never_empty(band.rate.denominator)
        least = np.where(certain, 1 - below.start, -math.inf)
        suffix = (*band.suffix, band.rate.denominator)
        return Rows(self.name, below.terms, least, suffix=suffix, component="parity")

    def measure(self, pick: Pick) -> Fraction | None:
        """The worst of the rates' gaps or ratios; None if one is undefined."""
        disparity, measures = self.parity.disparity, [band.measure(pick) for band in self.bands]
        return None if None in measures else disparity.worst([Fraction(disparity.equal), *measures])

    def slack(self, measure: Fraction) -> Fraction:
        return self.parity.disparity.slack(measure, self.parity.bound)

    def check(self, pick: Pick) -> Check:
        if (measure := self.measure(pick)) is None:
            return Check(self.name, self.requires, math.nan, math.nan, False)
        slack = self.slack(measure)
        return Check(self.name, self.requires, float(measure), float(slack), slack >= 0)

    def notes(self) -> list[str]:
        reasons = {
            f"fewer than {self.parity.min_group_size} people": ~self._large & ~self.groups.blank
        }
        for rate in self.rates:
            undefined = self._large & ~self._defined(rate)
            reasons[f"{rate.name} is undefined, as {rate.denominator} = 0"] = undefined
        names = np.array(self.groups.text)
        notes = [
            f"{self.name} leaves out {some(names[out].tolist(), 20)}: {why}."
            for why, out in reasons.items()
            if out.any()
        ]
        if undeclared := int(self.groups.sizes[self.groups.blank].sum()):
            notes.append(f"{self.name} puts {count(undeclared)} in no group, as undeclared.")
        if self.outcomes.expected:
            notes.append(f"{self.name} compares expected rates, as qualified is a probability.")
        return notes
