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
from fairopt.maths.numbers import Mask
from fairopt.maths.ranking import Ranking
from fairopt.rules.band import Band
from fairopt.rules.tally import Pick
from fairopt.solving.levels.envelope import ANY_LEVEL, Interval, envelope, looseness
from fairopt.solving.reduction.counting import relax_by_counts, solve_by_counts, suits_counting
from fairopt.solving.reduction.leximin import solve_leximin
from fairopt.solving.reduction.weighted import relax_by_prices, solve_by_prices
from fairopt.solving.subproblem import Solution, Start, Subproblem

Box = dict[Band, Interval]  # a band that it omits may be at any level


@dataclass
class Node:
    """The best selection in a box, and the least and the most level that it needs of each band."""

    ranking: Ranking
    box: Box
    solution: Solution
    needs: dict[Band, tuple[Fraction, Fraction]]

    def __lt__(self, other: "Node") -> bool:
        """Whether this node's selection is better, or as good and luckier in the lottery."""
        mine, theirs = self.solution.selection, other.solution.selection
        if order := self.ranking.objective.compare(mine, theirs):
            return order > 0
        tickets = self.ranking.tickets
        only_mine, only_theirs = np.flatnonzero(mine > theirs), np.flatnonzero(theirs > mine)
        return tickets(only_mine).sum() < tickets(only_theirs).sum()

    @property
    def most_broken(self) -> Band | None:
        breaches = {
            band: least - most for band, (least, most) in self.needs.items() if most < least
        }
        return max(breaches, key=breaches.__getitem__, default=None)

    def point(self, band: Band) -> Fraction:
        return Interval(*sorted(self.needs[band])).middle


