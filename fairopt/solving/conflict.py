"""When no selection meets the rules: which rules conflict, and the least that must give."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, Decimal
from fractions import Fraction

import numpy as np

from fairopt.errors import InfeasibleError, Remedy, StoppedError
from fairopt.maths.numbers import fraction
from fairopt.problem.limit import LimitRule
from fairopt.problem.parity import ParityRule
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.problem.rule import Places, Rule
from fairopt.problem.spec import share
from fairopt.solving.trials import PRINTED, Trials, amended, as_decimal, least, least_bound

PATIENCE = 20.0  # seconds


def diagnose(problem: Problem, seconds: float = PATIENCE) -> InfeasibleError:
    end, trials = time.monotonic() + seconds, Trials()
    conflict, remedies = list(problem.rules), []
    try:
        # A deletion filter: HiGHS's own finds nothing where only integrality is at fault.
        for left, rule in zip(range(len(conflict), 0, -1), reversed(problem.rules)):
            trials.allow((end - time.monotonic()) / (left + 2))
            rest = [other for other in conflict if other is not rule]
            with suppress(StoppedError):
                if not trials.solve(problem.without(*set(problem.rules) - set(rest))):
                    conflict = rest
        for left, rule in zip(range(len(conflict), 0, -1), reversed(conflict)):
            trials.allow((end - time.monotonic()) / left, 3)
            with suppress(StoppedError):
                for remedy in _remedies(problem, rule, trials):
                    remedies.append(remedy)
    except KeyboardInterrupt:
        trials.complete = False
    return InfeasibleError([rule.name for rule in conflict], remedies, trials.complete)


def _remedies(problem: Problem, rule: Rule, trials: Trials) -> Iterator[Remedy]:
    """Changes to one rule, each with a selection found that meets it and all other rules."""
    if isinstance(rule, Places):
        yield from _nearest_places(problem, rule, trials)
    elif witness := trials.solve(problem.without(rule)):
        changes = []
        if isinstance(rule, ParityRule):
            changes = list(_nearest_parity(problem, rule, trials))
        elif isinstance(rule, LimitRule):
            changes = list(_nearest_limits(problem, rule, witness, trials))
        yield from changes or [Remedy(rule.name)]


def _nearest_places(problem: Problem, rule: Places, trials: Trials) -> Iterator[Remedy]:
    for sign, select in ((-1, {"min": rule.most + 1}), (1, {"min": 1, "max": rule.least - 1})):
        if select["min"] <= select.get("max", len(problem)):
            aim = np.full(len(problem), float(sign))
            if result := trials.solve(problem.replace(select=select), aim):
                yield Remedy(rule.name, "select", str(len(result.selected)))


def _nearest_parity(problem: Problem, rule: ParityRule, trials: Trials) -> Iterator[Remedy]:
    form = rule.parity.form
    loosest = trials.solve(amended(problem, rule, **{form: 1 if form == "tolerance" else 1e-9}))
    if loosest and (works := rule.measure(loosest.pick)) is not None:
        bound = least_bound(problem, rule, trials, (rule.parity.bound, works))
        yield Remedy(rule.name, form, f"{bound:f}")


def _nearest_limits(
    problem: Problem, rule: LimitRule, witness: Result, trials: Trials
) -> Iterator[Remedy]:
    for end, other in (("min", "max"), ("max", "min")):
        if end in rule.ends:
            alone = getattr(rule.limit, other) is None
            loose = problem.without(rule) if alone else amended(problem, rule, **{end: None})
            if start := witness if alone else trials.solve(loose):
                value = _nearest_end(problem, loose, rule, end, start, trials)
                yield Remedy(rule.name, end, value) if value else Remedy(rule.name)


def _nearest_end(
    problem: Problem, loose: Problem, rule: LimitRule, end: str, start: Result, trials: Trials
) -> str | None:
    sign, (bound, divisor) = 1 if end == "max" else -1, rule.ends[end]
    if not divisor and rule.total.size == 1:  # a plain total, which the solver can aim at
        best = trials.solve(loose, -sign * rule.total.weights(np.arange(len(problem)))) or start
        return f"{as_decimal(best.pick.exact(rule.total, np.arange(1))[0]):zf}"
    percent = share(getattr(rule.limit, end)) is not None

    def text(value: Decimal) -> str:
        return f"{(sign * value * 100).normalize():zf}%" if percent else f"{sign * value:zf}"

    def reach(value: Decimal) -> Fraction | None:
        result = trials.solve(amended(problem, rule, **{end: text(value)}))
        return min(Fraction(value), reached(result)) if result else None

    def reached(result: Result) -> Fraction:
        value = sign * rule.reached(result.pick, end)
        # Rounding in the float must not claim more than the selection achieves.
        return fraction(value + 1e-12 * abs(value) * (not rule.total.whole or bool(divisor)))

    if math.isnan(rule.reached(start.pick, end)):
        return None
    whole = rule.total.whole and not divisor
    rounded = (lambda value: value.to_integral_value(ROUND_CEILING)) if whole else PRINTED.plus
    works = min(reached(start), Fraction(sign > 0)) if percent else reached(start)
    return text(least(reach, sign * bound, works, rounded))
