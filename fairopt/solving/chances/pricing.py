"""The exact pricing step: the solver's best list for a weight on each person's fill."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.maths.numbers import Floats, Ints, evenly
from fairopt.maths.objective import Weighted
from fairopt.problem.program import BinaryProgram
from fairopt.rules.places import Places
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick
from fairopt.solving.chances.claims import Claims
from fairopt.solving.monitor import Limits, Stop
from fairopt.solving.optimize import optimize

PRICE_NOISE = 1e-10  # of a price from a linear program


class Charges(NamedTuple):
    """Lagrange's stand-in for the limits: what each choice uses of them, and what they allow."""

    of_choices: Floats
    allowed: float
    log_unit: float = 0


class Priced(NamedTuple):
    """A list; what it is worth above some fills, as Σ factor · e^log; and the logarithm of the
    most by which any other is worth more.
    """

    chosen: Ints
    factors: Floats
    logs: Floats
    log_slack: float

    @property
    def excess(self) -> tuple[Floats, Floats]:
        """The factors and logs of the most that any list is worth above the fills."""
        return np.append(self.factors, 1), np.append(self.logs, self.log_slack)

    def log_lead(self, factors: Any = (), logs: Any = ()) -> float:
        """That of its worth above the fills, with further terms."""
        return log_sum(np.append(self.factors, factors), np.append(self.logs, logs))

    def log_excess(self, factors: Any = (), logs: Any = ()) -> float:
        """The same for the best of all lists."""
        return self.log_lead(np.append(factors, 1), np.append(logs, self.log_slack))


@dataclass(frozen=True, eq=False)
class Pricing:
    program: BinaryProgram
    claims: Claims
    limits: Limits
    show: Callable[[object], None] | None

    def __call__(
        self, log_weights: Floats, fills: Floats, log_slack: float, charges: Charges | None = None
    ) -> Priced:
        """The best list, to within about this slack. With `charges`, it may break the limits."""
        if (priced := self.under((), log_weights, fills, log_slack, charges)) is None:
            raise Stop("time_limit")
        return priced

    def under(
        self,
        more: tuple[Rule, ...],
        log_weights: Floats,
        fills: Floats,
        log_slack: float,
        charges: Charges | None,
    ) -> Priced | None:
        """The same under `more` rules, if some list is found to meet them."""
        claims, program, log_rounding = self.claims, self.program, -math.inf
        objective = Weighted(claims.effect, claims.choices.spread(log_weights))
        if charges:
            values, log_rounding = self._net_values(objective, charges, fills, log_slack)
            objective = Weighted(values, np.full(len(values), charges.log_unit, float))
            kept = (rule for rule in program.rules if rule.bands or isinstance(rule, Places))
            program = replace(program, rules=tuple(kept))
        gap = ratio(log_slack, log_sum(abs(fills - claims.unserved), log_weights))
        program = replace(
            program, rules=(*program.rules, *more), objective=objective, tickets=evenly
        )
        status, solution = optimize(
            program,
            self.limits,
            float(np.clip(gap, *tuning.PRICING_GAPS)),
            show=self.show,
            ties=False,
        )
        if status in ("interrupted", "work_limit"):
            raise Stop(status)
        if solution is None:
            return None
        chosen = np.flatnonzero(solution.selection)
        factors, logs = claims.fills(solution.selection) - fills, log_weights
        if charges:
            factors = np.append(factors, charges.allowed - charges.of_choices[chosen].sum())
            logs = np.append(logs, charges.log_unit)
        log_slack = np.logaddexp(_log_slack(objective, chosen, solution.gap), log_rounding)
        return Priced(chosen, factors, logs, log_slack)

    def nearest_first(
        self,
        best: Priced,
        nearby: Callable[[], Rule | None],
        log_weights: Floats,
        fills: Floats,
        charges: Charges | None,
    ) -> Iterator[Priced]:
        """The best list that is nearby, unless that is the `best` of all; and then that one."""
        rule = nearby()
        far = rule and rule.rows and not rule.check(Pick(best.chosen)).met
        log_slack = best.log_lead() - 3
        if rule and far and (near := self.under((rule,), log_weights, fills, log_slack, charges)):
            yield near
        yield best

    def _net_values(
        self, objective: Weighted, charges: Charges, fills: Floats, log_slack: float
    ) -> tuple[Floats, float]:
        """Less the charges; and the log of the most by which rounding them can hide a better list.

        Those who share chances tie but for noise, and exact ties are far quicker to solve.
        """
        values, people = objective.values(log_unit=charges.log_unit), len(fills)
        sharing = self.claims.choices.spread(abs(fills - 0.5) < 0.5)
        noise = PRICE_NOISE * abs(values[sharing]).max(initial=0)
        step = min(noise, ratio(log_slack, charges.log_unit) / (4 * people))
        if not step:
            return values - charges.of_choices, -math.inf
        rounded = np.rint((values - charges.of_choices) / step) * step
        return rounded, math.log(step * people) + charges.log_unit


def _log_slack(objective: Weighted, chosen: Ints, gap: float) -> float:
    if gap in (0, math.inf):
        return math.inf if gap else -math.inf
    return math.log(gap) + log_size(objective.benefit[chosen], objective.log_weight[chosen])


def log_sum(factors: Floats, logs: Floats) -> float:
    """log Σ factor · e^log; minus infinity unless the sum is positive."""
    factors, logs = factors[factors != 0], logs[factors != 0]
    if math.isinf(top := logs.max(initial=-math.inf)):
        return top
    total = (factors * np.exp(logs - top)).sum()
    return math.log(total) + top if total > 0 else -math.inf


def log_size(factors: Floats, logs: Floats) -> float:
    """log |Σ factor · e^log|."""
    return max(log_sum(factors, logs), log_sum(-factors, logs))


def ratio(log_above: float, log_below: float) -> float:
    if log_above == -math.inf:
        return 0.0
    return math.exp(log_above - log_below) if log_above - log_below < 700 else math.inf
