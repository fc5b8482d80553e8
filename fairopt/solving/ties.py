"""Whom an equally good selection treats differently."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairopt.maths.merit import Merit
from fairopt.maths.numbers import Floats, Ints, Mask, renumber
from fairopt.problem.problem import Problem
from fairopt.problem.result import straddling
from fairopt.problem.rows import Pick, cells

TOKEN = 1e-9  # a ticket so small that those of everyone together weigh less than 1


@dataclass(frozen=True, eq=False)
class Contrary:
    """Tickets under which `selection` wins only if nobody but the `known` can fare otherwise."""

    selection: Mask
    known: Mask

    def __call__(self, people: Ints) -> Floats:
        keep = np.where(self.selection[people], -1.0, 1.0)
        return keep * np.where(self.known[people], TOKEN, -1)


def split_classes(merit: Merit, selection: Mask, people: Ints) -> Ints:
    """Those of `people` who have the merit of someone with the other outcome."""
    key, inside = merit.key[people], selection[people]
    low = key[inside].min(initial=np.inf) - merit.noise
    high = key[~inside].max(initial=-np.inf) + merit.noise
    people = people[(low <= key) & (key <= high)]
    return people[straddling(merit.classes(people), selection[people])]


def by_swaps(problem: Problem, selection: Mask, people: Ints, known: Mask | None = None) -> Mask:
    """The `known`, and those of `people` who can trade places with an equal, within the rules."""
    known = np.zeros(len(selection), bool) if known is None else known.copy()
    if known[people].all():
        return known
    people = problem.merit.order(people)
    classes, families = problem.merit.classes(people), problem.rows()
    twins = _crossed(classes, cells(families, people))
    known[people[straddling(twins, selection[people])]] = True
    pick = Pick(np.flatnonzero(selection))
    for partner in _partners(problem, selection, people, classes):
        trying = ~known[people] & (partner >= 0)
        one, other = people[trying], partner[trying]
        leaving, entering = np.where(selection[one], [one, other], [other, one])
        for rule in problem.rules if len(one) else ():
            allowed = rule.allows(pick, leaving, entering)
            leaving, entering = leaving[allowed], entering[allowed]
        known[leaving] = known[entering] = True
    return known


def _partners(problem: Problem, selection: Mask, people: Ints, classes: Ints) -> Iterator[Ints]:
    """For each of `people`, a promising equal with the other outcome (or −1), in several ways.

    The partner is the one who uses the most of a resource, or the least, among those who count in
    the same groups, or else among all equals.
    """
    families = problem.rows()
    counting = [rows for rows in families if rows.counts and rows.terms[0][1].coarse]
    tallies = dict.fromkeys(t for rows in families for _, t in rows.terms if t.member is None)
    uses = [tally.weights(people) for tally in tallies if not tally.counts]
    for kind in (_crossed(classes, cells(counting, people)), classes):
        side = 2 * kind + selection[people]
        for use in [np.arange(len(people)), *uses]:
            order = np.argsort(use, kind="stable")
            for ranking in (order, order[::-1]):
                sides, first = np.unique(side[ranking], return_index=True)
                leader = np.full(2 * kind.max() + 2, -1)
                leader[sides] = people[ranking[first]]
                yield leader[side ^ 1]


def _crossed(one: Ints, other: Ints) -> Ints:
    return renumber(one * (other.max(initial=0) + 1) + other)[1]


def twins_in_order(problem: Problem, selection: Mask) -> bool:
    """Whether nobody is passed over for a lower-ranked person whom no rule tells apart."""
    people = problem.merit.order(problem.free)
    kind = cells(problem.rows(), people)
    by_kind = np.argsort(kind, kind="stable")
    selected = selection[people[by_kind]]
    return not ((selected[1:] > selected[:-1]) & (np.diff(kind[by_kind]) == 0)).any()
