"""Every rate of any selection, by group: ours, or last year's."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.audits.selections import read_selection
from fairopt.analyses.next_round import Kept
from fairopt.analyses.prices.price import Change
from fairopt.analyses.rounds.in_force import as_saved
from fairopt.errors import InfeasibleError, some
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import is_array, several
from fairopt.inputs.table import MOST_GROUPS
from fairopt.maths.disparity import GAP, RATIO
from fairopt.maths.rates import RATES, Confusion, Rate
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, Titled, cell

SMALL = 30  # people: in a smaller group, one person moves a rate by more than 3 points
Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown(Summary):
    """The rates for one way of dividing people into groups."""

    groups: Labels
    confusion: Confusion
    rates: list[Rate]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """A row a group: its counts, and a column for each rate (NaN where undefined)."""
        sizes, selected = self.groups.sizes, np.rint(self.confusion.total("TP+FP")).astype(int)
        counts = self.confusion._asdict() if any(r.needs_qualified for r in self.rates) else {}
        rates = {rate.name: rate.of(self.confusion) for rate in self.rates}
        columns = {
            "candidates": sizes,
            "selected": selected,
            **counts,
            **rates,
            "small": sizes < SMALL,
        }
        return pd.DataFrame(columns, self.groups.names)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """A row for each rate and group, with Wilson's 95% interval."""
        frames = {}
        for rate in self.rates:
            p, n = rate.of(self.confusion), self.confusion.total(rate.denominator)
            centre, half = n * p + Z**2 / 2, Z * np.sqrt(np.maximum(n * p * (1 - p), 0) + Z**2 / 4)
            low, high = np.clip((centre + [[-1], [1]] * half) / (n + Z**2), 0, 1)
            columns = {"formula": rate.formula, "value": p, "low": low, "high": high, "out_of": n}
            frames[rate.name] = pd.DataFrame(columns, pd.Index(self.groups.text, name="group"))
        return pd.concat(frames, names=["rate"])

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """A row a rate: the largest difference and the smallest ratio, and between which groups."""
        rows = {}
        for rate in self.rates:
            values = pd.Series(rate.of(self.confusion), self.groups.text)[~self.groups.blank]
            known = values.dropna()
            low, high = known.min(), known.max()
            rows[rate.name] = {
                "formula": rate.formula,
                **{disparity.name: disparity.between(low, high) for disparity in (GAP, RATIO)},
                "lowest": known.idxmin() if len(known) else None,
                "highest": known.idxmax() if len(known) else None,
                "undefined_for": some(values.index[values.isna()].tolist()) or None,
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("rate")

    def counts(self) -> Titled:
        shown = self.by_group.drop(columns=[rate.name for rate in self.rates[1:]])
        return Titled(f"Counts by {self.groups.title}", shown)

    def spread(self) -> Titled:
        return Titled(f"Gaps by {self.groups.title}", self.gaps.dropna(axis=1, how="all"))

    def parts(self) -> Iterator[Part]:
        yield self.counts()
        yield self.spread()
        known = self.intervals.value.notna()
        text = "{value:.3f} ({low:.2f}–{high:.2f})"
        cells = self.intervals.apply(lambda row: text.format(**row), axis=1).where(
            known, "undefined"
        )
        wide = cells.unstack(sort=False)
        for first in range(0, min(len(self.groups), 24), 4):
            title = f"Rates by {self.groups.title}, with 95% intervals"
            yield Titled(title, wide.iloc[:, first : first + 4].rename_axis(columns=None))

    def facts(self) -> dict[str, Any]:
        return self.fields("by_group", "gaps", "intervals")


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Summary):
    """`by_group`, `gaps` and `intervals` are those of the first of the `breakdowns`."""

    result: Result
    breakdowns: dict[str, Breakdown]
    ineligible: pd.Index  # those in the selection who are, and so count in no figure
    assumption: str | None

    @property
    def main(self) -> Breakdown:
        return next(iter(self.breakdowns.values()))

    @property
    def by_group(self) -> pd.DataFrame:
        return self.main.by_group

    @property
    def gaps(self) -> pd.DataFrame:
        return self.main.gaps

    @property
    def intervals(self) -> pd.DataFrame:
        return self.main.intervals

    @property
    def checks(self) -> pd.DataFrame:
        return self.result.checks

    @property
    def broken(self) -> list[str]:
        return ["eligible"] * bool(len(self.ineligible)) + self.result.broken

    @property
    def expected(self) -> bool:
        """Whether `qualified` is a probability, so that counts and rates are expected ones."""
        return bool((chances := self.result.problem.chances) and not chances.integral)

    @cached_property
    def forgone(self) -> Change | None:
        """The welfare lost against the optimum, solved on first use; None if none exists."""
        with suppress(InfeasibleError):
            return Change(optimum(self.result.problem, explain=False), self.result)
        return None

    def cautions(self) -> Iterator[str]:
        if len(self.ineligible):
            yield f"Selected but not eligible, and so in no figure: {some(self.ineligible)}."
        if self.assumption:
            yield self.assumption
        if self.main.groups.blank.any():
            yield "The undeclared are in no gap or ratio."
        if self.expected:
            yield "Qualified is a probability, so counts and rates are expected values."
        if any(breakdown.by_group.small.any() for breakdown in self.breakdowns.values()):
            yield f"Groups of fewer than {SMALL} people are marked small: their rates are unsteady."
        yield "Gaps and ratios describe this selection; none of them is a legal test."

    @property
    def notes(self) -> list[str]:
        hint = "Name a qualified column to get the rates that depend on outcomes."
        return [hint] * (self.result.problem.chances is None) + list(self.cautions())

    def parts(self) -> Iterator[Part]:
        yield self.result.headline()
        yield f"It breaks: {'; '.join(self.broken)}." if self.broken else "It meets every rule."
        if (lost := self.forgone) is None:
            yield "No selection meets all the rules, so there is no optimum to compare it with."
        elif lost.gain_lost < 0:
            yield f"It gains {cell(-lost.gain_lost)} more than the optimum under the rules."
        else:
            yield f"Welfare forgone against the optimum: {lost.cost}."
        yield from self.notes
        yield Titled("Rules", self.checks)
        yield from self.main.parts()
        for other in list(self.breakdowns.values())[1:]:
            yield from (other.counts(), other.spread())

    def facts(self) -> dict[str, Any]:
        names = "broken", "checks", "expected", "forgone", "breakdowns"
        return self.fields("by_group", "gaps", *names) | {"notes": self.notes}


