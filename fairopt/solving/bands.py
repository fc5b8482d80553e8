"""The search over the levels of parity bands.

For a span of levels, a band gives linear rows that relax it. If their best selection breaks the
rule, its rates need a level both below one point and above another, and the span splits in between.
Spans are taken best first, so the first selection to meet every rule is the optimum.
"""

import heapq
import math
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count, pairwise

import numpy as np

from fairopt.maths.merit import Merit
from fairopt.maths.numbers import Mask
from fairopt.problem.band import ANY_LEVEL, Band, Span
from fairopt.problem.rows import Pick
from fairopt.solving import counts, weights
from fairopt.solving.task import Answer, Task

Spans = dict[Band, Span]
THIN = 8  # people: a span that loosens its rows by more is halved before any integer search


@dataclass
class Piece:
    """The best selection for some spans, and the levels that it needs of each band."""

    merit: Merit
    spans: Spans
    answer: Answer
    needs: Spans

    def __lt__(self, other: "Piece") -> bool:
        """Whether this piece's selection is better, or as good and luckier in the lottery."""
        mine, theirs = self.answer.selection, other.answer.selection
        if order := self.merit.compare(mine, theirs):
            return order > 0
        luck = [
            self.merit.tickets(np.flatnonzero(only)).sum()
            for only in (mine > theirs, theirs > mine)
        ]
        return luck[0] < luck[1]

    @property
    def most_broken(self) -> Band | None:
        overlaps = {
            band: most - least for band, (least, most) in self.needs.items() if most < least
        }
        return min(overlaps, key=overlaps.__getitem__, default=None)


class Search:
    """`run` gives the best selection that meets the task's rows and every parity rule exactly."""

    def __init__(self, task: Task) -> None:
        self.task, self.watch = task, task.watch
        self.bands = [band for rule in task.problem.parity_rules for band in rule.bands]
        self.moving = [band for band in self.bands if band.rate.moves]
        self.counting = (
            task.reduce and len(task.free) and all(map(counts.only_counts, task.families))
        )
        self.best: Piece | None = None
        self.solved = 0
        self.gap = 0.0  # the widest that any piece has left

    def run(self) -> Answer | None:
        task = self.task
        if self.moving and task.reduce and len(task.free) and not task.merit.leximin:
            # Pieces with weighted sums are costly to prove, so quick passes find one to beat.
            for gap in [*(gap for gap in (1e-2, 1e-4) if gap > task.gap > 0), task.gap]:
                self.task, self.gap = replace(task, gap=gap), 0.0
                self._thin_spans_first()
        else:
            self._best_first({}, None)
        if self.best is None:
            return None
        answer = self.best.answer
        if self.solved > 1 or self.best.spans:  # the other pieces were ruled out within the gap
            return Answer(answer.selection, gap=max(task.gap, self.gap), exact=not task.gap)
        return answer

    def _report(self, bound: float) -> None:
        """`bound` covers the open spans. Closed ones were ruled out only to within the gap."""
        if self.best:
            gain = self.watch.gain(self.best.answer.selection)
            bound = max(bound, gain + self.task.gap * abs(gain))
        self.watch.bound_by(bound)

    def _thin_spans_first(self) -> None:
        """Halve the spans by linear programs alone, and search only thin ones that may win."""
        task, watch, tiebreak = self.task, self.watch, count()
        outlook = counts.outlook if self.counting else weights.outlook
        queue: list[tuple[float, int, Spans, Mask]] = [(-math.inf, 0, {}, task.ranked)]
        while queue:
            negated, _, spans, near = heapq.heappop(queue)
            if self.best and -negated < (
                gain := watch.gain(self.best.answer.selection)
            ) - 1e-12 * abs(gain):
                return
            self._report(-negated)
            looseness = {
                band: band.looseness(spans.get(band, ANY_LEVEL), near) for band in self.moving
            }
            band = max(looseness, key=looseness.__getitem__)
            if looseness[band] <= THIN:
                self._best_first(spans, near)
                continue
            low, high = spans.get(band, ANY_LEVEL)
            for half in pairwise([low, _between(low, high), high]):
                halved = spans | {band: half}
                if view := outlook(replace(task, families=task.problem.rows(halved, near))):
                    bound = min(-negated, watch.gain(view.selection) + view.slack)
                    heapq.heappush(queue, (-bound, next(tiebreak), halved, view.selection))

    def _best_first(self, spans: Spans, near: Mask | None) -> None:
        pieces = self._solve(spans, near)
        for turn in count(1):
            if not pieces or self.best and not pieces[0] < self.best:
                return
            piece = heapq.heappop(pieces)
            selection, band = piece.answer.selection, piece.most_broken
            assert band
            if not spans:
                gain = self.watch.gain(selection)
                self._report(gain + self.gap * abs(gain))
            points = {band: _between(*sorted(need)) for band, need in piece.needs.items()}
            pinned = {b: (points[b], points[b]) for b in self.moving if not b.overall}
            if pinned and turn.bit_count() == 1 and (turn > 2 or not self.best):
                # At one level a band is exact, which now and then gives a selection to beat.
                self._solve(piece.spans | pinned, selection)
            low, high = piece.spans.get(band, ANY_LEVEL)
            for half in pairwise([low, points[band], high]):
                for part in self._solve(piece.spans | {band: half}, selection):
                    heapq.heappush(pieces, part)

    def _solve(self, spans: Spans, near: Mask | None) -> list[Piece]:
        """The piece of these spans, if it is left to split; one that meets the rules competes."""
        task, self.solved = self.task, self.solved + 1
        if spans:
            beat = self.best.answer.selection if self.best else None
            task = replace(task, families=task.problem.rows(spans, near), beat=beat)
        with self.watch.in_part() if spans else nullcontext():
            answer = counts.by_counts(task) if self.counting else weights.by_weights(task)
        if answer is None:
            return []
        self.gap = max(self.gap, answer.gap)
        pick = Pick(np.flatnonzero(answer.selection))
        needs = {band: band.levels(rates) for band in self.bands if (rates := band.rates(pick))}
        piece = Piece(task.merit, spans, answer, needs)
        if piece.most_broken:
            return [piece]
        self.best = min(self.best or piece, piece)
        self.watch.keep(answer.selection)
        return []


def _between(low: Fraction, high: Fraction) -> Fraction:
    """A simple fraction near the middle, to keep the rows' coefficients small."""
    middle, most = (low + high) / 2, 1
    while abs(middle.limit_denominator(most) - middle) > (high - low) / 8:
        most *= 2
    return middle.limit_denominator(most)
