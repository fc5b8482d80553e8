"""The clock of a solve, with the best checked selection and the best bound so far."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result

INTERVAL = 0.5


class Progress(NamedTuple):
    """The state of a solve: the best gain so far (None before any), a bound on it, and the time."""

    gain: float | None
    bound: float
    seconds: float

    def __str__(self) -> str:
        best = "no selection yet" if self.gain is None else f"best gain {self.gain:.7g}"
        return f"{best}, bound {self.bound:.7g}, {self.seconds:.0f} s"


class OutOfTime(Exception):
    """Unwinds a solve. `Watch.best` is what it leaves."""


@dataclass
class Effort:
    """A limit on work that, unlike time, is the same on every run: nodes times columns."""

    left: float = math.inf


class Watch:
    """Bounds are gains in the unit of the largest differential, so that they never overflow."""

    def __init__(
        self,
        problem: Problem,
        time_limit: float | None = None,
        show: Callable[[Progress], None] | None = None,
        any_will_do: bool = False,
        effort: Effort | None = None,
    ) -> None:
        self._effort = effort or Effort()
        self.problem, self._show, self._any_will_do = problem, show, any_will_do
        self._start = self._shown = time.monotonic()
        self._deadline = self._start + (math.inf if time_limit is None else time_limit)
        self._offers: deque[Callable[[], Mask]] = deque(maxlen=8)
        self._best: Mask | None = None
        self._rises: dict[Callable[[], Mask] | None, float] = {}
        self._bound = math.inf
        self._whole = True

    @contextmanager
    def in_part(self) -> Iterator[None]:
        """While the search covers only some selections, its bounds say nothing of the rest."""
        before, self._whole = self._whole, False
        yield
        self._whole = before

    def offer(self, selection: Callable[[], Mask]) -> None:
        """Note a selection. It is built and checked only if someone asks for the best."""
        self._offers.append(selection)

    def keep(self, selection: Mask) -> None:
        """Note a selection that is known to meet every rule."""
        if self._best is None or self.problem.merit.compare(selection, self._best) > 0:
            self._best = selection

    def bound_by(self, rise: float, above: Callable[[], Mask] | None = None) -> None:
        """Note that no selection gains more than `rise` above another, or above selecting none."""
        if self._whole:
            self._rises[above] = min(rise, self._rises.get(above, math.inf))

    @property
    def bound(self) -> float:
        while self._rises:
            above, rise = self._rises.popitem()
            self._bound = min(self._bound, rise + (self.gain(above()) if above else 0))
        best = self.best()
        return self._bound if best is None else max(self._bound, self.gain(best))

    def gain(self, selection: Mask) -> float:
        return self.problem.merit.gain(selection, self.problem.merit.unit)

    def best(self) -> Mask | None:
        while self._offers:
            selection = self._offers.pop()()
            better = self._best is None or self.problem.merit.compare(selection, self._best) > 0
            if better and not Result(self.problem, selection, "stopped").broken:
                self._best = selection
        return self._best

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def nodes_left(self, columns: int) -> int:
        if (nodes := min(self._effort.left / (columns + 100) - 10, 2**31 - 1)) < 1:
            raise OutOfTime
        return int(nodes)

    def spend(self, nodes: int, columns: int) -> None:
        self._effort.left -= (nodes + 10) * (columns + 100)

    def tick(self) -> None:
        now = time.monotonic()
        if now >= self._deadline or self._any_will_do and self.best() is not None:
            raise OutOfTime
        if self._show and now - self._shown > INTERVAL:
            merit, best = self.problem.merit, self.best()
            bound = self.bound * (1 if merit.leximin else math.exp(min(merit.unit, 709)))
            self._show(
                Progress(None if best is None else merit.gain(best), bound, now - self._start)
            )
            self._shown = time.monotonic()
