"""Within one analysis, a problem that comes up again is not solved again."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from fairopt.maths.numbers import Floats
from fairopt.problem.problem import Problem
from fairopt.solving.optimize import Answer

MOST_REMEMBERED = 128
_memory: ContextVar[deque[tuple[Any, Floats, Answer]] | None] = ContextVar("memory", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """While it lasts, proven answers are kept."""
    token = _memory.set(deque(maxlen=MOST_REMEMBERED))
    try:
        yield
    finally:
        _memory.reset(token)


def recalled(problem: Problem, gap: float, solve: Callable[[], Answer]) -> Answer:
    """The answer that is kept for this problem, or else that of `solve`."""
    if (memory := _memory.get()) is None:
        return solve()
    question, benefit = (problem.roster, gap, dict(problem.settings)), problem.utilities.benefit
    for asked, their_benefit, answer in memory:
        if asked == question and np.array_equal(their_benefit, benefit):
            return answer
    if (answer := solve()).status == "optimal":
        memory.append((question, benefit, answer))
    return answer
