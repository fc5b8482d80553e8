"""The reduction for weighted sums, Python rules, and rules with very many rows.

At any prices for those rows, a selection gains at most its people's net values plus what the rows
allow. What remains only counts people, so blocks bound it for everyone at once. HiGHS solves a core
of marginal people under all rows; its answer stands once no move outside the core can beat it.
"""

import math
from dataclasses import replace

import numpy as np

from fairopt.formulation.program import FEW, Columns
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.rows import Pick, Rows, cells
from fairopt.solving import prices
from fairopt.solving.core import Core
from fairopt.solving.counts import by_counts
from fairopt.solving.ladder import Ladder
from fairopt.solving.stages import SCALE, Stages
from fairopt.solving.task import Answer, Task

CORE = 120  # people in the first core
CAP = 1e4  # the solver sees no value above this many units
DWARFED = math.log(100)


def only_counts(rows: Rows) -> bool:
    """Whether rows count people, in parts large enough to be cells."""
    return rows.counts and (rows.size <= FEW or rows.size < len(rows.terms[0][1].part) / 20)


def whole(task: Task) -> Answer | None:
    """The exact optimum, from a model with a column for each free person."""
    people = task.merit.order(task.free)
    core = Core(
        task.families,
        Columns.one_each(people, task.taken),
        task.watch,
        lambda x: task.selection(people[x > 0]),
    )
    settled = Stages(core, task.merit).settle(whole=True)
    return settled and Answer(task.selection(people[settled.x > 0]), settled.contested)


def by_weights(task: Task) -> Answer | None:
    merit = task.merit
    if (
        merit.leximin
        or not len(task.free)
        or not (task.gap or task.reduce and len(task.free) > 2 * CORE)
    ):
        return whole(task)
    search = Search(task)
    while (answer := search.prove()) and search.rescale(
        answer.selection[search.people], upward=True
    ):
        pass
    if answer is None or not task.gap or not answer.slack and search.exact:
        return answer
    # The gap may exceed the whole differential of some. They are decided again, at their own scale.
    dwarfed = task.free[merit.size[task.free] < search.unit - DWARFED]
    if 0 < len(dwarfed) < len(task.free):
        rest = task.only(dwarfed, answer.selection)
        with task.watch.in_part():
            again = by_weights(rest) if _in_play(rest, answer.selection) else None
        if again and merit.compare(again.selection, answer.selection) >= 0:
            return answer._replace(selection=again.selection)
    return answer


def _in_play(task: Task, selection: Mask) -> bool:
    """Whether the free people could do better than in `selection`."""
    return bool((task.ranked != selection).any())


