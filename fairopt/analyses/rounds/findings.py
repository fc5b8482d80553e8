"""What a verification finds, and its verdict."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from fairopt.errors import some
from fairopt.inputs.labels import Labels
from fairopt.inputs.spellings import respelled
from fairopt.inputs.table import MERGED, SURVEY_ROWS
from fairopt.problem.problem import Problem
from fairopt.problem.record import has_long_numbers, inputs_hash
from fairopt.rules.custom import CustomRule
from fairopt.solving.monitor import Limits
from fairopt.summary import Part, Summary, Titled
from fairopt.tuning import GAP

VERDICTS = {"verified": "Verified.", "wrong": "NOT verified.", "unproven": "Could not be checked."}
NAMING_LABELS = {"by_group", "notes", "price_of_parity"}
STOPPED_SECONDS = 10.0
# Labels that a workbook stores as values: dates, times, percentages, amounts, and T for true.
FORMATTED = r"\d+([-/.]\d+){2}( [\d:]+)?|\d+(:\d\d)+|[\d.,]+%|[$€£][\d.,]+|\d+(,\d{3})+|T"
OTHER_TICKETS = (
    "without ids, tickets come from every cell, even one that is not in use; the table's original "
    "file would settle it"
)


class Finding(NamedTuple):
    """`passed` is None if the check could not be made; `detail` then says what would settle it."""

    check: str
    passed: bool | None
    detail: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Summary):
    """`caveats` says how the result departs from the instance, and what it takes as given."""

    findings: list[Finding]
    caveats: list[str]

    @property
    def status(self) -> str:
        """One of "verified", "wrong" and "unproven"."""
        outcomes = {finding.passed for finding in self.findings}
        return "wrong" if False in outcomes else "unproven" if None in outcomes else "verified"

    @property
    def verified(self) -> bool:
        return self.status == "verified"

    def __bool__(self) -> bool:
        return self.verified

    @property
    def failures(self) -> list[str]:
        """What is wrong, and then what could not be checked."""
        failed = sorted((f for f in self.findings if not f.passed), key=lambda f: f.passed is None)
        return [f"{f.check}: {f.detail or 'no'}" for f in failed]

    @property
    def verdict(self) -> str:
        sentences = [text[0].upper() + text[1:] + "." for text in self.failures + self.caveats]
        return " ".join([VERDICTS[self.status], *sentences])

    def parts(self) -> Iterator[Part]:
        yield self.verdict
        yield Titled("Checks", pd.DataFrame(self.findings))

    def facts(self) -> dict[str, Any]:
        return self.fields("verified", "status", "verdict", "caveats", "findings")


class Examination:
    """The findings and caveats so far, on something that was saved for the `instance`."""

    def __init__(self, instance: Problem, limits: Limits) -> None:
        self.instance, self.limits = instance, limits
        self.findings: list[Finding] = []
        self.caveats: list[str] = []
        self.labels_may_differ = False
        self.rounded = False  # whether this table, or the one used, may have lost its last digits

    def note(self, check: str, passed: bool | None, detail: str = "") -> None:
        """A last digit can decide a tie or a budget, so a rounded table shows nothing wrong."""
        self.findings.append(Finding(check, passed or None if self.rounded else passed, detail))

    def caveat(self, text: str) -> None:
        self.caveats.append(text)

    def take_over(self, other: Examination, prefix: str = "") -> None:
        self.findings += [f._replace(check=prefix + f.check) for f in other.findings]
        self.rounded |= other.rounded
        self.caveats += [prefix + text for text in other.caveats]

    def differences(self, check: str, names: Collection[str]) -> None:
        self.note(check, not names, f"these differ: {some(sorted(names), 12)}" if names else "")

    def figures(self, check: str, agree: dict[str, bool | None], saved: dict[str, Any]) -> None:
        """Note the fields that are wrong or missing, and those that could not be checked."""
        if self.labels_may_differ:
            agree = agree | {name: agree[name] or None for name in agree.keys() & NAMING_LABELS}
        wrong = {name for name, agrees in agree.items() if agrees is False}
        self.differences(check, wrong & saved.keys())
        if missing := wrong - saved.keys():
            self.note("every field is there", False, f"it has no {some(sorted(missing), 12)}")
        if unchecked := [name for name, agrees in agree.items() if agrees is None]:
            self.caveat(f"these could not be checked: {some(unchecked, 12)}")

    def inputs(self, problem: Problem, saved: dict[str, Any]) -> None:
        same = inputs_hash(problem) == saved["inputs_sha256"]
        detail = "the ids and the columns in use" + " differ" * (not same)
        if not same and _has_several_spellings(problem, saved):
            self.labels_may_differ = True
            doubt = "or only how a label is spelled; the table's original file would settle it"
            return self.note("same inputs", None, f"{detail}, {doubt}")
        were_long = saved.get("long_numbers") is True
        if not same and problem.table.files and (were_long or has_long_numbers(problem)):
            self.rounded = True
            doubt = "or only the last digits, which xlsx drops; the very file used would settle it"
            return self.note("same inputs", None, f"{detail}, {doubt}")
        if same and "long_numbers" in saved and not (were_long and has_long_numbers(problem)):
            self.differences("figures as recorded", ["long_numbers"])
        return self.note("same inputs", same, detail)

    def was_read_otherwise(self, problem: Problem, saved: dict[str, Any]) -> bool:
        """Whether an earlier release may have read other data from the same files."""
        cause = problem.table.before_format_3 and _once_misread(problem)
        # Without ids, the tickets come from every cell, and the hash only from those in use.
        notes = problem.roster.table.notes
        redrawn = problem.lottery.rows is not None and any(n.endswith(MERGED) for n in notes)
        if not cause or not redrawn and inputs_hash(problem) == saved["inputs_sha256"]:
            return False
        advice = "to settle it, decide again and compare the lists"
        self.note("same inputs", None, f"the release that made it misread {cause}; {advice}")
        return True

    def missing(self, why: str, remedy: str) -> None:
        self.note("as it was decided", None, f"{why}; to settle it, {remedy}")

    def python_rules(self, problem: Problem) -> None:
        if any(isinstance(rule, CustomRule) for rule in problem.rules):
            self.caveat("rules in Python are saved, and so compared, by name only")

    def seconds_for(self, saved: dict[str, Any]) -> float:
        """What was stopped once may never end, so it gets a time limit in any case."""
        unlimited = self.limits.seconds is None and saved["status"] == "stopped"
        return STOPPED_SECONDS if unlimited else self.limits.seconds_left

    def unproven(self, saved: dict[str, Any], solved_again: bool) -> None:
        """Note that nothing shows a decision to be wrong, and nothing that it is the right one."""
        if not solved_again:
            why = "solving again stopped before a proof; a longer time limit may settle it"
        elif saved["status"] == "stopped":
            why = "it was stopped, and is not the optimum; decide again without a time limit"
        else:
            made_by = saved.get("versions")
            release = made_by.get("fairopt") if isinstance(made_by, dict) else None
            why = (
                "it is within the gap, but solving again gives another outcome; to settle it, "
                f"verify it with the versions that it records (fairopt {release!s:.20})"
            )
        self.note("optimal", None, why)

    @property
    def verification(self) -> Verification:
        return Verification(self.findings, list(dict.fromkeys(self.caveats)))


def gap_is_false(saved: dict[str, Any], lead: float, gain: float) -> bool:
    """Whether another outcome leads a stopped one, which has this gain, by more than it says."""
    gap = saved.get("gap")
    return isinstance(gap, int | float) and lead > (gap + GAP * (1 + gap)) * abs(gain)


def _has_several_spellings(problem: Problem, saved: dict[str, Any]) -> bool:
    """Whether some label in use is one that the hash takes as each type of file spells it."""
    columns = (problem.roster.table.used | problem.table.used).values()
    labels = [respelled(column.text) for column in columns if isinstance(column, Labels)]
    labels.append(pd.Series(re.findall(r"'([^']*)'", str(saved.get("by_group"))), dtype="str"))
    pattern = FORMATTED + r"|True|False|-?[\d.]+" * problem.table.before_format_3
    return any(text.str.fullmatch(pattern).any() for text in labels)


def _once_misread(problem: Problem) -> str | None:
    table = problem.roster.table
    if table.respelled:
        return (
            f"the labels in {some(sorted(map(str, table.respelled)))}, which have several spellings"
        )
    if any(note.endswith((MERGED, SURVEY_ROWS)) for note in table.notes):
        return "merged cells, and the further header rows of a survey"
    if any(re.search(r"[#%]|\b(and|or)\b", formula) for formula in problem.columns.values()):
        return "comments, percentages, and the values of `and` and `or` in formulas"
    return None
