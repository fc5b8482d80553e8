"""A reason for everyone, in a sentence that can be sent to them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.reasons.causes import Cause, Causes
from fairopt.analyses.rounds.in_force import Kept, in_force
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.summary import Part, Summary, Titled, count, listing


@dataclass(frozen=True, eq=False, repr=False)
class Reasons(Summary):
    result: Result

    @cached_property
    def _causes(self) -> Causes:
        return Causes(self.result)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person: `selected`, `decided_by`, `rule` and `reason`, with any `offer`."""
        result, problem, roster = self.result, self.result.problem, self.result.problem.roster
        offer = roster.offers.codes[result.shown] if roster.offers else np.zeros(len(problem), int)
        idle, held = problem.objective.sign[result.shown] <= 0, problem.mask(problem.pins(True))
        kind = self._causes.kinds(offer * result.mask, idle, held, result.surely_by_lot)
        examples = np.unique(kind, return_index=True)[1].tolist()
        rows = [_row(result, person, self._causes.of(person)) for person in examples]
        table = pd.DataFrame(rows).take(kind).set_axis(problem.ids)
        if problem.eligible is None:
            return table
        failed = roster.why_ineligible(problem.table.words)
        out = {"selected": False, "decided_by": "ineligible", "reason": failed}
        return pd.concat([table, pd.DataFrame(out, failed.index)]).reindex(roster.everyone)

    @property
    def counts(self) -> pd.DataFrame:
        """How many people each kind of cause decided, for and against."""
        table = self.table.fillna({"rule": ""})
        outcomes = table.assign(not_selected=~table.selected).groupby(["decided_by", "rule"])
        return outcomes[["selected", "not_selected"]].sum()

    def parts(self) -> Iterator[Part]:
        yield self.result.headline()
        if not self._causes.ties.complete:
            yield (
                "Not every equally good list could be searched for, so a lottery may have decided "
                "for more people than are marked so."
            )
        yield Titled(f"What decided for {count(len(self.table))}", self.counts)
        yield Titled("Reasons", self.table.drop(columns="rule"), shown=20)

    def facts(self) -> dict[str, Any]:
        table = self.table.set_axis(self.table.index.astype(str).rename("id"))
        return {
            "table": table,
            "status": self.result.status,
            "ties_complete": self._causes.ties.complete,
        }


def reasons(problem: Problem | Result, keep: Kept | None = None) -> Reasons:
    """Why each person is in or out: in `solve(problem)`, in a Result, or in the saved `keep`."""
    return Reasons(in_force(problem, keep))


def _row(result: Result, person: int, cause: Cause) -> dict[str, Any]:
    offer = (
        {} if result.offers is None else {"offer": result.offers.get(result.problem.ids[person])}
    )
    verdict = {"decided_by": cause.decided_by, "rule": cause.rule}
    return {
        "selected": cause.selected,
        **offer,
        **verdict,
        "reason": sentence(result, person, cause),
    }


def sentence(result: Result, person: int, cause: Cause) -> str:
    """It says nothing of any other person, and gives no figure."""
    problem = result.problem
    outcome = "You were selected" if cause.selected else "You were not selected"
    if cause.selected and result.offers is not None:
        outcome += f" for {problem.table.words.label(result.offers[problem.ids[person]])}"
    if person in problem.pins(False):
        return f"{outcome}, because your application was withdrawn or set aside."
    if person in problem.pins(True) and result.earlier:
        return f"{outcome} in an earlier round, and that offer stands."
    if cause.decided_by == "lottery":
        how = "a lottery decided" if result.surely_by_lot[person] else "one of them had to be taken"
        return f"{outcome}. Lists with you and without you were equally good, so {how}."
    if cause.decided_by == "merit":
        return f"{outcome}{_on_merit(result, person)}, and no single rule changed that."
    topics = listing(dict.fromkeys(rule.topic for rule in cause.rules))
    if cause.together:
        ranking = "would not have given you" if cause.selected else "would have given you"
        alone = f"The ranking alone {ranking} a place"
        return f"{outcome}. {alone}, but these rules together decided otherwise: {topics}."
    which = "that" if len(cause.rules) == 1 else "any one of these"
    otherwise = "would not have been" if cause.selected else "would have been"
    return f"{outcome}, because of {topics}. Without {which}, you {otherwise}."


def _on_merit(result: Result, person: int) -> str:
    if result.mask[person]:
        return " on merit: you ranked high enough for a place"
    if result.problem.objective.sign[result.shown[person]] <= 0:
        return ": the assessment showed no benefit to you from a place"
    return ": there were too few places to reach your rank"
