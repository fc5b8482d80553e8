"""State a row digit by digit, in small integers with carries, as long addition does.

A solver's tolerance can hide a cent in a budget of millions. It cannot hide one in a digit.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from fairopt import tuning
from fairopt.formulation.formulate import Formulation, linear
from fairopt.maths.numbers import Ints
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Tally


def spell_out(stated: Formulation, rows: Rows, row: int) -> None:
    """Replace one row by its exact form, in a model that has the lists `integers` and `added`."""
    stated.constraints[rows][row].deactivate()  # its nearly equal entries would mislead HiGHS
    sources = [
        (rows.sums_of(tally)[row], c, tally, stated.columns.choice, stated.x)
        for c, tally in rows.terms
    ]
    if rows.link:
        variables = stated.unknowns[rows.link.unknowns]
        sources.append((row, 1, rows.link.tally, np.arange(len(variables)), variables))
    terms = [term for source in sources for term in _exact_terms(*source)]
    used = rows.exact_activity(np.array([row]), *stated.columns.given)[0]
    for sign, bounds in zip((-1, 1), rows.exact_bounds):
        if abs(bounds[row]) != math.inf:
            numbers = [sign * n for n in (bounds[row] - used, *(w for w, _ in terms))]
            common = math.lcm(*(number.denominator for number in numbers))
            bound, *weights = (int(number * common) for number in numbers)
            _at_most(stated.model, weights, [variable for _, variable in terms], bound)


def _exact_terms(
    part: int, coefficient: Fraction | int, tally: Tally, members: Ints, variables: list[Any]
) -> list[tuple[Fraction, Any]]:
    entry, position = tally.entries(members)
    inside = tally.part[entry] == part
    weights = zip(tally.exact_weights(entry[inside]), position[inside])
    return [(coefficient * Fraction(weight), variables[j]) for weight, j in weights if weight]


def _at_most(model: Any, weights: list[int], variables: list[Any], bound: int) -> None:
    """Σ weights · variables ≤ bound: each row takes the last digits, and carries what is over."""
    base = tuning.DIGIT_BASE
    reach = 2 + sum(max(math.inf if b is None else abs(b) for b in v.bounds) for v in variables)
    carried: list[tuple[int, Any]] = []
    while max(map(abs, weights), default=0) > base:
        carry = model.integers.add()
        carry.bounds = -reach, reach
        digits = [(weight % base, variable) for weight, variable in zip(weights, variables)]
        model.added.add(_with_margin([*digits, *carried, (-base, carry)], bound % base))
        weights, bound, carried = [w // base for w in weights], bound // base, [(1, carry)]
    model.added.add(_with_margin([*zip(weights, variables), *carried], bound))


def _with_margin(terms: list[tuple[int, Any]], bound: int) -> tuple[None, Any, float]:
    """Σ terms ≤ bound + ½, which admits the same integers.

    Without the half, the rows' LP would be as fine as the row that they replace. They are divided
    by the base because HiGHS rounds the bound of a row of whole numbers.
    """
    base = tuning.DIGIT_BASE
    return None, linear((w / base, v) for w, v in terms), (bound + 0.5) / base
