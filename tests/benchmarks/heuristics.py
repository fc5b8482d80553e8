"""A switch for each part of the solver that bears only on speed.

Names are paths below `fairopt.solving`, under which the caller knows the function or the constant.
"""

import math
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from typing import NamedTuple
from unittest.mock import patch

from fairopt.solving.highs.call import maximize


class Heuristic(NamedTuple):
    sign: str  # a function that is called only when the heuristic acts
    off: dict  # the replacements that switch it off


def returns(value):
    return lambda *_: value


def with_the_pump(*arguments, **options):
    return maximize(*arguments, **options | {"pump": True})


def skipped(function, instead=None):
    return Heuristic(function, {function: returns(instead)})


HEURISTICS = {
    "The counting reduction": Heuristic(
        "levels.search.solve_by_counts",
        {
            "levels.search.suits_counting": returns(False),
            "reduction.weighted.suits_counting": returns(False),
        },
    ),
    "Counting first, where no sum binds": Heuristic(
        "reduction.weighted.solve_by_counts", {"reduction.weighted.suits_counting": returns(False)}
    ),
    "The guess of counts": Heuristic(
        "reduction.counting.guess_counts",
        {"reduction.counting.guess_counts": lambda _, cells: cells.sizes // 2},
    ),
    "Sampled prices": Heuristic(
        "reduction.prices._Sampler._doubts", {"reduction.prices.tuning.WHOLE_LP": math.inf}
    ),
    "Whole counts in the core's bound": Heuristic(
        "reduction.core.CountsKept", {"reduction.core.CoreSearch._keep_counts": returns(False)}
    ),
    "Giving up on a core": Heuristic(
        "levels.search.LooseCounts.__init__",
        {"reduction.core.CoreSearch._should_give_up": returns(False)},
    ),
    "Knapsacks and patterns": Heuristic(
        "reduction.knapsacks.KnapsacksKept.repriced",
        {
            "reduction.core.keep_knapsacks": returns(None),
            "reduction.weighted.keep_knapsacks": returns(None),
        },
    ),
    "Repricing the knapsacks": Heuristic(
        "reduction.knapsacks.KnapsacksKept.repriced",
        {"reduction.knapsacks.KnapsacksKept.repriced": lambda bound: bound},
    ),
    "Fixed levels, for an incumbent": skipped("levels.search.LevelSearch._try_fixed_levels"),
    "The lattice": skipped("levels.envelope._lattice", instead=()),
    "Leximin's runs": Heuristic(
        "reduction.leximin.Narrowing.run", {"reduction.leximin.tuning.LEXIMIN_CORE": math.inf}
    ),
    "Leximin's probe": skipped("reduction.leximin.Narrowing._probe"),
    "Whole counts in leximin's bound": Heuristic(
        "reduction.leximin.CountsKept",
        {"reduction.leximin.Narrowing._squeezed_in_whole_people": lambda n, sub: n._squeezed(sub)},
    ),
    "The escape from the pump": Heuristic(
        "highs.call.add_escape", {"highs.call.maximize": with_the_pump}
    ),
    "Obvious columns": Heuristic(
        "exact.refinement.fix_obvious",
        {"exact.refinement.fix_obvious": lambda model, _: any_solution(model)},
    ),
}


def any_solution(model):
    found = model.maximize(0 * model.lower)
    return found and found.values


@contextmanager
def replaced(replacements):
    with ExitStack() as stack:
        for path, replacement in replacements.items():
            stack.enter_context(patch(f"fairopt.solving.{path}", replacement))
        yield


def without(name):
    return replaced(HEURISTICS[name].off)


@contextmanager
def watched():
    """A set that gains the name of each heuristic as it acts."""
    acted, by_sign = set(), defaultdict(list)
    for name, heuristic in HEURISTICS.items():
        by_sign[heuristic.sign].append(name)

    def noting(sign):
        function = resolve_name(f"fairopt.solving.{sign}")

        def run(*arguments, **options):
            acted.update(by_sign[sign])
            return function(*arguments, **options)

        return run

    with replaced({sign: noting(sign) for sign in by_sign}):
        yield acted
