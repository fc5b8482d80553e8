"""Find the lottery of a problem."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairopt import tuning
from fairopt.analyses.lotteries.hats import urn_of
from fairopt.analyses.lotteries.lottery import Lottery
from fairopt.analyses.lotteries.roll import Roll
from fairopt.analyses.lotteries.urn import Urn
from fairopt.analyses.next_round import Kept, next_round
from fairopt.errors import InputError
from fairopt.maths.numbers import Ints
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result, Status
from fairopt.problem.roster import as_index
from fairopt.rules.custom import CustomRule
from fairopt.solving.chances.kinds import Kinds
from fairopt.solving.chances.mixture import Mixture
from fairopt.solving.chances.search import Search
from fairopt.solving.chances.tied import among_the_tied
from fairopt.solving.monitor import Limits
from fairopt.solving.progress import ProgressOption, status_line
from fairopt.solving.solve import solve


def lottery(
    problem: Problem,
    *,
    keep: Kept | None = None,
    withdraw: Any = (),
    moves: bool = True,
    time_limit: float | None = None,
    progress: ProgressOption = None,
) -> Lottery:
    """The lottery over lists that gives the most welfare in expected utility.

    With a draw or a list to `keep`, it is the lottery over replacements for those who `withdraw`,
    as in `refill`. `time_limit` (seconds) and Ctrl-C give a valid lottery as "stopped".
    """
    if keep is None and len(as_index(withdraw)):
        raise InputError("withdraw needs keep: the draw or the list from which they withdraw")
    problem, earlier = (problem, ()) if keep is None else next_round(problem, keep, withdraw, moves)
    limits = Limits(time_limit)
    best = solve(problem, time_limit=time_limit, progress=progress)
    if best.status != "optimal":
        limits.seconds = 0  # Ctrl-C ends the whole
    ordered, choice = _in_order(roll := Roll.of(problem))
    program, first = ordered.program, best.selection[choice]
    if linear := problem.alpha == 0:
        tied = problem.mask(best.tied)[problem.choices.person[choice[ordered.choices.first]]]
        program = among_the_tied(
            program, ordered.utilities.benefit, Kinds.of_problem(ordered), first, tied
        )
        limits = replace(limits, work=tuning.EVEN_WORK)
    kinds = Kinds.of_problem(ordered, program)
    with status_line(progress) as show:
        search = Search(
            program, ordered.utilities, problem.alpha, kinds, np.flatnonzero(first), limits, show
        )
        ending = search.run()
    order = np.argsort(roll.entry[choice])
    mixture = Mixture(search.mixture.plans[:, order], search.mixture.weights)
    urn = urn_of(roll, mixture, kinds.in_order(order, roll.entries))
    chances = urn.choice_chances[choice]  # the verdict is on these, whatever the urn has rounded
    if ending == "optimal" and not search.is_optimal(chances):
        ending = "unproven"
    optimal = ending == "optimal" or linear and ending in ("work_limit", "unproven")
    status: Status = "optimal" if optimal and best.status == "optimal" else "stopped"
    # With offers, other chances may give the same expected utilities.
    most_even = ending == "optimal" and (best.ties_complete if linear else not problem.offer)
    gap = best.gap if linear else search.gap(chances)
    if optimal and math.isinf(problem.alpha):
        gap = 0.0
    return Lottery(problem, urn, status, gap, replace(best, earlier=earlier), most_even)


def _in_order(roll: Roll) -> tuple[Problem, Ints]:
    """The problem in the order of the roll, and which choice each of its choices was.

    So the lists show nothing of the rows or the ids. A rule in Python may speak of the rows by
    their positions, so there they stay where they are.
    """
    problem, roster = roll.problem, roll.problem.roster
    if any(isinstance(rule, CustomRule) for rule in problem.rules):
        return problem, np.arange(len(problem.choices))
    place = np.full(len(roster.everyone), len(problem))
    place[roster.everyone.get_indexer(problem.ids)] = roll.place
    source, rows = roster.in_order(place)
    ordered = problem.replace(candidates=source)
    return ordered, pd.Index(roster.rows).get_indexer(rows[ordered.roster.rows])


def shuffled(best: Result, roll: Roll) -> Urn:
    """One list, shuffled among those who are alike."""
    mixture = Mixture.of_lists([roll.entry[best.selection]], np.ones(1), len(roll.entries))
    return urn_of(
        roll, mixture, Kinds.of_problem(best.problem).in_order(roll.choices, roll.entries)
    )
