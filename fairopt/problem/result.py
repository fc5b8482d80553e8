"""A selection with its welfare, its groups, and its check against every rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairopt.maths import welfare
from fairopt.maths.numbers import Ints, Mask
from fairopt.problem.labels import Labels
from fairopt.problem.problem import Problem
from fairopt.problem.record import record
from fairopt.problem.rows import Pick, cells
from fairopt.problem.rule import Check
from fairopt.summary import Part, Summary, Titled, cell, count


@dataclass(frozen=True, eq=False, repr=False)
class Result(Summary):
    """Who is selected, and what that achieves.

    `status` is "optimal", "stopped" (before a proof), "ranked" (by greedy) or "given" (to audit).
    `gap` bounds how far `gain` may lie below the optimum, as a share of `gain`.
    """

    problem: Problem
    mask: Mask
    status: Literal["optimal", "stopped", "ranked", "given"]
    gap: float = math.nan
    # People whom an equally good selection treats differently; None if rules played no part.
    contested: Ints | None = None

    @cached_property
    def pick(self) -> Pick:
        return Pick(np.flatnonzero(self.mask))

    @cached_property
    def selected(self) -> pd.Index:
        """The ids of the selected, in the order of the table."""
        return self.problem.ids[self.pick.people]

    @cached_property
    def gain(self) -> float:
        """The rise in welfare over selecting nobody."""
        return self.problem.merit.gain(self.mask)

    @cached_property
    def welfare(self) -> float:
        return welfare.welfare(self.problem.merit.utility(self.mask), self.problem.alpha)

    @cached_property
    def equivalent_utility(self) -> float:
        """The utility that, given to everyone, has the same welfare."""
        utility = self.problem.merit.utility(self.mask)
        return welfare.equivalent_utility(utility, self.problem.alpha)

    @cached_property
    def benefit(self) -> float:
        return float(self.problem.merit.benefit[self.pick.people].sum())

    @cached_property
    def harmed(self) -> int:
        """How many of the selected have a negative benefit."""
        return int((self.problem.merit.benefit[self.pick.people] < 0).sum())

    @cached_property
    def verdicts(self) -> list[Check]:
        return [rule.check(self.pick) for rule in self.problem.rules]

    @property
    def checks(self) -> pd.DataFrame:
        """A row a rule: what it requires, the value reached, the slack, and whether it is met."""
        return pd.DataFrame(self.verdicts).set_index("rule")

    @property
    def broken(self) -> list[str]:
        """The names of the rules that the selection breaks."""
        return [check.rule for check in self.verdicts if not check.met]

    @property
    def notes(self) -> list[str]:
        on_rules = [note for rule in self.problem.rules for note in rule.notes()]
        return [*self.problem.table.notes, *on_rules]

    @cached_property
    def tied(self) -> Ints:
        """The people who won or lost a place by lottery, as row positions."""
        merit, mask = self.problem.merit, self.mask
        if mask.all() or not mask.any():
            return np.arange(0)
        low, high = merit.key[mask].min() - merit.noise, merit.key[~mask].max() + merit.noise
        people = np.flatnonzero((low <= merit.key) & (merit.key <= high))
        if self.status != "ranked":  # greedy does not heed include and exclude
            people = people[~self.problem.mask(self.problem.pinned)[people]]
        classes = merit.classes(people)
        split = _split(classes, mask[people])
        people, classes = people[split], classes[split]
        if self.contested is None:
            return merit.order(people)
        profile = cells(self.problem.rows(), people)
        drawn = np.isin(classes, classes[np.isin(people, self.contested)])
        drawn |= _split(classes * len(people) + profile, mask[people])
        return merit.order(np.union1d(people[drawn], self.contested))

    @property
    def ties(self) -> pd.DataFrame:
        """A row for each person who won (`selected`) or lost a place by lottery."""
        return self.describe(self.tied).assign(ticket=self.problem.merit.tickets(self.tied))

    def describe(self, people: Ints) -> pd.DataFrame:
        """A row for each of `people`. Leximin has no differential that a float can hold."""
        merit, groups = self.problem.merit, self.problem.groups
        columns: dict[str, Any] = {}
        if groups:
            names = groups.names if groups.names.nlevels == 1 else pd.Index(groups.text)
            columns["group"] = names[groups.codes[people]]
        columns |= {"benefit": merit.benefit[people], "base": merit.base[people]}
        columns["differential"] = math.nan if merit.leximin else merit.differential(people)
        return pd.DataFrame(columns | {"selected": self.mask[people]}, merit.ids[people])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person, in the order of the table. Rank 1 has the largest differential."""
        everyone, merit = np.arange(len(self.mask)), self.problem.merit
        rank = np.empty_like(everyone)
        rank[merit.order(everyone)] = everyone + 1
        utility, lottery = merit.utility(self.mask), self.problem.mask(self.tied)
        return self.describe(everyone).assign(rank=rank, utility=utility, lottery=lottery)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.tabulate(self.problem.main_groups)

    def tabulate(self, groups: Labels) -> pd.DataFrame:
        """A row a group: its size, its places, the rates that rules compare, and its benefit."""
        people, benefit = self.pick.people, self.problem.merit.benefit[self.pick.people]
        confusion, codes = self.problem.confusion(groups, self.pick), groups.codes[people]
        frame = pd.DataFrame({"candidates": groups.sizes}, groups.names)
        frame["selected"] = np.bincount(codes, minlength=len(groups))
        for rate in self.problem.rates:
            frame[rate.name] = rate.of(confusion)
        frame["benefit"] = np.bincount(codes, benefit, len(groups))
        frame["harmed"] = np.bincount(codes[benefit < 0], minlength=len(groups))
        return frame

    def headline(self) -> str:
        proof = {
            "optimal": "Optimal"
            + (f" (proven within {self.gap:.1e} of the gain)" if self.gap else ""),
            "stopped": f"Stopped before a proof (gap {cell(self.gap)})",
            "ranked": "Ranked by greedy",
            "given": "As given",
        }[self.status]
        number = f"{len(self.pick.people):,} of {len(self.mask):,}"
        return f"{proof}: {number} selected at alpha {self.problem.alpha:g}."

    def remarks(self) -> Iterator[str]:
        if self.broken:
            yield f"It breaks: {'; '.join(self.broken)}."
        if self.status == "optimal" and not self.mask.any() and self.problem.rules[1:]:
            yield "Nobody is selected: every list that would add to welfare breaks a rule."
        if self.harmed:
            yield f"Selection harms {self.harmed:,} of the selected: their benefit is negative."
        if len(self.tied):
            won = int(self.mask[self.tied].sum())
            yield (
                f"A lottery (seed {self.problem.seed}) decided among {count(len(self.tied))} "
                f"who were tied: {won:,} won a place and {len(self.tied) - won:,} lost."
            )
        yield from self.notes

    def parts(self) -> Iterator[Part]:
        yield self.headline()
        yield f"Gain {cell(self.gain)}; equivalent utility {cell(self.equivalent_utility)}."
        yield from self.remarks()
        if len(people := self.pick.people):
            listed = self.describe(self.problem.merit.leaders(people, 120)).drop(columns="selected")
            yield Titled("Selected, in order of differential", listed.dropna(axis=1), len(people))
        if len(self.tied):
            yield Titled(
                "Tied, and decided by lottery within the rules", self.ties.dropna(axis=1), shown=20
            )
        for groups in self.problem.groupings:
            yield Titled(f"By {groups.title}", self.tabulate(groups))
        yield Titled("Rules", self.checks)

    def brief(self) -> dict[str, Any]:
        return self.fields("status", "selected", "gain", "welfare", "gap", "equivalent_utility")

    def facts(self) -> dict[str, Any]:
        tied, won = self.problem.ids[self.tied], self.mask[self.tied]
        details = self.fields("harmed", "by_group", "checks", "broken", "notes")
        ties = {"ties": {"won": tied[won], "lost": tied[~won]}}
        return self.brief() | details | ties | record(self.problem)


def _split(classes: Ints, selected: Mask) -> Mask:
    """Whose class has both selected and unselected people."""
    return np.isin(classes, np.intersect1d(classes[selected], classes[~selected]))


def ranked(problem: Problem, taken: Ints, free: Ints) -> Mask:
    """`taken`, and then the best of `free` for as long as they gain or places must be filled."""
    places, merit = problem.places, problem.merit
    number = places.least
    if places.most > number:
        number = np.clip(len(taken) + (merit.benefit[free] > 0).sum(), number, places.most)
    selected = problem.mask(merit.best(free, number - len(taken)))
    selected[taken] = True
    return selected


def greedy(problem: Problem) -> Result:
    """Select the largest differentials, heeding `select` alone. `broken` names the rules broken."""
    return Result(problem, ranked(problem, np.arange(0), np.arange(len(problem))), "ranked")
