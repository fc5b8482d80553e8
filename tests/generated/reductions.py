"""Count how often each part of the solver runs, and make the parts for large problems run early."""

from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest.mock import patch

from fairopt import tuning

# Each part, with a function that only it calls, under the name by which its caller knows it.
REDUCTIONS = {
    "counts": "reduction.counting.guess_counts",
    "prices": "reduction.lagrangian.AllPriced.core",
    "sampled prices": "reduction.prices._Sampler._doubts",
    "counts kept": "reduction.lagrangian.CountsKept.core",
    "patterns": "reduction.knapsacks.KnapsacksKept._hull",
    "brief lottery": "reduction.core.luckiest",
    "leximin runs": "reduction.leximin.Narrowing._settle_rung",
    "levels by bounds": "levels.search.to_tighten",
    "levels by breaches": "levels.search.LevelSearch._try_fixed_levels",
    "digits of a row": "exact.model.spell_out",
    "digits of the gain": "exact.refinement.Refinement._peel",
    "obvious columns": "exact.refinement.fix_obvious",
}

# Tuning bears only on speed. With these values, a problem that can be enumerated takes the route
# of one with thousands of people.
SHRUNK = {
    "ENUMERABLE": 1,
    "CORE_SIZE": 2,
    "CORE_PER_ROW": 1,
    "CORE_FOR_COUNTS": 4,
    "CORE_FOR_LEVELS": 4,
    "LEXIMIN_CORE": 4,
    "SINGLES": 1,
    "BOUND_SINGLES": 1,
    "MANY_CELLS": 4,
    "WHOLE_LP": 8,
    "SAMPLE_SIZE": 6,
    "SAMPLE_PER_PART": 2,
    "SHORT_ROW": 3,
    "THIN_INTERVAL": 1,
    "THIN_FOR_COUNTS": 1,
    "FIRST_MOVES": 3,
}


@contextmanager
def watched(ran, shrunk):
    """While it lasts, the set `ran` gains the name of each part that runs."""

    def noting(name, function):
        def run(*arguments, **options):
            ran.add(name)
            return function(*arguments, **options)

        return run

    with ExitStack() as stack:
        for name, path in REDUCTIONS.items():
            path = f"fairopt.solving.{path}"
            stack.enter_context(patch(path, noting(name, resolve_name(path))))
        if shrunk:
            stack.enter_context(patch.multiple(tuning, **SHRUNK))
        yield
