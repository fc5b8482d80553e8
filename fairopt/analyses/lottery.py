"""A lottery over whole lists that gives the most welfare in expected utility."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.draws import Draw, draw, fingerprint
from fairopt.inputs.labels import Labels
from fairopt.maths import welfare
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.objective import welfare_objective
from fairopt.problem.problem import Problem
from fairopt.problem.record import record
from fairopt.problem.result import Result, Status, proof
from fairopt.rules.custom import CustomRule
from fairopt.solving.chances.concave import ConcaveSearch
from fairopt.solving.chances.generation import Mixture
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.levels import LeximinSearch
from fairopt.solving.monitor import Limits
from fairopt.solving.progress import ProgressOption, status_line
from fairopt.solving.solve import solve
from fairopt.summary import Part, Summary, Titled, cell, count, percent

SURE = 1e-12  # a chance this near to 0 or 1 is only a sum's rounding


@dataclass(frozen=True, eq=False, repr=False)
class Lottery(Summary):
    """Lists that each meet every rule, with the chance that each is drawn.

    `best` is the best single list. `gap` bounds what the gain in expected utility may lack.
    """

    problem: Problem
    mixture: Mixture
    kinds: Kinds
    status: Status
    gap: float
    best: Result

    @cached_property
    def choice_chances(self) -> Floats:
        lists, weights = self.mixture
        chances = np.zeros(len(self.problem.choices))
        for chosen, weight in zip(lists, weights):
            chances[chosen] += weight
        return _snapped(self.kinds.shuffled(chances))

    @cached_property
    def person_chances(self) -> Floats:
        return _snapped(np.bincount(self.problem.choices.person, self.choice_chances))

    @property
    def chances(self) -> pd.Series:
        """Everyone's chance of being selected, by id. That of the ineligible is 0."""
        chances = pd.Series(self.person_chances, self.problem.ids, name="chance")
        return chances.reindex(self.problem.roster.everyone, fill_value=0)

    @property
    def offer_chances(self) -> pd.Series | None:
        """With offers, the chance of each, by id and offer."""
        index = self.problem.roster.index
        return pd.Series(self.choice_chances, index, name="chance") if self.problem.offer else None

    @cached_property
    def benefits(self) -> Floats:
        """What each person can expect."""
        problem = self.problem
        return np.bincount(problem.choices.person, self.choice_chances * problem.utilities.benefit)

    @property
    def base(self) -> Floats:
        return self.problem.utilities.base[self.problem.choices.first]

    @property
    def equivalent_utility(self) -> float:
        return welfare.equivalent_utility(self.base + self.benefits, self.problem.alpha)

    def gain_from(self, benefits: Floats, log_unit: float = 0) -> float:
        """The welfare that the lottery's expected utilities add to those of other benefits."""
        start, everyone = self.base + benefits, np.ones(len(benefits), bool)
        rise = Utilities(Choices.one_each(len(start)), self.base + self.benefits - start, start)
        return welfare_objective(rise, self.problem.alpha).gain(everyone, log_unit)

    @property
    def gain(self) -> float:
        """In welfare of expected utilities; at α = inf, the rise of the lowest."""
        return self.gain_from(np.zeros(len(self.problem)))

    def _as_share(self, amount: Callable[[float], float]) -> float:
        """Of the best list's gain. `amount` takes the logarithm of a unit."""
        objective, chosen = self.problem.objective, self.best.selection
        log_unit = objective.log_size[chosen].max(initial=-math.inf)
        if not objective.additive or log_unit == -math.inf:
            return math.nan
        gain = objective.gain(chosen, log_unit)
        return max(amount(log_unit), 0) / gain if gain > 0 else math.nan

    @property
    def share_gained(self) -> float:
        """The welfare of expected utilities above that of the best list, over that list's gain."""
        listed = np.bincount(self.problem.choices.person, self.best.selection * self.kinds.benefit)
        return self._as_share(lambda log_unit: self.gain_from(listed, log_unit))

    @property
    def share_lost_by_a_draw(self) -> float:
        """By how much an average draw falls short of the best list, over that list's gain."""
        missing: Floats = 1.0 * self.best.selection - self.choice_chances
        moved, objective = np.flatnonzero(missing), self.problem.objective
        return self._as_share(lambda unit: float(missing[moved] @ objective.values(moved, unit)))

    @cached_property
    def equivalent_utility_of_a_draw(self) -> float:
        """On average."""
        problem, (lists, weights) = self.problem, self.mixture
        utilities = (problem.utilities.under(problem.selection(chosen)) for chosen in lists)
        return float(weights @ [welfare.equivalent_utility(u, problem.alpha) for u in utilities])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person: `chance` and `expected_utility`, with the rank and the best list."""
        listed = self.best.table
        expected = pd.Series(self.base + self.benefits, self.problem.ids)
        table = listed.filter(["benefit", "base", "rank"]).assign(
            chance=self.chances, expected_utility=expected, on_best_list=listed.selected
        )
        if (offers := self.offer_chances) is None:
            return table
        return table.join(offers.unstack(fill_value=0).add_prefix("chance of "))

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.tabulate(self.problem.main_groups)

    def tabulate(self, groups: Labels) -> pd.DataFrame:
        """A row a group: the places that it can expect, and how its chances are spread."""
        chances = pd.Series(self.person_chances).groupby(groups.codes)
        columns = {
            "candidates": groups.sizes,
            "expected_places": chances.sum(),
            "certain": np.bincount(groups.codes, self.person_chances == 1, len(groups)).astype(int),
            "lowest_chance": chances.min(),
            "mean_chance": chances.mean(),
        }
        return pd.DataFrame(columns, range(len(groups))).set_axis(groups.names)

    def headline(self) -> str:
        lists = count(len(self.mixture.lists), "list", "lists")
        status = proof(self.status, self.gap, self.problem.alpha)
        return f"{status}: a lottery over {lists} at alpha {self.problem.alpha:g}."

    def shares(self) -> str:
        sure, none = (int((self.person_chances == end).sum()) for end in (1, 0))
        rest = len(self.problem) - sure - none
        return f"Certain of a place: {sure:,}. With a chance: {rest:,}. With none: {none:,}."

    def comparison(self) -> Iterator[str]:
        """What the lottery gains over the best single list, and what a draw loses."""
        name = "lowest" if math.isinf(self.problem.alpha) else "equivalent"
        single = "the best single list" + " that was found" * (self.best.status != "optimal")
        if not math.isnan(self.share_gained):
            yield (
                f"In expected utility it gains {percent(self.share_gained)} more than {single}. "
                f"An average draw gains {percent(self.share_lost_by_a_draw)} less than that list."
            )
        yield (
            f"The {name} utility is {cell(self.equivalent_utility)} in expectation, "
            f"{cell(self.best.equivalent_utility)} on {single}, and "
            f"{cell(self.equivalent_utility_of_a_draw)} after an average draw."
        )

    def parts(self) -> Iterator[Part]:
        yield self.headline()
        if self.status != "optimal" and math.isinf(self.problem.alpha):
            yield "That gap speaks only of the lowest expected utility."
        yield self.shares()
        yield from self.comparison()
        yield from self.best.notes
        yield f"Its fingerprint is {self.fingerprint}."
        table = self.table[self.table.chance.between(0, 1, "neither")].sort_values("rank")
        if len(table):
            yield Titled("Those who share chances, in order of merit", table, shown=40)
        for groups in self.problem.groupings:
            yield Titled(f"By {groups.title}", self.tabulate(groups))

    @cached_property
    def urn(self) -> dict[str, Any]:
        """All that a draw depends on: see draws.py."""
        problem, (lists, weights) = self.problem, self.mixture
        ids = problem.ids.astype(str)
        always = np.bincount(np.concatenate(lists), minlength=len(problem.choices)) == len(lists)

        def named(chosen: Ints) -> Any:
            people = ids[problem.choices.person[chosen]].tolist()
            if (offers := problem.roster.offers) is None:
                return sorted(people)
            return dict(sorted(zip(people, (offers.text[code] for code in offers.codes[chosen]))))

        return {
            "on_every_list": named(np.flatnonzero(always)),
            "lists": [
                {"chance": weight, "others": named(chosen[~always[chosen]])}
                for chosen, weight in zip(lists, weights.tolist())
            ],
            "alike": alike(problem, self.kinds),
        }

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.urn)

    def figures(self) -> dict[str, Any]:
        offers = self.offer_chances
        by_offer = (
            {}
            if offers is None
            else {"offer_chances": offers.reset_index().astype({offers.index.names[0]: str})}
        )
        names = "gain", "equivalent_utility", "share_gained", "share_lost_by_a_draw"
        return self.fields(*names, "equivalent_utility_of_a_draw", "chances", "by_group") | by_offer

    def facts(self) -> dict[str, Any]:
        urn = self.fields("fingerprint") | self.urn
        return self.fields("status", "gap") | self.figures() | record(self.problem) | urn

    def draw(self, seed: int | str) -> Draw:
        """The list that a public seed draws."""
        return draw(self.problem, self.to_dict(), seed)


def lottery(
    problem: Problem, *, time_limit: float | None = None, progress: ProgressOption = None
) -> Lottery:
    """The lottery over lists that gives the most welfare in expected utility.

    `time_limit` (seconds) and Ctrl-C give a valid lottery as "stopped", with its gap.
    """
    limits = Limits(time_limit)
    best = solve(problem, time_limit=time_limit, progress=progress)
    kinds, alone = Kinds(problem), Mixture([best.pick.choices], np.ones(1))
    if problem.alpha == 0:
        return Lottery(problem, alone, kinds, best.status, best.gap, best)
    if best.status != "optimal":
        limits.seconds = 0  # Ctrl-C ends the whole
    method = LeximinSearch if math.isinf(problem.alpha) else ConcaveSearch
    ordered, choice = _in_order_of_ids(problem)
    with status_line(progress) as show:
        search = method(
            ordered, Kinds(ordered), np.flatnonzero(best.selection[choice]), limits, show
        )
        status: Status = "optimal" if search.run() else "stopped"
    lists, weights = search.mixture.without_unused()
    mixture = Mixture([np.sort(choice[chosen]) for chosen in lists], weights)
    return Lottery(problem, mixture, kinds, status, search.gap, best)


def _in_order_of_ids(problem: Problem) -> tuple[Problem, Ints]:
    """The same problem whatever the order of its rows, and which choice each of its choices was.

    A rule in Python may speak of the rows by their positions, so there they stay where they are.
    They did so for every lottery before format 3.
    """
    roster = problem.roster
    if roster.table.before_format_3 or any(isinstance(r, CustomRule) for r in problem.rules):
        return problem, np.arange(len(problem.choices))
    source, rows = roster.in_order(np.argsort(problem.lottery.names.astype(str).argsort()))
    ordered = problem.replace(candidates=source)
    return ordered, pd.Index(roster.rows).get_indexer(rows[ordered.roster.rows])


def alike(problem: Problem, kinds: Kinds) -> list[list[str]]:
    """The ids of each kind that has several people, in order as text."""
    several = kinds.sizes[kinds.of] > 1
    ids = pd.Series(problem.ids[several].astype(str), dtype=object)
    return sorted(ids.groupby(kinds.of[several]).agg(sorted))


def _snapped(chances: Floats) -> Floats:
    return np.where(abs(chances - np.rint(chances)) < SURE, np.rint(chances), chances)
