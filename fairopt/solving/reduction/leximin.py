"""Leximin under weighted rows: settle long runs of the worst off at once, then refine the rest.

If some selection matches the ideal of wishes.py on every utility up to some one, then so does every
optimum, and that fixes many choices. Each round finds the longest such run, settles the utility at
which it ends, and then fixes whatever the rows no longer leave room for.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask, Numbers, marking
from fairopt.maths.objective import Linear, Welfare
from fairopt.problem.program import BinaryProgram
from fairopt.rules.rows import Rows, tallies
from fairopt.rules.tally import Tally, cells
from fairopt.solving.reduction.core import solve_exactly
from fairopt.solving.reduction.lagrangian import AllPriced, CountsKept, LagrangianBound
from fairopt.solving.reduction.prices import PricedLP
from fairopt.solving.reduction.sets import find_sets
from fairopt.solving.reduction.weighted import Pricing, solve_by_prices
from fairopt.solving.reduction.wishes import Ladder, wishes
from fairopt.solving.subproblem import Prices, Solution, Start, Subproblem, obeys

REQUIRED = "sets that must take a member"


def solve_leximin(sub: Subproblem) -> Solution | None:
    if not sub.reduce or len(sub.domain.free) <= tuning.LEXIMIN_CORE:
        return solve_exactly(sub, sub.ranked)
    with sub.monitor.local_search():  # its linear objective bounds nothing
        narrowed = Narrowing(sub).run()
    if narrowed is None:
        return None
    rest = replace(sub, domain=narrowed.domain)
    return solve_exactly(rest, rest.ranked)


def by_merit(program: BinaryProgram, order: Ints) -> BinaryProgram:
    """The program with a linear objective that falls along the `order`."""
    merit = np.zeros(len(program.choices))
    merit[order] = np.linspace(2, 1, len(order)) - 3 * (program.objective.sign[order] < 0)
    return replace(program, objective=Linear(merit))


class Narrowing:
    """Invariant: `sub` has a selection, admits every optimum, and settles all rungs to `settled`.

    Its objective is a linear one in order of merit, which only steers the search for a selection.
    """

    def __init__(self, sub: Subproblem) -> None:
        assert isinstance(sub.objective, Welfare)
        order, program = sub.ranked, by_merit(sub.program, sub.ranked)
        self.sub = replace(sub, program=program, gap=1.0, incumbent=None, start=None, ties=False)
        self.ladder, self.settled = Ladder.of(sub.objective.utilities, order), -1
        self.proof: Prices | None = None  # prices that showed some run to be too long
        self.witness: Start | None = None
        self._own, self._tight, self._to_beat = sub.families, False, sub.incumbent

    def run(self) -> Subproblem | None:
        """None if there is no selection, or none that is as good as the incumbent."""
        if not self._is_feasible(self.sub):
            return None
        self.sub = _without_blocked(self.sub)
        while len(self.sub.domain.free) > tuning.LEXIMIN_CORE and self._round():
            if self._beaten():
                return None
            self.sub = _without_blocked(self._squeezed_in_whole_people(self.sub))
        return self.sub

    def _beaten(self) -> bool:
        """Whether the incumbent does better than the witness on the rungs that are settled."""
        if self._to_beat is None or self.witness is None:
            return False
        surplus = self.ladder.surplus(self.witness.selection, self._to_beat)[: self.settled + 1]
        return bool(surplus.any() and surplus[surplus != 0][0] > 0)

    def _round(self) -> bool:
        """False if no rung is left that the free choices can change."""
        rungs, matching = self._runs()
        length = self._longest_run(len(rungs), cache(matching))
        self.sub = matching(length)
        if length == len(rungs):
            return False
        self.settled = int(rungs[length])
        self._settle_rung(self.ladder.effect(self.settled))
        return True

    def _runs(self) -> tuple[Ints, Callable[[int], Subproblem]]:
        """The rungs at stake, and the subproblem that matches the ideal on the first few."""
        sub, free = self.sub, self.sub.domain.free
        sets, others = (
            find_sets(sub.families, free),
            [r for r in sub.families if r.name != REQUIRED],
        )
        required = np.zeros(sets.size, bool)
        for rows in sub.families:
            if rows.name == REQUIRED:
                required[sets.of[rows.terms[0][1].weights(free) > 0]] = True
        member_fails, empty_fails = wishes(self.ladder, free, sets, self.settled, required)
        rungs = np.union1d(member_fails, empty_fails)
        rungs = rungs[(self.settled < rungs) & (rungs < self.ladder.rungs)]

        def matching(length: int) -> Subproblem:
            last = rungs[length - 1] if length else self.settled
            allowed = member_fails > last
            needed = allowed & (empty_fails <= last)[sets.of]
            alone = needed & (np.bincount(sets.of, allowed)[sets.of] == 1)
            run, shared = (
                sub.only(free[allowed & ~alone], sub.domain.selection(free[alone])),
                needed & ~alone,
            )
            if not shared.any():
                return replace(run, families=others)
            row = _at_least(
                REQUIRED,
                1.0 * marking(free[shared], sub.domain.size),
                len(np.unique(sets.of[shared])),
            )
            return replace(run, families=[*others, row])

        return rungs, matching

    def _longest_run(self, most: int, matching: Callable[[int], Subproblem]) -> int:
        """By LPs first, whose every proof also refutes shorter runs; then in whole people."""
        least = bisect_left(
            range(1, most + 1), True, key=lambda n: not self._witnessed(matching(n))
        )
        if least == most or self._tight and not self._is_feasible(matching(least + 1)):
            return least  # as is usual once the rows are tight
        while most > least and not self._lp_is_feasible(matching(most)):
            most = bisect_left(
                range(1, most), True, least, key=lambda n: self._priced(matching(n)) is None
            )
        return most - _first(most - least, lambda fewer: self._is_feasible(matching(most - fewer)))

    def _witnessed(self, sub: Subproblem) -> bool:
        """Whether the last selection that was found serves again."""
        if self.witness is None:
            return False
        chosen, free = self.witness.selection, sub.domain.free
        in_domain = (sub.domain.selection(free[chosen[free]]) == chosen).all()
        return bool(in_domain) and obeys(
            chosen, [rows for rows in sub.families if rows not in self._own]
        )

    def _lp_is_feasible(self, sub: Subproblem) -> bool:
        if self._priced(sub) is None:
            return False
        if (
            not len(sub.domain.free)
            or (pricing := Pricing(replace(sub, start=self.witness))).bound()
        ):
            return True
        self.proof = Prices(pricing.proof.duals, 0.0)
        return False

    def _is_feasible(self, sub: Subproblem) -> bool:
        if self._witnessed(sub):
            return True
        squeezed = self._squeezed(replace(sub, start=self.witness))
        if found := squeezed and solve_by_prices(squeezed):
            self.witness = Start(found.selection, found.prices)
            sub.monitor.offer(found.selection.view)
        return bool(found)

    def _settle_rung(self, effect: Ints) -> None:
        """Take as many people off the rung as can be, which is fewer than the ideal."""
        sub, free = self.sub, self.sub.domain.free
        movers, effect = free[effect[free] != 0], effect * marking(free, len(effect))

        def reaching(total: int) -> Subproblem:
            return _with(sub, _at_least(f"rung {self.settled}", 1.0 * effect, total))

        self._is_feasible(sub)
        assert self.witness
        if len(movers) > 1:
            least, ideal = int(effect @ self.witness.selection), int(effect[effect > 0].sum())
            self._is_feasible(
                reaching(
                    least + self._longest_run(ideal - least, cache(lambda n: reaching(least + n)))
                )
            )
        chosen = self.witness.selection
        missed = movers[chosen[movers] != (effect[movers] > 0)]
        self.sub = (
            reaching(int(effect @ chosen))
            if len(movers) > 1
            else _fixed(sub, movers, chosen[movers])
        )
        self._probe(missed, movers)
        self._tight = len(movers) == 1

    def _probe(self, missed: Ints, movers: Ints) -> None:
        """What kept the rung from its ideal often holds for many: a full group, or a high cost.

        Suspects are fixed if no selection gives any of them another outcome than the witness does.
        """
        for suspects in self._suspects(missed, movers):
            assert self.witness
            chosen, suspects = (
                self.witness.selection,
                np.intersect1d(suspects, self.sub.domain.free),
            )
            if len(suspects) and (chosen[suspects] == chosen[suspects[0]]).all():
                change = np.where(chosen, -1.0, 1.0) * marking(suspects, len(chosen))
                exception = _at_least("an exception", change, int(change @ chosen) + 1)
                if not self._is_feasible(_with(self.sub, exception)):
                    self.sub = _fixed(self.sub, suspects, chosen[suspects])

    def _suspects(self, missed: Ints, movers: Ints) -> Iterator[Ints]:
        """In each cell: the movers; if some are `missed`, all the others, and those no cheaper."""
        free = np.union1d(self.sub.domain.free, movers)
        cell = cells(tallies(rows for rows in self._own if rows.defines_cells), free)
        costs = np.reshape(
            [_cost(rows, free) for rows in self._own if not rows.only_counts], (-1, len(free))
        )
        is_missed, is_mover = np.isin(free, missed), np.isin(free, movers)
        for members in (cell == kind for kind in np.unique(cell[is_mover])):
            yield free[members & is_mover]
            if (members & is_missed).any():
                cheapest = costs[:, members & is_missed].min(axis=1, keepdims=True)
                yield free[members & ~is_mover]
                yield free[members & ~is_mover & (costs >= cheapest).all(axis=0)]

    def _priced(self, sub: Subproblem) -> AllPriced | bool | None:
        """The bound, at the proof's prices, on the room that is left; None if it is negative."""
        free = sub.domain.free
        if self.proof is None or not len(free):
            return True
        sets, zeros = find_sets(sub.families, free), np.zeros(len(free))
        priced = [rows for rows in sub.families if rows not in sets.rows]
        duals = self.proof.on(priced, math.log(tuning.PENALTY))
        lp = PricedLP(duals, zeros, False)
        dearest = abs(lp.charge(priced, free)).max()
        duals |= {rows: np.array([-2 * dearest]) for rows in priced if rows.name == REQUIRED}
        bound = AllPriced(sub, lp, free, zeros, sets, zeros)
        lp.x = 1.0 * bound.guess[free]
        return None if bound.everywhere < -tuning.FIRM else bound

    def _squeezed(self, sub: Subproblem) -> Subproblem | None:
        """Reduced cost fixing: without what would need more room than is left, if any is."""
        if not isinstance(priced := self._priced(sub), AllPriced):
            return sub if priced else None
        return _within_room(sub, priced)

    def _squeezed_in_whole_people(self, sub: Subproblem) -> Subproblem:
        """The same with whole counts, for a subproblem that has a selection."""
        if not isinstance(priced := self._priced(sub), AllPriced):
            return sub
        sub = _within_room(sub, priced)
        kept = [r for r in sub.families if r.defines_cells and (r.size == 1 or not r.integral)]
        weighted = any(d.any() and not r.defines_cells for r, d in priced.lp.duals.items())
        if not weighted or len(sub.domain.free) <= tuning.LEXIMIN_CORE:
            return sub
        bound = CountsKept(sub, kept, priced)
        return sub if bound.everywhere < -tuning.FIRM else _within_room(sub, bound)


