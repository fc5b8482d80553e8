"""The limits on a solve, with its incumbent and its dual bound."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fairopt import tuning
from fairopt.maths.numbers import Mask, sum_of
from fairopt.problem.program import BinaryProgram

Reason = Literal["time_limit", "work_limit", "first_feasible", "interrupted"]
LazySelection = Callable[[], Mask]  # building one takes a pass over all choices, so it waits
MOST_NODES = 2**31 - 1


class Progress(NamedTuple):
    """The state of a solve: the best gain so far (None before any), a bound on it, and the time."""

    gain: float | None
    bound: float
    seconds: float

    def __str__(self) -> str:
        best = "no selection yet" if self.gain is None else f"best gain {self.gain:.7g}"
        return f"{best}, bound {self.bound:.7g}, {self.seconds:.0f} s"


class Stop(Exception):
    """Unwinds a solve, which then gives its incumbent."""

    def __init__(self, reason: Reason) -> None:
        self.reason = reason


@dataclass
class Limits:
    """When to stop early. Several solves may share one, and then they share its time and work.

    Work is nodes times columns. Unlike time, it is the same on every run.
    """

    seconds: float | None = None
    work: float = math.inf
    first_feasible: bool = False
    start: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        if self.seconds is None:
            return math.inf
        return max(self.start + self.seconds - time.monotonic(), 0)

    def nodes_left(self, columns: int) -> int:
        nodes = self.work / (columns + tuning.CALL_COLUMNS) - tuning.CALL_NODES
        if nodes < 1:
            raise Stop("work_limit")
        return int(min(nodes, MOST_NODES))

    def spend(self, nodes: int, columns: int) -> None:
        self.work -= (nodes + tuning.CALL_NODES) * (columns + tuning.CALL_COLUMNS)


class Monitor:
    """Gains and bounds are in the unit of the objective's largest value, so they never overflow."""

    def __init__(
        self, program: BinaryProgram, limits: Limits, show: Callable[[Progress], None] | None = None
    ) -> None:
        self.limits, self._program, self._show = limits, program, show
        self._shown = time.monotonic()
        self._offers: deque[LazySelection] = deque(maxlen=8)
        self._incumbent: Mask | None = None
        self._rises: dict[LazySelection | None, float] = {}
        self._bound = math.inf
        self._local = False
        self.coarsest_unit = -math.inf  # the log of the largest in which a search was made

    def note_unit(self, log_unit: float) -> None:
        self.coarsest_unit = max(self.coarsest_unit, log_unit)

    @contextmanager
    def local_search(self) -> Iterator[None]:
        """While the search covers only some selections, its bounds say nothing of the rest."""
        before, self._local = self._local, True
        try:
            yield
        finally:
            self._local = before

    def offer(self, selection: LazySelection) -> None:
        """Note a selection. It is built and checked only if someone asks for the incumbent."""
        self._offers.append(selection)

    def accept(self, selection: Mask) -> None:
        """Note a selection that is known to meet every rule."""
        if self._improves(selection):
            self._incumbent = selection

    def _improves(self, selection: Mask) -> bool:
        best = self._incumbent
        return best is None or self._program.objective.compare(selection, best) > 0

    @property
    def incumbent(self) -> Mask | None:
        """The best selection so far that meets every rule."""
        while self._offers:
            selection = self._offers.pop()()
            if self._improves(selection) and not self._program.broken_rule(selection):
                self._incumbent = selection
        return self._incumbent

    def bound_by(self, rise: float, above: LazySelection | None = None) -> None:
        """Note that no selection gains more than `rise` above another, or above selecting none."""
        if not self._local:
            self._rises[above] = min(rise, self._rises.get(above, math.inf))

    @property
    def bound(self) -> float:
        while self._rises:
            above, rise = self._rises.popitem()
            self._bound = min(self._bound, rise + (self.gain(above()) if above else 0))
        best = self.incumbent
        return self._bound if best is None else max(self._bound, self.gain(best))

    def gain(self, selection: Mask) -> float:
        objective = self._program.objective
        return objective.gain(selection, objective.log_unit)

    def rounding(self, selection: Mask) -> float:
        """The most by which floats can be wrong about a gain near this selection's."""
        objective = self._program.objective
        sizes = sum_of(abs(objective.values(selection, objective.log_unit)))
        return (10 * tuning.FLOAT_NOISE + objective.noise) * sizes + sys.float_info.min

    def close(self) -> None:
        """Drop what is unread. It refers back to the monitor, and so would hold the arrays."""
        self._offers.clear()
        self._rises.clear()

    def tick(self) -> None:
        """Stop if a limit says so, and show progress now and then."""
        if not self.limits.seconds_left:
            raise Stop("time_limit")
        if self.limits.first_feasible and self.incumbent is not None:
            raise Stop("first_feasible")
        if time.monotonic() - self._shown > tuning.PROGRESS_INTERVAL:
            objective, best = self._program.objective, self.incumbent  # lest offers push it out
            if self._show:
                bound = self.bound * math.exp(min(objective.log_unit, math.log(1e308)))
                gain = None if best is None else objective.gain(best)
                self._show(Progress(gain, bound, time.monotonic() - self.limits.start))
            self._shown = time.monotonic()
