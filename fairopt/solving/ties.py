"""Whom an equally good selection treats differently.

Swaps of equals find most of them. For the rest, the program is solved again with tickets that
favour a new outcome for anyone not yet found, until the answer has none.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats, Ints, Mask, crossed, straddling
from fairopt.maths.objective import Linear, Objective
from fairopt.problem.program import BinaryProgram
from fairopt.problem.result import Ties
from fairopt.rules.tally import Pick, cells
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize
from fairopt.solving.presolve import presolve
from fairopt.solving.subproblem import Solution

TOKEN = 1e-9  # a ticket so small that those of everyone together weigh less than 1


@dataclass(frozen=True, eq=False)
class Contrary:
    """Tickets under which `selection` wins only if nobody but the `known` can fare otherwise."""

    selection: Mask
    known: Mask

    def __call__(self, choices: Ints) -> Floats:
        keep = np.where(self.selection[choices], -1.0, 1.0)
        return keep * np.where(self.known[choices], TOKEN, -1)


def find_ties(program: BinaryProgram, solution: Solution, seconds: float) -> Ties:
    """Invariant: an equally good selection gives each of the `known` the other outcome."""
    objective, selection = program.objective, solution.selection
    equals = _split_classes(objective, selection, presolve(program.rows, len(selection)).free)
    known = _by_swaps(program, selection, equals, np.zeros(len(selection), bool))
    complete = solution.unique
    # Sums of unrelated differentials do not coincide, so there a costly search would be in vain.
    likely = len(equals) or isinstance(objective, Linear) or not objective.sign.all()
    limits = Limits(seconds) if solution.exact else Limits(seconds, tuning.TIE_WORK)
    with suppress(StoppedError):
        while not complete and (solution.exact or likely):
            status, other = optimize(
                replace(program, tickets=Contrary(selection, known)), limits, 0
            )
            if other is None or objective.compare(other.selection, selection):
                break
            moved = other.selection != selection
            complete = status == "optimal" and not (moved & ~known).any()
            known = _by_swaps(program, other.selection, equals, known | moved)
            if status != "optimal":
                break
    return Ties(np.flatnonzero(known), complete)


def _split_classes(objective: Objective, selection: Mask, choices: Ints) -> Ints:
    """Those of `choices` that have the value of one with the other outcome."""
    key, inside = objective.key[choices], selection[choices]
    low = key[inside].min(initial=np.inf) - objective.noise
    high = key[~inside].max(initial=-np.inf) + objective.noise
    choices = choices[(low <= key) & (key <= high)]
    return choices[straddling(objective.classes(choices), selection[choices])]


def _by_swaps(program: BinaryProgram, selection: Mask, choices: Ints, known: Mask) -> Mask:
    """The `known`, and those of `choices` that can trade places with an equal, within the rules."""
    if known[choices].all():
        return known
    known, choices = known.copy(), program.ranking.order(choices)
    classes = program.objective.classes(choices)
    twins = crossed(classes, cells(program.tallies, choices))
    known[choices[straddling(twins, selection[choices])]] = True
    pick = Pick(np.flatnonzero(selection))
    for partner in _partners(program, selection, choices, classes):
        trying = ~known[choices] & (partner >= 0)
        one, other = choices[trying], partner[trying]
        leaving, entering = np.where(selection[one], [one, other], [other, one])
        for rule in program.rules:
            if len(leaving):
                allowed = rule.allows(pick, leaving, entering)
                leaving, entering = leaving[allowed], entering[allowed]
        known[leaving] = known[entering] = True
    return known


def _partners(
    program: BinaryProgram, selection: Mask, choices: Ints, classes: Ints
) -> Iterator[Ints]:
    """For each of `choices`, a promising equal with the other outcome (or −1), in several ways.

    The partner is the one that uses the most of a resource, or the least, among those that count in
    the same groups, or else among all equals.
    """
    every = [tally for tally in program.tallies if tally.member is None]
    groups = cells([tally for tally in every if tally.counts and tally.coarse], choices)
    uses = [tally.weights(choices) for tally in every if not tally.counts]
    for kind in (crossed(classes, groups), classes):
        side = 2 * kind + selection[choices]
        for use in [np.arange(len(choices)), *uses]:
            order = np.argsort(use, kind="stable")
            for ranking in (order, order[::-1]):
                sides, first = np.unique(side[ranking], return_index=True)
                leader = np.full(2 * kind.max() + 2, -1)
                leader[sides] = choices[ranking[first]]
                yield leader[side ^ 1]
