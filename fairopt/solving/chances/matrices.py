"""The rules as sparse matrices, for chances in place of choices.

A parity band is a union of boxes, one for each of its levels, and no linear row says which whole
counts lie in that union. So each known list stands for its own box, which is called its regime.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairopt.maths.numbers import Floats, Ints
from fairopt.problem.program import BinaryProgram
from fairopt.rules.band import Band, Sums
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick, Tally
from fairopt.solving.chances.kinds import can_bind
from fairopt.solving.presolve import presolve, tightened


class Bounds(NamedTuple):
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Nearby(Rule):
    """The sums of the parity bands stay close to what some chances expect."""

    bounded: list[Rows]

    @property
    def requires(self) -> str:
        return "about the expected counts"

    def state(self) -> list[Rows]:
        return self.bounded


class RuleMatrices:
    """Each has a column for each choice. `limits` lies within `bounds`, and `bands` in a regime.

    The last row of `bands` counts the places. No matrix says that a person gets only one offer.
    """

    def __init__(self, program: BinaryProgram) -> None:
        self.program, self._size = program, len(program.choices)
        domain, blocks, bounds = presolve(program.rows, program.choices), [], []
        for rows in (rows for rule in program.rules for rows in rule.rows if not rows.link):
            kept, rows = np.flatnonzero(can_bind(rows, program)), tightened(rows, domain)
            matrix = self._matrix(rows)
            kept = kept[np.argsort(_first_columns(matrix)[kept], kind="stable")]
            blocks.append(matrix[kept])
            bounds.append(np.array(rows.bounds)[:, kept])
        self.limits, self.bounds = sparse.vstack(blocks, "csr"), Bounds(*np.hstack(bounds))
        self._sums = [Rows("", s.terms) for band in program.bands for s in _bounded_sums(band)]
        sums = [*self._sums, Rows("", [(1, Tally.total(self._size))])]
        self.bands = sparse.vstack(list(map(self._matrix, sums)), "csr")
        self.places = domain.least, domain.most

    def _matrix(self, rows: Rows) -> Any:
        row, column, weight = rows.entries(np.arange(self._size))
        matrix = sparse.csr_array((weight, (row, column)), (rows.size, self._size))
        matrix.eliminate_zeros()
        return matrix

    def nearby(self, chances: Floats) -> Nearby:
        """Within the standard deviation of independent draws, and one person."""
        bounded = []
        for number, rows in enumerate(self._sums):
            matrix = self._matrix(rows)
            mean, play = matrix @ chances, np.sqrt(matrix**2 @ (chances * (1 - chances))) + 1
            lower, upper = np.rint([mean - play, mean + play]).astype(int)
            bounded.append(replace(rows, name=f"nearby {number}", lower=lower, upper=upper))
        return Nearby("nearby", (), bounded)

    def regime(self, chosen: Ints) -> Bounds:
        """Bounds on `bands` that a list meets, and within which every band is met."""
        pick = Pick(chosen)
        boxes = [box for band in self.program.bands for box in _boxes(band, pick)]
        return Bounds(*np.hstack([*boxes, np.array(self.places)[:, None]]).astype(float))


def _first_columns(matrix: Any) -> Ints:
    """Rows go in this order, so that the spelling of their labels leaves no trace."""
    return np.append(matrix.indices, 0)[matrix.indptr[:-1]]


def _bounded_sums(band: Band) -> list[Sums]:
    if band.linear:
        return [rates.above for rates in band.quotients]
    return [sums for rates in band.quotients for sums in (rates.above, rates.below)]


def _boxes(band: Band, pick: Pick) -> Iterator[np.ndarray]:
    """For each of its bounded sums. Where a denominator moves, the box is the list's own point."""
    levels = band.levels(pick)
    assert levels is not None
    level = Fraction(sum(levels) / 2)
    for rates in band.quotients:
        groups, size = np.arange(len(rates.compared)), rates.below.start
        free = np.array([[-math.inf], [math.inf]])
        if band.linear:
            low, high = (e.at(level) * size - rates.above.start for e in (rates.low, rates.high))
            yield np.where(rates.compared, _rounded_inward(low, high, rates.above), free)
            continue
        for sums in (rates.above, rates.below):
            yield np.where(rates.compared, [sums.exact(pick, groups) - sums.start] * 2, free)


def _rounded_inward(lower: np.ndarray, upper: np.ndarray, sums: Sums) -> list[np.ndarray]:
    """To what the sums can be, if their weights go in steps."""
    steps = [tally.weight.steps for _, tally in sums.terms if not tally.integral and tally.weight]
    if not all(steps):
        return [lower, upper]
    step = Fraction(1, math.lcm(*(s.step.denominator for s in steps if s)))
    return [-(-lower // step) * step, upper // step * step]


def scaled(matrix: Any) -> tuple[Any, Floats]:
    """With the average entry of each row at size 1, so that rows count in people; the factors."""
    matrix = sparse.csr_array(matrix)
    total, entries = abs(matrix).sum(axis=1), np.diff(matrix.indptr)
    factor = np.divide(entries, total, np.ones(len(total)), where=total > 0)
    return sparse.diags_array(factor) @ matrix, factor
