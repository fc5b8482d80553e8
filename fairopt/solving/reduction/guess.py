"""A first guess of each cell's count. It bears only on speed: no proof depends on it."""

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints
from fairopt.maths.ranking import Ranking
from fairopt.solving.highs.linear import LinearProgram
from fairopt.solving.reduction.cells import SortedCells
from fairopt.solving.subproblem import Subproblem


def guess_counts(sub: Subproblem, ordered: SortedCells) -> Ints | None:
    """From LPs over ever shorter blocks; None if not even fractions can meet the rows."""
    sizes, width = ordered.sizes, tuning.GUESS_BLOCKS
    counts, step = sizes // 2, -(-sizes // (2 * width))
    if sub.start:
        counts = np.add.reduceat(sub.start.selection[ordered.choices].astype(int), ordered.starts)
        step = np.minimum(step, tuning.SINGLES)
    for _ in range(tuning.GUESS_ROUNDS):
        blocks = ordered.blocks(counts, np.full(len(counts), width), step)
        ordered.sharpen(blocks.middle, blocks.cell, sub.objective.noise, sub.ranking.order)
        columns = ordered.columns(blocks, blocks.middle, counts, sub.domain.taken)
        margins = ordered.choices[ordered.starts + np.minimum(counts, sizes - 1)]
        gain = _stand_in_values(sub.ranking, columns.choice, margins)
        outcome = LinearProgram(sub.families, columns, sub.monitor).maximize(gain)
        if outcome is None:
            return None
        before, counts = counts, np.clip(ordered.moved(blocks, counts, outcome.x), 0, sizes)
        moved = abs(counts - before)
        far = moved > width * step  # it ended among the long blocks, which are too coarse to trust
        if (step <= tuning.SINGLES).all() and not far.any():
            break
        shorter = -(-step // tuning.GUESS_SHRINK)
        step = np.where(far, np.maximum(step, moved // (2 * width)), shorter)
    return counts


def _stand_in_values(ranking: Ranking, choices: Ints, margins: Ints) -> Floats:
    """Numbers in the order of the values that an LP can tell apart, true near the `margins`."""
    both = np.concatenate([choices, margins])
    sign, heights = ranking.objective.sign[both], ranking.objective.heights(both)
    if not sign.any():
        return -ranking.tickets(choices)
    knots = np.unique(heights[len(choices) :][sign[len(choices) :] != 0])
    knots = knots if len(knots) else heights[sign != 0][:1]
    values = sign[: len(choices)] * np.exp(_compressed(heights[: len(choices)], knots))
    return _parted_by_tickets(ranking, choices, values) * tuning.COST_SCALE / 100


def _compressed(heights: Floats, knots: Floats) -> Floats:
    """Logs of values, with wide steps between the knots shortened and the far ends flattened."""
    steps, room = np.diff(knots), tuning.READABLE_RANGE
    if steps.sum() > room:
        steps = np.minimum(steps, room / len(knots))
    at_knots = np.concatenate([[0], np.cumsum(steps)]) - steps.sum()
    beyond = heights - np.clip(heights, knots[0], knots[-1])
    return np.interp(heights, knots, at_knots) + np.sign(beyond) * np.log1p(abs(beyond))


def _parted_by_tickets(ranking: Ranking, choices: Ints, values: Floats) -> Floats:
    """Lower equal values a little, in the order of the lottery. Even a zero must move."""
    _, kind, peers = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(peers[kind] > 1)
    nudge = tuning.TICKET_NUDGE * np.maximum(abs(values[tied]), 10 * tuning.TICKET_NUDGE)
    values[tied] -= nudge * ranking.tickets(choices[tied])
    return values
