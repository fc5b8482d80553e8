"""A lottery is held to the standard of a list."""

import math
from dataclasses import replace

import numpy as np

import fairopt
from fairopt.errors import OutOfTime
from fairopt.solving.chances.generation import Mixture
from generated.case import problem_of
from generated.files import has_python
from generated.invariance import shuffled
from generated.saved import as_saved, assert_verified, damaged, verdict_on

SECONDS = 1


def _lottery(case):
    """None where `a_leximin_lottery_is_found` fails."""
    try:
        return fairopt.lottery(case.problem, time_limit=SECONDS) if case.proven else None
    except (fairopt.StoppedError, RecursionError) as error:
        if isinstance(error, OutOfTime) or case.problem.alpha < math.inf:
            raise
    return None


def a_leximin_lottery_is_found(case):
    plain = case.problem.without(*case.problem.side_rules)
    fairopt.lottery(plain.replace(alpha=math.inf), time_limit=SECONDS)


def an_honest_lottery_verifies(case):
    """With its rows in another order too; and each of its draws meets the rules."""
    if not (found := _lottery(case)):
        return
    for seed in range(5):
        assert case.reference.allows(case.chosen(drawn := found.draw(seed)))
    if found.status == "optimal":
        other = case.problem if has_python(case.instance) else problem_of(shuffled(case))
        assert_verified(other, saved := as_saved(case.one_of(found, drawn)))
        verdict_on(case.problem, damaged(case, saved))
        case.note("lottery")


def a_chosen_lottery_never_verifies(case):
    """It is partly or wholly the best list without someone who had a good chance."""
    if not (found := _lottery(case)) or found.status != "optimal":
        return
    problem, chances = case.problem, found.chances.drop(list(case.problem.include))
    if not len(likely := chances.index[chances > 0.5]):
        return
    victim = case.one_of(*likely.tolist())
    try:
        rigged = fairopt.solve(problem.replace(exclude=[*problem.exclude, victim]), time_limit=1)
    except fairopt.InfeasibleError:
        return
    share, (lists, weights) = case.one_of(1, 0.2), found.mixture
    mixture = Mixture([*lists, rigged.pick.choices], np.append((1 - share) * weights, share))
    forged = replace(found, mixture=mixture.without_unused())
    if abs(forged.chances - found.chances).max() > 0.02:  # or its equals shared the loss
        covers = {"status": "stopped", "gap": "inf"}, {"versions": {}}, {"format": 2}, {"gap": 0}
        edits = {k: v for cover in covers if case.one_of(0, 1) for k, v in cover.items()}
        assert verdict_on(problem, as_saved(forged, **edits)) != "verified", edits
        case.note("forged lottery")


def equally_good_lists_share_a_lottery(case):
    """At alpha 0, the tied all have a chance."""
    if case.proven and case.problem.alpha == 0:
        chances = fairopt.lottery(case.problem, time_limit=SECONDS).chances
        assert chances[case.answer.ties.index].between(0, 1, "neither").all()
