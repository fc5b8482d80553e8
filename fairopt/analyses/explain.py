"""Why one person is in or out, and what it would take to change that."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.causes import Causes
from fairopt.analyses.price import Change
from fairopt.errors import InfeasibleError, some
from fairopt.maths.numbers import EXACT
from fairopt.maths.welfare import break_even
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.solve import optimum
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
    together: bool = False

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
    def rank(self) -> int | None:
        """None for the excluded, who take no rank."""
        competing = self.result.problem.competing
        return (
            self.result.problem.ranking.rank(self.person, competing)
            if self.person in competing
            else None
        )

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
        problem = self.result.problem
        if self.reversal is None or self.person not in problem.free:
            return None
        masks = self.result.mask, self.reversal.mask
        surplus = problem.utilities.surplus(*(masks if self.selected else masks[::-1]))
        base, after = problem.utilities.ends(self.person)
        # The two selections tie at the utility that makes up for everyone else's changes.
        surplus[after] = surplus.get(after, 0) - 1
        utility = break_even({u: n for u, n in sorted(surplus.items()) if n}, problem.alpha)
        return None if utility is None else float(EXACT.subtract(utility, base))

    def parts(self) -> Iterator[Part]:
        problem = self.result.problem
        yield f"{self.id} is {'selected' if self.selected else 'not selected'}."
        if self.rank is not None:
            size = (
                "R"
                if math.isnan(self.differential)
                else f"Differential {cell(self.differential)}; r"
            )
            yield f"{size}ank {self.rank:,} of {len(problem.competing):,} on merit."
        yield {
            "merit": "Merit decided: the ranking gives this outcome, and no one rule changes it.",
            "lottery": f"The lottery decided (seed {problem.seed}): the other outcome is as good.",
            "rule": f"{'The rules together' if self.together else 'A rule'} decided: {self.rule}.",
        }[self.decided_by]
        if self.cost is None:
            yield "No selection that meets the rules has the other outcome."
            return
        if self.cost.gain_lost < 0 and self.person in problem.free:
            yield f"The two outcomes are closer than the proof's gap, {self.result.gap:.1e}."
        elif self.cost.gain_lost < 0:
            yield f"Reversing the outcome would gain {cell(-self.cost.gain_lost)}."
        else:
            yield f"Reversing the outcome would cost {self.cost.cost}."
        for ids, verb in ((self.cost.moved_out, "lose"), (self.cost.moved_in, "win")):
            if others := [i for i in ids if i != self.id]:
                yield f"Who would {verb} a place: {some(others, 12)}."
        benefit = cell(problem.utilities.benefit[self.person])
        if self.flip_benefit is None:
            yield f"No change to their benefit of {benefit} would flip it."
        elif (
            self.decided_by == "lottery"
            and self.flip_benefit == problem.utilities.benefit[self.person]
        ):
            yield f"Any benefit above their {benefit} would win a place outright."
        else:
            yield f"It would flip at a benefit of {cell(self.flip_benefit)}; theirs is {benefit}."

    def facts(self) -> dict[str, Any]:
        names = "selected", "differential", "rank", "decided_by", "rule", "displaced", "cost"
        return {"id": str(self.id)} | self.fields(*names, "flip_benefit")


def explain(problem: Problem, id: Any) -> Explanation:
    """Explain one person's outcome in `solve(problem)`."""
    person = int(problem.locate(pd.Index([id], tupleize_cols=False))[0])
    result = optimum(problem)
    selected = bool(result.mask[person])
    pins = {name: problem.pins(name == "include") for name in ("include", "exclude")}
    own, opposite = ("include", "exclude") if selected else ("exclude", "include")
    flipped = {own: np.setdiff1d(pins[own], person), opposite: np.append(pins[opposite], person)}
    include, exclude, reversal = (
        problem.ids[flipped["include"]],
        problem.ids[flipped["exclude"]],
        None,
    )
    with suppress(InfeasibleError):
        reversal = optimum(problem.replace(include=include, exclude=exclude), explain=False)
    if (
        person in problem.free
        and reversal
        and not problem.objective.compare(result.mask, reversal.mask)
    ):
        return Explanation(result, person, "lottery", None, reversal)
    causes = Causes(result)
    decided_by, rules = causes.of(person)
    if together := decided_by == "rule" and not rules:
        rules = [rule.name for rule in causes.droppable]
    return Explanation(result, person, decided_by, "; ".join(rules) or None, reversal, together)
