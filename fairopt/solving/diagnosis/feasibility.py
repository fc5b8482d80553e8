"""Ask, against the clock, whether variants of a problem have any selection."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats, evenly
from fairopt.maths.objective import Linear
from fairopt.problem.problem import Problem
from fairopt.rules.tally import Pick
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize


@dataclass
class FeasibilityOracle:
    """`complete` turns false once a question has been cut short."""

    complete: bool = True
    _limits: Limits = field(default_factory=Limits)
    _each: float = math.inf  # the most for one question, so that a hard one cannot starve the rest

    def allow(self, seconds: float | None, questions: int = 1) -> "FeasibilityOracle":
        """Set the deadline, such that at least this many questions fit before it."""
        self._limits = Limits(seconds)
        self._each = self._limits.seconds_left / questions
        return self

    def find(self, problem: Problem, aim: Floats | None = None) -> Pick | None:
        """Some selection, or the one with the largest sum of `aim`; None if there is none.

        A `StoppedError` means that time ran out before either was known.
        """
        objective = Linear(problem.utilities.benefit if aim is None else aim)
        program = replace(problem.program, objective=objective, tickets=evenly)  # any tie will do
        limits = Limits(min(self._limits.seconds_left, self._each), first_feasible=aim is None)
        complete, self.complete = self.complete, False
        status, solution = optimize(program, limits)
        if status == "interrupted":
            raise KeyboardInterrupt
        if solution is None and status != "infeasible":
            raise StoppedError("Stopped before it was known whether the rules can be met.")
        self.complete = complete and (aim is None or status in ("optimal", "infeasible"))
        return solution and Pick(np.flatnonzero(solution.selection))
