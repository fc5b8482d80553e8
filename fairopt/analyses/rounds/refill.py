"""Fill vacated places, and say what that changed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import pandas as pd

from fairopt.analyses.next_round import Kept, next_round
from fairopt.analyses.rounds.sameness import differing_keys, same
from fairopt.errors import some
from fairopt.files.decisions import PINS
from fairopt.inputs.ids import EMAIL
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
    """How a round differs from the one `before` it, by their records."""

    before: Record
    after: Record

    @classmethod
    def of(cls, result: Result) -> Refill:
        return cls(result.earlier[-1].record, result.record)

    @property
    def moved_up(self) -> pd.Index:
        before = {_person(i): offer for i, offer in (self.before.get("offers") or {}).items()}
        now = (self.after.get("offers") or {}).items()
        return pd.Index(sorted(i for i, o in now if not same(before.get(_person(i), o), o)), "str")

    @property
    def changed(self) -> list[str]:
        """The keys of the instance that did."""
        before, now = self.before["settings"], self.after["settings"]
        (_, out_before), (promised, out) = (
            [list(map(str, settings.get(key, ()))) for key in PINS] for settings in (before, now)
        )
        lifted = self._same_inputs and len(_others(out_before, out))  # or else their rows are gone
        others = {
            "seed": self.before["seed"] != self.after["seed"],
            "include": len(_others(promised, self.before["selected"])),
            "exclude": lifted or len(_others(out, out_before + self.before["withdrawn"])),
        }
        keys = differing_keys(before, now) - others.keys()
        return sorted([*keys, *(key for key, differs in others.items() if differs)])

    @property
    def _same_inputs(self) -> bool:
        return self.before["inputs_sha256"] == self.after["inputs_sha256"]

    def facts(self) -> dict[str, Any]:
        before, now = self.before["selected"], self.after["selected"]
        return {
            "new_offers": _others(now, before),
            "vacated": _others(before, now),
            "same_inputs": self._same_inputs,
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


def _person(id: str) -> str:
    """An email address is one id in any case."""
    return id.lower() if re.fullmatch(EMAIL, id) else id


def _others(ids: list[str], known: list[str]) -> pd.Index:
    people = set(map(_person, known))
    return pd.Index(sorted(i for i in ids if _person(i) not in people), "str")
