"""Fill vacated places, and say what that changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import pandas as pd

from fairopt.analyses.next_round import Kept, next_round
from fairopt.analyses.rounds.programme import own_pins
from fairopt.analyses.rounds.sameness import differing_keys, same
from fairopt.errors import some
from fairopt.files.decisions import PINS
from fairopt.inputs.ids import person_of
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record
from fairopt.problem.result import Result
from fairopt.solving.solve import SolveOptions, solve
from fairopt.summary import Part, Summary, listing


def refill(
    problem: Problem,
    kept: Kept,
    withdraw: Any = (),
    *,
    moves: bool = True,
    **options: Unpack[SolveOptions],
) -> Result:
    """The best list after a list or a draw, without those who `withdraw` or withdrew before.

    Nobody else's benefit falls. Holders may move up to a better offer, unless `moves` is false.
    `problem` may have late applicants or other rules. The other keywords are those of `solve`.
    """
    problem, earlier = next_round(problem, kept, withdraw, moves)
    return replace(solve(problem, **options), earlier=earlier)


@dataclass(frozen=True, eq=False, repr=False)
class Refill(Summary):
    """How the last of a programme's `records` differs from the one before it."""

    records: list[Record]

    @classmethod
    def of(cls, result: Result) -> Refill:
        return cls([*(round.record for round in result.earlier), result.record])

    @property
    def before(self) -> Record:
        return self.records[-2]

    @property
    def after(self) -> Record:
        return self.records[-1]

    @property
    def new_offers(self) -> pd.Index:
        return _others(self.after["selected"], self.before["selected"])

    @property
    def moved_up(self) -> pd.Index:
        before = {person_of(i): offer for i, offer in (self.before.get("offers") or {}).items()}
        now = (self.after.get("offers") or {}).items()
        return pd.Index(
            sorted(i for i, o in now if not same(before.get(person_of(i), o), o)), "str"
        )

    @property
    def changed(self) -> list[str]:
        """The keys of the instance that did."""
        keys = differing_keys(self.before["settings"], self.after["settings"]) - {*PINS, "seed"}
        keys |= {"seed"} if self.before["seed"] != self.after["seed"] else set()
        before, now = own_pins(self.records)[-2:]
        return sorted(keys if before is None or now is None else keys | differing_keys(before, now))

    def facts(self) -> dict[str, Any]:
        return {
            "new_offers": self.new_offers,
            "vacated": _others(self.before["selected"], self.after["selected"]),
            "same_inputs": self.before["inputs_sha256"] == self.after["inputs_sha256"],
            "joined": self.before["joined"],
        } | self.fields("moved_up", "changed")

    def parts(self) -> Iterator[Part]:
        facts = self.facts()
        yield f"Vacated: {some(facts['vacated'], 100) or 'none'}."
        yield f"New offers: {some(facts['new_offers'], 100) or 'none'}."
        if len(facts["moved_up"]):
            yield f"Moved up to a better offer: {some(facts['moved_up'], 100)}."
        if idle := _others(self.before["withdrawn"], self.before["selected"]).tolist():
            yield f"Withdrawn without having held an offer: {some(idle, 100)}."
        if facts["joined"]:
            yield f"Late applicants: {some(facts['joined'], 100)}."
        if facts["changed"]:
            yield f"Changed since the last round: {listing(facts['changed'])}."
        if not facts["same_inputs"]:
            yield "The ids or the columns in use differ from those of the saved result."
        if facts["changed"] or not facts["same_inputs"]:
            yield "Keep the earlier instance and its table: verify needs them, with --earlier."


def _others(ids: list[str], known: list[str]) -> pd.Index:
    people = set(map(person_of, known))
    return pd.Index(sorted(i for i in ids if person_of(i) not in people), "str")
