"""Why one person is in or out, and what it would take to change that."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.prices.price import Change
from fairopt.analyses.reasons.causes import Cause, Causes, gap_for
from fairopt.analyses.reasons.letters import sentence
from fairopt.analyses.rounds.in_force import Kept, in_force
from fairopt.errors import InfeasibleError, some
from fairopt.maths.numbers import EXACT
from fairopt.maths.welfare import break_even
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, cell


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Summary):
    """`decided_by` is "ineligible", "lottery", "merit" or "rule"; `rule` then names it, or them.

    `reversal` is the best selection with the other outcome for this person; None if there is none.
    """

    result: Result
    id: Any
    person: int | None  # None for the ineligible
    cause: Cause
    reversal: Result | None = None

    @property
    def selected(self) -> bool:
        return self.cause.selected

    @property
    def decided_by(self) -> str:
        return self.cause.decided_by

    @property
    def rule(self) -> str | None:
        return self.cause.rule

    @property
    def offer(self) -> Any:
        return None if self.result.offers is None else self.result.offers.get(self.id)

    @property
    def reason(self) -> str:
        """The sentence for the applicant, as in `reasons`."""
        if self.person is None:
            problem = self.result.problem
            return problem.roster.why_ineligible(problem.table.words)[self.id]
        return sentence(self.result, self.person, self.cause)

    @property
    def differential(self) -> float:
        if self.person is None:
            return math.nan
        return float(self.result.problem.objective.values(self.result.shown[[self.person]])[0])

    @cached_property
    def rank(self) -> int | None:
        """None for the excluded and the ineligible, who take no rank."""
        problem = self.result.problem
        if self.person is None or self.person in problem.pins(False):
            return None
        best = problem.favourites
        return problem.ranking.rank(best[self.person], best[problem.competing])

    @cached_property
    def cost(self) -> Change | None:
        """What reversing the outcome would lose, and who would move."""
        return Change(self.result, self.reversal) if self.reversal else None

    @property
    def displaced(self) -> pd.Index:
        """The others whose outcome would change with this person's."""
        moved = self.result.problem.ids[(self.reversal or self.result).mask != self.result.mask]
        return moved[moved != self.id]

    @cached_property
    def _choice(self) -> int | None:
        """The choice whose benefit could flip the outcome; one of several would be replaced."""
        problem, person = self.result.problem, self.person
        if self.reversal is None or person is None or person not in problem.free:
            return None
        if self.selected and len(problem.choices.of(np.array([person]))) > 1:
            return None
        return int((self.result if self.selected else self.reversal).shown[person])

    @cached_property
    def flip_benefit(self) -> float | None:
        """The benefit at which the outcome would flip, all else equal; None if none would."""
        if self.reversal is None or self._choice is None:
            return None
        problem, lists = self.result.problem, (self.result.selection, self.reversal.selection)
        surplus = problem.utilities.surplus(*(lists if self.selected else lists[::-1]))
        base, after = problem.utilities.ends(self._choice)
        # The two selections tie at the utility that makes up for everyone else's changes.
        surplus[after] = surplus.get(after, 0) - 1
        utility = break_even({u: n for u, n in sorted(surplus.items()) if n}, problem.alpha)
        return None if utility is None else float(EXACT.subtract(utility, base))

    def parts(self) -> Iterator[Part]:
        problem = self.result.problem
        offer = "" if self.offer is None else f", for {self.offer}"
        yield f"{self.id} is {'selected' if self.selected else 'not selected'}{offer}."
        if self.rank is not None:
            size = (
                "R"
                if math.isnan(self.differential)
                else f"Differential {cell(self.differential)}; r"
            )
            yield f"{size}ank {self.rank:,} of {len(problem.competing):,} on merit."
        by_lot = self.decided_by == "lottery" and self.result.surely_by_lot[self.person]
        tie = f"The lottery decided (seed {problem.seed})" if by_lot else "It is a tie"
        rules = "The rules together" if self.cause.together else "A rule"
        yield {
            "ineligible": "They are not eligible.",
            "merit": "Merit decided: the ranking gives this outcome, and no one rule changes it.",
            "lottery": f"{tie}: the other outcome is as good.",
            "rule": f"{rules} decided: {self.rule}.",
        }[self.decided_by]
        if self.person is not None:
            yield from self._reversal()
        yield f"For the applicant: {self.reason}"

    def _reversal(self) -> Iterator[str]:
        problem = self.result.problem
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
        if self._choice is None:
            return
        benefit, offers = problem.utilities.benefit[self._choice], problem.roster.offers
        which = f" from {offers.text[offers.codes[self._choice]]}" if offers else ""
        if self.flip_benefit is None:
            yield f"No change to their benefit of {cell(benefit)}{which} would flip it."
        elif self.flip_benefit == benefit:
            yield f"Any benefit{which} above their {cell(benefit)} would win a place outright."
        else:
            flip = cell(self.flip_benefit)
            yield f"It would flip at a benefit{which} of {flip}; theirs is {cell(benefit)}."

    def facts(self) -> dict[str, Any]:
        names = "selected", "offer", "differential", "rank", "decided_by", "rule", "reason"
        return {"id": str(self.id)} | self.fields(*names, "displaced", "cost", "flip_benefit")


def explain(problem: Problem | Result, id: Any, keep: Kept | None = None) -> Explanation:
    """Explain one person's outcome: in `solve(problem)`, in a Result, or in the saved `keep`."""
    asked = pd.Index([id], tupleize_cols=False)
    (problem.problem if isinstance(problem, Result) else problem).roster.find(
        asked
    )  # before solving
    result = in_force(problem, keep)
    problem, roster = result.problem, result.problem.roster
    person, id = int(roster.find(asked)[0]), roster.everyone[roster.find_anyone(asked)[0]]
    if person < 0:
        return Explanation(result, id, None, Cause(False, "ineligible"))
    selected, reversal = bool(result.mask[person]), None
    with suppress(InfeasibleError):
        if not problem.promised[person]:
            other = _pinned(problem, person, not selected)
            reversal = optimum(other, gap=gap_for(result), explain=False)
    tied = person in problem.free and reversal is not None and _is_as_good(result, reversal)
    return Explanation(result, id, person, Causes(result).of(person, tied), reversal)


def _is_as_good(result: Result, reversal: Result) -> bool | None:
    """None if the reversal is not, but another within its gap may be."""
    objective, lists = result.problem.objective, (result.selection, reversal.selection)
    if (order := objective.compare(*lists)) == 0:
        return True
    worse = order > 0 and (not reversal.gap or objective.share_lost(*lists) > reversal.gap)
    return False if worse else None


def _pinned(problem: Problem, person: int, selected: bool) -> Problem:
    """The problem with one person's outcome fixed, whatever `include` and `exclude` say of them."""
    id, exclude = problem.ids[person], np.setdiff1d(problem.pins(False), person)
    include: Any = problem.ids[np.setdiff1d(problem.pins(True), person)].tolist() + [id] * selected
    if isinstance(problem.include, Mapping):
        people = problem.ids[problem.roster.locate(list(problem.include))]
        offers = dict(zip(people, problem.include.values()))
        include = {i: offers.get(i) for i in include}
    return problem.replace(include=include, exclude=[*problem.ids[exclude], *[id] * (not selected)])
