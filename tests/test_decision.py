"""Explaining, verifying and refilling."""

import json

import pytest
from support import ROOT, TALK, dp, people

import fairopt


@pytest.mark.parametrize("alpha", [0, 0.7, 1, 5, "inf"])
def test_the_outcome_flips_at_the_stated_benefit(alpha):
    frame = people(14, groups=2)
    problem = fairopt.Problem(frame, select=6, alpha=alpha, group="group", parity=[dp(0.2)])
    for person in range(0, 14, 2):
        why = fairopt.explain(problem, person)

        def selected_at(benefit, person=person):
            changed = frame.assign(benefit=frame.benefit.mask(frame.index == person, benefit))
            return person in fairopt.solve(problem.replace(candidates=changed)).selected

        if why.flip_benefit is None:
            assert selected_at(-0.999 * frame.base[person] if why.selected else 1e6) == why.selected
        else:
            assert selected_at(why.flip_benefit + 1e-6) and not selected_at(why.flip_benefit - 1e-6)
        assert why.rank == why.result.table["rank"][person]


def test_what_decided(talk):
    problem = talk.replace(alpha=2, constraints=[{"name": "idle", "sum": "base", "max": 99}])
    assert fairopt.explain(problem, "P1").decided_by == "merit"
    why = fairopt.explain(problem, "P4")
    assert (why.decided_by, why.rule, list(why.displaced)) == (
        "rule",
        "demographic_parity by group",
        ["P3"],
    )
    assert why.cost.gain_lost == pytest.approx(0.6 / 1.6 - 0.4 / 1.4)
    assert fairopt.explain(problem.replace(exclude="M1"), "M1").rule == "exclude"
    tied = fairopt.Problem([{"benefit": 1}] * 4, select=2, alpha=0)
    assert fairopt.explain(tied, 1).decided_by == "lottery"
    assert "No selection" in str(fairopt.explain(tied.replace(select=4), 1))


@pytest.mark.parametrize(
    "tamper, failed",
    [
        (lambda saved: saved["selected"].__setitem__(0, "M9"), ["figures as recorded", "optimal"]),
        (lambda saved: saved["selected"].__setitem__(0, "zz"), ["known ids"]),
        (lambda saved: saved["selected"].append("M1"), ["no id repeated"]),
        (lambda saved: saved.update(gain=9), ["figures as recorded"]),
        (lambda saved: saved.update(inputs_sha256="0"), ["same inputs"]),
        (lambda saved: saved["settings"].update(seed=4), ["same settings"]),
    ],
)
def test_verify_finds_tampering(talk, tamper, failed):
    saved = fairopt.solve(talk).to_dict()
    assert fairopt.verify(talk, saved).verified
    tamper(saved)
    assert [f.check for f in fairopt.verify(talk, saved).findings if not f.passed] == failed


def test_verify_sees_changed_data_but_not_row_order(talk):
    saved, frame = fairopt.solve(talk).to_dict(), talk.candidates
    assert fairopt.verify(talk.replace(candidates=frame[::-1]), saved)
    frame.loc[15, "benefit"] = 0.21
    assert not fairopt.verify(talk.replace(candidates=frame), saved)


def test_a_result_of_format_1_still_verifies(run):
    stored = ROOT / "tests" / "stored"
    assert run("verify", stored / "format1.yaml", stored / "format1.json").stdout.startswith(
        "Verified"
    )


def test_refilling_twice_revokes_no_offer(run, write):
    offers = set()
    keep = []
    for withdrawn in ([], ["M1", "P1"], ["M7"]):
        options = [*keep, "--withdraw", *withdrawn] if keep else ["--alpha", "2"]
        path = write("result.json", run("solve", TALK, "--json", *options).stdout)
        selected = set(json.loads(path.read_text())["selected"])
        assert offers - set(withdrawn) <= selected
        offers, keep = selected, ["--keep", path]
        assert "2.0, from --alpha" in run("verify", TALK, path).stdout
    assert offers == {"M2", "M3", "M4", "M5", "M6", "M8", "P2", "P3", "P4"}
    run("solve", TALK, "--keep", path, "--withdraw", "P2", "P3", code=3)


def test_a_later_format_is_refused(talk):
    with pytest.raises(fairopt.InputError, match="format 2"):
        fairopt.verify(talk, fairopt.solve(talk).to_dict() | {"format": 2})


def test_kept_offers_are_no_part_of_a_lottery():
    problem = fairopt.Problem([{"benefit": 1}] * 9, select=4, alpha=0)
    first = fairopt.solve(problem)
    assert len(first.ties) == 9 and fairopt.refill(problem, first).ties.empty
    assert len(fairopt.refill(problem, first, first.selected[0]).ties) == 5


def test_verify_is_not_blinded_by_a_giant_who_cannot_be_selected():
    frame = people(200).assign(base=2e4)
    frame.loc[0, "base"] = 1
    budget = {"sum": "cost", "max": 45 * frame.cost.mean()}
    problem = fairopt.Problem(frame, select=50, alpha=100, exclude=[0], constraints=budget)
    cheapest = fairopt.audit(problem, frame.cost[1:].nsmallest(50).index).result
    findings = fairopt.verify(problem, cheapest).findings
    assert [finding.check for finding in findings if not finding.passed] == ["optimal"]
