"""What the searches for a lottery share: the mixture in hand, the pricing step, and progress."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, evenly
from fairopt.maths.objective import Weighted
from fairopt.problem.problem import Problem
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.monitor import Limits, Stop
from fairopt.solving.optimize import optimize


class Mixture(NamedTuple):
    """Lists of choices that each meet every rule, and the chance that each is drawn."""

    lists: list[Ints]
    weights: Floats

    def without_unused(self) -> "Mixture":
        used = np.flatnonzero(self.weights > 0)
        return Mixture([self.lists[j] for j in used], self.weights[used] / self.weights[used].sum())


class Priced(NamedTuple):
    """A list, and the logarithm of the most by which any other is worth more."""

    chosen: Ints
    log_slack: float


class Standing(NamedTuple):
    """The state of a search. Under leximin, `settled` people have their final chances."""

    lists: int
    gap: float
    settled: int
    seconds: float

    def __str__(self) -> str:
        settled = f", {self.settled:,} people settled" * bool(self.settled)
        return f"{self.lists:,} lists, gap {self.gap:.2g}{settled}, {self.seconds:.0f} s"


class ColumnGeneration(ABC):
    """Invariant: whenever it stops, `mixture` is a valid lottery and `gap` holds for it."""

    def __init__(
        self, problem: Problem, kinds: Kinds, first: Ints, limits: Limits, show: Callable | None
    ) -> None:
        self.problem, self.kinds, self.limits, self._show = problem, kinds, limits, show
        self.mixture, self.gap, self.settled = Mixture([first], np.ones(1)), math.inf, 0
        self._shown: Any = None, -math.inf

    @abstractmethod
    def _search(self) -> bool:
        """Whether it ended with a proof."""

    def run(self) -> bool:
        """As `_search`, but the time limit and Ctrl-C only end it without a proof."""
        try:
            return self._search()
        except (Stop, KeyboardInterrupt):
            return False

    def price(self, log_weight: Floats, gap: float) -> Priced:
        """The list with the most weighted benefit, for a weight for each person of each kind."""
        objective = Weighted(self.kinds.benefit, log_weight[self.kinds.of_choice])
        program = replace(self.problem.program, objective=objective, tickets=evenly)
        gap = float(np.clip(gap, *tuning.PRICING_GAPS))
        show = (lambda _: self.tick()) if self._show else None
        status, solution = optimize(program, self.limits, gap, show=show, ties=False)
        if solution is None or status not in ("optimal", "unproven"):
            raise Stop("interrupted")
        chosen = np.flatnonzero(solution.selection)
        if solution.gap in (0, math.inf):
            return Priced(chosen, math.inf if solution.gap else -math.inf)
        log_unit = objective.log_size[chosen].max()
        gain = abs(objective.gain(solution.selection, log_unit))
        return Priced(chosen, math.log(solution.gap * gain) + log_unit)

    def tick(self) -> None:
        """Show progress now and then, and when the first people are settled; stop if it is time."""
        now, (any_settled, then) = time.monotonic(), self._shown
        if self._show and (
            bool(self.settled) != any_settled or now - then > tuning.PROGRESS_INTERVAL
        ):
            lists = int(np.count_nonzero(self.mixture.weights))
            self._show(Standing(lists, self.gap, self.settled, now - self.limits.start))
            self._shown = bool(self.settled), now
        if not self.limits.seconds_left:
            raise Stop("time_limit")
