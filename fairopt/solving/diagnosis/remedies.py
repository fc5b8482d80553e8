"""Changes to one rule, each with a selection found that meets it and all the other rules."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction
from functools import singledispatch

import numpy as np

from fairopt import tuning
from fairopt.errors import Remedy
from fairopt.inputs.spec import share
from fairopt.maths.numbers import fraction
from fairopt.problem.problem import Problem
from fairopt.rules.bounds import Bound, LimitRule
from fairopt.rules.parity import ParityRule
from fairopt.rules.places import Places
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick
from fairopt.solving.diagnosis.bisection import PRINTED, amended, as_decimal, least, least_bound
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle


@singledispatch
def remedies_for(rule: Rule, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    """Any rule can be dropped. The kinds below can be loosened instead."""
    if oracle.find(problem.without(rule)):
        yield Remedy(rule.name)


@remedies_for.register
def _other_places(rule: Places, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    for sign, select in ((-1, {"min": rule.most + 1}), (1, {"min": 1, "max": rule.least - 1})):
        if select["min"] <= select.get("max", len(problem)):
            aim = np.full(rule.choices, float(sign))
            if pick := oracle.find(problem.replace(select=select), aim):
                yield Remedy(rule.name, "select", str(len(pick.choices)))


@remedies_for.register
def _looser_parity(
    rule: ParityRule, problem: Problem, oracle: FeasibilityOracle
) -> Iterator[Remedy]:
    if not oracle.find(problem.without(rule)):
        return
    disparity = rule.parity.disparity
    loosest = oracle.find(amended(problem, rule, **{disparity.key: disparity.loosest}))
    if loosest and (works := rule.measure(loosest)) is not None:
        bound = least_bound(problem, rule, oracle, (rule.parity.bound, works))
        yield Remedy(rule.name, disparity.key, f"{bound:f}")
    else:
        yield Remedy(rule.name)


@remedies_for.register
def _looser_limit(rule: LimitRule, problem: Problem, oracle: FeasibilityOracle) -> Iterator[Remedy]:
    if not (without := oracle.find(problem.without(rule))):
        return
    remedies = []
    for bound in rule.bounds:
        end, alone = bound.end, len(rule.bounds) == 1
        if isinstance(getattr(rule.limit, end), dict):  # no one number can take a mapping's place
            continue
        loose = problem.without(rule) if alone else amended(problem, rule, **{end: None})
        if start := without if alone else oracle.find(loose):
            value = _nearest_end(problem, loose, rule, bound, start, oracle)
            remedies.append(Remedy(rule.name, end, value) if value else Remedy(rule.name))
    yield from remedies or [Remedy(rule.name)]


def _nearest_end(
    problem: Problem,
    loose: Problem,
    rule: LimitRule,
    bound: Bound,
    start: Pick,
    oracle: FeasibilityOracle,
) -> str | None:
    """The nearest min or max that can be met. `start` meets `loose`, which lacks that end."""
    end, sign, divisor = bound.end, bound.sign, bound.divisor
    if not divisor and rule.total.size == 1:  # a plain total, which the solver can aim at
        aim = -sign * rule.total.weights(np.arange(len(rule.total.part)))
        best = oracle.find(loose, aim) or start
        return f"{as_decimal(best.exact(rule.total, np.arange(1))[0]):zf}"
    percent, integral = (
        share(getattr(rule.limit, end)) is not None,
        rule.total.integral and not divisor,
    )

    def text(value: Decimal) -> str:
        return f"{(sign * value * 100).normalize():zf}%" if percent else f"{sign * value:zf}"

    def reach(value: Decimal) -> Fraction | None:
        pick = oracle.find(amended(problem, rule, **{end: text(value)}))
        return min(Fraction(value), reached(pick)) if pick else None

    def reached(pick: Pick) -> Fraction:
        value = sign * rule.reached(pick, bound)
        # Rounding in the float must not claim more than the selection achieves.
        return fraction(value + 10 * tuning.FLOAT_NOISE * abs(value) * (not integral))

    if math.isnan(rule.reached(start, bound)):
        return None
    rounded = (lambda value: value.to_integral_value(ROUND_CEILING)) if integral else PRINTED.plus
    works = min(reached(start), Fraction(sign > 0)) if percent else reached(start)
    return text(least(reach, sign * bound.value, works, rounded))
