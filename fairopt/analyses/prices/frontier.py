"""The price of a parity rule against its tolerance."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.batch import POINT_SECONDS, spread
from fairopt.analyses.prices.price import Change
from fairopt.errors import InputError, OutOfTime, StoppedError, some
from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.rules.parity import Parity, ParityRule
from fairopt.solving.diagnosis.bisection import amended, as_decimal, least_bound
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import optimum, proven
from fairopt.summary import Part, Summary, Titled

STEP = Decimal("0.0001")


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Summary):
    """`table` has a row for each tolerance or ratio, from the tightest to the loosest."""

    rule: str
    parity: Parity
    table: pd.DataFrame
    cut_short: str  # what happened to the search for the tightest, if it did not end
    always_binds: bool  # as when welfare alone gives some group a rate of 0, or none

    @property
    def complete(self) -> bool:
        """Whether the first row is known to be the tightest."""
        return not self.cut_short

    @property
    def status(self) -> str:
        return (
            "optimal" if self.complete and not (self.table.status == "stopped").any() else "stopped"
        )

    def limits(self) -> Iterator[str]:
        """The two ends, for a board."""
        first, last = (f"{100 * end:g}" for end in self.table.index[[0, -1]])
        unit = " percentage points" if self.parity.ratio is None else "%"
        known = "can be met" if self.complete else "was found"
        yield f"The tightest that {known} is {first}{unit}."
        if self.always_binds:
            yield "It changes the list however loosely it is set."
        else:
            yield f"At {last}{unit} or looser, it changes nothing."

    def parts(self) -> Iterator[Part]:
        form, (first, *_) = self.parity.disparity.key, self.table.index
        if self.complete:
            yield f"{self.rule}: the tightest {form} possible is {first:g}, to four decimals."
        else:
            yield (
                f"{self.rule}: at a {form} of {first:g} the search {self.cut_short}; "
                "a tighter one may work."
            )
        if self.always_binds:
            yield "The rule binds however loosely it is set."
        else:
            yield f"The rule stops binding at {self.table.index[-1]:g}."
        yield Titled(f"The price of parity by {form}", self.table)

    def facts(self) -> dict[str, Any]:
        return self.fields("rule", "status", "complete", "table")


def frontier(
    problem: Problem,
    parity: Parity | str | None = None,
    *,
    points: int = 20,
    time_limit: float | None = POINT_SECONDS,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> Frontier:
    """Vary one parity rule and keep the rest: the first, the one named, or a new `Parity`.

    `time_limit` applies to each solve, and to the search for the tightest.
    """
    if not 2 <= points <= 10_000:
        raise InputError(f"points: expected 2 to 10,000, not {points}")
    problem, rule = chosen_rule(problem, parity)
    loosest = proven(problem.without(rule), time_limit)
    free = (
        proven(problem.without(*problem.parity_rules), time_limit)
        if problem.parity[1:]
        else loosest
    )
    oracle = FeasibilityOracle().allow(time_limit, 8)
    bounds = _bounds(problem, rule, _measure(problem, rule, loosest, time_limit), oracle, points)
    rows = spread(
        partial(_point, problem, rule.key, free.selection, time_limit), bounds, executor, progress
    )
    table = pd.DataFrame(rows, pd.Index(map(float, bounds), name=rule.parity.disparity.key))
    reached = rule.measure(loosest.pick)
    always_binds = reached is None or rule.parity.ratio is not None and reached == 0
    return Frontier(rule.name, rule.parity, table, oracle.cut_short, always_binds)


def chosen_rule(problem: Problem, parity: Parity | str | None) -> tuple[Problem, ParityRule]:
    """The rule that a user means, and the problem with that rule in it."""
    rules = problem.parity_rules
    for rule in rules:
        if parity in (None, rule.parity, rule.name, rule.parity.metric):
            return problem, rule
    if parity is None:
        raise InputError("there is no parity rule to vary; add one, or name a metric")
    if isinstance(parity, str):
        try:
            parity = Parity(parity, tolerance=0)
        except InputError as error:
            hint = f"; the rules are: {some([rule.name for rule in rules])}" if rules else ""
            raise InputError(error.faults[0].cause + hint) from None
    problem = problem.replace(parity=[*problem.parity, parity])
    return problem, problem.parity_rules[-1]


def _round_up(value: Decimal) -> Decimal:
    return value.quantize(STEP, ROUND_CEILING)


def _measure(
    problem: Problem, rule: ParityRule, loosest: Result, seconds: float | None
) -> Fraction:
    """That at which the rule stops binding."""
    if (measure := rule.measure(loosest.pick)) is not None:
        return measure
    # Welfare alone leaves a rate undefined, so even the loosest rule binds.
    form, sign = rule.parity.disparity.key, rule.parity.disparity.sign
    loosest = proven(amended(problem, rule, **{form: 1 if sign > 0 else STEP}), seconds)
    return rule.measure(loosest.pick) or Fraction(0)


def _loosest_bound(measure: Fraction, sign: int) -> Decimal:
    """Rounded to the looser side. A ratio must stay above 0, so a tiny one keeps a digit."""
    if sign < 0 and measure < STEP:
        return Context(1, ROUND_FLOOR).plus(as_decimal(measure)) or STEP
    return sign * _round_up(as_decimal(sign * measure))


def _bounds(
    problem: Problem, rule: ParityRule, measure: Fraction, oracle: FeasibilityOracle, points: int
) -> Sequence[Decimal]:
    form = rule.parity.disparity.key
    sign, exact = rule.parity.disparity.sign, Decimal(rule.parity.disparity.equal)
    last = _loosest_bound(measure, sign)

    def works(bound: Decimal) -> bool:
        with suppress(StoppedError):
            return sign * bound >= sign * last or bool(
                oracle.find(amended(problem, rule, **{form: bound}))
            )
        return False

    if works(first := exact + sign * STEP):
        first = exact if works(exact) else first
    else:
        first = least_bound(problem, rule, oracle, (Fraction(first), measure), _round_up)
        first = sign * min(sign * first, sign * last)  # a search that is cut short may end at 0
    between = np.linspace(float(first), float(last), points)
    return list(dict.fromkeys(Decimal(f"{v:.{max(6, -last.adjusted())}f}") for v in between))


def _point(
    problem: Problem, key: tuple, free: Mask, time_limit: float | None, bound: Decimal
) -> dict[str, Any]:
    rule = next(rule for rule in problem.parity_rules if rule.key == key)
    try:
        result = optimum(amended(problem, rule, **{rule.parity.disparity.key: bound}), time_limit)
    except OutOfTime:
        return {"status": "stopped"}
    change = Change(Result(problem, free, "optimal"), result)
    lost = change.fields("gain_lost", "share_of_gain", "equivalent_utility_lost", "benefit_lost")
    reached = float(rule.measure(result.pick) or 0)
    return {"reached": reached, **lost, "moved_in": len(change.moved_in), "status": result.status}
