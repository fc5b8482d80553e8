"""Greedy beside the solver: a check of one against the other, and what the rules change."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, greedy
from fairopt.solving.solve import SolveOptions, solve
from fairopt.summary import Part, Summary, Titled, count


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Summary):
    """`greedy` must `match` the solver `without_rules`; `with_rules` is the solver's answer."""

    greedy: Result
    without_rules: Result
    with_rules: Result

    @property
    def match(self) -> bool:
        return bool((self.greedy.selection == self.without_rules.selection).all())

    @property
    def status(self) -> str:
        return max(self.without_rules.status, self.with_rules.status)  # "stopped" wins

    @property
    def table(self) -> pd.DataFrame:
        results = self.fields("greedy", "without_rules", "with_rules")
        rows = {
            name if name == "greedy" else f"solver {name.replace('_', ' ')}": {
                "status": result.status,
                "selected": len(result.selected),
                "gain": result.gain,
                "not_in_greedy": int((result.mask & ~self.greedy.mask).sum()),
                "breaks": "; ".join(Result(self.greedy.problem, result.selection, "given").broken)
                or None,
            }
            for name, result in results.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def parts(self) -> Iterator[Part]:
        if self.match:
            people = count(len(self.greedy.selected))
            yield f"Without rules, greedy and HiGHS select the same {people}."
        elif self.without_rules.status == "stopped":
            yield "HiGHS was stopped before it could be compared with greedy."
        else:
            yield "Without rules, greedy and HiGHS DIFFER. That is a fault in fairopt."
        yield Titled("Greedy and the solver", self.table)
        places = {
            "greedy": self.greedy.by_group.selected,
            "with_rules": self.with_rules.by_group.selected,
        }
        yield Titled("Places by group", pd.DataFrame(places))

    def facts(self) -> dict[str, Any]:
        results = self.fields("greedy", "without_rules", "with_rules")
        briefs = {name: result.brief() for name, result in results.items()}
        return self.fields("match", "status", "table") | briefs


def compare(problem: Problem, **options: Unpack[SolveOptions]) -> Comparison:
    """Compare greedy with HiGHS on the whole, unreduced model. Keywords are those of `solve`."""
    unreduced: SolveOptions = {**options, "reduce": False}
    plain = solve(problem.without(*problem.side_rules), **unreduced)
    ruled = solve(problem, **options) if problem.side_rules else plain
    return Comparison(greedy(problem), plain, ruled)
