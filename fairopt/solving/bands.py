"""The search over the levels of parity bands.

For a span of levels, a band gives linear rows that relax it. If their best selection breaks the
rule, its rates need a level both below one point and above another, and the span splits in between.
Spans are taken best first, so the first selection to meet every rule is the optimum.
"""

import heapq
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

import numpy as np

from fairopt.problem.parity import ANY_LEVEL, Band, ParityRule, Span
from fairopt.problem.problem import Problem
from fairopt.problem.rows import Pick, Rows
from fairopt.solving.counts import by_counts
from fairopt.solving.task import Answer, Task
from fairopt.solving.weights import by_weights, only_counts, whole

Spans = dict[Band, Span]


def rows_at(problem: Problem, spans: Spans) -> list[Rows]:
    every = (r.rows(spans) if isinstance(r, ParityRule) else r.rows() for r in problem.rules)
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
    bands = [band for rule in task.problem.parity_rules for band in rule.bands]
    pieces, watch = _pieces(task, {}), task.watch
    for turn in count():
        if not pieces:
            break
        piece = heapq.heappop(pieces)
        pick = Pick(np.flatnonzero(piece.answer.selection))
        needs = {band: band.levels(rates) for band in bands if (rates := band.rates(pick))}
        band = max(needs, key=lambda band: needs[band][0] - needs[band][1], default=None)
        if band is None or needs[band][0] <= needs[band][1]:
            return _with_rivals(piece, pieces)
        watch.bound_by(_with_rivals(piece, pieces).slack, above=piece.answer.selection.view)
        points = {band: _between(*sorted(need)) for band, need in needs.items()}
        low, high = piece.spans.get(band, ANY_LEVEL)
        with watch.in_part():
            for span in ((low, points[band]), (points[band], high)):
                for half in _pieces(task, piece.spans | {band: span}):
                    heapq.heappush(pieces, half)
            if turn.bit_count() == 1 and turn > 3:  # now and then, find something to stop with
                _pieces(
                    task,
                    {
                        b: (p, p)
                        for b, p in points.items()
                        if b.rate.moves and b.parity.against == "groups"
                    }
                    | {},
                )
                watch.best()
    return None


def _with_rivals(piece: Piece, others: list[Piece]) -> Answer:
    return piece.answer._replace(slack=max(p.answer.slack for p in [piece, *others]))


def _between(low: Fraction, high: Fraction) -> Fraction:
    """A simple fraction near the middle, to keep the rows' coefficients small."""
    middle, most = (low + high) / 2, 1
    while abs(middle.limit_denominator(most) - middle) > (high - low) / 8:
        most *= 2
    return middle.limit_denominator(most)


def _pieces(task: Task, spans: Spans) -> list[Piece]:
    task = replace(task, families=rows_at(task.problem, spans))
    if not len(task.free):
        answer = whole(task)
    elif task.reduce and all(map(only_counts, task.families)):
        answer = by_counts(task)
    else:
        answer = by_weights(task)
    return [Piece(task, spans, answer)] if answer else []
