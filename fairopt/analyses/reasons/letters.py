"""A reason for everyone, in a sentence that can be sent to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.next_round import Kept
from fairopt.analyses.reasons.causes import Causes
from fairopt.analyses.reasons.deciding import (
    ON_THE_OPTIMUM,
    causes_of,
    deciding_rounds,
    on_lost_rounds,
)
from fairopt.analyses.reasons.sentences import sentence, why_ineligible, with_barred_offers
from fairopt.analyses.rounds.in_force import in_force, rounds_up_to
from fairopt.maths.numbers import Ints
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.summary import Part, Summary, Titled, count


@dataclass(frozen=True, eq=False, repr=False)
class Reasons(Summary):
    """Each reason is that of the last of the `rounds` in which the person's outcome changed."""

    rounds: list[Result]
    kept: bool  # whether a decision was given, or else the optimum stands for one

    @property
    def result(self) -> Result:
        return self.rounds[-1]

    @cached_property
    def _causes(self) -> list[Causes]:
        return list(map(causes_of, self.rounds))

    @cached_property
    def _deciding(self) -> Ints:
        return deciding_rounds(self.rounds)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person: `selected`, any `offer`, `status`, `decided_by`, `rule` and `reason`."""
        result, everyone, parts = self.result, self.result.problem.roster.everyone, []
        for number in np.unique(self._deciding).tolist():
            parts.append(_reasons(self._causes[number], everyone[self._deciding == number]))
        table = pd.DataFrame({"selected": result.standing == "offered"})
        if result.offers is not None:
            table["offer"] = result.offers.astype(object)
        return table.assign(status=result.standing).join(pd.concat(parts))

    @property
    def counts(self) -> pd.DataFrame:
        """How many people each kind of cause decided, for and against."""
        table = self.table.fillna({"rule": ""})
        outcomes = table.assign(not_selected=~table.selected).groupby(["decided_by", "rule"])
        return outcomes[["selected", "not_selected"]].sum()

    @property
    def ties_complete(self) -> bool:
        return not any(self._causes[k].may_lack_ties for k in np.unique(self._deciding))

    def parts(self) -> Iterator[Part]:
        yield self.result.headline()
        yield from () if self.kept else [ON_THE_OPTIMUM]
        yield from on_lost_rounds(self.rounds)
        if not self.ties_complete:
            yield (
                "Not every equally good list could be searched for, so a lottery may have decided "
                "for more people than are marked so."
            )
        yield Titled(f"What decided for {count(len(self.table))}", self.counts)
        yield Titled("Reasons", self.table.drop(columns=["selected", "rule"]), shown=20)

    def facts(self) -> dict[str, Any]:
        return {
            "table": self.table.set_axis(self.table.index.astype(str).rename("id")),
            "status": self.result.status,
            "ties_complete": self.ties_complete,
            "first_round": len(self.rounds[0].earlier) + 1,
        }


def reasons(
    problem: Problem | Result,
    keep: Kept | None = None,
    *,
    earlier: Problem | Sequence[Problem] = (),
) -> Reasons:
    """Why each person has their outcome: in `solve(problem)`, in a Result, or in the saved `keep`.

    `earlier` has the instances of any earlier rounds whose table has since been edited.
    """
    rounds = rounds_up_to(in_force(problem, keep), earlier)
    return Reasons(rounds, kept=keep is not None or isinstance(problem, Result))


def _reasons(causes: Causes, ids: pd.Index) -> pd.DataFrame:
    """Those of some people in one round. One sentence serves all who have the same cause."""
    result, roster = causes.result, causes.result.problem.roster
    anyone = roster.find_anyone(ids)
    eligible = (people := roster.position[anyone]) >= 0
    _, examples, kind = np.unique(causes.kinds(people[eligible]), True, True)
    rows = []
    for person in people[eligible][examples].tolist():
        cause = causes.of(person)
        rows.append((cause.decided_by, cause.rule, sentence(result, person, cause)))
    table = pd.DataFrame(rows, columns=["decided_by", "rule", "reason"], dtype="str")
    table = table.take(kind).set_axis(ids[eligible])
    table["reason"] = with_barred_offers(result, table.reason)
    if eligible.all():
        return table
    failed = why_ineligible(result).loc[roster.everyone[anyone[~eligible]]]
    out = {"decided_by": "ineligible", "reason": failed.set_axis(ids[~eligible])}
    return pd.concat([table, pd.DataFrame(out)])
