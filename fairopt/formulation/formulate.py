"""The one formulation, for the whole problem and for any reduction of it.

    maximize    Σ Δᵢ·xᵢ                                        gain
    subject to  Σ xᵢ = m                                       places
                L·N_g ≤ Σ_{i in g} xᵢ ≤ (L + tolerance)·N_g    parity[rule, group]
                min ≤ Σ wᵢ·xᵢ ≤ max                            limits[name]
                Σₖ xᵢₖ ≤ 1, where i has several offers k       one_offer[id]
                xᵢ ∈ {0, 1},  0 ≤ L ≤ 1                        x, level

Each rule states its own rows, beside its equation: see places.py, band.py and limit.py in
fairopt/rules/. This file writes them in Pyomo. A reduction starts from a given selection; then xⱼ
is the change from it, and one column may stand for several choices.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from fairopt.maths.numbers import Floats, Ints
from fairopt.rules.rows import Rows, Unknowns, tallies
from fairopt.rules.tally import Pick, Tally

Sum = list[tuple[float, Any]]  # coefficients with their variables
SumsByPart = dict[int, Sum]


class Columns(NamedTuple):
    """Column j adds between `lower[j]` and `upper[j]` choices like `choice[j]` to `given`."""

    choice: Ints
    lower: Floats
    upper: Floats
    given: tuple[Pick, ...] = ()

    @classmethod
    def one_each(cls, choices: Ints, *given: Pick) -> Columns:
        return cls(choices, np.zeros(len(choices)), np.ones(len(choices)), given)


@dataclass
class Formulation:
    """A Pyomo model with its variables and constraints in the order of the columns and rows."""

    model: Any
    columns: Columns
    x: list[Any]
    unknowns: dict[Unknowns, list[Any]]
    constraints: dict[Rows, dict[int, Any]]


def formulate(
    families: Sequence[Rows],
    columns: Columns,
    labels: Sequence[Any] = (),
    rewrite: Callable[[Formulation, Tally, SumsByPart], SumsByPart] | None = None,
) -> Formulation:
    """State the rows over the columns. The caller sets the values in `model.gain`.

    `rewrite` may put a variable of its own in the place of a tally's sum.
    """
    model = pyo.ConcreteModel("alpha-fair selection")
    model.candidates = pyo.Set(initialize=labels or range(len(columns.choice)), dimen=None, doc="i")
    others = np.flatnonzero((columns.lower != 0) | (columns.upper != 1)).tolist()
    domain, bounds = (pyo.Integers, (0, 1)) if others else (pyo.Binary, None)
    model.x = pyo.Var(model.candidates, domain=domain, bounds=bounds, doc="xᵢ: 1 if i is selected")
    model.level = pyo.Var(pyo.Any, dense=False, doc="L: where a parity rule's band of rates lies")
    model.gain = pyo.Objective(expr=0, sense=pyo.maximize, doc="Σ Δᵢ·xᵢ")
    model.places = pyo.Constraint(doc="Σ xᵢ = m")
    model.parity = pyo.Constraint(pyo.Any, doc="each group's rate lies in the band")
    model.limits = pyo.Constraint(pyo.Any, doc="budgets, quotas, standards and named people")
    if any(rows.component == "one_offer" for rows in families):
        model.one_offer = pyo.Constraint(pyo.Any, doc="Σₖ xᵢₖ ≤ 1")

    stated = Formulation(model, columns, list(model.x.values()), {}, {})
    for j, lower, upper in zip(
        others, columns.lower[others].tolist(), columns.upper[others].tolist()
    ):
        stated.x[j].lower, stated.x[j].upper = lower, upper
    sums = {tally: _sums(tally, columns.choice, stated.x) for tally in tallies(families)}
    if rewrite:
        sums = {tally: rewrite(stated, tally, parts) for tally, parts in sums.items()}
    for rows in families:
        stated.constraints[rows] = _constrain(stated, rows, _bodies(stated, rows, sums))
    return stated


def linear(terms: Iterable[tuple[float, Any]]) -> Any:
    """Σ coefficient · variable."""
    return LinearExpression(
        [v if w == 1 else MonomialTermExpression((w, v)) for w, v in terms if w]
    )


def _sums(tally: Tally, members: Ints, variables: list[Any]) -> SumsByPart:
    """Terms and sums come in the order of the columns, so that of the table leaves no trace."""
    entry, position = tally.entries(members)
    if tally.member is not None:
        entry, position = entry[np.argsort(position, kind="stable")], np.sort(position)
    sums: SumsByPart = {}
    entries = tally.part[entry].tolist(), tally.weights(entry).tolist(), position.tolist()
    for part, weight, j in zip(*entries):
        if weight:
            sums.setdefault(part, []).append((weight, variables[j]))
    return sums


def _bodies(stated: Formulation, rows: Rows, sums: dict[Tally, SumsByPart]) -> SumsByPart:
    """Σ coefficient · tally + unknowns, for each row that has a variable."""
    bodies: SumsByPart = {}
    for coefficient, tally in rows.terms:
        factor = float(coefficient)
        shared = rows.sums_of(tally) if tally.size < rows.size else None
        for part, terms in sums[tally].items():
            for row in [part] if shared is None else np.flatnonzero(shared == part).tolist():
                bodies.setdefault(row, []).extend((factor * w, v) for w, v in terms)
    if rows.link:
        unknowns = _declare(stated, rows.link.unknowns)
        for row, terms in _sums(rows.link.tally, np.arange(len(unknowns)), unknowns).items():
            bodies.setdefault(row, []).extend(terms)
    return bodies


def _declare(stated: Formulation, unknowns: Unknowns) -> list[Any]:
    if unknowns not in stated.unknowns:
        variables = stated.unknowns[unknowns] = []
        ends = zip(unknowns.lower.tolist(), unknowns.upper.tolist())
        for k, (bounds, integer) in enumerate(zip(ends, unknowns.integer)):
            label = [unknowns.labels[k]] if unknowns.labels else [k] * (len(unknowns.lower) > 1)
            variable = stated.model.level[_unused(stated.model.level, (unknowns.name, *label))]
            variable.domain, variable.bounds = pyo.Integers if integer else pyo.Reals, bounds
            variables.append(variable)
    return stated.unknowns[unknowns]


def _constrain(stated: Formulation, rows: Rows, bodies: SumsByPart) -> dict[int, Any]:
    """Add the rows that the columns can affect, or that are broken whatever they do."""
    lower, upper = rows.room(*stated.columns.given)
    wanted = (lower > 0) | (upper < 0)
    wanted[list(bodies)] = True
    wanted &= np.isfinite(lower) | np.isfinite(upper)
    component, constraints = getattr(stated.model, rows.component), {}
    for row in dict.fromkeys([*(r for r in bodies if wanted[r]), *np.flatnonzero(wanted).tolist()]):
        index = _unused(component, rows.index(row)) if component.is_indexed() else None
        relation = float(lower[row]), linear(bodies.get(row, ())), float(upper[row])
        constraints[row] = component.add(index, relation)
    return constraints


def _unused(component: Any, index: tuple) -> Any:
    """The index, with primes after its name if another rule or group is spelled the same."""
    while (key := index if len(index) > 1 else index[0]) in component:
        index = index[0] + "'", *index[1:]
    return key
