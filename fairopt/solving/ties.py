"""Whom an equally good selection gives another outcome: a place, none, or another offer.

Swaps of equals find most of them. For the rest, the program is solved again with tickets that
favour a new outcome for anyone not yet found, until the answer has none. That takes the exact
optimum. Where there is a gap, `find_more_ties` can go on with ordinary solves.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Floats, Ints, Mask, Numbers, crossed, marking, straddling
from fairopt.maths.objective import Linear
from fairopt.maths.ranking import Tickets
from fairopt.problem.program import BinaryProgram
from fairopt.problem.result import Ties
from fairopt.rules.custom import CustomRule
from fairopt.rules.rows import Rows
from fairopt.rules.rule import Rule
from fairopt.rules.tally import Pick, Tally, cells
from fairopt.solving.monitor import Limits
from fairopt.solving.optimize import optimize
from fairopt.solving.presolve import presolve
from fairopt.solving.subproblem import Solution

TOKEN = 1e-9  # a ticket so small that those of everyone together weigh less than 1
NUDGE = 1e-6  # the share of such a ticket that comes from the person's own


@dataclass(frozen=True, eq=False)
class Contrary:
    """Tickets under which the `selection` wins only if none but the `known` can fare otherwise."""

    owners: Choices
    selection: Mask
    known: Mask
    own: Tickets  # the program's, which part equal ones, so that row order never does

    def __call__(self, choices: Ints) -> Floats:
        # Low tickets win. Taking a new choice earns 1, and keeping one costs 1; for the known, a
        # token pulls the other way.
        to_change = np.where(self.selection[choices], 1.0, -1.0) * (1 + NUDGE * self.own(choices))
        return np.where(self.known[self.owners.person[choices]], -TOKEN * to_change, to_change)


def find_ties(program: BinaryProgram, solution: Solution, seconds: float) -> Ties:
    """Invariant: an equally good selection gives each of the `known` another outcome."""
    objective, owners, selection = program.objective, program.choices, solution.selection
    free = presolve(program.rows, owners).free
    split = _split_classes(program, selection, free)
    known = _by_swaps(program, selection, free, _by_exchanges(program, selection, split))
    # Sums of unrelated differentials do not coincide, so there a costly search would be in vain.
    likely = isinstance(objective, Linear) or not objective.sign.all()
    searching = solution.exact or likely or len(split)
    limits = Limits(seconds) if solution.exact else Limits(seconds, tuning.TIE_WORK)
    complete = solution.unique
    with suppress(StoppedError):
        while searching and not complete:
            contrary = replace(program, tickets=Contrary(owners, selection, known, program.tickets))
            status, other = optimize(contrary, limits, gap=0)
            if other is None or objective.compare(other.selection, selection):
                break
            moved, searching = owners.selected(other.selection != selection), status == "optimal"
            complete = searching and not (moved & ~known).any()
            known = _by_swaps(program, other.selection, free, known | moved)
    return Ties(np.flatnonzero(known), complete)


def find_more_ties(program: BinaryProgram, selection: Mask, ties: Ties) -> Ties:
    """Ask for the best selection in which some of those not yet found have another outcome.

    It asks for ever more of them while that is as good, and ends when not even one can change.
    """
    objective, owners, limits = program.objective, program.choices, Limits(work=tuning.REASON_WORK)
    free = presolve(program.rows, owners).free
    known, wanted = marking(ties.people, owners.people), 1
    while True:
        rules = *program.rules, _changing(owners, selection, ~known, wanted)
        status, other = optimize(replace(program, rules=rules), limits)
        if status == "interrupted":
            raise KeyboardInterrupt
        order = objective.compare(other.selection, selection) if other else -1
        if other and order == 0:
            new = owners.selected(other.selection != selection) & ~known
            known, wanted = (
                _by_swaps(program, other.selection, free, known | new),
                2 * int(new.sum()),
            )
        elif order > 0 or status not in ("optimal", "infeasible"):
            return Ties(np.flatnonzero(known), False)
        elif wanted > 1:
            wanted = max(wanted // 8, 1)
        else:  # within its gap, the best such selection might still be as good
            doubt = (
                other
                and other.gap
                and not objective.share_lost(selection, other.selection) > other.gap
            )
            return Ties(np.flatnonzero(known), not doubt)


def _changing(owners: Choices, selection: Mask, among: Mask, people: int) -> Rule:
    """That at least so many of some people lose their choice, or get one where they had none."""
    selected = owners.selected(selection)
    weights = owners.spread(among) * (1.0 * owners.spread(~selected) - selection)
    change = Tally.total(len(owners), Numbers(weights))
    least = int(people - np.count_nonzero(among & selected))
    return CustomRule("a change", (), Rows("a change", [(1, change)], least))


def _split_classes(program: BinaryProgram, selection: Mask, choices: Ints) -> Ints:
    """The choices that have an equal on the other side of the selection."""
    objective = program.objective
    key, inside = objective.key[choices], selection[choices]
    low = key[inside].min(initial=np.inf) - objective.noise
    high = key[~inside].max(initial=-np.inf) + objective.noise
    choices = choices[(low <= key) & (key <= high)]
    return choices[straddling(objective.classes(choices), selection[choices])]


def _by_exchanges(program: BinaryProgram, selection: Mask, split: Ints) -> Mask:
    """The selected who can exchange offers with each other, unseen by welfare or by any rule."""
    owners, person = program.choices, program.choices.person[split]
    if not owners.several or not len(split):
        return np.zeros(owners.people, bool)
    twin = crossed(program.objective.classes(split), cells(program.tallies, split))
    held, taken, kinds = np.full(owners.people, -1), selection[split], int(twin.max()) + 1
    held[person[taken]] = twin[taken]
    able = ~taken & (held[person] >= 0)
    gives, takes = held[person[able]], twin[able].astype(np.int64)
    matched = np.isin(gives * kinds + takes, takes * kinds + gives)
    return marking(person[able][matched], owners.people)


def _by_swaps(program: BinaryProgram, selection: Mask, free: Ints, known: Mask) -> Mask:
    """The `known` people, and those who can trade places with an equal, within the rules."""
    owners, person = program.choices, program.choices.person
    swapping = selection | ~owners.spread(owners.selected(selection))
    choices = _split_classes(program, selection, free[swapping[free]])
    if known[person[choices]].all():
        return known
    known, choices = known.copy(), program.ranking.order(choices)
    classes = program.objective.classes(choices)
    twins = crossed(classes, cells(program.tallies, choices))
    known[person[choices[straddling(twins, selection[choices])]]] = True
    pick = Pick(np.flatnonzero(selection))
    for partner in _partners(program, selection, choices, classes):
        trying = ~known[person[choices]] & (partner >= 0)
        one, other = choices[trying], partner[trying]
        leaving, entering = np.where(selection[one], [one, other], [other, one])
        for rule in program.rules:
            if len(leaving):
                allowed = rule.allows(pick, leaving, entering)
                leaving, entering = leaving[allowed], entering[allowed]
        known[person[leaving]] = known[person[entering]] = True
    return known


def _partners(
    program: BinaryProgram, selection: Mask, choices: Ints, classes: Ints
) -> Iterator[Ints]:
    """For each of `choices`, a promising equal with the other outcome (or −1), in several ways.

    The partner is the one that uses the most of a resource, or the least, among those that count in
    the same groups, or else among all equals.
    """
    every = [tally for tally in program.tallies if tally.member is None]
    groups = cells([tally for tally in every if tally.only_counts and tally.coarse], choices)
    uses = [tally.weights(choices) for tally in every if not tally.only_counts]
    for kind in (crossed(classes, groups), classes):
        side = 2 * kind + selection[choices]
        for use in [np.arange(len(choices)), *uses]:
            order = np.argsort(use, kind="stable")
            for ranking in (order, order[::-1]):
                sides, first = np.unique(side[ranking], return_index=True)
                leader = np.full(2 * kind.max() + 2, -1)
                leader[sides] = choices[ranking[first]]
                yield leader[side ^ 1]
