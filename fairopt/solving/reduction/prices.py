"""Prices (LP duals) for the rows, from linear programs over samples that close in on the margin.

Any prices give a valid Lagrangian bound. Good ones give a tight one, and show what is marginal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt import tuning
from fairopt.formulation.formulate import Columns, formulate, linear
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.rules.rows import Rows, Unknowns
from fairopt.rules.tally import Pick, Tally
from fairopt.solving.highs import call
from fairopt.solving.subproblem import Subproblem


@dataclass
class PricedLP:
    """What a unit more of each row gains, the LP's selection, and whether that breaks a row."""

    duals: dict[Rows, Floats]
    x: Floats
    short: bool

    def charge(self, families: Sequence[Rows], choices: Ints) -> Floats:
        """What each of `choices` uses of the rows, at these prices."""
        by_tally: dict[Tally, Any] = defaultdict(float)
        for rows in families:
            for coefficient, tally in rows.terms:
                dual = np.bincount(rows.sums_of(tally), self.duals[rows], tally.size)
                by_tally[tally] = by_tally[tally] + float(coefficient) * dual
        charge = np.zeros(len(choices))
        for tally, price in by_tally.items():
            charge += _charge(tally, price, choices)
        return charge

    def allowance(self, families: Sequence[Rows], *picks: Pick) -> float:
        """The most that what `picks` leave unused of the rows is worth, at these prices."""
        worth: Any = 0.0
        on_unknowns: dict[Unknowns, Any] = defaultdict(float)
        for rows in families:
            dual, (used, noise), (lower, upper) = (
                self.duals[rows],
                rows.activity(*picks),
                rows.bounds,
            )
            worth += (
                dual @ (np.where(dual > 0, upper, np.where(dual < 0, lower, 0)) - used)
                + abs(dual) @ noise
            )
            if rows.link:
                unknowns, tally = rows.link
                on_unknowns[unknowns] += _charge(tally, dual, np.arange(len(unknowns.lower)))
        for unknowns, charge in on_unknowns.items():
            worth -= np.minimum(charge * unknowns.lower, charge * unknowns.upper).sum()
        return worth


def _charge(tally: Tally, price: Floats, members: Ints) -> Floats:
    if tally.member is None:
        each = price[0] if tally.size == 1 else price[tally.part[members]]
        return each if tally.weight is None else each * tally.weight.values[members]
    entry, position = tally.entries(members)
    return np.bincount(position, price[tally.part[entry]] * tally.weights(entry), len(members))


def estimate(sub: Subproblem, choices: Ints, value: Floats, cell: Ints) -> PricedLP:
    """The prices of the LP over `choices`, who come sorted by `cell`."""
    kept, size = _in_short_rows(sub.families, choices), tuning.SAMPLE_SIZE
    while True:
        prices = _close_in(sub, choices, value, cell, kept, size)
        reduced = value - prices.charge(sub.families, choices)
        regret = np.maximum(reduced, 0).sum() - reduced @ prices.x
        if (
            regret <= tuning.PRICE_ACCURACY * max(float(abs(value) @ prices.x), 1)
            or size >= (~kept).sum()
        ):
            return prices
        size *= tuning.SAMPLE_SHRINK


def infeasible(sub: Subproblem, choices: Ints, cell: Ints) -> bool:
    """Farkas's test: at some prices, even the cheapest selection costs more than rows allow."""
    prices = estimate(sub, choices, np.zeros(len(choices)), cell)
    charge = prices.charge(sub.families, choices)
    left = prices.allowance(sub.families, sub.domain.taken) - np.minimum(charge, 0).sum()
    return left < -100 * tuning.FLOAT_NOISE * abs(charge).sum() - tuning.BLUR * tuning.PENALTY


def _in_short_rows(families: Sequence[Rows], choices: Ints) -> Mask:
    """Which choices share a row with so few others that no sample could stand for them."""
    kept = np.zeros(len(choices), bool)
    for tally in {t for rows in families for _, t in rows.terms if not t.coarse}:
        entry, position = tally.entries(choices)
        used = tally.weights(entry) != 0
        part = tally.part[entry[used]]
        kept[position[used][np.bincount(part)[part] < tuning.SHORT_ROW]] = True
    return kept


