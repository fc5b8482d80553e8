"""Ask, against the clock, whether variants of a problem have any selection."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fairopt.errors import OutOfTime, StoppedError
from fairopt.maths.numbers import Floats, evenly
from fairopt.maths.objective import Linear
from fairopt.problem.problem import Problem
from fairopt.rules.tally import Pick
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize
from fairopt.tuning import GAP

NO_GAP = 1e-18  # the very optimum; unlike 0, it spares whole numbers the search for the luckiest


@dataclass
class FeasibilityOracle:
    """`cut_short` says what happened to the last question that was not answered in full."""

    cut_short: str = ""
    _limits: Limits = field(default_factory=Limits)
    _each: float = math.inf  # the most for one question, so that a hard one cannot starve the rest

    def allow(self, seconds: float | None, questions: int = 1) -> FeasibilityOracle:
        """Set the deadline, such that at least this many questions fit before it."""
        self._limits = Limits(seconds)
        self._each = self._limits.seconds_left / questions
        return self

    def find(self, problem: Problem, aim: Floats | None = None) -> Pick | None:
        """Some selection, or the one with the largest sum of `aim`; None if there is none.

        A `StoppedError` means that time ran out, or HiGHS failed, before either was known.
        """
        objective = Linear(problem.utilities.benefit if aim is None else aim)
        program = replace(problem.program, objective=objective, tickets=evenly)  # any tie will do
        limits = Limits(min(self._limits.seconds_left, self._each), first_feasible=aim is None)
        try:
            status, solution = optimize(program, limits, GAP if aim is None else NO_GAP)
        except StoppedError as error:
            self.cut_short = error.cause
            raise
        if status == "interrupted":
            raise KeyboardInterrupt
        if status == "time_limit" and (solution is None or aim is not None):
            late = OutOfTime("Stopped before it was known whether the rules can be met.")
            self.cut_short = late.cause
            if solution is None:
                raise late
        return solution and Pick(np.flatnonzero(solution.selection))
