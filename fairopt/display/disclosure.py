"""What a report may show of groups, if it is to give away nothing of a few people."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.audits.audit import Audit, Breakdown
from fairopt.analyses.prices.price import Change, Price
from fairopt.display.tables import share
from fairopt.inputs.cells import fold
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import several
from fairopt.inputs.syntax import columns_in
from fairopt.maths.numbers import Floats, Ints, Mask, crossed, sums_by
from fairopt.maths.rates import Confusion
from fairopt.problem.problem import Problem
from fairopt.problem.quota_table import AS_A_SHARE, by_label, limits_in_the_table
from fairopt.problem.result import Result
from fairopt.rules.bounds import LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.rules.rule import Rule

FEW = 5  # people: a smaller group is as good as named


@dataclass(frozen=True, eq=False)
class Disclosure:
    """No figure by group depends on the benefit, base or `qualified` of those who are not `shown`.

    They are left out of the totals too, so no subtraction can give them back.
    """

    problem: Problem
    names: bool

    @cached_property
    def shown(self) -> Mask:
        """Everyone outside the small groups, and outside those that are small without them."""
        shown = np.ones(len(self.problem), bool)
        groupings = self.problem.groupings or [self.problem.main_groups]
        while not self.names:
            few = np.logical_or.reduce([_in_a_small_group(g, shown) for g in groupings])
            if not few.any():
                break
            shown &= ~few
        return shown

    @property
    def left_out(self) -> int:
        return int((~self.shown).sum())

    def hides(self, rule: Rule) -> bool:
        """Whether what a rule reaches may give away something of a few people."""
        if isinstance(rule, ParityRule):
            return bool(self.left_out) and any(rate.needs_qualified for rate in rule.rates)
        if self.names or not isinstance(rule, LimitRule):
            return False
        limit = rule.limit
        columns = limit.column, *limit.where, *several(limit.per), *several(limit.within)
        if not any(map(self._is_private, columns)):
            return False
        counted = self._people_by_part(rule)
        sizes = np.append(counted, len(self.problem) - counted.sum())
        return bool(self.left_out or ((sizes > 0) & (sizes < FEW)).any())

    def _people_by_part(self, rule: LimitRule) -> Ints:
        choices, tally = self.problem.choices, rule.total
        counted = np.flatnonzero(tally.weights(np.arange(len(choices))))
        once = np.unique(crossed(tally.part[counted], choices.person[counted]), True)[1]
        return np.bincount(tally.part[counted[once]], minlength=tally.size)

    def _is_private(self, column: Any) -> bool:
        """Whether it is the benefit, the base or `qualified`, or but a formula away from one."""
        problem = self.problem
        private = problem.benefit, problem.base or "base", problem.qualified
        return column is not None and self._source(column) in map(self._source, private)

    def _source(self, column: Any) -> str:
        """The one column from which it is computed, or else itself."""
        stated = [self.problem.columns, *self.problem.offers.values()]
        formulas = [text for s in stated for name, text in s.items() if fold(name) == fold(column)]
        inputs = {fold(name) for text in formulas for name in columns_in(text)}
        return self._source(inputs.pop()) if len(inputs) == 1 else fold(column)

    def quotas(self, table: pd.DataFrame) -> pd.DataFrame:
        """Without the limits on households or the like, whose labels would name people."""
        limits = [] if self.names else limits_in_the_table(self.problem)
        names = table.index.get_level_values("rule").astype(str).str.removesuffix(AS_A_SHARE)
        hidden = names.isin([rule.name for rule in limits if self.hides(rule)])
        naming = [
            rule.name
            for rule in limits
            if rule not in by_label(self.problem)
            and rule.labels
            and np.median(rule.labels.sizes) < FEW
        ]
        hidden |= table.columns[-1] == "expected" and self.hides_chances
        table = table.assign(**{table.columns[-1]: table.iloc[:, -1].mask(hidden)})
        return table[~names.isin(naming)]

    @property
    def hides_chances(self) -> bool:
        """A chance follows from a benefit and a base, and the chances have a known total."""
        return bool(self.left_out) and not self.problem.equal_claims

    def cost(self, change: Change) -> str:
        """Roughly, where its digits could give back the benefit of someone who is left out."""
        lost = change.share_of_gain
        if math.isnan(lost):
            return "some welfare" if self.left_out and change.gain_lost else change.cost
        rough = "under 1%" if lost < 0.01 else f"about {lost:.0%}"
        return f"{rough if self.left_out and lost else share(lost)} of the gain"

    def by_group(self, result: Result, groups: Labels) -> pd.DataFrame:
        """Places, rates and spending. No total of benefits, which could be taken for money."""
        whole, confusion = result.tabulate(groups), self._confusion(result, groups)
        table = whole[["candidates", "selected", "selection_rate"]]
        for rate in self.problem.rates[1:]:
            table[rate.name] = rate.of(confusion) if rate.needs_qualified else whole[rate.name]
        harmed = result.people[self.problem.utilities.benefit[result.pick.choices] < 0]
        if len(harmed) and not self.left_out:
            table["harmed"] = np.bincount(groups.codes[harmed], minlength=len(groups))
        return table.assign(**self._spent(result, groups.codes[result.people], len(groups)))

    def by_offer(self, result: Result) -> pd.DataFrame:
        offers = self.problem.roster.offers
        assert offers is not None
        spent = self._spent(result, offers.codes[result.pick.choices], len(offers))
        return result.by_offer[["selected"]].assign(**spent)

    def totals(self, result: Result) -> dict[str, float]:
        spent = self._spent(result, np.zeros(len(result.people), np.intp), 1)
        return {name: float(total[0]) for name, total in spent.items()}

    def _spent(self, result: Result, codes: Any, size: int) -> dict[str, Floats]:
        """The total of each column on which some limit sets a budget."""
        table, spent = self.problem.table, {}
        limits = (rule.limit for rule in self.problem.rules if isinstance(rule, LimitRule))
        for column in (limit.sum for limit in limits if None not in (limit.sum, limit.max)):
            if not (self.left_out and self._is_private(column)):
                values = table.view().numbers(column, needed=False).values[result.pick.choices]
                name = f"total {table.words.column(column)}"
                spent[name] = sums_by(codes, np.nan_to_num(values), size)
        return spent

    def price(self, price: Price, groups: Labels) -> pd.DataFrame:
        """Places without and with parity, and the change in each group's benefit as a share."""
        table = price.tabulate(groups).drop(columns="benefit_change")
        before, after = (self._benefit(r, groups) for r in (price.unconstrained, price.constrained))
        change = np.divide(after - before, before, np.full(len(groups), np.nan), where=before > 0)
        names = {"unconstrained": "places without parity", "constrained": "places with parity"}
        return table.rename(columns=names).assign(change_in_benefit=change)

    def _benefit(self, result: Result, groups: Labels) -> Floats:
        benefit = self.problem.utilities.benefit[result.pick.choices] * self.shown[result.people]
        return sums_by(groups.codes[result.people], benefit, len(groups))

    def audit(self, audit: Audit) -> Audit:
        """Of those who are shown, without the crossings that would make small groups of them."""
        if self.names or self.problem.chances is None:
            return audit
        breakdowns = {
            title: self._breakdown(audit.result, breakdown)
            for title, breakdown in audit.breakdowns.items()
            if not _in_a_small_group(breakdown.groups, self.shown).any()
        }
        return replace(audit, breakdowns=breakdowns)

    def _breakdown(self, result: Result, whole: Breakdown) -> Breakdown:
        groups = replace(whole.groups, codes=whole.groups.codes[self.shown])
        return Breakdown(groups, self._confusion(result, whole.groups), whole.rates)

    def _confusion(self, result: Result, groups: Labels) -> Confusion:
        return self.problem.confusion(groups, result.people, self.shown)


def _in_a_small_group(groups: Labels, among: Mask) -> Mask:
    return among & (np.bincount(groups.codes, among, len(groups)) < FEW)[groups.codes]
