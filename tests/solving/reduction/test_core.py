"""What one search of a core hands to the next."""

from support import dp, people

from fairopt import Limit, Problem
from fairopt.solving.highs import call
from fairopt.solving.optimize import optimize


def test_each_wider_core_starts_from_the_best_list_so_far(monkeypatch):
    searches, maximize = [], call.maximize

    def recorded(*arguments, **options):
        outcome = maximize(*arguments, **options)
        searches.append((bool(options.get("start")), outcome is not None))
        return outcome

    monkeypatch.setattr(call, "maximize", recorded)
    keys = {"group": "group", "parity": dp(0.02), "constraints": Limit(sum="cost", max=90_000)}
    optimize(Problem(people(500), select=125, alpha=0.7, **keys).program, ties=False)
    started, found = zip(*searches)
    later = started[found.index(True) + 1 :]
    assert later and all(later)