def _close_in(
    sub: Subproblem, choices: Ints, value: Floats, cell: Ints, kept: Mask, size: int
) -> PricedLP:
    """Solve a sample, settle those far from the margin at its prices, and sample the rest."""
    x, given, always = np.zeros(len(choices)), [sub.domain.taken], np.flatnonzero(kept)
    loose = np.flatnonzero(~kept)
    active = np.split(loose, np.flatnonzero(np.diff(cell[loose])) + 1)
    quota = max(size // len(active), tuning.SAMPLE_PER_CELL)
    while True:
        samples = [
            some
            if len(some) <= quota
            else some[((np.arange(quota) + 0.5) * len(some) / quota).astype(int)]
            for some in active
        ]
        stands_for = [
            np.full(len(s), len(some) / max(len(s), 1)) for s, some in zip(samples, active)
        ]
        sample, upper = (
            np.concatenate([*samples, always]),
            np.concatenate([*stands_for, np.ones(len(always))]),
        )
        columns = Columns(choices[sample], np.zeros(len(sample)), upper, tuple(given))
        prices = _solve(sub, columns, value[sample])
        if (upper == 1).all():
            x[sample] = prices.x
            return PricedLP(prices.duals, x, prices.short)
        taken, settled = np.split(prices.x, np.cumsum(list(map(len, samples)))), []
        for c, some in enumerate(active):
            if len(some) > quota:
                keep = max(len(some) // tuning.SAMPLE_SHRINK, quota)
                first = int(np.clip(taken[c].sum() - keep / 2, 0, len(some) - keep))
                loss = prices.charge(sub.families, choices[some]) - value[some]
                order = np.argpartition(loss, [first, first + keep - 1])
                settled.append(some[order[:first]])
                active[c] = some[np.sort(order[first : first + keep])]
        x[np.concatenate(settled)] = 1
        given.append(Pick(choices[np.concatenate(settled)]))


def _solve(sub: Subproblem, columns: Columns, value: Floats) -> PricedLP:
    stated = formulate(sub.families, columns)
    model = stated.model
    model.breach = pyo.VarList(domain=pyo.NonNegativeReals)
    for rows, constraints in stated.constraints.items():
        for constraint in constraints.values():
            lower, body, upper = constraint.to_bounded_expression(True)
            if rows.size > tuning.FEW_PARTS and (lower or 0) <= 0 <= (upper or 0):
                continue  # selecting nobody meets it
            unit = max(map(abs, generate_standard_repn(body).linear_coefs), default=1)
            sides = [side for side, end in ((unit, lower), (-unit, upper)) if end is not None]
            constraint.set_value(
                (lower, body + linear((s, model.breach.add()) for s in sides), upper)
            )
    breaches = list(model.breach.values())
    model.gain.expr = linear(
        [*zip(value.tolist(), stated.x), *((-tuning.PENALTY, b) for b in breaches)]
    )
    # Among many short rows a vertex leaves thousands of reduced costs at zero; the centre does not.
    central: dict[str, Any] = (
        {"solver": "ipm", "run_crossover": "off", "ipm_iteration_limit": 60}
        if sum(map(len, stated.constraints.values())) > tuning.FEW_PARTS
        else {}
    )
    outcome = call.maximize(model, [*stated.x, *breaches], sub.monitor, relax=None, **central)
    assert outcome is not None
    duals = {}
    for rows, constraints in stated.constraints.items():
        dual = np.zeros(rows.size)
        dual[list(constraints)] = [outcome.duals[id(c)] for c in constraints.values()]
        lower, upper = rows.bounds
        duals[rows] = np.where(np.isfinite(np.where(dual > 0, upper, lower)), dual, 0)
    x, breach = np.split(outcome.values, [len(value)])
    return PricedLP(duals, x, bool(breach.sum() > tuning.INTEGRALITY))
