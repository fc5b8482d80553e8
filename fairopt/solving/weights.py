"""The reduction for weighted sums, Python rules, and rules with very many rows.

HiGHS solves a core of marginal people under all the rows. Its answer stands once the ceiling shows
that no move outside the core can beat it by more than the gap; until then the core widens.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairopt.formulation.program import Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.rows import cells
from fairopt.solving import prices
from fairopt.solving.ceiling import Ceiling
from fairopt.solving.core import Core
from fairopt.solving.counts import by_counts, only_counts
from fairopt.solving.highs import OutOfNodes
from fairopt.solving.scale import CAP, DWARFED, Scale
from fairopt.solving.stages import SCALE, Stages
from fairopt.solving.task import Answer, Outlook, Task

CORE = 120  # people in the first core
NODES = 1000  # to spend on a core that may prove too narrow
MAGNIFIED = SCALE / CAP


def by_weights(task: Task) -> Answer | None:
    merit = task.merit
    small = not task.reduce or len(task.free) <= 2 * CORE
    if merit.leximin or not len(task.free) or small and not task.gap:
        return _exactly(_core(task, merit.order(task.free)), task, whole=True)
    search = Search(task)
    while (answer := search.prove()) and not search.scale.fair_to(answer.selection):
        search.scale.follow(answer.selection[search.people])
    if answer is None or not task.gap:
        return answer
    # The gap may exceed some people's whole differential. They are decided again, at their scale.
    dwarfed = task.free[merit.size[task.free] < search.scale.unit - DWARFED]
    rest = replace(task.only(dwarfed, answer.selection), beat=None)
    if 0 < len(dwarfed) < len(task.free) and (rest.ranked != answer.selection).any():
        with task.watch.in_part():
            again = by_weights(rest)
        if again and merit.compare(again.selection, answer.selection) >= 0:
            return answer._replace(selection=again.selection, unique=False)
    return answer


def outlook(task: Task) -> Outlook | None:
    """The LP's selection, rounded, with a `slack` that bounds all selections. Needs a finite α."""
    search = Search(task)
    if (found := search.prices()) is None:
        return None
    scale, people = search.scale, search.people
    guess = task.selection(people[found.x > 0.5])
    most = np.maximum(scale.value - found.charge(task.families, people), 0).sum()
    rise = most + found.allowance(task.families, task.taken) - scale.value @ guess[people]
    return Outlook(
        guess, (rise + 1e-6) * scale.in_watch_units if scale.fair_to(guess) else math.inf
    )


def _core(task: Task, people: Ints) -> Core:
    columns = Columns.one_each(people, task.taken)
    return Core(task.families, columns, task.watch, lambda x: task.selection(people[x > 0]))


def _exactly(core: Core, task: Task, whole: bool = False) -> Answer | None:
    settled = Stages(core, task.merit).settle(whole)
    return settled and Answer(core.selection(settled.x), settled.unique)


class Found(NamedTuple):
    core: Core
    x: Floats
    selection: Mask


