"""Several policies over the same people, next to each other."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fairopt.analyses.prices.price import Change
from fairopt.errors import InfeasibleError, InputError, some
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.solve import SolveOptions, solve
from fairopt.summary import Part, Summary, Titled, count

LOST = "share_of_gain", "gain_lost", "equivalent_utility_lost"


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide(Summary):
    """Each policy's `results`, by name."""

    results: dict[str, Result]

    @property
    def status(self) -> str:
        return max(result.status for result in self.results.values())  # "stopped" wins

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person: whether each policy selects them, and if that is all, some or none."""
        everyone = next(iter(self.results.values())).problem.roster.everyone
        marks = {
            name: everyone.astype(str).isin(r.selected.astype(str))
            for name, r in self.results.items()
        }
        table = pd.DataFrame(marks, everyone)
        under = np.select([table.all(axis=1), table.any(axis=1)], ["all", "some"], "none")
        return table.assign(selected_under=under)

    def _under(self, how_many: str) -> pd.Index:
        return self.table.index[self.table.selected_under == how_many]

    @property
    def under_all(self) -> pd.Index:
        return self._under("all")

    @property
    def under_some(self) -> pd.Index:
        return self._under("some")

    @property
    def under_none(self) -> pd.Index:
        return self._under("none")

    @cached_property
    def _group_of(self) -> pd.Series:
        """Everyone's group by the text of their id, in the first policy that has groups."""
        problems = [result.problem for result in self.results.values()]
        problem = next((problem for problem in problems if problem.groupings), problems[0])
        roster, groups = problem.roster, problem.main_groups
        group = np.full(len(roster.everyone), groups.text[0], object)
        if problem.groupings:  # from the whole table, as the policies may differ on who is eligible
            whole = roster.table.view(undeclared=problem.undeclared or ())
            labels = whole.parts(groups.names.names)
            group[roster.owner] = np.array(labels.text, object)[labels.codes]
            group[roster.people] = np.array(groups.text, object)[groups.codes]
        return pd.Series(group, roster.everyone.astype(str), name=groups.title)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """A row for each policy and group: its eligible candidates, its places and its benefit."""
        frames = {}
        for name, result in self.results.items():
            benefit = result.problem.utilities.benefit[result.shown] * result.mask
            people = pd.DataFrame({"candidates": 1, "selected": result.mask, "benefit": benefit})
            frames[name] = people.groupby(
                self._group_of[result.problem.ids.astype(str)].array
            ).sum()
        groups = pd.concat(frames.values()).index.unique().sort_values()
        frame = pd.concat({name: f.reindex(groups, fill_value=0) for name, f in frames.items()})
        return frame.rename_axis(["policy", self._group_of.name])

    @property
    def rules(self) -> pd.DataFrame:
        """A row for each rule of each policy, checked on that policy's list."""
        return pd.concat({name: r.checks for name, r in self.results.items()}, names=["policy"])

    @cached_property
    def losses(self) -> pd.DataFrame:
        """A row for each list and each policy that judges it: what it loses, and what it breaks.

        A loss is negative where a list gains more by breaking the judge's rules. It is undefined
        where the list has an offer that the judge lacks.
        """
        rows = {}
        for name, result in self.results.items():
            for judge, best in self.results.items():
                row: dict[str, Any] = dict.fromkeys(LOST, math.nan) | {"breaks": None}
                if judged := _judged(result, best.problem):
                    broken = ["eligible"] * (
                        len(judged.people) < len(result.people)
                    ) + judged.broken
                    row = Change(best, judged).fields(*LOST) | {"breaks": "; ".join(broken) or None}
                rows[name, judge] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["list", "judged_by"])

    @property
    def loss(self) -> pd.DataFrame:
        """The share of the gain that each list (a row) loses by each welfare (a column)."""
        return self.losses.share_of_gain.unstack(sort=False)

    def parts(self) -> Iterator[Part]:
        for name, result in self.results.items():
            yield f"{name}: {result.headline()}"
        yield (
            f"Selected under all: {count(len(self.under_all))}; under some: "
            f"{len(self.under_some):,}; under none: {len(self.under_none):,}."
        )
        for column, title in {"selected": "Places", "benefit": "Benefit"}.items():
            wide = self.by_group[column].unstack("policy", sort=False).rename_axis(columns=None)
            yield Titled(f"{title} by {self._group_of.name}", wide)
        yield Titled("What each list loses by each policy's own welfare", self.losses)
        yield Titled("Rules", self.rules)
        if len(self.under_some):
            contested = self.table.loc[self.under_some].drop(columns="selected_under")
            yield Titled("Selected under some", contested, shown=20)

    def facts(self) -> dict[str, Any]:
        results = {"results": {name: result.brief() for name, result in self.results.items()}}
        people = "under_all", "under_some", "under_none"
        return self.fields("status", "by_group", "rules", "losses", *people) | results


def side_by_side(policies: Mapping[str, Problem], **options: Unpack[SolveOptions]) -> SideBySide:
    """Solve two or more problems over the same people. The keywords are those of `solve`."""
    if not isinstance(policies, Mapping) or len(policies) < 2 or "selected_under" in policies:
        raise InputError("give two or more policies, as {name: problem, ...}")
    (first, everyone), *others = ((n, p.roster.everyone.astype(str)) for n, p in policies.items())
    for name, ids in others:
        if len(strangers := everyone.symmetric_difference(ids)):
            raise InputError(
                f"{first} and {name} must have the same ids; only one has {some(strangers)}"
            )
    results = {}
    for name, problem in policies.items():
        try:
            results[str(name)] = solve(problem, **options)
        except InfeasibleError as error:
            conflict = [f"{rule} (in {name})" for rule in error.conflict]
            raise InfeasibleError(conflict, error.remedies, error.cut_short) from None
    return SideBySide(results)


def _judged(result: Result, judge: Problem) -> Result | None:
    """A list in the terms of another problem, without those who are not eligible there."""
    eligible = judge.roster.find(result.selected) >= 0
    if not judge.choices.several:
        choices = judge.roster.locate(result.selected[eligible])
    elif result.offers is None:
        return None
    else:
        try:
            choices = judge.roster.locate_offers(result.offers[eligible])
        except InputError:
            return None
    return Result(judge, judge.selection(choices), "given")
