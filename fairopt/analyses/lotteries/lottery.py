"""A lottery over whole lists that gives the most welfare in expected utility."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.lotteries import writing
from fairopt.analyses.lotteries.draw import Draw, draw
from fairopt.analyses.lotteries.urn import Urn
from fairopt.inputs.labels import Labels
from fairopt.maths import welfare
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, sums_by
from fairopt.maths.objective import welfare_objective
from fairopt.problem.problem import Problem
from fairopt.problem.quota_table import quota_table
from fairopt.problem.record import record
from fairopt.problem.result import Result, Round, Status, proof
from fairopt.rules.tally import Pick
from fairopt.summary import Part, Summary, Titled, cell, count, percent, plain


@dataclass(frozen=True, eq=False, repr=False)
class Lottery(Summary):
    """Everyone's chance, and an urn whose every draw meets every rule.

    `best` is the best single list. `gap` bounds what the gain in expected utility may lack.
    `most_even` says whether it is proven that no equally good lottery has more even chances.
    """

    problem: Problem
    urn: Urn
    status: Status
    gap: float
    best: Result
    most_even: bool

    @property
    def earlier(self) -> tuple[Round, ...]:
        return self.best.earlier

    @property
    def choice_chances(self) -> Floats:
        return self.urn.choice_chances

    @property
    def person_chances(self) -> Floats:
        return self.urn.person_chances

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
        listed = np.bincount(
            self.problem.choices.person, self.best.selection * self.problem.utilities.benefit
        )
        return self._as_share(lambda log_unit: self.gain_from(listed, log_unit))

    @property
    def share_lost_by_a_draw(self) -> float:
        """By how much an average draw falls short of the best list, over that list's gain."""
        missing: Floats = 1.0 * self.best.selection - self.choice_chances
        moved, objective = np.flatnonzero(missing), self.problem.objective
        return self._as_share(lambda unit: float(missing[moved] @ objective.values(moved, unit)))

    @cached_property
    def equivalent_utility_of_a_draw(self) -> float:
        """That of a draw's average welfare. At α = inf, the lowest utility that any draw gives."""
        utility = np.append(self.base, self.problem.utilities.after)
        chance = np.append(1 - self.person_chances, self.choice_chances)
        return welfare.equivalent_utility(
            utility[chance > 0], self.problem.alpha, chance[chance > 0]
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person: `chance`, `code`, and whether the `lottery` decides their outcome.

        With offers, the `benefit` is that of their best one, by which they are ranked.
        """
        problem, listed, ids = self.problem, self.best.table, self.problem.ids
        table = listed.filter(["benefit", "base", "rank"]).assign(
            benefit=pd.Series(problem.utilities.benefit[problem.favourites], ids),
            chance=self.chances,
            expected_utility=pd.Series(self.base + self.benefits, ids),
            on_best_list=listed.selected,
            lottery=pd.Series(self.urn.by_lot, ids).reindex(listed.index, fill_value=False),
            **self.urn.roll.column,
        )
        if (offers := self.offer_chances) is None:
            return table
        return table.join(offers.unstack(fill_value=0).add_prefix("chance of "))

    @property
    def shown(self) -> pd.DataFrame:
        """The `table`, without merit and utility where everyone has an equal claim."""
        merit = ["benefit", "base", "rank", "expected_utility", "on_best_list"]
        return self.table.drop(columns=merit if self.problem.equal_claims else [])

    @property
    def in_order(self) -> pd.DataFrame:
        """The same by merit, or from the lowest chance."""
        return self.shown.sort_values(
            "chance" if self.problem.equal_claims else "rank", kind="stable"
        )

    @property
    def lowest_chance(self) -> float:
        """Among the eligible who are not excluded."""
        return float(self.person_chances[self.problem.competing].min(initial=1))

    @property
    def quotas(self) -> pd.DataFrame:
        """A row for each bound of a limit, with what is `expected`."""
        average = Pick(np.arange(len(self.choice_chances)), self.choice_chances)
        return quota_table(self.problem, average, "expected")

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.tabulate(self.problem.main_groups)

    def tabulate(self, groups: Labels) -> pd.DataFrame:
        """A row a group: the places that it can expect, and how its chances are spread."""
        chances = pd.Series(self.person_chances).groupby(groups.codes)
        least, most = self.urn.range_of_places(groups)
        columns = {
            "candidates": groups.sizes,
            "expected_places": sums_by(groups.codes, self.person_chances, len(groups)),
            "least_places": least,
            "most_places": most,
            "certain": np.bincount(groups.codes, self.person_chances == 1, len(groups)).astype(int),
            "lowest_chance": chances.min(),
            "mean_chance": chances.mean(),
        }
        return pd.DataFrame(columns, range(len(groups))).set_axis(groups.names)

    def headline(self) -> str:
        status = proof(self.status, self.gap, self.problem.alpha)
        return f"{status}: a lottery among {len(self.problem):,} at alpha {self.problem.alpha:g}."

    def shares(self) -> str:
        sure, none = (int((self.person_chances == end).sum()) for end in (1, 0))
        rest = len(self.problem) - sure - none
        return f"Certain of a place: {sure:,}. With a chance: {rest:,}. With none: {none:,}."

    def comparison(self) -> Iterator[str]:
        """What the lottery gains over the best single list, and what a draw loses."""
        if self.problem.equal_claims:
            ends = self.lowest_chance, self.person_chances.max()
            among = " of those who take part" * bool(len(self.problem.pins(False)))
            yield "The lowest chance{} is {}, and the highest {}.".format(
                among, *map(percent, ends)
            )
            return
        leximin = math.isinf(self.problem.alpha)
        name, drawn = ("lowest", "the worst") if leximin else ("equivalent", "an average")
        single = "the best single list" + " that was found" * (self.best.status != "optimal")
        if not math.isnan(self.share_gained):
            yield (
                f"In expected utility it gains {percent(self.share_gained)} more than {single}. "
                f"An average draw gains {percent(self.share_lost_by_a_draw)} less than that list."
            )
        yield (
            f"The {name} utility is {cell(self.equivalent_utility)} in expectation, "
            f"{cell(self.best.equivalent_utility)} on {single}, and "
            f"{cell(self.equivalent_utility_of_a_draw)} after {drawn} draw."
        )

    def parts(self) -> Iterator[Part]:
        yield self.headline()
        if self.status != "optimal" and math.isinf(self.problem.alpha):
            yield "That gap speaks only of the lowest expected utility."
        if self.status == "optimal" and not self.most_even:
            yield "An equally good lottery may have more even chances."
        if self.earlier:
            held = count(len(self.problem.pins(True)), "place is", "places are")
            yield f"This is round {len(self.earlier) + 1}, in which {held} kept, and so certain."
        yield self.shares()
        yield from self.comparison()
        yield from self.best.notes
        yield f"Its fingerprint is {self.fingerprint}."
        if len(table := self.in_order.query("lottery").drop(columns=["lottery", "code"])):
            order = "from the lowest" if self.problem.equal_claims else "in order of merit"
            yield Titled(f"Those who share chances, {order}", table, shown=40)
        for groups in self.problem.groupings:
            yield Titled(f"By {groups.title}", self.tabulate(groups))
        if len(quotas := self.quotas):
            yield Titled("Quotas and limits", quotas)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the public file."""
        return writing.fingerprint(self.urn, {"chances": plain(self.chances)})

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
        rounds = [round.record for round in self.earlier]
        return self._of_this_round() | ({"rounds": rounds} if rounds else {})

    def _of_this_round(self) -> dict[str, Any]:
        proven = self.fields("status", "gap", "most_even")
        urn = self.fields("fingerprint") | writing.private(self.urn)
        return proven | self.figures() | record(self.problem) | urn

    def draw(self, seed: int | str) -> Draw:
        """The list that a public seed draws."""
        return draw(self.urn, seed, lambda: plain(self._of_this_round()), self.earlier)

    def publish(self, path: str | os.PathLike) -> str:
        """Write the file for the public, which names nobody. Gives its fingerprint."""
        return writing.publish(self.urn, plain(self.chances), path)
