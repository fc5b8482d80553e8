"""Every analysis works on every instance, or refuses it by name. Every reason is true."""

import json
from contextlib import suppress
from unittest.mock import patch

import fairopt
from fairopt import InfeasibleError, InputError, StoppedError
from fairopt.formulation.export import export
from fairopt.solving.highs import call
from generated.case import SECONDS
from generated.reference import Reference

REFUSALS = "no parity rule", "leximin has no single objective", "is not linear"
# By whether someone has a place, and whether they would have one in other lists.
OTHERWISE = {
    (True, frozenset([False])): "you would not have been.",
    (True, frozenset([True])): "you would have had another.",
    (True, frozenset([True, False])): "you would have had another offer or none.",
    (False, frozenset([True])): "you would have been.",
}
BY_RANKING = {
    (True, False): "would not have given you a place",
    (True, True): "would have given you another offer",
    (False, True): "would have given you a place",
}
TIMED = {
    "solve": fairopt.solve,
    "compare": fairopt.compare,
    "price_of_parity": fairopt.price_of_parity,
    "side_by_side": lambda p, **k: fairopt.side_by_side({"a": p, "b": p.replace(alpha=0)}, **k),
    "alpha_path": lambda p, **k: fairopt.alpha_path(p, max_alpha=20, points=3, **k),
    "frontier": lambda p, **k: fairopt.frontier(p, points=2, **k),
    "stability": lambda p, **k: fairopt.stability(p, se="hours", draws=2, **k),
}
UNTIMED = {
    "greedy": fairopt.greedy,
    "audit": lambda p: fairopt.audit(p, fairopt.greedy(p), by="sex"),
}


def an_analysis_works_or_refuses_by_name(case):
    problem, folder = case.problem, case.folder
    analyses = {name: lambda f=f: f(problem, time_limit=SECONDS) for name, f in TIMED.items()}
    if case.proven:
        analyses |= {name: lambda f=f: f(problem) for name, f in UNTIMED.items()}
        analyses["export"] = lambda: export(problem, folder / "model.lp")
    drawn = case.random.permutation(list(analyses))[:3].tolist()
    if case.proven and case.instance.family == "small":  # each takes dozens of solves
        drawn += ["report", "implied_alpha"]
        analyses["implied_alpha"] = lambda: fairopt.implied_alpha(problem, "selection_rate")
        analyses["report"] = lambda: fairopt.report(problem, folder / "report.html", names=True)
    for name in drawn:
        try:
            found = analyses[name]()
        except InputError as error:
            assert any(refusal in str(error) for refusal in REFUSALS), (name, error)
        except InfeasibleError:
            assert isinstance(case.answer, InfeasibleError), name
        else:
            case.note(name)
            if hasattr(found, "to_dict"):
                assert str(found) and json.dumps(found.to_dict(), allow_nan=False)
            assert name != "compare" or found.match or found.status == "stopped"


def _never_start_highs(case, analyses):
    """With no time at all. Unlike a clock, that gives the same verdict on every machine."""
    for name, analysis in analyses.items():
        forbidden = patch.object(call, "_run", side_effect=AssertionError(f"{name} ran HiGHS"))
        with forbidden, suppress(InputError, InfeasibleError, StoppedError):
            str(analysis(case.problem, time_limit=0))


def time_limits_hold(case):
    def report(problem, **keys):
        return fairopt.report(problem, case.folder / "report.html", **keys)

    analyses = TIMED | {"lottery": fairopt.lottery, "report": report}
    if case.proven:
        saved = case.answer.to_dict()
        analyses["verify"] = lambda p, **k: fairopt.verify(p, saved, **k)
        analyses["refill"] = lambda p, **k: fairopt.refill(p, saved, saved["selected"][:1], **k)
    _never_start_highs(case, analyses)


def reasons_are_true_and_agree(case):
    if not case.proven:
        return
    result, reference = case.answer, case.reference
    table = (found := fairopt.reasons(result)).table
    assert set(table.index[table.selected]) == set(result.selected)
    assert set(table.index[table.decided_by == "ineligible"]) == set(table.index) - set(
        reference.ids
    )
    closed_offers_are_named(case, table)
    if reference.enumerable and result.exact and result.ties_complete:
        reasons_hold(case.instance, case.problem, table)
    # One person of each kind, and those nearest to the cut-off, who are the likeliest to be tied.
    ranks = result.table["rank"].dropna()
    marginal = (ranks - len(result.selected) - 0.5).abs().nsmallest(3).index
    kinds = table.sample(frac=1, random_state=case.random).drop_duplicates("decided_by").index
    for id in kinds.union(marginal):
        why, row = fairopt.explain(result, id), table.loc[id]
        assert str(why)
        if why.decided_by == "lottery" and "a lottery may have decided for more" in str(found):
            continue  # `reasons` says that it could not search for every tie
        assert (why.decided_by, why.reason) == (row.decided_by, row.reason), id
        case.note(f"reason {why.decided_by}")


def closed_offers_are_named(case, table):
    words, reference = case.instance.keys.get("words", {}), case.reference
    closed = {(id, words.get(award, str(award))) for id, award in reference.closed_offers()}
    named = table.reason[reference.ids].str.findall("You were not eligible for (.+?): ")
    assert set(named.explode().dropna().items()) == closed
    if closed:
        case.note("closed offer")


def reasons_hold(instance, problem, table):
    """Each row's cause, and what its sentence says would have been, against enumeration."""
    reference = Reference(instance)
    mine = reference.outcomes(reference.winner)
    droppable = {r.name: r.key for r in problem.side_rules if r.key != ("exclude",)}
    dropped = {name: Reference(instance.without(path)) for name, path in droppable.items()}
    without = {name: reference.outcomes(other.winner) for name, other in dropped.items()}
    # Where tuning is shrunk, a solve gives one of the optima, and not always the luckiest.
    tied = {name: other.tied for name, other in dropped.items() if instance.family == "shrunk"}
    free = Reference(instance.without(*droppable.values())).winner
    rankings = [reference.outcomes(x) for x in (reference.ranking(len(mine)), free)]
    for id in table.index.intersection(reference.ids).difference(instance.keys.get("exclude", [])):
        row = table.loc[id]
        rules = {name: other for name, other in without.items() if other.get(id) != mine.get(id)}
        if id in reference.tied:
            assert row.decided_by == "lottery" and "equally good" in row.reason, id
            assert "a lottery decided" not in row.reason or id in reference.decided_by_lot, id
        elif either_way := {name for name in tied if id in tied[name]}:
            named = set(row.rule.split("; ")) if "Without" in row.reason else set()
            assert named - either_way == rules.keys() - either_way, id
        elif rules:
            assert (row.decided_by, set(row.rule.split("; "))) == ("rule", set(rules)), id
            ending = OTHERWISE[id in mine, frozenset(id in other for other in rules.values())]
            assert row.reason.partition(" You were not eligible for")[0].endswith(ending), id
        elif others := [other for other in rankings if other.get(id) != mine.get(id)]:
            given = BY_RANKING[id in mine, id in others[0]]
            assert row.decided_by == "rule" and f"Going down the ranking {given}" in row.reason, id
        else:
            assert row.decided_by == "merit", id
