"""The least change to one rule's bound under which a selection exists."""

from collections.abc import Callable
from contextlib import suppress
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import Any

from fairopt.errors import StoppedError
from fairopt.maths.numbers import EXACT
from fairopt.problem.problem import Problem
from fairopt.rules.parity import ParityRule
from fairopt.rules.rule import Rule
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle

PRINTED = Context(prec=4, rounding=ROUND_CEILING)


def amended(problem: Problem, rule: Rule, **changes: Any) -> Problem:
    """The problem with other values in one parity rule or limit."""
    name, position = str(rule.key[0]), int(rule.key[1])
    specs = list(getattr(problem, name))
    specs[position] = specs[position].replace(**changes)
    changed: Any = {name: specs}
    return problem.replace(**changed)


def least_bound(
    problem: Problem,
    rule: ParityRule,
    oracle: FeasibilityOracle,
    known: tuple[Fraction, Fraction],
    round_up: Callable[[Decimal], Decimal] = PRINTED.plus,
) -> Decimal:
    """The tightest round bound that can be met, between one that fails and one that works."""
    key, sign = rule.parity.disparity.key, rule.parity.disparity.sign

    def reach(bound: Decimal) -> Fraction | None:
        pick = oracle.find(amended(problem, rule, **{key: sign * bound}))
        measure = rule.measure(pick) if pick else None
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
    """Bisect for the least round value that works. `reach` gives what a selection then achieves.

    Invariant: `fails` cannot be met, or not in time, and `best` can.
    """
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
