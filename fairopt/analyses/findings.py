"""What a verification finds, and its verdict."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from fairopt.errors import InfeasibleError, StoppedError, some
from fairopt.problem.problem import Problem
from fairopt.problem.record import as_keys, inputs_hash
from fairopt.problem.result import Result
from fairopt.rules.custom import CustomRule
from fairopt.solving.monitor import Limits
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, Titled, plain

PINS = "include", "exclude"


class Finding(NamedTuple):
    """`passed` is None if time ran out before the check."""

    check: str
    passed: bool | None
    detail: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Summary):
    """`caveats` says how the result departs from the instance, and what could not be checked."""

    findings: list[Finding]
    caveats: list[str]

    @property
    def verified(self) -> bool:
        return all(finding.passed for finding in self.findings)

    @property
    def stopped(self) -> bool:
        """Whether nothing failed, but time ran out."""
        return {finding.passed for finding in self.findings} - {True} == {None}

    def __bool__(self) -> bool:
        return self.verified

    @property
    def failures(self) -> list[str]:
        return [f"{f.check}: {f.detail or 'no'}" for f in self.findings if not f.passed]

    @property
    def verdict(self) -> str:
        sentences = [text[0].upper() + text[1:] + "." for text in self.failures + self.caveats]
        return " ".join(["Verified." if self.verified else "NOT verified.", *sentences])

    def parts(self) -> Iterator[Part]:
        yield self.verdict
        yield Titled("Checks", pd.DataFrame(self.findings))

    def facts(self) -> dict[str, Any]:
        return self.fields("verified", "verdict", "caveats", "findings")


class Examination:
    """The findings and caveats so far."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.prefix = limits, ""
        self.findings: list[Finding] = []
        self.caveats: list[str] = []

    def note(self, check: str, passed: bool | None, detail: str = "") -> None:
        self.findings.append(Finding(self.prefix + check, passed, detail))

    def differences(self, check: str, names: Collection[str]) -> None:
        self.note(check, not names, f"these differ: {some(sorted(names), 12)}" if names else "")

    def inputs(self, problem: Problem, saved: dict[str, Any]) -> None:
        same = inputs_hash(problem) == saved["inputs_sha256"]
        self.note("same inputs", same, "the ids and the columns in use" + " differ" * (not same))

    def python_rules(self, problem: Problem) -> None:
        if any(isinstance(rule, CustomRule) for rule in problem.rules):
            self.caveats.append("rules in Python are saved, and so compared, by name only")

    def best(self, problem: Problem, gap: float) -> Result | None:
        try:
            best = optimum(problem, self.limits.seconds_left, gap, explain=False)
        except InfeasibleError:
            return None
        if best.status != "optimal":
            raise StoppedError
        return best

    @property
    def verification(self) -> Verification:
        return Verification(self.findings, list(dict.fromkeys(self.caveats)))


def settings_of(problem: Problem) -> dict[str, Any]:
    return plain(as_keys(problem.settings))


def differing_keys(one: dict[str, Any], other: dict[str, Any]) -> set[str]:
    def value(settings: dict[str, Any], key: str) -> Any:
        ids = settings.get(key)
        return set(map(str, ids)) if key in PINS and isinstance(ids, list) else ids

    return {key for key in one.keys() | other.keys() if value(one, key) != value(other, key)}
