"""Who can stand in for whom in a lottery.

Choices of one cell are alike to every rule. People of one kind are also alike to welfare.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairopt import tuning
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import Floats, Ints, Mask, Numbers, crossed, renumber
from fairopt.problem.problem import Problem
from fairopt.problem.program import BinaryProgram
from fairopt.rules.rows import Rows
from fairopt.rules.tally import Tally, cells


@dataclass(frozen=True, eq=False)
class Kinds:
    """Person i is of the kind `of[i]`, and choice j has the `cell[j]` and the `offer[j]`."""

    choices: Choices
    of: Ints
    cell: Ints
    offer: Ints

    @classmethod
    def of_problem(cls, problem: Problem, program: BinaryProgram | None = None) -> Kinds:
        """Under its own rules, or under those of another `program` over the same choices."""
        program, offers = program or problem.program, problem.roster.offers
        benefit, base = _what_welfare_sees(problem)
        offer = pd.factorize(offers.codes)[0] if offers else np.zeros(len(benefit), np.intp)
        tallies = program.tallies if problem.table.before_format_3 else _what_rules_see(program)
        cell = pd.factorize(crossed(cells(tallies, np.arange(len(benefit))), offer))[0]
        code = crossed(crossed(cell, pd.factorize(benefit)[0]), pd.factorize(base)[0])
        return cls(problem.choices, pd.factorize(_by_person(code, problem.choices))[0], cell, offer)

    def in_order(self, order: Ints, choices: Choices) -> Kinds:
        """For other `choices`, of which the k-th is the `order[k]`-th of these."""
        people = self.choices.person[order[choices.first]]
        return Kinds(choices, self.of[people], self.cell[order], self.offer[order])

    @cached_property
    def twin(self) -> Ints:
        """A number a choice, shared by the same offer to people of one kind."""
        return crossed(self.choices.spread(self.of), self.offer)

    def shuffled(self, chances: Floats) -> Floats:
        """Each choice's chance, once the outcomes within each kind are shuffled."""
        return (np.bincount(self.twin, chances) / np.bincount(self.twin))[self.twin]


def _what_welfare_sees(problem: Problem) -> tuple[Floats, Floats]:
    """A base counts for nothing at alpha 0, or if no choice would change it."""
    utilities: Utilities = problem.utilities
    if problem.table.before_format_3:
        return utilities.benefit, utilities.base
    changes = problem.choices.spread(problem.choices.selected(utilities.benefit != 0))
    return utilities.benefit + 0.0, np.where(changes & (problem.alpha > 0), utilities.base, 0)


def _by_person(code: Ints, choices: Choices) -> Ints:
    """People are alike if all their choices are."""
    if not choices.several:
        return code
    order, counts = np.lexsort((code, choices.person)), np.bincount(choices.person)
    table = np.full((len(counts), counts.max()), -1)
    table[np.arange(counts.max()) < counts[:, None]] = code[order]
    return np.unique(table, axis=0, return_inverse=True)[1].ravel()


def _what_rules_see(program: BinaryProgram) -> list[Tally]:
    """Their tallies, without the sums that no list can take past a bound."""
    seen = [tally for band in program.bands for tally in band.tallies]
    for rows in (rows for rule in program.rules for rows in rule.rows):
        binding = can_bind(rows, program)
        seen += [tally if binding.all() else _only(tally, binding) for _, tally in rows.terms]
    return seen


def can_bind(rows: Rows, program: BinaryProgram) -> Mask:
    """False for rows that every list meets, such as that of a household of one."""
    (coefficient, tally), *others = rows.terms
    if others or coefficient != 1 or rows.link or rows.component == "places":
        return np.ones(rows.size, bool)
    entry, choice = tally.entries(np.arange(len(program.choices)))
    part, weight = tally.part[entry].astype(np.intp), tally.weights(entry)
    places = min(r.bounds[1][0] for r in program.rows if r.component == "places")

    def most(weight: Floats) -> Floats:
        """Nobody gets two choices, and no list has more than `places`."""
        row, best = part, weight.clip(0)
        if program.choices.several:
            pairs, pair = renumber(program.choices.person[choice] * rows.size + part)
            row, best = pairs % rows.size, np.zeros(len(pairs))
            np.maximum.at(best, pair, weight)
        largest = np.zeros(rows.size)
        np.maximum.at(largest, row, best)
        total = np.minimum(np.bincount(row, best, rows.size), places * largest)
        return total if rows.integral else total * (1 + tuning.BLUR)

    lower, upper = rows.bounds
    return (most(weight) > upper) | (-most(-weight) < lower)


def _only(tally: Tally, kept: Mask) -> Tally:
    """The same for some of its sums, and blind to the rest."""
    inside, weight = kept[tally.part], tally.weight
    if tally.member is None:
        part = np.where(inside, tally.part, np.intp(tally.size))
        return Tally(part, tally.size + 1, weight and weight.only(inside))
    if weight:
        weight = Numbers(
            weight.values[inside], None if weight.typed is None else weight.typed[inside]
        )
    return replace(tally, part=tally.part[inside], weight=weight, member=tally.member[inside])