class Search:
    """Differentials are taken in a `unit` near the largest that the selection must go without.

    Far larger ones are capped. That is harmless if all of those then get their way: any selection
    that differs from ours loses at least as much without the cap as with it.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.exact = task, False
        self.counting = [rows for rows in task.families if only_counts(rows)]
        self.priced = [rows for rows in task.families if not only_counts(rows)]
        # One order, whatever the order of the rows, so that the solver meets the same model.
        people = task.merit.order(task.free)
        cell = cells(self.counting, people)
        by_cell = np.argsort(cell.astype(np.min_scalar_type(cell.max())), kind="stable")
        self.people, self.cell = people[by_cell], cell[by_cell]
        self.size, self.sign = (
            task.merit.size[self.people],
            np.sign(task.merit.benefit[self.people]),
        )
        self._least_unit = -math.inf
        self.unit = self.size.max() if self.sign.any() else 0.0
        self.rescale(task.ranked[self.people])

    @property
    def value(self) -> Floats:
        return self.sign * np.exp(np.minimum(self.size - self.unit, math.log(CAP)))

    def rescale(self, x: Floats | Mask, upward: bool = False) -> bool:
        """Move the unit to the largest differential that `x` goes without, if that is far off."""
        missed = np.where(self.sign > 0, x < 0.5, x > 0.5) & (self.sign != 0)
        if not missed.any():
            return False
        top = max(self.size[missed].max(), self._least_unit)
        if top - self.unit < math.log(CAP) - 1e-9 and (upward or self.unit - top < DWARFED):
            return False
        if top > self.unit:
            self._least_unit = top
        self.unit = top
        return True

    def prove(self) -> Answer | None:
        task = self.task
        if not task.reduce or len(self.people) <= CORE:
            return self._solve_core(self.people, task.taken, task.ranked)
        while self.rescale((found := prices.estimate(task, self.people, self.value, self.cell)).x):
            pass
        if found.short and prices.infeasible(task, self.people, self.cell):
            return None
        if not any(found.duals[rows].any() for rows in self.priced):
            answer = by_counts(replace(task, families=self.counting))
            self.exact = answer is None or task.obeys(answer.selection, self.priced)
            if self.exact:
                return answer
        net = self.value - found.charge(self.priced, self.people)
        ladder = Ladder(self.people, self.cell, net, stable=True)
        cut = np.rint(np.bincount(self.cell, found.x)).astype(int).clip(0, ladder.sizes)
        width = np.full(len(cut), max(CORE // (2 * len(cut)), 3))
        for _ in range(8):
            if (best := self._bound(ladder, cut, width)) is None:
                return None
            (_, moved), before = best, cut
            if (abs((cut := moved) - before) <= width).all():
                break
        guess = task.selection(ladder.people[ladder.above(cut)])
        allowance = found.allowance(self.priced, Pick(np.flatnonzero(guess)))
        # From here on, gains are counted from that of the guess.
        ceiling = allowance + self._bound(ladder, cut, width)[0]
        task.watch.bound_by(self._in_watch_units(ceiling, guess), above=guess.view)
        while True:
            inside = ladder.above(np.minimum(cut + width, ladder.sizes)) & ~ladder.above(
                np.maximum(cut - width, 0)
            )
            core = ladder.people[inside]
            answer = self._solve_core(core, task.only(core, guess).taken, guess, ceiling)
            if inside.all():
                return answer
            if answer:
                gain = self._gain(answer.selection, guess)
                tolerance, bound = self._tolerance(answer.selection), ceiling
                if bound > gain + tolerance or not task.gap:
                    outside = self._bound(ladder, cut, width, outside=True)
                    bound = -math.inf if outside is None else allowance + outside[0]
                    bound += 1e-9 * (not task.gap) * (1 + abs(allowance))
                    slack = max(answer.slack, self._in_watch_units(bound - gain))
                else:
                    slack = self._in_watch_units(max(bound - gain, 0))
                if bound <= gain + tolerance:
                    return answer._replace(slack=slack)
            width *= 3

    def _in_watch_units(self, gain: float, guess: Mask | None = None) -> float:
        capped = (
            guess is not None
            and ((abs(self.value) > 0.999 * CAP) & (guess[self.people] != (self.sign > 0))).any()
        )
        return math.inf if capped else gain * math.exp(self.unit - self.task.merit.unit)

    def _values(self, people: Ints) -> Floats:
        return np.clip(self.task.merit.differential(people, self.unit), -CAP, CAP)

    def _gain(self, selection: Mask, guess: Mask) -> float:
        differ = np.flatnonzero(selection != guess)
        return math.fsum(self._values(differ) * np.where(selection[differ], 1, -1))

    def _tolerance(self, selection: Mask) -> float:
        """`gap` of the gain, with no credit for giants, so that they cannot hide the rest."""
        modest = abs(self.value[selection[self.people]].clip(-10, 10).sum())
        whole = abs(self.task.watch.gain(selection)) * math.exp(
            min(self.task.merit.unit - self.unit, 700)
        )
        return self.task.gap * (
            min(modest, whole) if whole else modest * (self.task.merit.unit - self.unit > 700)
        )

    def _bound(
        self, ladder: Ladder, cut: Ints, width: Ints, outside: bool = False
    ) -> tuple[float, Ints] | None:
        """The most that net values can rise from the cut, and where; `outside`, beyond `width`."""
        blocks = ladder.blocks(cut, width)
        task, counts = self.task, ladder.counts(blocks, len(self.task.problem))
        columns = ladder.columns(blocks, blocks.first, cut, task.taken)
        core = Core(self.counting, columns, task.watch, counts=counts)
        if outside:
            offset = blocks.first - (ladder.starts + cut)[blocks.cell]
            far = (offset >= width[blocks.cell]) | (offset < -width[blocks.cell])
            core.model.added.add(core.sum(np.sign(blocks.size) * far * 1.0) >= 1)
        net = -ladder.key[blocks.first]
        scale = SCALE / max(abs(net).max(), 1)
        outcome = core.relaxation(scale * net)
        return outcome and (outcome.bound / scale, ladder.moved(blocks, cut, outcome.values))

    def _solve_core(
        self, people: Ints, taken: Pick, guess: Mask, ceiling: float = math.inf
    ) -> Answer | None:
        task, merit = self.task, self.task.merit

        def selection(x: Floats) -> Mask:
            return task.selection(taken.people, people[x > 0])

        core = Core(task.families, Columns.one_each(people, taken), task.watch, selection)
        stages = Stages(core, merit)
        if not task.gap:
            settled = stages.settle()
            return settled and Answer(selection(settled.x), settled.contested)
        gain, scale, tolerance = self._values(people), SCALE / CAP, 0.9 * self._tolerance(guess)
        start = gain @ guess[people]

        def bounded(bound: float) -> None:
            task.watch.bound_by((bound / scale - start) * to_watch, above=above)

        to_watch, above = self._in_watch_units(1, guess), guess.view
        report = bounded if len(people) == len(self.people) and to_watch < math.inf else None
        while True:
            enough = scale * (start + ceiling - tolerance)
            best = core.maximize(scale * gain, gap=scale * tolerance, enough=enough, bounded=report)
            if best is None:
                return None
            slack = max(min(best.bound / scale, start + ceiling) - best.gain / scale, 0)
            if (
                slack <= (allowed := self._tolerance(selection(best.values)))
                or tolerance <= allowed
            ):
                break
            tolerance = 0.9 * allowed
        stages.hold(stages.terms.live, best.values)
        settled = stages.draw(gap=0.01)
        assert settled is not None
        x = _best_of_twins(task, people, settled.x)
        return Answer(selection(x), settled.contested, self._in_watch_units(slack))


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
