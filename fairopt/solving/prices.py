"""Prices for the rows, from linear programs over samples that close in on the margin.

Any prices give a valid bound on the gain. Good ones give a tight one, and show who is marginal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from fairopt.formulation.program import Columns, formulate, linear
from fairopt.maths.numbers import Floats, Ints, Mask
from fairopt.problem.rows import FEW, Pick, Rows, Tally, Unknowns
from fairopt.solving import highs
from fairopt.solving.task import Task

SAMPLE = 1200
SHRINK = 4
PENALTY = 1e6  # for breaking a row by one person's worth; it keeps every sample feasible


@dataclass
class Prices:
    """What a unit more of each row gains, the LP's selection, and whether that breaks a row."""

    duals: dict[Rows, Floats]
    x: Floats
    short: bool

    def charge(self, families: Sequence[Rows], people: Ints) -> Floats:
        """What each of `people` uses of the rows, at these prices."""
        by_tally: dict[Tally, Any] = defaultdict(float)
        for rows in families:
            for coefficient, tally in rows.terms:
                dual = (
                    self.duals[rows]
                    if tally.size == rows.size
                    else self.duals[rows].sum(keepdims=True)
                )
                by_tally[tally] = by_tally[tally] + float(coefficient) * dual
        charge = np.zeros(len(people))
        for tally, price in by_tally.items():
            charge += _charge(tally, price, people)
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


def estimate(task: Task, people: Ints, value: Floats, cell: Ints) -> Prices:
    """The prices of the LP over `people`, who come sorted by `cell`."""
    kept, size = _in_short_rows(task.families, people), SAMPLE
    while True:
        prices = _close_in(task, people, value, cell, kept, size)
        net = value - prices.charge(task.families, people)
        regret = np.maximum(net, 0).sum() - net @ prices.x
        if regret <= 1e-7 * max(float(abs(value) @ prices.x), 1) or size >= (~kept).sum():
            return prices
        size *= SHRINK


def infeasible(task: Task, people: Ints, cell: Ints) -> bool:
    """Whether some prices show that even the cheapest selection costs more than the rows allow."""
    prices = estimate(task, people, np.zeros(len(people)), cell)
    charge = prices.charge(task.families, people)
    left = prices.allowance(task.families, task.taken) - np.minimum(charge, 0).sum()
    return left < -1e-11 * abs(charge).sum() - 1e-9 * PENALTY


def _in_short_rows(families: Sequence[Rows], people: Ints) -> Mask:
    """Who shares a row with so few others that no sample could stand for them."""
    kept = np.zeros(len(people), bool)
    for tally in {t for rows in families for _, t in rows.terms if not t.coarse}:
        entry, position = tally.entries(people)
        used = tally.weights(entry) != 0
        part = tally.part[entry[used]]
        kept[position[used][np.bincount(part)[part] < 200]] = True
    return kept


def _close_in(task: Task, people: Ints, value: Floats, cell: Ints, kept: Mask, size: int) -> Prices:
    """Solve a sample, settle those far from the margin at its prices, and sample the rest."""
    x, given, always = np.zeros(len(people)), [task.taken], np.flatnonzero(kept)
    loose = np.flatnonzero(~kept)
    active = np.split(loose, np.flatnonzero(np.diff(cell[loose])) + 1)
    quota = max(size // len(active), 24)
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
        columns = Columns(people[sample], np.zeros(len(sample)), upper, tuple(given))
        prices = _solve(task, columns, value[sample])
        if (upper == 1).all():
            x[sample] = prices.x
            return Prices(prices.duals, x, prices.short)
        taken, settled = np.split(prices.x, np.cumsum(list(map(len, samples)))), []
        for c, some in enumerate(active):
            if len(some) > quota:
                keep = max(len(some) // SHRINK, quota)
                first = int(np.clip(taken[c].sum() - keep / 2, 0, len(some) - keep))
                loss = prices.charge(task.families, people[some]) - value[some]
                order = np.argpartition(loss, [first, first + keep - 1])
                settled.append(some[order[:first]])
                active[c] = some[np.sort(order[first : first + keep])]
        x[np.concatenate(settled)] = 1
        given.append(Pick(people[np.concatenate(settled)]))


def _solve(task: Task, columns: Columns, value: Floats) -> Prices:
    program = formulate(task.families, columns)
    model = program.model
    model.breach = pyo.VarList(domain=pyo.NonNegativeReals)
    for rows, constraints in program.constraints.items():
        for constraint in constraints.values():
            lower, body, upper = constraint.to_bounded_expression(True)
            if rows.size > FEW and (lower or 0) <= 0 <= (upper or 0):
                continue  # selecting nobody meets it
            unit = max(map(abs, generate_standard_repn(body).linear_coefs), default=1)
            sides = [side for side, end in ((unit, lower), (-unit, upper)) if end is not None]
            constraint.set_value(
                (lower, body + linear((s, model.breach.add()) for s in sides), upper)
            )
    breaches = list(model.breach.values())
    model.gain.expr = linear([*zip(value.tolist(), program.x), *((-PENALTY, b) for b in breaches)])
    # Among many short rows a vertex leaves thousands at a net value of zero; the centre does not.
    central: dict[str, Any] = (
        {"solver": "ipm", "run_crossover": "off", "ipm_iteration_limit": 60}
        if len(model.rule) > FEW
        else {}
    )
    outcome = highs.maximize(model, [*program.x, *breaches], task.watch, relax=None, **central)
    assert outcome is not None
    duals = {}
    for rows, constraints in program.constraints.items():
        dual = np.zeros(rows.size)
        dual[list(constraints)] = [outcome.duals[id(c)] for c in constraints.values()]
        lower, upper = rows.bounds
        duals[rows] = np.where(np.isfinite(np.where(dual > 0, upper, lower)), dual, 0)
    x, breach = np.split(outcome.values, [len(value)])
    return Prices(duals, x, bool(breach.sum() > 1e-6))
