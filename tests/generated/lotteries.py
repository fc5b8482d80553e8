"""A lottery is held to the standard of a list."""

import hashlib
import math

import numpy as np
from draws import forged, public_draw
from scipy.optimize import linprog

import fairopt
from generated.case import outcome, problem_of
from generated.files import has_python
from generated.invariance import shuffled
from generated.reference import hundredths
from generated.saved import as_saved, assert_verified, damaged, verdict_on

SECONDS = 1
MOST_LISTS = 3000  # for a linear program over all of them


def _lottery(case):
    return fairopt.lottery(case.problem, time_limit=SECONDS) if case.proven else None


def the_lottery_is_the_best(case):
    """And a leximin lottery is found without the rules, whatever the benefits."""
    plain = case.problem.without(*case.problem.side_rules).replace(alpha=math.inf)
    assert fairopt.lottery(plain, time_limit=SECONDS).chances.between(0, 1).all()
    reference = case.reference
    if not reference.enumerable or not (found := _lottery(case)) or found.status != "optimal":
        return
    if case.problem.alpha == 0:
        chances = found.chances.rename(index=str)
        assert not found.most_even or all(chances[str(i)] > 0 for i in reference.tied)
        case.note("lottery at alpha 0")
        return
    base = reference.column("base") + hundredths(reference.keys.get("base_offset", 0))
    base, benefit = base[reference.first] / 100, reference.column("benefit") / 100
    lists = reference.allowed @ (np.eye(len(base))[reference.person] * benefit[:, None])
    utility = found.table.expected_utility.rename(index=str)[reference.ids.astype(str)].to_numpy()
    if math.isinf(case.problem.alpha):
        _no_mixture_lifts_the_lowest(base + lists, utility, abs(benefit).max())
    else:
        _no_list_is_uphill(base + lists, utility, base, case.problem.alpha)
    case.note("best lottery")


def _no_mixture_lifts_the_lowest(lists, utility, span):
    if (k := len(lists)) <= MOST_LISTS:
        above = np.c_[(utility.min() - lists.T) / (span or 1), np.ones(len(utility))]
        rise = -linprog([0] * k + [-1], above, 0 * utility, [[1] * k + [0]], [1]).fun
        assert rise <= 2e-4


def _no_list_is_uphill(lists, utility, base, alpha):
    """No step towards the list that is best on the tangent gains more than the gap."""
    if not (unit := min(lists.min(), base.min())) > 0:
        return

    def worth(utility):
        scaled = utility / unit
        return np.log(scaled) if alpha == 1 else scaled ** (1 - alpha) / (1 - alpha)

    best = lists[np.argmax((lists - utility) @ (utility / unit) ** -alpha)]
    steps = utility + np.logspace(-4, 0, 17)[:, None] * (best - utility)
    gain = abs((worth(utility) - worth(base)).sum())
    noise = 1e-12 * abs(worth(utility)).sum()
    assert (worth(steps) - worth(utility)).sum(axis=1).max() <= 1.1e-6 * gain + noise


def an_honest_lottery_verifies(case):
    """With its rows in another order too; and each of its draws meets the rules."""
    if not (found := _lottery(case)):
        return
    for seed in range(5):
        assert case.reference.allows(case.chosen(drawn := found.draw(seed)))
    fingerprint = found.publish(path := case.folder / "public.json")
    assert fingerprint == found.fingerprint == hashlib.sha256(path.read_bytes()).hexdigest()
    ids = {code: str(i) for i, code in drawn.table.code.items()}
    assert {ids[code] for code in public_draw(path, "4")[0]} == outcome(drawn).keys()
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
    fake = forged(found, [rigged.pick.choices], share=case.one_of(1, 0.2))
    if abs(fake.chances - found.chances).max() > 0.02:  # or its equals shared the loss
        covers = {"status": "stopped", "gap": "inf"}, {"versions": {}}, {"format": 2}, {"gap": 0}
        edits = {k: v for cover in covers if case.one_of(0, 1) for k, v in cover.items()}
        assert verdict_on(problem, as_saved(fake, **edits)) != "verified", edits
        case.note("forged lottery")
