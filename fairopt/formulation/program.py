"""The one formulation, for the whole problem and for any reduction of it.

    maximize    Σ Δᵢ·xᵢ                                    gain
    subject to  count_g = Σ_{i in g} xᵢ                    counting
                lower ≤ Σ counts and weighted sums ≤ upper rule      (the first is Σ xᵢ = m)
                xᵢ ∈ {0, 1}                                x

A reduction starts from a given selection. Then xᵢ is the change from it, and one column may stand
for several people.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from fairopt.maths.numbers import Floats, Ints
from fairopt.problem.rows import Pick, Rows, Tally, Unknowns

Sum = list[tuple[float, Any]]


class Columns(NamedTuple):
    """Column j adds between `lower[j]` and `upper[j]` people like `person[j]` to `given`."""

    person: Ints
    lower: Floats
    upper: Floats
    given: tuple[Pick, ...] = ()

    @classmethod
    def one_each(cls, people: Ints, *given: Pick) -> "Columns":
        return cls(people, np.zeros(len(people)), np.ones(len(people)), given)


def linear(terms: Iterable[tuple[float, Any]]) -> Any:
    """Σ coefficient · variable."""
    return LinearExpression([MonomialTermExpression(term) for term in terms if term[0]])


@dataclass
class Program:
    """A Pyomo model with its variables and constraints in the order of the columns and rows."""

    model: Any
    x: list[Any]
    unknowns: dict[Unknowns, list[Any]]
    constraints: dict[Rows, dict[int, Any]]


def formulate(families: Sequence[Rows], columns: Columns, labels: Sequence[Any] = ()) -> Program:
    """State the rows over the columns. The caller sets the differentials in `model.gain`."""
    model = pyo.ConcreteModel("alpha-fair selection")
    model.candidates = pyo.Set(initialize=labels or range(len(columns.person)), dimen=None, doc="i")
    model.x = pyo.Var(model.candidates, domain=pyo.Binary, doc="xᵢ: 1 if i is selected")
    model.count = pyo.VarList(domain=pyo.Integers, doc="how many of a group are selected")
    model.level = pyo.VarList(doc="L: where a band of parity lies, in people")
    model.gain = pyo.Objective(expr=0, sense=pyo.maximize, doc="Σ Δᵢ·xᵢ")
    model.counting = pyo.ConstraintList(doc="count = Σ xᵢ over the group")
    model.rule = pyo.Constraint(pyo.Any, doc="the places, parity and resources, by name")

    program = Program(model, list(model.x.values()), {}, {})
    for j in np.flatnonzero((columns.lower != 0) | (columns.upper != 1)).tolist():
        program.x[j].domain = pyo.Integers
        program.x[j].bounds = float(columns.lower[j]), float(columns.upper[j])
    tallies = dict.fromkeys(tally for rows in families for _, tally in rows.terms)
    sums = {tally: _tally(program, tally, columns) for tally in tallies}
    for rows in families:
        program.constraints[rows] = _constrain(program, rows, sums, columns.given)
    return program


def _sums(tally: Tally, members: Ints, variables: list[Any]) -> dict[int, Sum]:
    entry, position = tally.entries(members)
    sums: dict[int, Sum] = {}
    entries = tally.part[entry].tolist(), tally.weights(entry).tolist(), position.tolist()
    for part, weight, j in zip(*entries):
        if weight:
            sums.setdefault(part, []).append((weight, variables[j]))
    return sums


def _tally(program: Program, tally: Tally, columns: Columns) -> dict[int, Sum]:
    """Each sum of a tally: over the people themselves, or as an integer count to branch on."""
    sums = _sums(tally, columns.person, program.x)
    if tally.counts and tally.coarse:
        entry = columns.person
        ends = tally.weights(entry) * [columns.lower, columns.upper]
        least, most = (np.bincount(tally.part[entry], end, tally.size) for end in np.sort(ends, 0))
        for part in sorted(sums):
            count = program.model.count.add()
            count.bounds = float(least[part]), float(most[part])
            program.model.counting.add(linear([*sums[part], (-1, count)]) == 0)
            sums[part] = [(1, count)]
    return sums


def _unknowns(program: Program, unknowns: Unknowns) -> list[Any]:
    if unknowns not in program.unknowns:
        variables = program.unknowns[unknowns] = [program.model.level.add() for _ in unknowns.lower]
        for variable, *bounds, integer in zip(
            variables, unknowns.lower.tolist(), unknowns.upper.tolist(), unknowns.integer
        ):
            variable.domain, variable.bounds = pyo.Integers if integer else pyo.Reals, tuple(bounds)
    return program.unknowns[unknowns]


def _constrain(
    program: Program, rows: Rows, sums: dict[Tally, dict[int, Sum]], given: Sequence[Pick]
) -> dict[int, Any]:
    """Add the rows that the columns can affect, or that are broken whatever they do."""
    bodies: dict[int, Sum] = {}
    for coefficient, tally in rows.terms:
        factor = float(coefficient)
        for part, terms in sums[tally].items():
            for row in range(rows.size) if tally.size < rows.size else [part]:
                bodies.setdefault(row, []).extend((factor * w, v) for w, v in terms)
    if rows.link:
        unknowns = _unknowns(program, rows.link.unknowns)
        for row, terms in _sums(rows.link.tally, np.arange(len(unknowns)), unknowns).items():
            bodies.setdefault(row, []).extend(terms)
    # Rounding may only loosen a row: the exact check catches what that lets through.
    used, noise = rows.activity(*given)
    lower, upper = rows.bounds[0] - used - noise, rows.bounds[1] - used + noise
    wanted = (lower > 0) | (upper < 0)
    wanted[list(bodies)] = True
    wanted &= np.isfinite(lower) | np.isfinite(upper)
    constraints = {}
    for row in np.flatnonzero(wanted).tolist():
        index = rows.name, row
        while index in program.model.rule:  # two rules may share a name
            index = index[0] + "'", row
        relation = float(lower[row]), linear(bodies.get(row, ())), float(upper[row])
        constraints[row] = program.model.rule.add(index, relation)
    return constraints
