"""A problem as it was read, before any solving."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairopt.inputs.dates import date_of
from fairopt.maths.numbers import Numbers
from fairopt.problem.problem import Problem
from fairopt.problem.record import record
from fairopt.problem.result import Result
from fairopt.summary import Part, Summary, Titled, count


@dataclass(frozen=True, eq=False, repr=False)
class Overview(Summary):
    problem: Problem

    @property
    def _nobody(self) -> Result:
        return Result(self.problem, np.zeros(len(self.problem.choices), bool), "given")

    @property
    def rules(self) -> pd.DataFrame:
        return self._nobody.checks[["requires"]]

    @property
    def columns(self) -> pd.DataFrame:
        """The numbers in use, so that a misread unit or decimal mark shows."""
        rows = {
            name.partition(" ")[2]: np.quantile(column.values, [0, 0.5, 1])
            for name, column in self.problem.table.used.items()
            if isinstance(column, Numbers) and not name.startswith("dates ")
        }
        frame = pd.DataFrame.from_dict(
            rows, orient="index", columns=["lowest", "median", "highest"]
        )
        return frame.rename_axis("column")

    def _dates(self) -> Iterator[str]:
        """The span of each column of dates, so that a swap of day and month shows."""
        roster = self.problem.roster
        used = self.problem.table.used | roster.table.used | roster.given.used
        for name in (key.removeprefix("dates ") for key in used if key.startswith("dates ")):
            days = roster.table.view().dates(name, needed=False)
            first, last = date_of(np.nanmin(days)), date_of(np.nanmax(days))
            yield f"The dates in {name} run from {first} to {last}."

    @property
    def groups(self) -> dict[str, pd.DataFrame]:
        return {
            g.title: pd.DataFrame({"candidates": g.sizes}, g.names) for g in self.problem.groupings
        }

    def parts(self) -> Iterator[Part]:
        problem = self.problem
        size = count(len(problem), "candidate", "candidates")
        yield f"The instance is valid: {size}, alpha {problem.alpha:g}."
        if ineligible := len(problem.roster.ineligible):
            yield f"{count(ineligible, 'other is', 'others are')} not eligible."
        if problem.offer is not None:
            yield f"They have {count(len(problem.choices), 'offer', 'offers')} between them."
        yield f"Ties would go to a lottery with the seed {problem.seed}."
        if harmed := int((problem.utilities.benefit[problem.favourites] < 0).sum()):
            yield f"Selection would harm {count(harmed)}: their benefit is negative."
        yield from self._nobody.notes
        yield from self._dates()
        if len(self.columns):
            yield Titled("Numbers", self.columns)
        yield from (Titled(f"By {title}", sizes) for title, sizes in self.groups.items())
        if len(failed := problem.roster.ineligible):
            counts = failed.value_counts().rename_axis("requirement not met").to_frame("people")
            yield Titled("Not eligible", counts)
        yield Titled("Rules", self.rules)

    def facts(self) -> dict[str, Any]:
        head: dict[str, Any] = {
            "valid": True,
            "candidates": len(self.problem),
            "notes": self._nobody.notes,
        }
        head["ineligible"] = len(self.problem.roster.ineligible)
        return head | self.fields("columns", "groups", "rules") | record(self.problem)