def audit(
    problem: Problem, selected: Any = None, by: Any = None, keep: Kept | None = None
) -> Audit:
    """Audit a Result, ids, a true/false value a row, the name of a column, or a Path of ids.

    By default it is the optimum, or the list in `keep`, whose round's kept offers then count as
    rules. It covers the groups of `group`, of the parity rules and of the columns `by`: each
    attribute alone, each pair crossed, and all crossed.
    """
    if keep is not None:
        kept = as_saved(problem, keep)
        problem, selected = kept.problem, kept if selected is None else selected
    given = read_selection(problem, optimum(problem) if selected is None else selected)
    result, table = Result(problem, given.selection, "given"), problem.table.view()
    used = [name for groups in problem.groupings for name in groups.names.names]
    for number, column in enumerate([by] if is_array(by) else several(by), 1):
        if is_array(values := column):
            column = f"{getattr(values, 'name', None) or 'by'} (array {number})"
            table = table.with_column(column, problem.roster.per_choice(values, problem.id))
        used.append(column)
    attributes = list(dict.fromkeys(map(table.header, used)))
    singles = [table.groups(name) for name in attributes]
    crossed = [reduce(Labels.cross, each) for each in [*combinations(singles, 2), singles] if each]
    every = [*problem.groupings, *singles, *(c for c in crossed if len(c) <= MOST_GROUPS)]
    distinct: dict[frozenset, Labels] = {}
    for groups in every or [problem.main_groups]:
        distinct.setdefault(frozenset(groups.names.names), groups)
    rates = [rate for rate in RATES.values() if problem.chances or not rate.needs_qualified]
    breakdowns = {
        groups.title: Breakdown(groups, problem.confusion(groups, result.people), rates)
        for groups in distinct.values()
    }
    return Audit(result, breakdowns, given.ineligible, given.note)
