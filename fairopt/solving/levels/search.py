"""The search over the levels of parity bands.

A node confines some levels to intervals, for which envelope.py gives linear rows that relax the
bands. If the best selection under those rows breaks a band, its rates need a level both below one
point and above another. Splitting the interval between the two excludes that selection, and no
valid one. Linear bands seldom get that far: only when HiGHS's tolerance hides a breach.
"""

import heapq
import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import sum_of
from fairopt.maths.ranking import Ranking
from fairopt.rules.band import Band
from fairopt.rules.tally import Pick
from fairopt.solving.levels.branching import Box, Split, to_round, to_tighten
from fairopt.solving.levels.envelope import ANY_LEVEL, Interval, envelope
from fairopt.solving.reduction.counting import relax_by_counts, solve_by_counts, suits_counting
from fairopt.solving.reduction.leximin import solve_leximin
from fairopt.solving.reduction.weighted import relax_by_prices, solve_by_prices
from fairopt.solving.subproblem import Solution, Start, Subproblem


class LooseCounts(Exception):
    """A reduction has given up, and linear bands are to be split as well."""


@dataclass
class Node:
    """The best selection in a box, and the least and the most level that it needs of each band."""

    ranking: Ranking
    box: Box
    solution: Solution
    needs: dict[Band, tuple[Fraction, Fraction]]

    def __lt__(self, other: Node) -> bool:
        """Whether this node's selection is better, or as good and luckier in the lottery."""
        mine, theirs = self.solution.selection, other.solution.selection
        if order := self.ranking.objective.compare(mine, theirs):
            return order > 0
        tickets = self.ranking.tickets
        only_mine, only_theirs = np.flatnonzero(mine > theirs), np.flatnonzero(theirs > mine)
        return sum_of(tickets(only_mine)) < sum_of(tickets(only_theirs))

    @property
    def most_broken(self) -> Band | None:
        breaches = {
            band: least - most for band, (least, most) in self.needs.items() if most < least
        }
        return max(breaches, key=breaches.__getitem__, default=None)

    @property
    def start(self) -> Start:
        return Start(self.solution.selection, self.solution.prices)

    @property
    def split(self) -> Split:
        """One that excludes the selection."""
        band = self.most_broken
        assert band
        return Split(band, Interval(*sorted(self.needs[band])).middle)


