"""What parity costs in welfare, and who bears the cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.inputs.labels import Labels
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.rules.parity import ParityRule
from fairopt.solving.solve import SolveOptions, solve
from fairopt.summary import Part, Summary, Titled, cell, count, percent


@dataclass(frozen=True, eq=False, repr=False)
class Change(Summary):
    """What is lost, and who moves, in going from the `unconstrained` selection to another."""

    unconstrained: Result
    constrained: Result

    @cached_property
    def gain_lost(self) -> float:
        return self.unconstrained.problem.objective.lead(*self._selections) if self._differ else 0.0

    @cached_property
    def share_of_gain(self) -> float:
        """The gain lost over the unconstrained gain; NaN unless that is positive and α finite."""
        share = self.unconstrained.problem.objective.share_lost(*self._selections)
        return share if self._differ or math.isnan(share) else 0.0

    @cached_property
    def _differ(self) -> bool:
        """Whether the gains do. Floats may part two that are equal."""
        return bool(self.unconstrained.problem.objective.compare(*self._selections))

    @property
    def equivalent_utility_lost(self) -> float:
        return self.unconstrained.equivalent_utility - self.constrained.equivalent_utility

    @property
    def benefit_lost(self) -> float:
        benefit, (before, after) = self.constrained.problem.utilities.benefit, self._selections
        return math.fsum(benefit[before & ~after]) - math.fsum(benefit[after & ~before])

    @property
    def _selections(self) -> tuple[np.ndarray, np.ndarray]:
        return self.unconstrained.selection, self.constrained.selection

    @property
    def moved_in(self) -> pd.Index:
        return self.constrained.problem.ids[self.unconstrained.mask < self.constrained.mask]

    @property
    def moved_out(self) -> pd.Index:
        return self.constrained.problem.ids[self.unconstrained.mask > self.constrained.mask]

    @property
    def other_offer(self) -> pd.Index:
        """Those who are selected in both, for different offers."""
        before, after = self.unconstrained, self.constrained
        return after.problem.ids[before.mask & after.mask & (before.shown != after.shown)]

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.tabulate(self.constrained.problem.main_groups)

    def tabulate(self, groups: Labels) -> pd.DataFrame:
        """A row a group: its places before and after, and the change in its total benefit."""
        before, after = (
            result.tabulate(groups) for result in (self.unconstrained, self.constrained)
        )
        columns = {"unconstrained": before.selected, "constrained": after.selected}
        changes = {
            "change": after.selected - before.selected,
            "benefit_change": after.benefit - before.benefit,
        }
        return pd.DataFrame(columns | changes)

    @property
    def cost(self) -> str:
        """The loss in a few words."""
        if not math.isnan(self.share_of_gain):
            return f"{percent(self.share_of_gain)} of the gain"
        if not self.constrained.problem.objective.additive:
            return f"{cell(self.gain_lost)} of the lowest utility"
        return f"{cell(self.equivalent_utility_lost)} in equivalent utility"

    def parts(self) -> Iterator[Part]:
        yield (
            f"Gain lost {cell(self.gain_lost)}; equivalent utility lost "
            f"{cell(self.equivalent_utility_lost)}; benefit lost {cell(self.benefit_lost)}."
        )
        yield f"{count(len(self.moved_in))} moved in and {len(self.moved_out):,} moved out."
        if self.constrained.offers is not None:
            yield f"{count(len(self.other_offer))} kept a place with another offer."

    def facts(self) -> dict[str, Any]:
        lost = "gain_lost", "share_of_gain", "equivalent_utility_lost", "benefit_lost"
        return self.fields(*lost, "moved_in", "moved_out", "by_group")


@dataclass(frozen=True, eq=False, repr=False)
class Price(Change):
    """The price of parity. The `unconstrained` selection keeps every other rule."""

    options: SolveOptions

    @property
    def status(self) -> str:
        return max(self.unconstrained.status, self.constrained.status)  # "stopped" wins

    @cached_property
    def by_rule(self) -> pd.DataFrame:
        """A row a parity rule: its price as the only one, and what dropping it alone saves."""
        problem, rows = self.constrained.problem, {}
        rules = problem.parity_rules
        known = {frozenset(rules): self.unconstrained, frozenset(): self.constrained}

        def without(dropped: frozenset) -> Result:
            if dropped not in known:
                known[dropped] = solve(problem.without(*dropped), **self.options)
            return known[dropped]

        for rule in rules:
            results = without(frozenset(rules) - {rule}), without(frozenset([rule]))
            alone, rest = (Change(self.unconstrained, result) for result in results)
            rows[rule.name] = {
                "gain_lost": alone.gain_lost,
                "share_of_gain": alone.share_of_gain,
                "share_saved_if_dropped": self.share_of_gain - rest.share_of_gain,
                "status": max(result.status for result in results),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("rule")

    @property
    def dearest(self) -> ParityRule:
        """The rule whose dropping saves the most; of equals, the one that costs the most alone."""
        problem = self.constrained.problem
        if len(problem.parity) == 1:
            return problem.parity_rules[0]
        costs = self.by_rule[["share_saved_if_dropped", "gain_lost"]].fillna(0).round(9)
        breaks = [not rule.check(self.unconstrained.pick).met for rule in problem.parity_rules]
        ranks = list(zip(costs.share_saved_if_dropped, breaks, costs.gain_lost))
        return problem.parity_rules[ranks.index(max(ranks))]

    def parts(self) -> Iterator[Part]:
        yield f"Price of parity: {self.cost}" + (
            ", not proven." if self.status == "stopped" else "."
        )
        yield from super().parts()
        if kept := len(self.constrained.problem.pins(True)):
            yield f"Both lists keep the {count(kept)} whose places are fixed."
        for groups in self.constrained.problem.groupings:
            yield Titled(
                f"Places without and with parity, by {groups.title}", self.tabulate(groups)
            )
        if len(self.constrained.problem.parity) > 1:
            yield Titled("Each parity rule alone", self.by_rule)

    def facts(self) -> dict[str, Any]:
        results = {"unconstrained": self.unconstrained.brief()}
        return self.fields("status") | super().facts() | self.fields("by_rule") | results


def price_of_parity(problem: Problem, **options: Unpack[SolveOptions]) -> Price:
    """Solve with the parity rules and without them. The keywords are those of `solve`."""
    if not problem.parity:
        raise InputError("there is no parity rule to price; add one under parity")
    return price_of(solve(problem, **options), **options)


def price_of(result: Result, **options: Unpack[SolveOptions]) -> Price:
    """The price of parity for a result that is already at hand."""
    problem = result.problem
    free = solve(problem.without(*problem.parity_rules), **options)
    if (
        problem.objective.compare(result.selection, free.selection) > 0
    ):  # each is only proven within its gap
        free = replace(free, selection=result.selection, find_ties=result.find_ties)
    return Price(free, result, options)
