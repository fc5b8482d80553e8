"""The least change to one bound of a limit under which a selection exists."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import compress, islice
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.errors import Remedy
from fairopt.inputs.spec import share
from fairopt.maths.numbers import fraction
from fairopt.problem.problem import Problem
from fairopt.rules.bounds import Bound, LimitRule
from fairopt.rules.tally import Pick
from fairopt.solving.diagnosis.bisection import PRINTED, amended, as_decimal, least
from fairopt.solving.diagnosis.feasibility import FeasibilityOracle

MOST_NAMED = 8  # where the bound of any label may give, so many are enough to choose from


@dataclass(frozen=True)
class LimitRemedies:
    """Iterating gives a remedy for each bound that can give alone."""

    problem: Problem
    rule: LimitRule
    oracle: FeasibilityOracle

    def __iter__(self) -> Iterator[Remedy]:
        for end in ("min", "max"):
            bounds = [bound for bound in self.rule.bounds if bound.end == end]
            for bound, start in islice(self._short(bounds), MOST_NAMED):
                if bound.label is None:
                    yield from self._for_the_one_short_label(end)
                yield self._nearest(bound, start)

    def _short(self, bounds: Sequence[Bound]) -> Iterator[tuple[Bound, Pick]]:
        """Each of some bounds without which there is a selection, and that selection.

        If there is none without them all, there is none without any one, so halves are tried first.
        """
        if not bounds or not (pick := self.oracle.find(self._with(bounds, None))):
            return
        if len(bounds) == 1:
            yield bounds[0], pick
        else:
            yield from self._short(bounds[: len(bounds) // 2])
            yield from self._short(bounds[len(bounds) // 2 :])

    def _for_the_one_short_label(self, end: str) -> Iterator[Remedy]:
        """Where one number bounds every label, and just one label is in the way."""
        rule, limit, labels = self.rule, self.rule.limit, self.rule.labels
        crossed = limit.per is not None and limit.within is not None
        if labels is None or crossed or not 1 < len(labels) <= tuning.FEW_PARTS:
            return
        each = dict.fromkeys(compress(labels.text, ~labels.blank), getattr(limit, end))
        problem = amended(self.problem, rule, **{end: each})
        [by_label] = (r for r in problem.rules if r.key == rule.key and isinstance(r, LimitRule))
        search = replace(self, problem=problem, rule=by_label)
        short = list(islice(search._short([b for b in by_label.bounds if b.end == end]), 2))
        if len(short) == 1:
            yield search._nearest(*short[0])

    def _with(self, bounds: Sequence[Bound], value: str | None) -> Problem:
        """The problem with another value for some bounds at one end; None drops them."""
        end, limit = bounds[0].end, self.rule.limit
        if value is None and len(bounds) == len(self.rule.bounds):
            return self.problem.without(self.rule)
        given: Any = value
        if bounds[0].label is not None:
            given = getattr(limit, end) | {bound.label: value for bound in bounds}
        return amended(self.problem, self.rule, **{end: given})

    def _nearest(self, bound: Bound, start: Pick) -> Remedy:
        """The nearest value that can be met. `start` meets all the rules but for this bound."""
        rule = self.rule
        if math.isnan(rule.reached(start, bound)):  # a share of a total of 0
            return Remedy(rule.name)
        one_sum = (rule.total.size if bound.sums is None else len(bound.sums)) == 1
        find = self._by_aiming if one_sum and not bound.divisor else self._by_bisection
        return Remedy(rule.name, bound.end, find(bound, start), bound.label)

    def _by_aiming(self, bound: Bound, start: Pick) -> str:
        """A plain total is an objective for the solver."""
        total, part = self.rule.total, np.arange(1) if bound.sums is None else bound.sums
        aim = -bound.sign * total.weights(np.arange(len(total.part))) * (total.part == part)
        best = aim.any() and self.oracle.find(self._with([bound], None), aim) or start
        return f"{as_decimal(best.exact(total, part)[0]):zf}"

    def _by_bisection(self, bound: Bound, start: Pick) -> str:
        rule, sign, typed = self.rule, bound.sign, getattr(self.rule.limit, bound.end)
        percent = share(typed if bound.label is None else typed[bound.label]) is not None
        step, in_steps = rule.total.in_steps
        exact = (
            in_steps.integral or in_steps is not rule.total
        ) and not bound.divisor  # whole steps

        def text(value: Decimal) -> str:
            return f"{(sign * value * 100).normalize():zf}%" if percent else f"{sign * value:zf}"

        def reach(value: Decimal) -> Fraction | None:
            pick = self.oracle.find(self._with([bound], text(value)))
            return min(Fraction(value), reached(pick)) if pick else None

        def reached(pick: Pick) -> Fraction:
            if exact:
                sums = np.arange(rule.total.size) if bound.sums is None else bound.sums
                return step * max(sign * pick.exact(in_steps, sums))
            value = sign * rule.reached(pick, bound)
            # Rounding in the float must not claim more than the selection achieves.
            return fraction(value + 10 * tuning.FLOAT_NOISE * abs(value))

        def whole(value: Decimal) -> Decimal:
            return as_decimal(math.ceil(Fraction(value) / step) * step)

        works = min(reached(start), Fraction(sign > 0)) if percent else reached(start)
        return text(least(reach, sign * bound.value, works, whole if exact else PRINTED.plus))
