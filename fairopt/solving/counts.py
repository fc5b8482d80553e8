"""The reduction for rules that only count people.

People whom the rules cannot tell apart form a cell, and a cell gives its best. HiGHS sees the few
people next to each cell's cut one by one, and all others in blocks, each priced as its member
nearest to the cut. That flatters every move, so an optimum that moves no more than that one member
of any block is the optimum of the whole problem.
"""

import numpy as np

from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.rows import Rows, cells
from fairopt.solving.core import Core
from fairopt.solving.ladder import Blocks, Ladder
from fairopt.solving.stages import LARGE, SCALE, Stages
from fairopt.solving.task import Answer, Outlook, Task

WIDTH = 4
STEPS = 6


def only_counts(rows: Rows) -> bool:
    """Whether rows count people, in parts large enough to be cells."""
    return rows.counts and rows.terms[0][1].coarse


def by_counts(task: Task) -> Answer | None:
    merit, ladder = task.merit, _ladder(task)
    if (cut := _guess(task, ladder)) is None:
        return None
    width = np.full(len(cut), WIDTH)
    while True:
        blocks = ladder.blocks(cut, width)
        ladder.sharpen(blocks.first, blocks.cell, merit.noise, merit.order)
        stages = Stages(_core(task, ladder, blocks, cut), merit)
        far = np.zeros(len(blocks.cell), bool)
        if stages.narrow:  # a glance may show that the cut is too far off to be worth a proof
            if (glance := stages.glance(task.beat)) is None:
                return None
            x = glance
            last = blocks.first + np.trunc(x * (1 - 1e-9)).astype(int)
            far = ladder.key[last] != ladder.key[blocks.first]
        if not far.any():
            if (settled := stages.settle(whole=True)) is None:
                return None
            x, far = settled.x, _flattered(task, ladder, blocks, settled.x)
            if not far.any():
                return Answer(stages.core.selection(x), settled.unique)
        cut = ladder.moved(blocks, cut, x)
        width[blocks.cell[far]] += width[blocks.cell[far]] // 2


def _flattered(task: Task, ladder: Ladder, blocks: Blocks, x: Floats) -> Mask:
    """The blocks from which `x` moves someone with less merit or luck than it was priced at."""
    far = abs(x) > 1
    ends = np.array([blocks.first[far], blocks.first[far] + np.trunc(x[far] * (1 - 1e-9))], int)
    ladder.sharpen(ends[1], blocks.cell[far], task.merit.noise, task.merit.order)
    people = ladder.people[ends.ravel()]
    marks = np.reshape([task.merit.classes(people), task.merit.tickets(people)], (2, 2, -1))
    far[far] = (marks[:, 0] != marks[:, 1]).any(axis=0)
    return far


def outlook(task: Task) -> Outlook | None:
    """The LP's selection, rounded, with a `slack` that bounds all selections. Needs a finite α."""
    ladder = _ladder(task)
    if (cut := _guess(task, ladder)) is None:
        return None
    blocks = ladder.blocks(cut, np.full(len(cut), 3 * WIDTH))
    core = _core(task, ladder, blocks, cut)
    top = np.nan_to_num(task.merit.size[core.columns.person].max())
    outcome = core.relaxation(SCALE * task.merit.differential(core.columns.person, top), relax=None)
    rise = outcome and (outcome.gain / SCALE + LARGE) * np.exp(top - task.merit.unit)
    return None if rise is None else Outlook(core.start(), rise)


def _ladder(task: Task) -> Ladder:
    return Ladder(task.free, cells(task.families, task.free), task.merit.key[task.free])


def _core(task: Task, ladder: Ladder, blocks: Blocks, cut: Ints) -> Core:
    return Core(
        task.families,
        ladder.columns(blocks, blocks.first, cut, task.taken),
        task.watch,
        lambda x: task.selection(ladder.people[ladder.above(ladder.moved(blocks, cut, x))]),
        ladder.counts(blocks, len(task.problem)),
    )


def _guess(task: Task, ladder: Ladder) -> Ints | None:
    """Cuts near the optimum, from linear programs over ever finer blocks; None if infeasible."""
    cut, step = ladder.sizes // 2, -(-ladder.sizes // (2 * STEPS))
    for _ in range(30):
        blocks = ladder.blocks(cut, np.full(len(cut), STEPS), step)
        ladder.sharpen(blocks.middle, blocks.cell, task.merit.noise, task.merit.order)
        columns = ladder.columns(blocks, blocks.middle, cut, task.taken)
        margins = ladder.people[ladder.starts + np.minimum(cut, ladder.sizes - 1)]
        gain = _readable(task, columns.person, margins)
        outcome = Core(task.families, columns, task.watch).relaxation(gain, relax=None)
        if outcome is None:
            return None
        before, cut = cut, np.clip(ladder.moved(blocks, cut, outcome.values), 0, ladder.sizes)
        moved = abs(cut - before)
        far = moved > STEPS * step  # it ended among the long blocks, which are too coarse to trust
        if (step <= WIDTH).all() and not far.any():
            break
        step = np.where(far, np.maximum(step, moved // (2 * STEPS)), -(-step // 8))
    return cut


def _readable(task: Task, people: Ints, margins: Ints) -> Floats:
    """Values in the order of Δ that an LP can tell apart, true to Δ near the `margins`."""
    merit = task.merit
    both = np.concatenate([people, margins])
    counted = merit.benefit[both] != 0
    if not counted.any():
        return -merit.tickets(people)
    size = merit.size[both]
    if merit.leximin:
        size = np.unique_inverse(size)[1].astype(float)
    knots = np.unique(size[len(people) :][counted[len(people) :]])
    knots = knots if len(knots) else size[counted][:1]
    gaps = np.diff(knots)
    cap = 14 / len(knots) if gaps.sum() > 14 else np.inf
    heights = np.concatenate([[0], np.cumsum(np.minimum(gaps, cap))])
    size = size[: len(people)]
    excess = size - np.clip(size, knots[0], knots[-1])
    height = np.interp(size, knots, heights) - heights[-1] + np.sign(excess) * np.log1p(abs(excess))
    gain = np.sign(merit.benefit[people]) * np.exp(height)
    _, kind, peers = np.unique(gain, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(peers[kind] > 1)
    gain[tied] -= 1e-4 * np.maximum(abs(gain[tied]), 1e-3) * merit.tickets(people[tied])
    return gain * SCALE / 100
