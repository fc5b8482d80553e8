"""After the decision: check a saved result from scratch, and refill vacated places."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.analyses.price import Change
from fairopt.errors import InputError, some
from fairopt.files.saved import read_result
from fairopt.problem.problem import Problem
from fairopt.problem.record import fingerprint, record
from fairopt.problem.result import Result, greedy
from fairopt.solving.optimum import GAP
from fairopt.solving.solve import proven, solve
from fairopt.summary import Part, Summary, Titled, cell, plain

Saved = str | os.PathLike | dict


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Summary):
    findings: list[Finding]

    @property
    def verified(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def __bool__(self) -> bool:
        return self.verified

    def parts(self) -> Iterator[Part]:
        yield "Verified." if self.verified else "NOT verified."
        yield Titled("Checks", pd.DataFrame(self.findings))

    def facts(self) -> dict[str, Any]:
        return self.fields("verified", "findings")


def verify(problem: Problem, saved: Result | Saved) -> Verification:
    """Check a saved result's inputs, settings, rules, figures and optimality, trusting none."""
    saved = saved.to_dict() if isinstance(saved, Result) else saved
    return Verification(list(_findings(problem, read_result(saved))))


def _findings(problem: Problem, saved: dict[str, Any]) -> Iterator[Finding]:
    now = plain(record(problem))
    yield Finding(
        "same inputs", now["inputs_sha256"] == saved["inputs_sha256"], "ids and the columns in use"
    )
    before, after = saved["settings"], now["settings"]
    differ = sorted(
        key for key in before.keys() | after.keys() if before.get(key) != after.get(key)
    )
    yield Finding("same settings", not differ, f"these differ: {some(differ)}" if differ else "")
    try:
        result = Result(problem, problem.mask(problem.locate(saved["selected"])), "given")
    except InputError as error:
        yield Finding("known ids", False, error.faults[0].cause)
        return
    yield Finding("no id repeated", len(result.selected) == len(saved["selected"]))
    yield Finding("meets the rules", not result.broken, "; ".join(result.broken))
    figures = plain(result.fields("gain", "welfare", "equivalent_utility"))
    wrong = [name for name, value in figures.items() if not _close(saved.get(name), value)]
    yield Finding("figures as recorded", not wrong, f"these differ: {some(wrong)}" if wrong else "")
    if saved["status"] == "ranked":
        yield Finding("greedy's list", bool((greedy(problem).mask == result.mask).all()))
    else:
        yield _optimality(result, proven(problem))


def _close(recorded: Any, value: Any) -> bool:
    numbers = isinstance(recorded, int | float) and isinstance(value, float)
    return math.isclose(recorded, value, rel_tol=1e-9) if numbers else recorded == value


def _optimality(result: Result, best: Result | None) -> Finding:
    if best is None:
        return Finding("optimal", False, "no selection meets the rules")
    if np.array_equal(best.mask, result.mask):
        return Finding("optimal", True, "solving again gives the same list")
    merit, lost = result.problem.merit, Change(best, result)
    order = merit.compare(best.mask, result.mask)
    # In the unit of these two lists: someone in neither could make both gains underflow.
    unit = merit.size[best.mask | result.mask].max()
    allowed = GAP * abs(merit.gain(best.mask, unit))
    if best.gap and order and merit.lead(best.mask, result.mask, unit) <= allowed:
        return Finding(
            "optimal", True, f"solving again gives another list within {cell(GAP)} of its gain"
        )
    if order == 0:
        return Finding("optimal", False, "as good as the optimum, but not the lottery's choice")
    return Finding(
        "optimal",
        False,
        f"it forgoes {lost.cost}" if order > 0 else "it gains more, by breaking a rule",
    )


@dataclass(frozen=True, eq=False, repr=False)
class Refill(Summary):
    """How a refilled result differs from the saved one."""

    result: Result
    saved: dict[str, Any]
    withdrawn: list[str]

    def facts(self) -> dict[str, Any]:
        before, now = pd.Index(self.saved["selected"], dtype=str), self.result.selected.astype(str)
        same = fingerprint(self.result.problem) == self.saved["inputs_sha256"]
        return {
            "new_offers": now.difference(before),
            "vacated": before.difference(now),
            "same_inputs": same,
        }

    def parts(self) -> Iterator[Part]:
        facts = self.facts()
        yield f"Vacated: {some(facts['vacated'], 100) or 'none'}."
        yield f"New offers: {some(facts['new_offers'], 100) or 'none'}."
        if idle := [i for i in self.withdrawn if i not in facts["vacated"]]:
            yield f"Withdrawn without having held an offer: {some(idle, 100)}."
        if not facts["same_inputs"]:
            yield "The candidates' data has changed since the saved result."


def refill(problem: Problem, kept: Result | Saved, withdraw: Any = (), **options: Any) -> Result:
    """Fill the places of those who `withdraw`, under the same rules, and revoke no other offer.

    Earlier withdrawals stay out. The keywords are those of `solve`.
    """
    if isinstance(kept, Result):
        offers, gone = kept.selected, kept.problem.exclude
    else:
        saved = read_result(kept)
        offers, gone = saved["selected"], saved["settings"].get("exclude", ())
    withdrawn = problem.mask(problem.locate(gone)) | problem.mask(problem.locate(withdraw))
    held = problem.mask(problem.pins(True)) | problem.mask(problem.locate(offers))
    out = withdrawn | problem.mask(problem.pins(False))
    return solve(
        problem.replace(include=problem.ids[held > withdrawn], exclude=problem.ids[out]), **options
    )
