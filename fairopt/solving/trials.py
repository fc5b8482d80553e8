"""Solve variants of a problem against the clock, and bisect for the least change that works."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

from fairopt.errors import StoppedError
from fairopt.maths.merit import Merit
from fairopt.maths.numbers import EXACT, Floats, Ints
from fairopt.problem.parity import ParityRule
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.problem.rule import Rule
from fairopt.solving.optimum import GAP, optimum

PRINTED = Context(prec=4, rounding=ROUND_CEILING)


def _cheap_tickets(people: Ints) -> Floats:
    """Who wins a tie in a trial is of no interest."""
    return (people + 1) * 0.6180339887498949 % 1


@dataclass
class Trials:
    """Solves variants of a problem until the deadline. `complete` falls when one is cut short."""

    deadline: float = math.inf
    each: float = math.inf  # the most for one trial, so that a hard one cannot starve the rest
    complete: bool = True

    def solve(self, problem: Problem, aim: Floats | None = None) -> Result | None:
        """Some selection, or the one with the largest sum of `aim`; None if there is none."""
        benefit = problem.merit.benefit if aim is None else aim
        trial = problem.with_merit(Merit(benefit, problem.merit.base, 0, _cheap_tickets))
        try:
            result = optimum(
                trial,
                min(self.deadline - time.monotonic(), self.each),
                GAP,
                any_will_do=aim is None,
            )
        except StoppedError as error:
            self.complete = False
            if isinstance(error.__cause__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        self.complete &= aim is None or result is None or result.status == "optimal"
        return result

    def allow(self, seconds: float | None, trials: int = 1) -> "Trials":
        """Set the deadline, such that at least this many trials fit before it."""
        seconds = math.inf if seconds is None else seconds
        self.deadline, self.each = time.monotonic() + seconds, seconds / trials
        return self


def amended(problem: Problem, rule: Rule, **changes: Any) -> Problem:
    """The problem with other values in one parity rule or limit."""
    name, position = str(rule.key[0]), int(rule.key[1])
    specs = list(getattr(problem, name))
    specs[position] = specs[position].replace(**changes)
    return problem.replace(**{name: specs})


def least_bound(
    problem: Problem,
    rule: ParityRule,
    trials: Trials,
    known: tuple[Fraction, Fraction],
    round_up: Callable[[Decimal], Decimal] = PRINTED.plus,
) -> Decimal:
    """The tightest round bound that can be met, between one that fails and one that works."""
    form = rule.parity.form
    sign = 1 if form == "tolerance" else -1

    def reach(bound: Decimal) -> Fraction | None:
        result = trials.solve(amended(problem, rule, **{form: sign * bound}))
        measure = rule.measure(result.pick) if result else None
        return None if measure is None else sign * measure

    return sign * least(reach, sign * known[0], sign * known[1], round_up)


def as_decimal(value: Fraction) -> Decimal:
    return EXACT.divide(value.numerator, value.denominator)


def least(
    reach: Callable[[Decimal], Fraction | None],
    fails: Fraction,
    works: Fraction,
    round_up: Callable[[Decimal], Decimal],
) -> Decimal:
    """Bisect for the least round value that works. `reach` gives what a selection then achieves."""
    best = round_up(as_decimal(works))
    for _ in range(60):
        below = -round_up(-(best - (abs(best) + Decimal("1e-9")).scaleb(-15)))
        trial, reached = min(round_up(as_decimal((fails + Fraction(best)) / 2)), below), None
        if Fraction(trial) <= fails:
            break
        with suppress(StoppedError):
            reached = reach(trial)
        if reached is None:
            fails = Fraction(trial)
        else:
            best = round_up(as_decimal(reached))
    return best.normalize() + 0
