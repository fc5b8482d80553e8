"""Parity rules: every group's rate lies in one band."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from fairopt.errors import Faults, InputError, Key, nearest, some
from fairopt.maths.numbers import Ints, Mask, fraction
from fairopt.maths.rates import METRICS
from fairopt.problem.band import ANY_LEVEL, Band, Counter, Span
from fairopt.problem.rows import Pick, Rows
from fairopt.problem.rule import Check, Rule
from fairopt.problem.spec import Name, Names, Proportion, Spec, Whole, show
from fairopt.problem.table import Table, fold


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
        terms = self.form, self.bound, self.against == "overall", self.min_group_size
        return ParityRule(name, key, self, [Band(name, *terms, rate, counter) for rate in rates])


@dataclass(frozen=True, eq=False)
class ParityRule(Rule):
    parity: Parity
    bands: list[Band]

    def rows(self, spans: Mapping[Band, Span] = {}, near: Mask | None = None) -> list[Rows]:
        return [rows for band in self.bands for rows in band.rows(spans.get(band, ANY_LEVEL), near)]

    def allows(self, pick: Pick, leaving: Ints, entering: Ints) -> Mask:
        return self.alike(leaving, entering)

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
        names = np.array(counter.groups.text)
        notes = [
            f"{self.name} leaves out {some(names[out].tolist(), 20)}: {why}."
            for why, out in reasons.items()
            if out.any()
        ]
        if not counter.both.whole:
            notes.append(f"{self.name} compares expected rates, as qualified is a probability.")
        return notes
