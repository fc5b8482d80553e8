"""What is saved verifies, and no edit makes a chosen list pass."""

import copy
import json
import re
from contextlib import suppress

import fairopt
from fairopt import InfeasibleError, InputError
from generated.case import SECONDS, outcome

OUT_OF_TIME = re.compile("ran out of time|a longer time limit")
WIDE_GAP = 0.5
ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    0.5,
    1e300,
    "",
    10**400,
    "\ud800",
    "x",
    "inf",
    [],
    ["x"],
    [[]],
    {},
    {"x": {}},
)


def as_saved(result, **more):
    return json.loads(json.dumps(result.to_dict() | more))


def verdict_on(problem, saved):
    """A status, or "refused" with a message. Any other exception is a failure."""
    try:
        return fairopt.verify(problem, saved, overrides=True, time_limit=4 * SECONDS).status
    except InputError:
        return "refused"


def assert_verified(problem, saved, earlier=()):
    verification = fairopt.verify(problem, saved, earlier=earlier, time_limit=4 * SECONDS)
    assert verification.verified or OUT_OF_TIME.search(verification.verdict), verification.verdict
    assert verification.status != "wrong", verification.verdict


def an_honest_list_verifies(case):
    """With the price of parity."""
    if case.proven:
        problem, more = case.problem, {}
        if problem.parity:
            more["price_of_parity"] = fairopt.price_of_parity(problem, time_limit=SECONDS).to_dict()
        assert_verified(problem, as_saved(case.answer, **more))


def honest_results_are_never_accused(case):
    """Those of other routes may be other lists within the gap."""
    if case.proven:
        options = case.one_of({"reduce": False}, {"gap": 0.05}, {"time_limit": 0.02})
        result = fairopt.solve(case.problem, **{"time_limit": SECONDS} | options)
        assert verdict_on(case.problem, as_saved(result)) in ("verified", "unproven"), options


def a_chosen_list_never_verifies(case):
    """Its figures are all true of it, and several fields are edited at once to cover for it."""
    if not case.proven or not (rigged := _rigged(case)):
        return
    problem, honest = case.problem, as_saved(case.answer)
    # These are what the instance gives in format 1, and at a wide gap.
    allowed = [case.answer, fairopt.solve(problem, gap=WIDE_GAP, time_limit=SECONDS)]
    if problem.settings.seed is None:
        allowed.append(fairopt.solve(problem.replace(seed=0), time_limit=SECONDS))
    if outcome(rigged) in map(outcome, allowed) or any(r.status != "optimal" for r in allowed):
        return
    plain = as_saved(fairopt.audit(problem, rigged).result) | {
        key: honest[key] for key in ("status", "gap", "requested_gap")
    }
    if case.answer.exact and case.reference.enumerable and case.instance.family != "shrunk":
        assert verdict_on(problem, plain) == "wrong"
    for _ in range(4):
        forged, covers = plain, case.random.permutation(COVERS)[: case.random.integers(1, 5)]
        for cover in covers:
            forged = cover(forged, as_saved(rigged))
        assert verdict_on(problem, forged) != "verified", [cover.__name__ for cover in covers]
    case.note("forged list")


def _rigged(case):
    """The result of another seed, or of leaving out one of the winners."""
    problem, winners = case.problem, case.answer.selected.difference(list(case.problem.include))
    changes = [{"seed": int(case.random.integers(1, 99))}] * 2 * bool(len(case.answer.tied))
    if len(winners):
        changes.append({"exclude": [*problem.exclude, case.one_of(*winners.tolist())]})
    with suppress(InfeasibleError):
        return changes and fairopt.solve(
            problem.replace(**case.one_of(*changes)), time_limit=SECONDS
        )
    return None


def _stopped(saved, _):
    return saved | {"status": "stopped", "gap": "inf"}


def _ranked(saved, _):
    return saved | {"status": "ranked", "gap": None, "requested_gap": None}


def _wide_gap(saved, _):
    return saved | {"requested_gap": WIDE_GAP}


def _other_versions(saved, _):
    return saved | {"versions": saved["versions"] | {"fairopt": "0.1.0", "numpy": "2.0.0"}}


def _format_1(saved, _):
    later = "seed", "requested_gap", "rounds", "ties_complete", "applicants"
    return {key: value for key, value in saved.items() if key not in later} | {"format": 1}


def _format_2(saved, _):
    return saved | {"format": 2}


def _own_settings(saved, rigged):
    return saved | {key: rigged[key] for key in ("settings", "seed", "checks", "ties")}


def _overrides(saved, _):
    return saved | {"overrides": ["seed", "include", "exclude"]}


def _a_round_before(saved, rigged):
    """The same list as a first round, whose offers then stand."""
    before = (
        {"seed": 0, "requested_gap": 1e-6}
        | saved
        | {"withdrawn": [], "joined": [], "moves": False, "pins": {}}
    )
    kept = {"include": saved.get("offers", saved["selected"])}
    return saved | {"rounds": [before], "settings": saved["settings"] | kept}


def _an_old_refill_before(saved, rigged):
    """That first round claims format 1, in which a refill kept no record."""
    saved = _a_round_before(saved, rigged)
    old = {"format": 1, "overrides": ["include", "exclude"], "settings": saved["settings"]}
    return saved | {"rounds": [saved["rounds"][0] | old]}


COVERS = [
    *(_stopped, _ranked, _wide_gap, _other_versions, _format_1, _format_2),
    *(_own_settings, _overrides, _a_round_before, _an_old_refill_before),
]


def damage_gets_a_verdict_or_a_message(case):
    if case.proven:
        problem, result = case.problem, case.answer
        more = {}
        if problem.parity:
            more["price_of_parity"] = fairopt.price_of_parity(problem, time_limit=SECONDS).to_dict()
        saved = case.one_of(as_saved(result, **more), as_saved(fairopt.refill(problem, result)))
        for _ in range(4):
            verdict_on(problem, damaged(case, saved))


def damaged(case, saved):
    """With up to three fields, at any depth, left out or given values of another kind."""
    saved = copy.deepcopy(saved)
    for _ in range(case.random.integers(1, 4)):
        holder, key = saved, case.one_of(*saved)
        while isinstance(inner := holder[key], dict | list) and inner and case.one_of(0, 1, 1):
            holder, key = inner, case.one_of(*(inner if isinstance(inner, dict) else [0, -1]))
        if case.one_of(0, 0, 1):
            del holder[key]
        else:
            holder[key] = copy.deepcopy(case.one_of(*ODD_VALUES))
    return saved
