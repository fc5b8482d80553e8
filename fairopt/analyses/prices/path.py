"""How the selection changes as α grows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.analyses.batch import POINT_SECONDS, spread
from fairopt.analyses.prices.price import Change
from fairopt.errors import InputError, some
from fairopt.maths.numbers import Floats
from fairopt.maths.ranking import Tickets
from fairopt.maths.swaps import swaps
from fairopt.problem.problem import Problem
from fairopt.problem.result import greedy
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, Titled

MOST_BREAKPOINTS = 200
BELOW_ONE = 0.999999


class Point(NamedTuple):
    bits: np.ndarray  # the selection, packed
    figures: dict[str, Any]
    by_group: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class AlphaPath(Summary):
    """The selection at each of `alphas`. If `exact`, each holds until the next, or `max_alpha`."""

    problem: Problem
    alphas: list[float]
    max_alpha: float
    exact: bool
    points: list[Point]

    @property
    def breakpoints(self) -> list[float]:
        """The alphas at which the selection has changed."""
        return self.moves.index.unique().tolist()

    @property
    def status(self) -> str:
        return self.table.status.max()  # "stopped" wins

    def _mask(self, i: int) -> np.ndarray:
        return np.unpackbits(self.points[i].bits, count=len(self.problem)).view(bool)

    @cached_property
    def moves(self) -> pd.DataFrame:
        """A row each time that a person enters or leaves."""
        frames = []
        for i, alpha in enumerate(self.alphas):
            now = self._mask(i)
            people = np.flatnonzero(now != self._mask(max(i - 1, 0)))
            frames.append(
                pd.DataFrame(
                    {"alpha": alpha, "id": self.problem.ids[people], "enters": now[people]}
                )
            )
        return pd.concat(frames).set_index("alpha")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row an alpha: the total benefit, the price of parity, and how many enter and leave."""
        index = pd.Index(self.alphas, name="alpha")
        table = pd.DataFrame([point.figures for point in self.points], index)
        for name, moved in (("enter", self.moves.enters), ("leave", ~self.moves.enters)):
            table[name] = moved.groupby(level=0).sum().reindex(index, fill_value=0)
        return table

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """A row for each alpha and group. With parity, `..._without_parity` is welfare alone."""
        return pd.concat(
            [point.by_group for point in self.points], keys=self.alphas, names=["alpha"]
        )

    def method(self) -> str:
        if self.exact:
            return f"The breakpoints up to alpha {self.max_alpha:g} are exact."
        why = (
            "there are rules"
            if self.problem.side_rules
            else "exact breakpoints are too many or not wanted"
        )
        return f"This is a grid of {len(self.alphas)} alphas, as {why}."

    def parts(self) -> Iterator[Part]:
        yield self.method()
        table = self.table.drop(columns=[] if self.status == "stopped" else "status")
        for name, enters in (
            (("enter", True), ("leave", False)) if len(self.moves) <= 3 * len(table) else ()
        ):
            ids = self.moves.id[self.moves.enters == enters]
            table[name] = ids.groupby(level=0).agg(lambda ids: some(ids.tolist(), 3)).astype(object)
        yield Titled("As alpha grows", table)
        for column in self.by_group.columns.drop(["candidates", "selected", "benefit", "harmed"]):
            wide = self.by_group[column].unstack(sort=False).rename_axis(columns=None)
            yield Titled(column.replace("_", " ").capitalize(), wide.iloc[:, :12])

    def facts(self) -> dict[str, Any]:
        moves = {"moves": self.moves.astype({"id": str})}
        return (
            self.fields("exact", "status", "max_alpha", "breakpoints", "table", "by_group") | moves
        )


def alpha_path(
    problem: Problem,
    alphas: Sequence[float] | None = None,
    *,
    max_alpha: float = 5,
    points: int = 50,
    time_limit: float | None = POINT_SECONDS,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> AlphaPath:
    """Follow the selection from α = 0 to `max_alpha`, or over the `alphas` given.

    Without rules, and up to 200 breakpoints, the path is exact; otherwise it is a grid of `points`.
    `time_limit` applies to each solve.
    """
    if not (2 <= points <= 10_000 and 0 < max_alpha <= 1e6 and (alphas is None or len(alphas))):
        raise InputError(
            "expected 2 to 10,000 points, a max_alpha above 0 and up to 1e6, and some alphas"
        )
    exact = None
    if alphas is None:
        max_alpha = highest_alpha(problem, max_alpha)
        exact = None if problem.side_rules else _breakpoints(problem, max_alpha)
        alphas = exact or grid(max_alpha, points).tolist()
    alphas = sorted({problem.settings.replace(alpha=alpha).alpha for alpha in alphas})
    # A breakpoint is a tie, so an exact piece is solved just past its start.
    inside = [0, *(a + 1e-9 * (1 + a) for a in alphas[1:])] if exact else alphas
    found = spread(partial(_point, problem, time_limit), inside, executor, progress)
    return AlphaPath(problem, alphas, max_alpha if exact else alphas[-1], bool(exact), found)


def highest_alpha(problem: Problem, wanted: float) -> float:
    """`wanted`, or just below 1 if some utility is zero. Negative utilities are an error."""
    problem.replace(alpha=min(wanted, BELOW_ONE))
    positive = min(problem.utilities.base.min(), problem.utilities.after.min()) > 0
    return wanted if positive else min(wanted, BELOW_ONE)


def grid(high: float, points: int) -> Floats:
    """Alphas from 0 to `high`, closer together at the low end, where most changes."""
    inner = np.expm1(np.linspace(0, np.log1p(high), points))[:-1]
    return np.array([*(float(f"{alpha:.4g}") for alpha in inner), high])


def best_offers(problem: Problem) -> tuple[Floats, Floats, Tickets]:
    """The benefit, base and ticket of each person's best offer, which is the same at every α."""
    best, utilities = problem.favourites, problem.utilities
    return (
        utilities.benefit[best],
        utilities.base[best],
        lambda people: problem.lottery(best[people]),
    )


def _breakpoints(problem: Problem, high: float) -> list[float] | None:
    first, last = (greedy(problem.replace(alpha=alpha)).mask for alpha in (0, high))
    if (first & ~last).sum() > 5 * MOST_BREAKPOINTS:
        return None
    every = swaps(*best_offers(problem), int(first.sum()), 0, high)
    found = list(islice(every, MOST_BREAKPOINTS + 1))
    alphas = [0.0]
    for swap in found:
        if len(alphas) == 1 or swap.alpha - alphas[-1] > 1e-9 * (1 + swap.alpha):
            alphas.append(swap.alpha)
    return alphas if len(found) <= MOST_BREAKPOINTS else None


def _point(problem: Problem, time_limit: float | None, alpha: float) -> Point:
    problem = problem.replace(alpha=alpha)
    result, groups = optimum(problem, time_limit), problem.main_groups
    by_group = result.by_group.set_axis(pd.Index(groups.text, name="group"))
    figures = result.fields("benefit", "equivalent_utility", "status")
    if problem.parity:
        free = optimum(problem.without(*problem.parity_rules), time_limit)
        figures |= Change(free, result).fields("share_of_gain", "benefit_lost")
        figures["status"] = max(result.status, free.status)
        confusion = problem.confusion(groups, free.people)
        for rate in problem.rates:
            by_group[f"{rate.name}_without_parity"] = rate.of(confusion)
    return Point(np.packbits(result.mask), figures, by_group)
