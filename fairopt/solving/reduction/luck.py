"""The lottery among equally good selections, where the optimum is known only to within a gap."""

import numpy as np

from fairopt.maths.numbers import Floats, Ints, Mask, renumber, straddling
from fairopt.solving.exact.model import ExactModel
from fairopt.solving.exact.refinement import Refinement
from fairopt.solving.subproblem import Subproblem


def luckiest(sub: Subproblem, model: ExactModel, x: Floats) -> Mask:
    """A selection with the gain of `x`, and as low a sum of tickets as a short search finds."""
    refinement = Refinement(model, sub.ranking)
    refinement.hold(refinement.terms.live, x)
    settled = refinement.draw(briefly=True)
    assert settled is not None
    return model.selection(settled.x)


def best_of_twins(sub: Subproblem, choices: Ints, selection: Mask) -> Mask:
    """Among `choices` (best first) that no rule tells apart, give the places to the best."""
    inside = np.flatnonzero(selection[choices])
    first_out = np.argmin(selection[choices])
    choices = choices[first_out : inside.max(initial=0) + 1]
    kind = sub.program.twins(choices)
    twins = straddling(kind, selection[choices])
    choices, kind = choices[twins], renumber(kind[twins])[1]
    sizes, places = np.bincount(kind), np.bincount(kind, selection[choices])
    standing = np.arange(len(choices)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    fair = selection.copy()
    fair[choices[np.argsort(kind, kind="stable")]] = standing < np.repeat(places, sizes)
    return fair