def _within_room(sub: Subproblem, bound: LagrangianBound) -> Subproblem:
    size = max(bound.needed(bound.everywhere + 2 * tuning.FIRM), 1)
    while size < len(sub.domain.free):
        core, outside, _ = bound.core(size)
        if outside < -tuning.FIRM:
            return sub.only(core, bound.guess)
        size *= 2
    return sub


def _cost(rows: Rows, choices: Ints) -> Floats:
    """What each choice uses of the rows' upper bounds, less what it gives to their lower ones."""
    lower, upper = rows.bounds
    return PricedLP({rows: 1.0 * np.isfinite(upper) - np.isfinite(lower)}, lower, False).charge(
        [rows], choices
    )


def _first(most: int, holds: Callable[[int], bool]) -> int:
    """The least number, probably small, for which a rising test holds; it does at `most`."""
    low, high = 0, 0
    while high < most and not holds(high):
        low, high = high + 1, min(2 * high + 1, most)
    return bisect_left(range(high), True, low, key=holds)


def _at_least(name: str, weights: Floats, total: int) -> Rows:
    return Rows(name, [(1, Tally.total(len(weights), Numbers(weights)))], total)


def _with(sub: Subproblem, rows: Rows) -> Subproblem:
    return replace(sub, families=[*sub.families, rows])


def _fixed(sub: Subproblem, choices: Ints, taken: Mask) -> Subproblem:
    return sub.only(np.setdiff1d(sub.domain.free, choices), sub.domain.selection(choices[taken]))


def _without_blocked(sub: Subproblem) -> Subproblem:
    return replace(sub, domain=sub.domain.without_blocked(sub.families))
