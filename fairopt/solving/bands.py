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

from fairopt.maths.numbers import Mask
from fairopt.problem.band import ANY_LEVEL, Band, Span
from fairopt.problem.parity import ParityRule
from fairopt.problem.problem import Problem
from fairopt.problem.rows import Pick, Rows
from fairopt.solving.counts import by_counts, outlook
from fairopt.solving.task import Answer, Task
from fairopt.solving.weights import by_weights, only_counts, whole

Spans = dict[Band, Span]
THIN = 4  # people: by this many a span of levels may loosen a row before HiGHS gets it


def rows_at(problem: Problem, spans: Spans, near: Mask | None = None) -> list[Rows]:
    every = (r.rows(spans, near) if isinstance(r, ParityRule) else r.rows() for r in problem.rules)
    return [rows for families in every for rows in families]


@dataclass
class Piece:
    task: Task
    spans: Spans
    answer: Answer

    def __lt__(self, other: "Piece") -> bool:
        """Whether this piece's selection is better, or as good and luckier in the lottery."""
        merit, mine, theirs = self.task.merit, self.answer.selection, other.answer.selection
        if order := merit.compare(mine, theirs):
            return order > 0
        tickets = (
            merit.tickets(np.flatnonzero(a & ~b)).sum() for a, b in ((mine, theirs), (theirs, mine))
        )
        return next(tickets) < next(tickets)


def search(task: Task) -> Answer | None:
    """The best selection that meets the task's rows and every parity rule exactly."""
    moving = [band for band in _bands(task) if band.rate.moves]
    linear = moving and _by_counts(task) and not task.merit.leximin
    piece = _thin_spans_first(task, moving) if linear else _best_first(task, {}, None)
    return piece and piece.answer


def _bands(task: Task) -> list[Band]:
    return [band for rule in task.problem.parity_rules for band in rule.bands]


def _by_counts(task: Task) -> bool:
    return task.reduce and len(task.free) > 0 and all(map(only_counts, task.families))


def _thin_spans_first(task: Task, moving: list[Band]) -> Piece | None:
    """Halve the spans by linear programs alone, and search only the thin ones that may win."""
    watch, best, tiebreak = task.watch, None, count()
    queue: list[tuple[float, int, Spans, Mask]] = [(-math.inf, 0, {}, task.ranked)]
    while queue:
        negated, _, spans, near = heapq.heappop(queue)
        if best and -negated < (gain := watch.gain(best.answer.selection)) - 1e-12 * abs(gain):
            break
        widths = {band: band.looseness(spans.get(band, ANY_LEVEL), near) for band in moving}
        band = max(widths, key=widths.__getitem__)
        if widths[band] <= THIN:
            piece = _best_first(task, spans, near)
            best = min(filter(None, [best, piece]), default=None)
            continue
        low, high = spans.get(band, ANY_LEVEL)
        for half in pairwise([low, _between(low, high), high]):
            halved = spans | {band: half}
            if view := outlook(replace(task, families=rows_at(task.problem, halved, near))):
                bound = min(-negated, watch.gain(view.selection) + view.slack)
                heapq.heappush(queue, (-bound, next(tiebreak), halved, view.selection))
        if queue:
            watch.bound_by(
                max(-queue[0][0], watch.gain(best.answer.selection) if best else -math.inf)
            )
    return best


def _best_first(task: Task, spans: Spans, near: Mask | None) -> Piece | None:
    pieces, watch = _solve(task, spans, near), task.watch
    for turn in count(1):
        if not pieces:
            break
        piece = heapq.heappop(pieces)
        selection = piece.answer.selection
        pick = Pick(np.flatnonzero(selection))
        needs = {band: band.levels(rates) for band in _bands(task) if (rates := band.rates(pick))}
        band = max(needs, key=lambda band: needs[band][0] - needs[band][1], default=None)
        slack = max(other.answer.slack for other in [piece, *pieces])
        if band is None or needs[band][0] <= needs[band][1]:
            return replace(piece, answer=piece.answer._replace(slack=slack))
        if not spans:
            watch.bound_by(slack, above=selection.view)
        points = {band: _between(*sorted(need)) for band, need in needs.items()}
        if turn > 2 and turn.bit_count() == 1:  # now and then, look for a selection to beat
            if pinned := {b: (p, p) for b, p in points.items() if b.rate.moves and not b.overall}:
                _solve(task, piece.spans | pinned, selection)
        low, high = piece.spans.get(band, ANY_LEVEL)
        for half in pairwise([low, points[band], high]):
            for part in _solve(task, piece.spans | {band: half}, selection):
                heapq.heappush(pieces, part)
    return None


def _between(low: Fraction, high: Fraction) -> Fraction:
    """A simple fraction near the middle, to keep the rows' coefficients small."""
    middle, most = (low + high) / 2, 1
    while abs(middle.limit_denominator(most) - middle) > (high - low) / 8:
        most *= 2
    return middle.limit_denominator(most)


def _solve(task: Task, spans: Spans, near: Mask | None) -> list[Piece]:
    """The piece of these spans, or none if it has no selection worth having."""
    if spans:
        task = replace(task, families=rows_at(task.problem, spans, near), beat=task.watch.best())
    with task.watch.in_part() if spans else nullcontext():
        answer = by_counts(task) if _by_counts(task) else by_weights(task)
    return [Piece(task, spans, answer)] if answer else []
