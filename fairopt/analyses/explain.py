"""Why one person is in or out, and what it would take to change that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.price import Change
from fairopt.errors import some
from fairopt.maths.numbers import EXACT
from fairopt.maths.welfare import utility_worth, worth
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, greedy
from fairopt.solving.solve import proven, solved
from fairopt.summary import Part, Summary, cell


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Summary):
    """`decided_by` is "merit", "lottery" or "rule", and then `rule` names it.

    `reversal` is the best selection with the other outcome for this person; None if there is none.
    """

    result: Result
    person: int
    decided_by: str
    rule: str | None
    reversal: Result | None

    @property
    def id(self) -> Any:
        return self.result.problem.ids[self.person]

    @property
    def selected(self) -> bool:
        return bool(self.result.mask[self.person])

    @property
    def differential(self) -> float:
        return float(self.result.describe(np.array([self.person])).differential.iloc[0])

    @cached_property
    def rank(self) -> int:
        return self.result.problem.merit.rank(self.person)

    @cached_property
    def cost(self) -> Change | None:
        """What reversing the outcome would lose, and who would move."""
        return Change(self.result, self.reversal) if self.reversal else None

    @property
    def displaced(self) -> pd.Index:
        """The others whose outcome would change with this person's."""
        other = (self.reversal or self.result).mask
        return self.result.problem.ids[
            np.setdiff1d(np.flatnonzero(other != self.result.mask), self.person)
        ]

    @cached_property
    def flip_benefit(self) -> float | None:
        """The benefit at which the outcome would flip, all else equal; None if none would."""
        problem, merit = self.result.problem, self.result.problem.merit
        if self.reversal is None or self.person in problem.pinned:
            return None
        masks = self.result.mask, self.reversal.mask
        surplus = merit.surplus(*(masks if self.selected else masks[::-1]))
        base, after = merit.levels(self.person)
        surplus[after] -= 1
        # The two selections tie at the utility that makes up for everyone else's changes.
        levels = {level: people for level, people in sorted(surplus.items()) if people}
        with localcontext(EXACT):
            if merit.leximin:
                lowest, people = next(iter(levels.items()))
                utility = lowest if people < 0 else None
            else:
                owed = -sum(
                    (n * worth(level, merit.alpha) for level, n in levels.items()), Decimal(0)
                )
                utility = utility_worth(owed, merit.alpha)
            return None if utility is None else float(utility - base)

    def parts(self) -> Iterator[Part]:
        problem = self.result.problem
        yield f"{self.id} is {'selected' if self.selected else 'not selected'}."
        size = "" if math.isnan(self.differential) else f"Differential {cell(self.differential)}; "
        yield f"{size}{'r' if size else 'R'}ank {self.rank:,} of {len(problem):,} on merit."
        yield {
            "merit": "Merit decided: the outcome is the same without the rules.",
            "lottery": f"The lottery decided (seed {problem.seed}): the other outcome is as good.",
            "rule": f"A rule decided: {self.rule}.",
        }[self.decided_by]
        if self.cost is None:
            yield "No selection that meets the rules has the other outcome."
            return
        if self.cost.gain_lost < 0 and self.person not in problem.pinned:
            yield f"The two outcomes are closer than the proof's gap, {self.result.gap:.1e}."
        elif self.cost.gain_lost < 0:
            yield f"Reversing the outcome would gain {cell(-self.cost.gain_lost)}."
        else:
            yield f"Reversing the outcome would cost {self.cost.cost}."
        for ids, verb in ((self.cost.moved_out, "lose"), (self.cost.moved_in, "win")):
            if others := [i for i in ids if i != self.id]:
                yield f"Who would {verb} a place: {some(others, 12)}."
        benefit = cell(problem.merit.benefit[self.person])
        if self.flip_benefit is None:
            yield f"No change to their benefit of {benefit} would flip it."
        elif self.decided_by == "lottery":
            yield f"Any benefit above their {benefit} would win a place outright."
        else:
            yield f"It would flip at a benefit of {cell(self.flip_benefit)}; theirs is {benefit}."

    def facts(self) -> dict[str, Any]:
        names = "selected", "differential", "rank", "decided_by", "rule", "displaced", "cost"
        return {"id": str(self.id)} | self.fields(*names, "flip_benefit")


def explain(problem: Problem, id: Any) -> Explanation:
    """Explain one person's outcome in `solve(problem)`."""
    person = int(problem.locate(pd.Index([id], tupleize_cols=False))[0])
    result = solved(problem)
    selected = bool(result.mask[person])
    pins = {name: problem.pins(name == "include") for name in ("include", "exclude")}
    own, opposite = ("include", "exclude") if selected else ("exclude", "include")
    flipped = {own: np.setdiff1d(pins[own], person), opposite: np.append(pins[opposite], person)}
    reversal = proven(
        problem.replace(**{name: problem.ids[rows] for name, rows in flipped.items()})
    )
    if person in pins[own]:
        return Explanation(result, person, "rule", own, reversal)
    if reversal and problem.merit.compare(result.mask, reversal.mask) == 0:
        return Explanation(result, person, "lottery", None, reversal)
    ranking = greedy(problem)
    if len(problem.rules) == 1 or ranking.mask[person] == selected and person not in ranking.tied:
        return Explanation(result, person, "merit", None, reversal)
    return Explanation(result, person, "rule", _turning_rule(problem, person, selected), reversal)


def _turning_rule(problem: Problem, person: int, selected: bool) -> str:
    """With the rules added in order, one at which the outcome turns into the final one."""
    before, after = 1, len(problem.rules)
    while after - before > 1:
        middle = (before + after) // 2
        result = solved(problem.without(*problem.rules[middle:]))
        if result.mask[person] == selected and person not in result.tied:
            after = middle
        else:
            before = middle
    return problem.rules[before].name