class LevelSearch:
    """`run` gives the best selection that meets the subproblem's rows and every band exactly.

    Invariant: each such selection lies in an open box, or is no better than `best` by the gap.
    """

    def __init__(self, root: Subproblem) -> None:
        self.root, self.monitor = root, root.monitor
        self.bands = root.program.bands
        self.moving = [band for band in self.bands if not band.linear]
        self.counting = [band for band in self.bands if band.counts]
        if self.counting and root.gap and root.objective.additive:
            self.root = replace(root, may_give_up=True)
        self.reducible = root.reduce and len(root.domain.free) > 0
        self.by_counts = (
            self.reducible
            and all(rows.defines_cells for rows in self._subproblem({}, None).families)
            and suits_counting(self._subproblem({}, None))
        )
        self.best: Node | None = None
        if root.incumbent is not None:
            self.best = Node(root.ranking, {}, Solution(root.incumbent, exact=False), {})
        self.nodes_solved = 0
        self.gap_left = 0.0  # the widest that any node has left

    def run(self) -> Solution | None:
        gap = self.root.gap
        try:
            if self.moving and self.reducible and self.root.objective.additive:
                self._bisect_by_relaxations(rounding=[])
            else:
                self._branch_on_breaches()
        except LooseCounts:
            self.root = replace(self.root, may_give_up=False)
            self._bisect_by_relaxations(rounding=self.counting)
        if self.best is None:
            return None
        if self.nodes_solved == 1 and not self.best.box and not self.best.solution.gave_up:
            return self.best.solution
        # The other boxes were ruled out only to within the gap.
        return self.best.solution._replace(
            gap=max(gap, self.gap_left), exact=not gap, unique=False, gave_up=False
        )

    def _bisect_by_relaxations(self, rounding: list[Band]) -> None:
        """Best bound first. LPs halve a box until that gains little; then HiGHS solves it."""
        relax, serial = relax_by_counts if self.by_counts else relax_by_prices, count()
        queue: list[tuple[float, int, Box, Start]] = []

        def open_box(box: Box, near: Start | None, bound: float) -> None:
            if relaxed := relax(self._subproblem(box, near)):
                start = Start(relaxed.selection, relaxed.prices)
                heapq.heappush(queue, (-min(bound, relaxed.bound), next(serial), box, start))

        thin = tuning.THIN_FOR_COUNTS if self.by_counts else tuning.THIN_INTERVAL
        tried = False
        open_box({}, self.root.start, math.inf)
        for turn in count(1):
            if not queue or self._beaten(bound := -queue[0][0]):
                return
            _, _, box, near = heapq.heappop(queue)
            self._report(bound)
            split = to_tighten(self.moving, box, near.selection, thin)
            split = split or to_round(rounding, box, near)
            # Ever less often while there is no incumbent, and once before the first long solve.
            unlucky = self.best is None and turn.bit_count() == 1
            if unlucky or box and not split and not tried and self._far_below(bound):
                self._try_fixed_levels(box, near, tuning.QUICK_GAP / 2 * bool(self.root.gap))
                tried = not split
            if split is None:
                if (node := self._solve(box, near)) is None:
                    continue
                near, split = node.start, node.split
                gain = self.monitor.gain(near.selection)
                bound = min(bound, gain + node.solution.gap * abs(gain))
            for half in split.halves(box):
                open_box(half, near, bound)

    def _branch_on_breaches(self) -> None:
        """Best node first, splitting where a node's selection breaks a band."""
        open_nodes = [root] if (root := self._solve({}, self.root.start)) else []
        for turn in count(1):
            if not open_nodes or self.best and not open_nodes[0] < self.best:
                return
            node = heapq.heappop(open_nodes)
            gain = self.monitor.gain(node.solution.selection)
            self._report(gain + self.gap_left * abs(gain))
            if turn.bit_count() == 1 and (turn > 2 or not self.best):  # ever less often
                self._try_fixed_levels(node.box, node.start, self.root.gap)
            for half in node.split.halves(node.box):
                if child := self._solve(half, node.start):
                    heapq.heappush(open_nodes, child)

    def _try_fixed_levels(self, box: Box, near: Start, gap: float) -> None:
        """A heuristic: at one level a band's rows are exact, which may give an incumbent."""
        pick, fixed = Pick(np.flatnonzero(near.selection)), {}
        for band in self.moving:
            if not band.overall and (needs := band.levels(pick)):
                low, high = box.get(band, ANY_LEVEL)
                point = min(max(Interval(*sorted(needs)).middle, low), high)
                fixed[band] = Interval(point, point)
        if fixed:
            gap_left = self.gap_left  # what a heuristic leaves unproven is of no account
            self._solve(box | fixed, near, max(gap, self.root.gap))
            self.gap_left = gap_left

    def _solve(self, box: Box, near: Start | None, gap: float | None = None) -> Node | None:
        """The box's node, if it is left to split; one that meets every band competes for best."""
        sub, self.nodes_solved = self._subproblem(box, near), self.nodes_solved + 1
        incumbent = self.best.solution.selection if box and self.best else sub.incumbent
        sub = replace(sub, incumbent=incumbent, gap=sub.gap if gap is None else gap)
        with self.monitor.local_search() if box else nullcontext():
            otherwise = solve_by_prices if sub.objective.additive else solve_leximin
            solution = solve_by_counts(sub) if self.by_counts else otherwise(sub)
        if solution is None:
            return None
        pick = Pick(np.flatnonzero(solution.selection))
        needs = {band: levels for band in self.bands if (levels := band.levels(pick))}
        node = Node(sub.ranking, box, solution, needs)
        if not node.most_broken:
            self.best = min(self.best or node, node)
            self.monitor.accept(solution.selection)
        if solution.gave_up:
            raise LooseCounts
        self.gap_left = max(self.gap_left, solution.gap)
        return node if node.most_broken else None

    def _subproblem(self, box: Box, near: Start | None) -> Subproblem:
        around = near.selection if box and near else None
        more = [rows for b in self.bands for rows in envelope(b, box.get(b, ANY_LEVEL), around)]
        return replace(self.root, families=[*self.root.families, *more], start=near)

    def _beaten(self, bound: float) -> bool:
        if self.best is None:
            return False
        best, objective = self.best.solution.selection, self.root.objective
        step = (
            objective.step / math.exp(objective.log_unit) if objective.step and self.root.gap else 0
        )
        allowed = step * (1 - tuning.STEP_MARGIN) - self.monitor.rounding(best)
        return bound < self.monitor.gain(best) + allowed

    def _far_below(self, bound: float) -> bool:
        gain = self.monitor.gain(self.best.solution.selection) if self.best else -math.inf
        return gain < bound - tuning.QUICK_GAP * abs(bound)

    def _report(self, bound: float) -> None:
        """`bound` covers the open boxes. Closed ones were ruled out only to within the gap."""
        if self.best:
            gain = self.monitor.gain(self.best.solution.selection)
            bound = max(bound, gain + self.root.gap * abs(gain))
        self.monitor.bound_by(bound)
