"""Why one person is in or out, and what it would take to change that."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.next_round import Kept
from fairopt.analyses.prices.price import Change
from fairopt.analyses.reasons.causes import Cause, gap_for
from fairopt.analyses.reasons.deciding import (
    ON_THE_OPTIMUM,
    causes_of,
    deciding_rounds,
    on_lost_rounds,
)
from fairopt.analyses.reasons.sentences import sentence, why_ineligible, with_barred_offers
from fairopt.analyses.rounds.in_force import in_force, rounds_up_to
from fairopt.errors import InfeasibleError, some
from fairopt.maths.numbers import EXACT
from fairopt.maths.welfare import break_even
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, cell, percent


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Summary):
    """`decided_by` is "ineligible", "lottery", "merit" or "rule"; `rule` then names it, or them.

    `result` is the round that decided. `reversal` is its best list in which this person has no
    place, or has one; None if there is none, and in a draw.
    """

    result: Result
    id: Any
    person: int | None  # None for the ineligible
    cause: Cause
    reversal: Result | None = None
    remarks: tuple[str, ...] = ()  # on which list this speaks of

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
            return why_ineligible(self.result)[self.id]
        own = pd.Series(
            sentence(self.result, self.person, self.cause), self.result.problem.ids[[self.person]]
        )
        return with_barred_offers(self.result, own).iloc[0]

    @property
    def round(self) -> int:
        return len(self.result.earlier) + 1

    @property
    def chance(self) -> float | None:
        """That of a place, if a draw decided the round."""
        if self.result.status != "drawn" or self.person is None:
            return None
        return float(self.result.table.chance[self.id])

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
        yield from self.remarks
        if self.chance is not None:
            yield f"Their chance of a place was {percent(self.chance)}."
        if self.rank is not None and not (self.chance is not None and problem.equal_claims):
            rank = f"{self.rank:,} of {len(problem.competing):,} on merit"
            known = not math.isnan(self.differential)
            yield (
                f"Differential {cell(self.differential)}; rank {rank}."
                if known
                else f"Rank {rank}."
            )
        yield self._verdict()
        if self.person is not None and self.chance is None:
            yield from self._reversal()
        yield f"For the applicant: {self.reason}"

    def _verdict(self) -> str:
        match self.cause.ground:
            case "ineligible":
                return "They are not eligible."
            case "merit":
                return "Merit decided: the ranking gives this outcome, and no one rule changes it."
            case "tie" if not self.result.surely_by_lot[self.person]:
                return "It is a tie: another outcome is as good."
            case "tie":
                seed = self.result.problem.seed
                return f"The lottery decided (seed {seed}): another outcome is as good."
            case "draw":
                return "The draw decided."
            case "certain":
                because = f", by these rules together: {self.rule}" * bool(self.rule)
                return f"That outcome was certain before the draw{because}."
            case "ranking":
                return f"The rules together decided: {self.rule or 'within the gap'}."
        return f"A rule decided: {self.rule}."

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
        figures = "round", "chance", "displaced", "cost", "flip_benefit"
        return {"id": str(self.id)} | self.fields(*names, *figures)


def explain(
    problem: Problem | Result,
    id: Any,
    keep: Kept | None = None,
    *,
    earlier: Problem | Sequence[Problem] = (),
) -> Explanation:
    """Explain one person's outcome: in `solve(problem)`, in a Result, or in the saved `keep`.

    It speaks of the last round in which their outcome changed. `earlier` is as in `reasons`.
    """
    asked = pd.Index([id], tupleize_cols=False)
    given = problem.problem if isinstance(problem, Result) else problem
    given.roster.find(asked)  # an unknown id needs no solve
    rounds = rounds_up_to(last := in_force(problem, keep), earlier)
    result = rounds[deciding_rounds(rounds)[last.problem.roster.find_anyone(asked)[0]]]
    remarks = [ON_THE_OPTIMUM] * (keep is None and given is problem) + [*on_lost_rounds(rounds)]
    if last.earlier:
        remarks.append(
            f"What follows is about round {len(result.earlier) + 1}, which decided that."
        )
    roster = result.problem.roster
    person, id = int(roster.find(asked)[0]), roster.everyone[roster.find_anyone(asked)[0]]
    if person < 0:
        cause = Cause(False, "ineligible", "ineligible")
        return Explanation(result, id, None, cause, None, tuple(remarks))
    reversal = _reversal(result, person)
    cause = causes_of(result).of(person, _is_tied(result, person, reversal))
    return Explanation(result, id, person, cause, reversal, tuple(remarks))


def _reversal(result: Result, person: int) -> Result | None:
    if result.status == "drawn" or result.problem.promised[person]:
        return None
    with suppress(InfeasibleError):
        other = _pinned(result.problem, person, not result.mask[person])
        return optimum(other, gap=gap_for(result), explain=False)
    return None


def _is_tied(result: Result, person: int, reversal: Result | None) -> bool | None:
    """None if the reversal does not settle it, as it cannot where another offer may be as good."""
    problem = result.problem
    tied = person in problem.free and reversal is not None and _is_as_good(result, reversal)
    has_others = result.mask[person] and len(problem.choices.of(np.array([person]))) > 1
    return None if has_others and not tied else tied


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
