"""The talk's continuous model: two groups, each with one base and uniform benefits.

S and s are the shares selected of the majority and the protected group, β is the protected share
of everyone, and σ the selected share, so (1 − β)·S + β·s = σ. A group gives its best first.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from fairopt.errors import InputError
from fairopt.inputs.spec import Number, Proportion, Spec, checked_alpha
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats
from fairopt.maths.objective import welfare_objective
from fairopt.maths.rates import METRICS, Confusion, Rate
from fairopt.problem.problem import Problem
from fairopt.rules.parity import Parity

Span = tuple[float, float]
TOP = 1e6
ROUNDING = 1e-9


class Pair(NamedTuple):
    majority: Any
    protected: Any


class TwoGroups(Spec):
    """The qualified are those with the highest benefit in their group."""

    majority_benefit: tuple[Number, Number] = Field(description="The lowest and highest benefit.")
    protected_benefit: tuple[Number, Number] = Field(description="The lowest and highest benefit.")
    majority_base: Number = Field(description="Utility if not selected.")
    protected_base: Number = Field(description="Utility if not selected.")
    protected_share: Proportion = Field(description="The protected group's share of everyone.")
    selected_share: Proportion = Field(description="The share of everyone that is selected.")
    majority_qualified: Proportion | None = Field(
        default=None, description="The share that is qualified."
    )
    protected_qualified: Proportion | None = Field(
        default=None, description="The share that is qualified."
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        for group, (low, high), base in zip(Pair._fields, self._benefits, self._bases):
            if low > high:
                raise ValueError(f"{group}_benefit gives the lowest first, then the highest")
            if base + min(low, 0) <= 0:
                raise ValueError(f"{group}_base, and that plus any benefit, must be above 0")
        if not (0 < self.protected_share < 1 and 0 < self.selected_share < 1):
            raise ValueError("protected_share and selected_share lie strictly between 0 and 1")
        if (self.majority_qualified is None) != (self.protected_qualified is None):
            raise ValueError("give both majority_qualified and protected_qualified, or neither")
        return self

    @property
    def _benefits(self) -> Floats:
        return np.array([self.majority_benefit, self.protected_benefit], float)

    @property
    def _bases(self) -> Floats:
        return np.array([self.majority_base, self.protected_base], float)

    @property
    def bounds(self) -> Span:
        """The least and the most that S can be."""
        beta, sigma = float(self.protected_share), float(self.selected_share)
        return max(0.0, (sigma - beta) / (1 - beta)), min(1.0, sigma / (1 - beta))

    def _shares(self, majority: Any) -> Pair:
        beta, sigma = float(self.protected_share), float(self.selected_share)
        return Pair(majority, np.clip((sigma - (1 - beta) * majority) / beta, 0, 1).round(14))

    def _advantage(self, majority: Any, alpha: float) -> Floats:
        """Has the sign of the majority's last differential less the protected group's."""
        shares = np.array(self._shares(np.atleast_1d(majority)))
        low, high = self._benefits.T[:, :, None]
        benefit = (1 - shares) * high + shares * low
        if self.majority_base == self.protected_base:  # then Δ ranks as the benefit does
            return benefit[0] - benefit[1]
        base = np.repeat(self._bases, shares.shape[1])
        utilities = Utilities(Choices.one_each(len(base)), benefit.ravel(), base)
        return np.subtract(*welfare_objective(utilities, alpha).key.reshape(2, -1))

    def case(self, alpha: float) -> str:
        """The theorem's case: S at its most (a), at its least (b), or equal differentials (c)."""
        at_least, at_most = self._advantage(np.array(self.bounds), _alpha(alpha))
        return "a" if at_most >= 0 else "b" if at_least <= 0 else "c"

    def rates(self, alpha: float, metric: str = "selection_rate") -> Pair:
        """The (majority, protected) rates at the alpha-fair selection; (S, s) by default."""
        rate, *others = self._rates_of(metric)
        if others:
            raise InputError(f"{metric} is two rates: ask for {rate.name} or {others[0].name}")
        return Pair(*map(float, self._values(rate, self._optimum(_alpha(alpha)))))

    def curves(self, alphas: Sequence[float], metrics: Sequence[str]) -> pd.DataFrame:
        """A row an alpha, and a column for each rate and group."""
        shares = np.array([self._optimum(alpha) for alpha in alphas])
        rates = [rate for metric in metrics for rate in self._rates_of(metric)]
        columns = {
            (r.name, g): v for r in rates for g, v in zip(Pair._fields, self._values(r, shares))
        }
        return pd.DataFrame(columns, pd.Index(alphas, name="alpha"))

    def _optimum(self, alpha: float) -> float:
        low, high = self.bounds
        if (case := self.case(alpha)) != "c":
            return high if case == "a" else low
        for _ in range(8):
            shares = np.linspace(low, high, 65)
            past = np.clip(np.count_nonzero(self._advantage(shares, alpha) > 0), 1, 64)
            low, high = shares[past - 1 : past + 1]
        return float(low + high) / 2

    def _rates_of(self, metric: str) -> list[Rate]:
        rates = METRICS[Parity(metric, tolerance=0).metric]
        if self.majority_qualified is None and any(rate.needs_qualified for rate in rates):
            raise InputError(f"{metric} needs majority_qualified and protected_qualified")
        return rates

    @property
    def _qualified(self) -> Pair:
        return Pair(float(self.majority_qualified or 0), float(self.protected_qualified or 0))

    def _values(self, rate: Rate, majority: Any) -> Pair:
        pairs = zip(self._shares(majority), self._qualified)
        return Pair(
            *(rate.of(Confusion.of(1, q, share, np.minimum(share, q))) for share, q in pairs)
        )

    def implied_alpha(self, metric: str = "demographic_parity") -> list[Span]:
        """The spans of α in which the groups' rates are equal. A single α has low = high."""
        first, *others = (self._equal_shares(rate) for rate in self._rates_of(metric))
        for other in others:
            first = [both for one in first for two in other if (both := _overlap(one, two))]
        return sorted(span for shares in first if (span := self._alphas_for(*shares)))

    def _alphas_for(self, low: float, high: float) -> Span | None:
        """Where S is in a span. It reaches `low` if the majority has the advantage there."""
        least, most = self.bounds
        above = _holds(lambda alpha: low <= least or self._advantage(low, alpha)[0] >= 0)
        below = _holds(lambda alpha: high >= most or self._advantage(high, alpha)[0] <= 0)
        return _overlap(above, below) if above and below else None

    def _equal_shares(self, rate: Rate) -> list[Span]:
        """The spans of S in which the groups' rates are equal."""
        beta, sigma = float(self.protected_share), float(self.selected_share)
        kinks = self._qualified.majority, (sigma - beta * self._qualified.protected) / (1 - beta)
        shares = np.unique(np.clip([*np.linspace(*self.bounds, 1001), *kinks], *self.bounds))
        gap = np.subtract(*self._values(rate, shares))
        sign = np.where(abs(gap) < 1e-12, 0, np.sign(gap))
        edges = np.flatnonzero(np.diff(sign == 0, prepend=False, append=False)).reshape(-1, 2)
        spans = [(shares[first], shares[last - 1]) for first, last in edges]
        for i in np.flatnonzero(sign[:-1] * sign[1:] < 0):
            root = _turn(lambda s: np.subtract(*self._values(rate, s)) > 0, *shares[i : i + 2])
            spans.append((root, root))
        return spans

    def problem(self, n: int, alpha: float) -> Problem:
        """`n` people spread evenly over each group's benefits."""
        protected = round(n * self.protected_share)
        frames = []
        groups = zip(
            Pair._fields, (n - protected, protected), self._benefits, self._bases, self._qualified
        )
        for group, size, (low, high), base, qualified in groups:
            standing = (np.arange(size) + 0.5) / size
            columns = {"benefit": high - standing * (high - low), "base": base, "group": group}
            frames.append(pd.DataFrame(columns | {"qualified": standing < qualified}))
        return Problem(
            pd.concat(frames, ignore_index=True),
            select=round(n * self.selected_share),
            alpha=alpha,
            group="group",
            qualified=None if self.majority_qualified is None else "qualified",
        )


def _alpha(alpha: Any) -> float:
    try:
        return checked_alpha(alpha)
    except ValueError as error:
        raise InputError(f"alpha: {error}") from None


def _overlap(one: Span, other: Span) -> Span | None:
    low, high = max(one[0], other[0]), min(one[1], other[1])
    if high - low > ROUNDING * (1 + low):
        return low, high
    return (low, low) if low - high <= ROUNDING * (1 + low) else None


def _turn(test: Callable[[float], Any], low: float, high: float) -> float:
    """Where a test that changes once between `low` and `high` does so."""
    first = test(low)
    while low < (middle := (low + high) / 2) < high and high - low > 1e-14:
        low, high = (middle, high) if test(middle) == first else (low, middle)
    return float(low)


def _holds(test: Callable[[float], Any]) -> Span | None:
    """The alphas that pass a test which changes at most once."""
    first, last = test(0), test(TOP)
    if first == last:
        return (0.0, math.inf) if first else None
    turn = round(_turn(test, 0, TOP), 10)
    return (0.0, turn) if first else (turn, math.inf)
