"""Refilling places."""

import json

import pandas as pd
import pytest
from support import ROOT, TALK

import fairopt
from fairopt.analyses.rounds.refill import Refill


def test_refilling_twice_revokes_no_offer(run, write):
    offers = set()
    keep = []
    for withdrawn in ([], ["M1", "P1"], ["M7"]):
        options = [*keep, "--withdraw", *withdrawn] if keep else ["--alpha", "2"]
        path = write("result.json", run("solve", TALK, "--json", *options).stdout)
        selected = set(json.loads(path.read_text())["selected"])
        assert offers - set(withdrawn) <= selected
        offers, keep = selected, ["--keep", path]
        verdict = run("verify", TALK, path).stdout.splitlines()[0]
        assert "alpha 2.0 in place of the instance's 0.7" in verdict
        assert all(person in verdict for person in withdrawn)
    assert offers == {"M2", "M3", "M4", "M5", "M6", "M8", "P2", "P3", "P4"}
    run("solve", TALK, "--keep", path, "--withdraw", "P2", "P3", code=3)


def test_kept_offers_are_no_part_of_a_lottery():
    problem = fairopt.Problem([{"benefit": 1}] * 9, select=4, alpha=0)
    first = fairopt.solve(problem)
    assert len(first.ties) == 9 and fairopt.refill(problem, first).ties.empty
    assert len(fairopt.refill(problem, first, first.selected[0]).ties) == 5


def test_a_refill_keeps_the_seed_when_someone_applies_late():
    rows = [{"id": i, "benefit": 1} for i in range(30)]
    first = fairopt.solve(fairopt.Problem(rows[:29], select=5, alpha=0))
    later = first.problem.replace(candidates=rows)
    assert later.seed != first.problem.seed
    for kept in (first, first.to_dict()):
        assert fairopt.refill(later, kept, first.selected[0]).problem.seed == first.problem.seed


def awards(merits, **keys):
    offers = {"full": {"gain": "6 * merit"}, "book": {"gain": "merit"}}
    table = pd.DataFrame({"merit": merits}, list("abcdef")[: len(merits)])
    one_full = {"per": "offer", "max": {"full": 1}}
    keys = {"select": 3, "alpha": 0, "benefit": "gain", "constraints": one_full} | keys
    return fairopt.Problem(table, offers=offers, **keys)


@pytest.mark.parametrize(
    "keys, moves, heir",
    [({}, True, "b"), ({}, False, "d"), ({"include": {"b": "book"}}, True, "c")],
)
def test_a_vacated_award_goes_to_the_best_who_may_have_it(keys, moves, heir):
    problem = awards([99, 95, 90, 50], **keys)
    second = fairopt.refill(problem, fairopt.solve(problem), "a", moves=moves)
    assert second.offers.to_dict() == dict.fromkeys("bcd", "book") | {heir: "full"}
    verification = fairopt.verify(problem, second)
    assert verification and ("no holder was allowed" in verification.verdict) != moves


def test_a_late_applicant_takes_nobodys_offer_and_the_old_instance_settles_it():
    early, late = awards([9, 8, 7]), awards([9, 8, 7, 99], select=4)
    saved = fairopt.refill(late, fairopt.solve(early).to_dict()).to_dict()
    assert saved["offers"] == {"a": "full", "b": "book", "c": "book", "d": "book"}
    assert saved["rounds"][0]["joined"] == ["d"]
    assert fairopt.verify(late, saved).status == "unproven"
    assert fairopt.verify(late, saved, earlier=[early]).verified
    saved["rounds"][0]["joined"] = []
    assert fairopt.verify(late, saved, earlier=early).status == "wrong"


def test_a_holder_loses_a_place_only_by_withdrawing():
    problem = awards([9, 8, 7, 6])
    first = fairopt.solve(problem)
    without_a = problem.replace(candidates=problem.candidates.drop("a"))
    for later in without_a, problem.replace(exclude="a"):
        with pytest.raises(fairopt.InputError, match="hold a place.*: a"):
            fairopt.refill(later, first)
        second = fairopt.refill(later, first, "a")
        assert second.offers["b"] == "full" and fairopt.verify(later, second, earlier=problem)
    with pytest.raises(fairopt.InputError, match="include would lower the offer of a"):
        fairopt.refill(problem.replace(include={"a": "book"}), first)


def test_an_exclusion_can_be_lifted_but_a_withdrawal_cannot():
    problem = awards([9, 8, 7, 6, 5, 4], select=2)
    strict = problem.replace(exclude="a")
    second = fairopt.refill(strict, fairopt.solve(strict), "b")
    third = fairopt.refill(problem, second.to_dict(), "c")
    assert list(third.selected) == ["a", "d"] and fairopt.verify(problem, third, earlier=strict)
    assert third.table.status.tolist()[:5] == ["offered", *["withdrawn"] * 2, "offered", "waiting"]