class Search:
    """Gains are in the scale's unit, counted from that of a guess."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.counting = [rows for rows in task.families if only_counts(rows)]
        self.priced = [rows for rows in task.families if not only_counts(rows)]
        # One order, whatever the order of the rows, so that the solver always meets the same model.
        people = task.merit.order(task.free)
        cell = cells(self.counting, people)
        by_cell = np.argsort(cell.astype(np.min_scalar_type(cell.max())), kind="stable")
        self.people, self.cell = people[by_cell], cell[by_cell]
        self.scale = Scale(task, self.people)

    def prices(self) -> prices.Prices | None:
        """None if not even fractions of people can meet the rows."""
        while True:
            found = prices.estimate(self.task, self.people, self.scale.value, self.cell)
            if found.short and prices.infeasible(self.task, self.people, self.cell):
                return None
            if not self.scale.follow(found.x):
                return found

    def prove(self) -> Answer | None:
        task = self.task
        if not task.reduce or len(self.people) <= CORE:
            return self._close_the_gap(None)
        if (found := self.prices()) is None:
            return None
        if not any(found.duals[rows].any() for rows in self.priced):
            answer = by_counts(replace(task, families=self.counting))
            if answer is None or task.obeys(answer.selection, self.priced):
                return answer
        ceiling = Ceiling(task, self.priced, found, self.people, self.scale.value, self.cell)
        self._report(ceiling.everywhere, ceiling.guess)
        return None if ceiling.everywhere == -math.inf else self._close_the_gap(ceiling)

    def _report(self, bound: float, guess: Mask) -> None:
        if self.scale.fair_to(guess):
            self.task.watch.bound_by(bound * self.scale.in_watch_units, above=guess.view)

    def _close_the_gap(self, ceiling: Ceiling | None) -> Answer | None:
        """Widen the core and deepen its search until the bounds meet. No ceiling: core is all."""
        task, scale, best, nodes = self.task, self.scale, None, NODES
        guess, bound = (ceiling.guess, ceiling.everywhere) if ceiling else (task.ranked, math.inf)
        width = max(CORE // (2 * ceiling.cells), 3) if ceiling else 0
        gain, tolerance = -math.inf, scale.tolerance(guess)
        if task.beat is not None and scale.fair_to(task.beat):
            gain, tolerance = scale.lead(task.beat, guess), scale.tolerance(task.beat)
        while bound > gain + tolerance or not task.gap:
            people = ceiling.core(width) if ceiling else self.people
            outside = (
                ceiling.outside(width) if ceiling and len(people) < len(self.people) else -math.inf
            )
            enough = outside == -math.inf or outside < gain + tolerance
            if enough and not task.gap:
                return _exactly(_core(task.only(people, guess), people), task)
            if not task.gap and gain > -math.inf and len(people) > 4 * CORE:
                width += width // 2  # the gain in hand is near enough to size the core by
                continue
            core, allowed = _core(task.only(people, guess), people), tolerance
            found, inside = self._improve(
                core, guess, (gain, bound), tolerance, None if enough else nodes
            )
            if found:
                best, gain = found, scale.lead(found.selection, guess)
                tolerance = scale.tolerance(found.selection)
            bound = min(bound, max(inside, outside))
            self._report(bound, guess)
            if enough and tolerance >= allowed:
                break
            if task.gap and best and inside > gain + tolerance:  # the core has more to give
                nodes, width = min(4 * nodes, 10**9), width + 1 + width // 4
            elif outside >= gain + tolerance:
                width *= 2
        return best and self._drawn(best, bound - gain)

    def _improve(
        self,
        core: Core,
        guess: Mask,
        known: tuple[float, float],
        tolerance: float,
        nodes: int | None,
    ) -> tuple[Found | None, float]:
        """A selection in the core that clearly beats the known gain, and a bound on the core."""
        people = core.columns.person
        values, margin = self.scale.of(people), 0.9 * tolerance
        start, floor = float(values @ guess[people]), known[0] + margin
        options: dict[str, Any] = {"mip_max_nodes": nodes} if nodes else {}
        if len(people) == len(self.people):
            options["bounded"] = lambda b: self._report(max(b / MAGNIFIED - start, floor), guess)
        try:
            best = core.maximize(
                MAGNIFIED * values,
                gap=MAGNIFIED * margin,
                floor=MAGNIFIED * (start + floor),
                enough=MAGNIFIED * (start + known[1] - margin),
                **options,
            )
        except OutOfNodes:
            return None, math.inf
        if best is None:
            return None, floor
        return Found(core, best.values, core.selection(best.values)), best.bound / MAGNIFIED - start

    def _drawn(self, best: Found, slack: float) -> Answer:
        """The same gain, with the lottery deciding among equals."""
        stages = Stages(best.core, self.task.merit)
        stages.hold(stages.terms.live, best.x)
        settled = stages.draw(roughly=True)
        assert settled is not None
        x = _best_of_twins(self.task, best.core.columns.person, settled.x)
        selection = best.core.selection(x)
        gain = abs(self.task.merit.gain(selection, self.scale.unit))
        gap = 0.0 if slack < 1e-9 else slack / gain if gain else math.inf
        return Answer(selection, gap=gap, exact=False)


def _best_of_twins(task: Task, people: Ints, x: Floats) -> Floats:
    """Among people whom no rule tells apart, give the places to the best."""
    best_first = np.argsort(people)[np.searchsorted(np.sort(people), task.merit.order(people))]
    kind = cells(task.families, people[best_first])
    by_kind = np.argsort(kind, kind="stable")
    sizes, places = np.bincount(kind), np.bincount(kind, x[best_first])
    standing = np.arange(len(x)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    fair = np.empty(len(x))
    fair[best_first[by_kind]] = standing < np.repeat(places, sizes)
    return fair
