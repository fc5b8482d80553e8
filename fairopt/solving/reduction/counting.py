"""The reduction for rules that only count.

Choices that the rules cannot tell apart form a cell, and an optimum takes the best of each cell, so
a selection is a count for each cell. HiGHS gets changes to a guess of those counts: the few choices
at each cell's margin one by one, and all others in blocks.

A block stands as its member nearest to the margin. Adding from a block is thus credited with its
best member, and dropping from one is charged its worst, so the model never understates a gain: it
is a relaxation. If its optimum moves only members that are as good as those they stand as, then
that gain is real, and no selection has more.
"""

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.rules.rows import tallies
from fairopt.rules.tally import cells
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.highs.linear import LinearProgram
from fairopt.solving.reduction.cells import Blocks, SortedCells
from fairopt.solving.reduction.guess import guess_counts
from fairopt.solving.subproblem import Relaxation, Solution, Subproblem


def suits_counting(sub: Subproblem) -> bool:
    """Each cell costs a dozen columns, so many short ones are better priced, unless values tie."""
    free = sub.domain.free
    if not sub.objective.additive or len(free) > tuning.LONG_CELL * tuning.FEW_PARTS:
        return True
    count = cells(tallies(sub.families), free).max() + 1
    if count <= tuning.MANY_CELLS or len(free) > tuning.LONG_CELL * count:
        return True
    return sub.ties and len(np.unique(sub.objective.key[free])) < len(free) / tuning.CELL_SIZE


def solve_by_counts(sub: Subproblem) -> Solution | None:
    """Invariant: the model is a relaxation. Each round adds singles where it overstated a gain."""
    ordered = _sorted_cells(sub)
    if (counts := guess_counts(sub, ordered)) is None:
        return None
    singles, feasible = np.full(len(counts), tuning.SINGLES), False
    while True:
        blocks = ordered.blocks(counts, singles)
        ordered.sharpen(blocks.first, blocks.cell, sub.objective.noise, sub.ranking.order)
        refinement = Refinement(_model(sub, ordered, blocks, counts), sub.ranking, True)
        overstated = np.zeros(len(blocks.cell), bool)
        if refinement.in_one_stage:  # which may show that the counts are too far off to refine
            start = np.zeros(len(blocks.cell)) if feasible else None
            if (first := refinement.first_stage(sub.incumbent, start)) is None:
                return None
            x, key = first, ordered.negated_key
            overstated = key[blocks.last_moved(x)] != key[blocks.first]
            if not sub.ties:
                selection = refinement.model.selection(x)
                if (gap := _gap(sub, ordered, blocks, x, selection)) <= sub.gap:
                    return Solution(selection, gap, exact=False)
        if not overstated.any():
            if (settled := refinement.settle()) is None:
                return None
            x, overstated = settled.x, _overstated(sub, ordered, blocks, settled.x)
            if not overstated.any():
                return Solution(refinement.model.selection(x), unique=settled.unique)
        counts, feasible = ordered.moved(blocks, counts, x), True
        singles[blocks.cell[overstated]] += np.maximum(singles[blocks.cell[overstated]] // 2, 1)


def relax_by_counts(sub: Subproblem) -> Relaxation | None:
    """The bound of the block model's LP. It needs an additive objective."""
    objective, ordered = sub.objective, _sorted_cells(sub)
    if (counts := guess_counts(sub, ordered)) is None:
        return None
    blocks = ordered.blocks(counts, np.full(len(counts), tuning.BOUND_SINGLES))
    columns = ordered.columns(blocks, blocks.first, counts, sub.domain.taken)
    log_unit = np.nan_to_num(objective.log_size[columns.choice].max())
    values = objective.values(columns.choice, log_unit)
    program = LinearProgram(sub.families, columns, sub.monitor)
    if (outcome := program.maximize(tuning.COST_SCALE * values)) is None:
        return None
    rise = (values @ outcome.x + tuning.FIRM) * np.exp(log_unit - objective.log_unit)
    guess = sub.domain.selection(ordered.choices[ordered.counted(counts)])
    return Relaxation(guess, sub.monitor.gain(guess) + rise)


def _sorted_cells(sub: Subproblem) -> SortedCells:
    free = sub.domain.free
    return SortedCells(free, cells(tallies(sub.families), free), sub.objective.key[free])


def _model(sub: Subproblem, ordered: SortedCells, blocks: Blocks, counts: Ints) -> ExactModel:
    def selection(x: Floats) -> Mask:
        counted = ordered.counted(ordered.moved(blocks, counts, x))
        return sub.domain.selection(ordered.choices[counted])

    columns = ordered.columns(blocks, blocks.first, counts, sub.domain.taken)
    cell_counts = ordered.cell_counts(blocks, sub.domain.size)
    return ExactModel(sub.families, columns, sub.monitor, selection, cell_counts)


def _gap(sub: Subproblem, ordered: SortedCells, blocks: Blocks, x: Floats, chosen: Mask) -> float:
    """The most by which the model's optimum `x` overstates the gain, as a share of that gain."""
    objective, first = sub.objective, ordered.choices[blocks.first]
    log_unit = objective.log_size[first].max()
    last = objective.values(ordered.choices[blocks.last_moved(x)], log_unit)
    shortfall = abs(x) @ abs(objective.values(first, log_unit) - last) + tuning.BLUR
    gain = abs(objective.gain(chosen, log_unit))
    return float(shortfall) / gain if gain else np.inf


def _overstated(sub: Subproblem, ordered: SortedCells, blocks: Blocks, x: Floats) -> Mask:
    """The blocks from which `x` moves a member with another value or ticket than the first."""
    several = abs(x) > 1
    first, last = blocks.first[several], blocks.last_moved(x)[several]
    ordered.sharpen(last, blocks.cell[several], sub.objective.noise, sub.ranking.order)
    ends = ordered.choices[np.concatenate([first, last])]
    marks = np.reshape([sub.objective.classes(ends), sub.ranking.tickets(ends)], (2, 2, -1))
    several[several] = (marks[:, 0] != marks[:, 1]).any(axis=0)
    return several
