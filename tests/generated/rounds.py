"""A programme of three rounds. Each list is the best, each verifies, and no reason drifts."""

from dataclasses import replace

import numpy as np

import fairopt
from fairopt import InfeasibleError, InputError
from generated.analyses import reasons_hold
from generated.case import SECONDS, outcome, problem_of
from generated.reference import Reference
from generated.saved import as_saved, assert_verified, damaged, verdict_on


def rounds_of_a_list_hold(case):
    """Someone may apply late for the second round, and the third may have another alpha."""
    if not case.proven or not (start := _first_round(case)):
        return
    first, result = start
    instances, gone = [first, case.instance, _changed(case)], []
    problems = [result.problem, *map(problem_of, instances[1:])]
    for number in (1, 2):
        if not len(leavers := result.selected.difference(list(case.problem.include))):
            return
        gone.append(case.one_of(result.table.benefit[leavers].idxmax(), case.one_of(*leavers)))
        moves, before, problem = case.one_of(True, True, False), result, problems[number]
        instance = _after(instances[number], before, gone, moves)
        reference, kept = Reference(instance), case.one_of(before, as_saved(before))
        try:
            result = fairopt.refill(problem, kept, gone[-1:], moves=moves, time_limit=SECONDS)
        except InfeasibleError:
            assert not (reference.enumerable and reference.allowed.shape[0])
            return
        assert reference.allows(chosen := case.chosen(result))
        if result.status != "optimal":
            return
        assert not (result.exact and reference.enumerable) or (chosen == reference.winner).all()
        assert_verified(problem, saved := as_saved(result), problems[:number])
        case.note("refill")
        if any(outcome(before).get(i, offer) != offer for i, offer in outcome(result).items()):
            case.note("move up")
        if number == 1 and first is not case.instance:
            assert verdict_on(problem, saved) == "unproven"
            case.note("late applicant")
    if reference.enumerable and result.exact and before.exact:
        _reasons_stay(case, instance, before, result, problem, saved)


def _first_round(case):
    """The instance and its list, at times without one of the candidates."""
    instance, frame = case.instance, case.instance.frame
    ids = frame[instance.keys.get("id", "id")]
    if case.one_of(0, 1) or "seed" not in instance.keys:
        return instance, case.answer
    early = replace(instance, frame=frame[ids != case.one_of(*case.answer.problem.ids.tolist())])
    try:
        result = fairopt.solve(problem_of(early), time_limit=SECONDS)
    except InputError, InfeasibleError:  # it needs that candidate
        return None
    return (early, result) if result.status == "optimal" else None


def _changed(case):
    return case.one_of(case.instance, case.instance.with_keys(alpha=0))


def _after(instance, before, gone, moves):
    """As the manual defines a later round: a holder has their offer, or one that benefits more."""
    holders, named = before.selected.drop(gone[-1]).tolist(), instance.keys.get("include", [])
    exclude = [*instance.keys.get("exclude", []), *gone]
    if before.offers is None:
        return instance.with_keys(include=holders, exclude=exclude)
    reference, include = Reference(instance), {}
    for id in holders:
        own, held = (reference.rows.id == id).to_numpy(), str(before.offers[id])
        awards, benefit = reference.rows.award[own], reference.column("benefit")[own]
        stays = (awards.astype(str) == held).to_numpy()
        may_move = moves and not (isinstance(named, dict) and id in named)
        include[id] = awards[stays | may_move & (benefit > benefit[stays])].tolist()
    return instance.with_keys(include=include, exclude=exclude)


def _reasons_stay(case, instance, before, result, problem, saved):
    """They are read from the saved record, from which the earlier rounds are built again."""
    old, found = fairopt.reasons(before), fairopt.reasons(problem, saved)
    if "could not be repeated" in str(found):
        assert any(map(callable, problem.constraints)) or problem.words, str(found)
        return
    table = found.table
    same = table.filter(["status", "offer"]).astype(object).fillna("")
    same = (same == old.table.filter(["status", "offer"]).astype(object).fillna("")).all(axis=1)
    if old.ties_complete and found.ties_complete:
        assert table.reason[same].equals(old.table.reason[same])
        reasons_hold(instance, result.problem, table[~same])
        case.note("reasons of a later round")


def rounds_of_a_draw_hold(case):
    """Every replacement keeps the rules and the holders, and the whole verifies."""
    if (
        not case.proven
        or (found := fairopt.lottery(case.problem, time_limit=1)).status != "optimal"
    ):
        return
    first, problem = found.draw(1), case.problem
    table = fairopt.reasons(problem, as_saved(first)).table
    by_lot = table.reason.str.contains("A draw by lot")
    assert by_lot.equals(first.table.lottery) and table.selected.equals(first.table.selected)
    if not len(leavers := first.selected.difference(list(problem.include))):
        return
    gone = [case.one_of(*leavers.tolist())]
    reference = Reference(_after(case.instance, first, gone, moves=True))
    try:
        found = fairopt.lottery(problem, keep=as_saved(first), withdraw=gone, time_limit=1)
    except InfeasibleError:
        assert not (reference.enumerable and reference.allowed.shape[0])
        return
    for seed in range(2, 5):
        assert reference.allows(case.chosen(drawn := found.draw(seed)))
    if found.status == "optimal":
        assert_verified(problem, saved := as_saved(case.one_of(found, drawn)))
        verdict_on(problem, damaged(case, saved))
        later = fairopt.reasons(problem, as_saved(drawn)).table
        same = np.array(
            [outcome(drawn).get(i, 0) == outcome(first).get(i, 0) for i in map(str, later.index)]
        )
        assert later.reason[same].equals(table.reason[same])
        case.note("replacement by lot")
