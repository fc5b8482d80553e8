"""Fill vacated places, and revoke no offer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fairopt.errors import some
from fairopt.files.saved import Saved, as_drawn, read_result
from fairopt.problem.problem import Problem
from fairopt.problem.record import inputs_hash
from fairopt.problem.result import Result, Round
from fairopt.solving.solve import SolveOptions, solve
from fairopt.summary import Part, Summary


@dataclass(frozen=True, eq=False, repr=False)
class Refill(Summary):
    """How a result differs from the round `before` it, as that was saved."""

    result: Result
    before: dict[str, Any]

    def facts(self) -> dict[str, Any]:
        before, now = pd.Index(self.before["selected"], dtype=str), self.result.selected.astype(str)
        return {
            "new_offers": now.difference(before),
            "vacated": before.difference(now),
            "same_inputs": inputs_hash(self.result.problem) == self.before["inputs_sha256"],
        }

    def parts(self) -> Iterator[Part]:
        facts = self.facts()
        yield f"Vacated: {some(facts['vacated'], 100) or 'none'}."
        yield f"New offers: {some(facts['new_offers'], 100) or 'none'}."
        if idle := [i for i in self.before["withdrawn"] if i not in facts["vacated"]]:
            yield f"Withdrawn without having held an offer: {some(idle, 100)}."
        if not facts["same_inputs"]:
            yield "The candidates' data has changed since the saved result."


def refill(
    problem: Problem, kept: Result | Saved, withdraw: Any = (), **options: Unpack[SolveOptions]
) -> Result:
    """Fill the places of those who `withdraw`, under the same rules, and revoke no other offer.

    Earlier withdrawals stay out, and the lottery keeps its seed. The keywords are those of `solve`.
    """
    if isinstance(kept, Result):
        before: Any = kept
        offers, gone = kept.selected if kept.offers is None else kept.offers, kept.problem.exclude
        if kept.problem.lottery is not problem.lottery:
            problem = as_drawn(
                problem, kept.earlier.facts()[0] if kept.earlier else kept.decision()
            )
    else:
        before = read_result(kept)
        offers, gone = held(before), before["settings"].get("exclude", ())
        problem = as_drawn(problem, [*before["rounds"], before][0])
    withdrawn = problem.ids[problem.roster.locate(withdraw)].unique()
    result = solve(next_round(problem, offers, gone, withdrawn), **options)
    return replace(result, earlier=Round(before, withdrawn.astype(str).tolist()))


def held(saved: dict[str, Any]) -> Any:
    """The saved ids, each with its offer if it has one."""
    return saved.get("offers") or saved["selected"]


def next_round(problem: Problem, offers: Any, *withdrawals: Any) -> Problem:
    """The problem in which the `offers` stand, but for those of people who have withdrawn."""
    roster, ids = problem.roster, problem.ids
    found = np.concatenate([roster.find(gone) for gone in withdrawals])
    withdrawn = problem.mask(found[found >= 0])
    exclude = ids[problem.mask(problem.pins(False)) | withdrawn]
    if not isinstance(offers, Mapping | pd.Series):
        holding = problem.mask(problem.pins(True)) | problem.mask(roster.locate(offers))
        return problem.replace(include=ids[holding > withdrawn], exclude=exclude)
    named = (
        problem.include if isinstance(problem.include, Mapping) else dict.fromkeys(problem.include)
    )
    promised: dict[int, Any] = {}
    for some_offers in (named, dict(offers.items())):
        promised |= dict(zip(roster.locate(list(some_offers)).tolist(), some_offers.values()))
    people = [person for person in sorted(promised) if not withdrawn[person]]
    include = dict(zip(ids[people].tolist(), (promised[person] for person in people)))
    return problem.replace(include=include, exclude=exclude)