class LevelSearch:
    """`run` gives the best selection that meets the subproblem's rows and every band exactly.

    Invariant: each such selection lies in an open box, or is no better than `best` by the gap.
    """

    def __init__(self, root: Subproblem) -> None:
        self.root, self.monitor = root, root.monitor
        self.bands = root.program.bands
        self.moving = [band for band in self.bands if not band.linear]
        self.reducible = root.reduce and len(root.domain.free) > 0
        self.by_counts = (
            self.reducible
            and all(rows.defines_cells for rows in self._subproblem({}, None).families)
            and suits_counting(self._subproblem({}, None))
        )
        self.best: Node | None = None
        self.nodes_solved = 0
        self.gap_left = 0.0  # the widest that any node has left

    def run(self) -> Solution | None:
        gap = self.root.gap
        if self.moving and self.reducible and self.root.objective.additive:
            self._bisect_by_relaxations()
        else:
            self._branch_on_breaches({}, self.root.start)
        if self.best is None:
            return None
        if self.nodes_solved == 1 and not self.best.box:
            return self.best.solution
        # The other boxes were ruled out only to within the gap.
        return self.best.solution._replace(gap=max(gap, self.gap_left), exact=not gap, unique=False)

    def _bisect_by_relaxations(self) -> None:
        """Best bound first. LPs halve a box until that gains little; then HiGHS solves it."""
        relax, serial = relax_by_counts if self.by_counts else relax_by_prices, count()
        queue: list[tuple[float, int, Box, Start]] = []

        def open_box(box: Box, near: Start | None, bound: float) -> None:
            if relaxed := relax(self._subproblem(box, near)):
                start = Start(relaxed.selection, relaxed.prices)
                heapq.heappush(queue, (-min(bound, relaxed.bound), next(serial), box, start))

        open_box({}, self.root.start, math.inf)
        for turn in count(1):
            if not queue or self._beaten(bound := -queue[0][0]):
                return
            _, _, box, near = heapq.heappop(queue)
            self._report(bound)
            if self.best is None and turn.bit_count() == 1:  # ever less often
                self._try_fixed_levels(box, near, tuning.QUICK_GAP * bool(self.root.gap))
            if band := self._worth_halving(box, near.selection):
                point = box.get(band, ANY_LEVEL).middle
            else:
                if not (nodes := self._solve(box, near)):
                    continue
                (node,), band = nodes, nodes[0].most_broken
                assert band
                near, point = Start(node.solution.selection, node.solution.prices), node.point(band)
                gain = self.monitor.gain(near.selection)
                bound = min(bound, gain + node.solution.gap * abs(gain))
            for half in box.get(band, ANY_LEVEL).split(point):
                open_box(box | {band: half}, near, bound)

    def _worth_halving(self, box: Box, selection: Mask) -> Band | None:
        """The loosest band, unless its interval is thin or the LP's selection meets it anyway."""
        pick = Pick(np.flatnonzero(selection))
        loose = {
            band: looseness(band, box.get(band, ANY_LEVEL), selection)
            for band in self.moving
            if not (needs := band.levels(pick)) or needs[0] > needs[1]
        }
        band = max(loose, key=loose.__getitem__, default=None)
        thin = tuning.THIN_FOR_COUNTS if self.by_counts else tuning.THIN_INTERVAL
        return band if band and loose[band] > thin else None

    def _branch_on_breaches(self, box: Box, near: Start | None) -> None:
        """Search a box best node first, splitting where a node's selection breaks a band."""
        open_nodes = self._solve(box, near)
        for turn in count(1):
            if not open_nodes or self.best and not open_nodes[0] < self.best:
                return
            node = heapq.heappop(open_nodes)
            near, band = Start(node.solution.selection, node.solution.prices), node.most_broken
            assert band
            if not box:
                gain = self.monitor.gain(near.selection)
                self._report(gain + self.gap_left * abs(gain))
            if turn.bit_count() == 1 and (turn > 2 or not self.best):  # ever less often
                self._try_fixed_levels(node.box, near, self.root.gap)
            for half in node.box.get(band, ANY_LEVEL).split(node.point(band)):
                for child in self._solve(node.box | {band: half}, near):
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

    def _solve(self, box: Box, near: Start | None, gap: float | None = None) -> list[Node]:
        """The box's node, if it is left to split; one that meets every band competes for best."""
        sub, self.nodes_solved = self._subproblem(box, near), self.nodes_solved + 1
        incumbent = self.best.solution.selection if box and self.best else None
        sub = replace(sub, incumbent=incumbent, gap=sub.gap if gap is None else gap)
        with self.monitor.local_search() if box else nullcontext():
            otherwise = solve_by_prices if sub.objective.additive else solve_leximin
            solution = solve_by_counts(sub) if self.by_counts else otherwise(sub)
        if solution is None:
            return []
        self.gap_left, pick = (
            max(self.gap_left, solution.gap),
            Pick(np.flatnonzero(solution.selection)),
        )
        needs = {band: levels for band in self.bands if (levels := band.levels(pick))}
        node = Node(sub.ranking, box, solution, needs)
        if node.most_broken:
            return [node]
        self.best = min(self.best or node, node)
        self.monitor.accept(solution.selection)
        return []

    def _subproblem(self, box: Box, near: Start | None) -> Subproblem:
        around = near.selection if box and near else None
        more = [rows for b in self.bands for rows in envelope(b, box.get(b, ANY_LEVEL), around)]
        return replace(self.root, families=[*self.root.families, *more], start=near)

    def _beaten(self, bound: float) -> bool:
        gain = self.monitor.gain(self.best.solution.selection) if self.best else -math.inf
        objective = self.root.objective
        step = (
            objective.step / math.exp(objective.log_unit) if objective.step and self.root.gap else 0
        )
        return bound < gain + step * (1 - tuning.STEP_MARGIN) - 10 * tuning.FLOAT_NOISE * abs(gain)

    def _report(self, bound: float) -> None:
        """`bound` covers the open boxes. Closed ones were ruled out only to within the gap."""
        if self.best:
            gain = self.monitor.gain(self.best.solution.selection)
            bound = max(bound, gain + self.root.gap * abs(gain))
        self.monitor.bound_by(bound)
