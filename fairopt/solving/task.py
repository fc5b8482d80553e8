"""What is left to decide: some rows, over the people whom nothing has settled yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairopt.maths.merit import Merit
from fairopt.maths.numbers import Ints, Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import ranked
from fairopt.problem.rows import Pick, Rows
from fairopt.solving.watch import Watch


class Answer(NamedTuple):
    """A task's best selection. No other gains more, or else more than `gap` of its gain more."""

    selection: Mask
    unique: bool = False  # whether it is known that only twins can change places without loss
    gap: float = 0.0
    exact: bool = True


class Outlook(NamedTuple):
    """No selection gains more than `slack` above this one, in the watch's unit."""

    selection: Mask
    slack: float


@dataclass(frozen=True)
class Task:
    problem: Problem
    families: Sequence[Rows]
    taken: Pick
    free: Ints
    gap: float
    reduce: bool
    watch: Watch
    beat: Mask | None = None  # an answer that is worse than this selection may be left unfound

    @property
    def merit(self) -> Merit:
        return self.problem.merit

    def selection(self, people: Ints) -> Mask:
        selected = self.problem.mask(self.taken.people)
        selected[people] = True
        return selected

    @cached_property
    def ranked(self) -> Mask:
        """Greedy's selection among the free."""
        return ranked(self.problem, self.taken.people, self.free)

    def obeys(self, selection: Mask, families: Sequence[Rows]) -> bool:
        """Whether a selection is known to meet the rows; with unknowns in them, it is not."""
        pick = Pick(np.flatnonzero(selection))
        return not any(rows.link or len(rows.broken(pick)) for rows in families)

    def only(self, free: Ints, selection: Mask) -> "Task":
        """The task of deciding `free` again, with everyone else as in `selection`."""
        taken = Pick(np.flatnonzero(selection & ~self.problem.mask(free)))
        return replace(self, taken=taken, free=free)