def test_replacements_by_lot_keep_the_quotas_and_share_the_chances():
    table = pd.DataFrame({"sex": list("ffffmmmmmm")})
    quota = {"per": "sex", "max": 2}
    problem = fairopt.Problem(table, benefit=1, base=0, alpha="inf", select=4, constraints=quota)
    first = fairopt.lottery(problem).draw(1)
    found = fairopt.lottery(problem, keep=first, withdraw=first.selected[:1])
    others = found.chances.drop(first.selected)
    assert others.tolist() == pytest.approx([0.5, 0.5, 0, 0, 0, 0])
    third = fairopt.refill(problem, (second := found.draw(2)).to_dict(), second.selected[-1:])
    assert fairopt.verify(problem, saved := third.to_dict())
    assert "An earlier round had this seed" in str(found.draw(1))
    other = next(d for d in map(found.draw, range(20)) if not d.selected.equals(second.selected))
    saved["rounds"][1]["draw_seed"] = other.draw_seed
    assert fairopt.verify(problem, saved).status == "wrong"


def test_a_draw_of_format_2_has_a_next_round(run, write):
    instance, stored = ROOT / "tests/stored/unnamed.yaml", ROOT / "tests/stored/draws/unnamed.json"
    gone = json.loads(stored.read_text())["selected"][0]
    drawn = run("lottery", instance, "--keep", stored, "--withdraw", gone, "--draw", 5, "--json")
    assert json.loads(drawn.stdout)["refill"]["vacated"] == [gone]
    run("verify", instance, path := write("second.json", drawn.stdout))
    assert "withdrawn" in run("explain", instance, gone, "--keep", path).stdout


def test_a_file_cannot_go_back_to_the_instance_that_suits_it():
    may, june = awards([9, 8, 7], select=2), awards([9, 8, 7, 6], select=2)
    second = fairopt.refill(may, fairopt.solve(june), "a")
    third = fairopt.refill(june, second)
    assert fairopt.verify(june, third, earlier=may).status == "unproven"
    assert fairopt.verify(june, third, earlier=[june, may]).verified


def test_row_numbers_are_no_ids_once_a_row_is_gone():
    rows = [{"benefit": b} for b in (1, 9, 8, 2)]
    first = fairopt.solve(problem := fairopt.Problem(rows, select=2, alpha=0))
    with pytest.raises(fairopt.InputError, match="has lost rows"):
        fairopt.refill(problem.replace(candidates=rows[1:]), first.to_dict())


def test_the_account_of_a_round_counts_people_once():
    table = pd.DataFrame(
        {"id": ["A@x.org", "B@x.org", "C@x.org", "D@x.org"], "benefit": [4, 3, 2, 1]}
    )
    problem = fairopt.Problem(table, select=2, alpha=0)
    lower = problem.replace(candidates=table.assign(id=table.id.str.lower()))
    second = fairopt.refill(lower, fairopt.solve(problem).to_dict(), "a@x.org")
    assert str(Refill.of(second)).startswith("Vacated: A@x.org.\nNew offers: c@x.org.\nThe ids")
    assert fairopt.refill(lower, second, "a@x.org").to_dict()["rounds"][1]["withdrawn"] == []


def test_a_claim_to_format_2_does_not_keep_someone_out_in_silence():
    june = fairopt.Problem([{"id": i, "benefit": 9 - i} for i in range(5)], select=2, alpha=0)
    may = june.replace(exclude=[0])
    saved = fairopt.refill(may, fairopt.solve(may), [1]).to_dict() | {"format": 2}
    assert "Its formats" in fairopt.verify(june, saved, earlier=may).verdict
    saved["rounds"][0]["format"] = 2
    assert "Round 2 keeps out 0" in fairopt.verify(june, saved, earlier=may).verdict


@pytest.mark.parametrize(
    "may, june, changed",
    [
        ({}, {"include": {"b": "full"}}, ["include"]),
        ({"include": ["c"]}, {}, ["include"]),
        ({"exclude": ["d"]}, {}, ["exclude"]),
        ({"exclude": ["e"]}, {"exclude": ["e"]}, []),
    ],
)
def test_a_round_names_a_change_to_the_instances_own_pins(may, june, changed):
    may, june = (awards([9, 8, 7, 6, 5], **keys) for keys in (may, june))
    second = fairopt.refill(june, fairopt.solve(may).to_dict(), "a")
    third = fairopt.refill(june, saved := second.to_dict())
    assert (Refill.of(second).changed, Refill.of(third).changed) == (changed, [])
    assert fairopt.verify(june, third, earlier=may)
    saved["rounds"][0]["pins"] = {"exclude": ["c"]}
    assert "another include or exclude" in fairopt.verify(june, saved, earlier=may).verdict


def test_the_order_of_the_earlier_instances_changes_nothing():
    """This office adds each person who withdraws to `exclude`."""
    a, b, c, d = (awards([9, 8, 7, 6, 5, 4], exclude=list("abc"[:k])) for k in range(4))
    result = fairopt.solve(a)
    for instance, gone in zip((b, c, d), "abc"):
        result = fairopt.refill(instance, result, gone)
    verdicts = {fairopt.verify(d, result, earlier=x).verdict for x in ([a, b, c], [c, b, a])}
    assert verdicts == {
        "Verified. It is a refill that takes it as given that 3 people (a, b, c) withdrew."
    }


def test_the_order_of_the_offers_in_include_means_nothing():
    one, other = (
        awards([9, 8, 7, 6], include={"d": o}) for o in (["full", "book"], ["book", "full"])
    )
    assert fairopt.verify(other, first := fairopt.solve(one))
    assert Refill.of(fairopt.refill(other, first)).changed == []
    assert not fairopt.verify(one.replace(include={"d": ["book"]}), first)
