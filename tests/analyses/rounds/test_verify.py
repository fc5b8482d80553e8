"""Verifying honest, stored and forged results."""

import json
import shutil
from contextlib import suppress

import pandas as pd
import pytest
from support import ROOT, TALK, people

import fairopt
from fairopt.files.saved import as_read_in
from fairopt.solving.highs import call


@pytest.mark.parametrize(
    "tamper, failed",
    [
        (lambda saved: saved["selected"].__setitem__(0, "M9"), ["optimal", "figures as recorded"]),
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


STORED = sorted((ROOT / "tests" / "stored").glob("*.json"))


@pytest.mark.parametrize("saved", STORED, ids=lambda path: path.stem)
def test_stored_results_still_verify_and_refill(run, write, saved):
    instance = saved.with_name(saved.stem.partition("-")[0] + ".yaml")
    assert run("verify", instance, saved).stdout.startswith("Verified.")
    again = write("again.json", run("solve", instance, "--keep", saved, "--json").stdout)
    assert json.loads(again.read_text())["selected"] == json.loads(saved.read_text())["selected"]
    assert run("verify", instance, again).stdout.startswith("Verified.")


def forgeries(value, path=()):
    """Each way to change one leaf of some JSON, or to empty one list."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ((p, value | {key: v}) for p, v in forgeries(item, (*path, key)))
    elif isinstance(value, list):
        yield path, [] if value else ["c"]
        for p, v in forgeries(value[0], path) if value else ():
            yield p, [v, *value[1:]]
    else:
        yield (
            path,
            not value
            if isinstance(value, bool)
            else "x"
            if value is None
            else value + type(value)(1),
        )


def test_a_stored_draw_still_verifies_and_no_forgery_of_it_passes_in_silence():
    problem = fairopt.load(ROOT / "tests" / "stored" / "unnamed.yaml")
    saved = json.loads((ROOT / "tests" / "stored" / "draws" / "unnamed.json").read_text())
    assert (honest := fairopt.verify(problem, saved))
    for path, forged in forgeries(saved):
        with suppress(fairopt.InputError):
            found = fairopt.verify(problem, forged)
            harmless = "versions" in path or "format" in path  # 2 and 3 read this table alike
            assert not found or found.verdict != honest.verdict or harmless, path


def test_no_forged_field_passes_in_silence(run, write):
    instance = ROOT / "tests" / "stored" / "format1.yaml"
    first = write("first.json", run("solve", instance, "--json", "--alpha", "0").stdout)
    assert json.loads(first.read_text())["ties"]["lost"]
    for options in (["--alpha", "0"], ["--keep", first, "--withdraw", "b"]):
        saved = json.loads(run("solve", instance, "--json", *options).stdout)
        problem = fairopt.load(instance)
        assert (honest := fairopt.verify(problem, saved, overrides=True))
        for path, forged in forgeries(saved):
            with suppress(fairopt.InputError):
                found = fairopt.verify(problem, forged, overrides=True)
                harmless = {"versions", "overrides", "moves"} & set(path)  # nobody has offers
                assert not found or found.verdict != honest.verdict or harmless, path


@pytest.mark.parametrize("versions", [{}, {"versions": {"fairopt": "0.0.1"}}])
def test_a_giant_does_not_hide_a_worse_list(versions):
    frame = people(300, unit=1e4)
    frame.loc[0, "base"] = 1
    budget = {"sum": "cost", "max": int(65 * frame.cost.mean())}
    problem = fairopt.Problem(frame, select=75, alpha=3, constraints=budget)
    best = fairopt.solve(problem)
    out, into = frame.cost[best.selected[1:]].idxmax(), frame.cost.drop(best.selected).idxmin()
    worse = fairopt.solve(problem.replace(include=[*best.selected.drop(out), into]))
    assert worse.gain > best.gain * (1 - 1e-7)
    figures = fairopt.audit(problem, worse).result.to_dict()
    forged = figures | {"status": "optimal", "gap": 0, "requested_gap": 1e-6} | versions
    assert "passes over 1 person" in fairopt.verify(problem, forged).verdict


def test_a_hand_picked_list_is_not_laundered_by_a_refill(talk):
    talk = talk.replace(parity=[])
    saved = fairopt.solve(talk).to_dict()
    picked = saved | {"selected": [*saved["selected"][1:], "P5"]}
    barred = saved | {"settings": saved["settings"] | {"exclude": ["M7"]}}
    for kept in (picked, barred, picked | {"format": 1}):
        once = fairopt.refill(talk, kept, "M2")
        assert not fairopt.verify(talk, once)
        assert not fairopt.verify(talk, fairopt.refill(talk, once, "M3"))
    honest = fairopt.refill(talk, fairopt.refill(talk, saved, "M2"), "M3")
    assert "2 people (M2, M3) withdrew" in fairopt.verify(talk, honest).verdict
    assert fairopt.verify(talk, honest)
    assert fairopt.verify(honest.problem, honest).status == "unproven"  # its first round is missing


@pytest.mark.parametrize("version", [1, 2])
def test_overrides_cannot_lift_the_instances_pins(talk, version):
    talk = talk.replace(parity=[], exclude=["P5"], seed=0)
    saved = fairopt.solve(talk.replace(exclude=[], include=["P5"])).to_dict()
    saved |= {"overrides": ["include", "exclude"], "format": version}
    assert not fairopt.verify(talk, saved, overrides=True)


def test_verify_has_a_time_limit(run, write):
    saved = write("r.json", run("solve", TALK, "--json", "--alpha", 2).stdout)
    verdict = run("verify", TALK, saved, "--time-limit", 0, code=4).stdout.splitlines()[0]
    assert verdict.startswith("Could not be checked.") and "a longer time limit" in verdict


def test_a_later_format_is_refused(talk):
    with pytest.raises(fairopt.InputError, match="format 99"):
        fairopt.verify(talk, fairopt.solve(talk).to_dict() | {"format": 99})


def test_verify_is_not_blinded_by_a_giant_who_cannot_be_selected():
    frame = people(200).assign(base=2e4)
    frame.loc[0, "base"] = 1
    budget = {"sum": "cost", "max": 45 * frame.cost.mean()}
    problem = fairopt.Problem(frame, select=50, alpha=100, exclude=[0], constraints=budget)
    cheapest = fairopt.audit(problem, frame.cost[1:].nsmallest(50).index).result
    findings = fairopt.verify(problem, cheapest).findings
    assert [finding.check for finding in findings if not finding.passed] == ["optimal"]


def test_the_three_verdicts_and_their_exit_codes(run, write):
    honest = json.loads(run("solve", TALK, "--json").stdout)
    talk = fairopt.load(TALK)
    other = fairopt.audit(talk, fairopt.solve(talk.replace(exclude=["M1"]))).result.to_dict()
    for saved, code, status, words in [
        (honest, 0, "verified", "Verified."),
        (honest | {"status": "stopped"}, 0, "verified", "Verified. It was saved with"),
        (other | {"status": "optimal", "gap": 0}, 1, "wrong", "NOT verified. Optimal"),
        (other | {"status": "stopped", "gap": 0.01}, 1, "wrong", "NOT verified. Optimal"),
        (other | {"status": "stopped", "gap": 0.5}, 4, "unproven", "Could not be checked."),
    ]:
        path = write("r.json", json.dumps(saved))
        assert run("verify", TALK, path, code=code).stdout.startswith(words)
        assert json.loads(run("verify", TALK, path, "--json", code=code).stdout)["status"] == status


def test_every_missing_field_is_named(talk):
    saved = fairopt.solve(talk).to_dict()
    for key in saved.keys() - {"format"}:
        try:
            message = fairopt.verify(talk, {k: saved[k] for k in saved if k != key}).verdict
        except fairopt.InputError as error:
            message = str(error)
        assert f"has no {key}" in message


def test_another_list_within_the_gap_is_neither_passed_nor_accused():
    frame = people(300).assign(benefit=lambda f: f.benefit.round(1))
    budget = {"sum": "cost", "max": int(70 * frame.cost.mean())}
    problem = fairopt.Problem(frame, select=75, alpha=0, constraints=budget)
    best = fairopt.solve(problem)
    others = (fairopt.solve(problem.replace(seed=seed)) for seed in range(20))
    other = next(r for r in others if not r.selected.equals(best.selected))
    assert other.gain == pytest.approx(best.gain)
    saved = fairopt.audit(problem, other).result.to_dict() | {"status": "optimal", "gap": 0}
    assert fairopt.verify(problem, saved).status == "unproven"


@pytest.mark.parametrize("stored", ["format1.json", "spelled-2.json"])
def test_no_release_lets_a_rule_be_reworded(stored):
    path = ROOT / "tests" / "stored" / stored
    problem = fairopt.load(path.with_name(path.stem.partition("-")[0] + ".yaml"))
    for number in range(len(problem.rules)):
        saved = json.loads(path.read_text())
        saved["checks"][number]["requires"] += ",000"
        assert fairopt.verify(problem, saved).status == "wrong"


def test_format_1_has_no_seed_of_its_own():
    problem = fairopt.load(ROOT / "tests" / "stored" / "unnamed.yaml")
    saved = json.loads((ROOT / "tests" / "stored" / "unnamed-1.json").read_text())
    numbered = problem.replace(candidates=problem.candidates, seed=34)
    chosen = {
        key: value for key, value in fairopt.solve(numbered).to_dict().items() if key in saved
    }
    assert chosen["selected"] != saved["selected"]
    assert "differ: seed" in fairopt.verify(problem, chosen | {"format": 1}).verdict


def test_a_round_whose_predecessor_is_missing_is_not_accused(talk):
    first = fairopt.solve(talk := talk.replace(parity=[]))
    later = talk.replace(candidates=talk.candidates.assign(benefit=lambda f: f.benefit + 0.1))
    saved = fairopt.refill(later, first, "M1").to_dict()
    assert "another table or other rules" in fairopt.verify(later, saved).verdict
    assert fairopt.verify(later, saved).status == "unproven"
    assert fairopt.verify(later, saved | {"gain": 1}).status == "wrong"


def test_an_error_in_the_solver_is_not_called_a_timeout(talk, monkeypatch):
    saved = fairopt.solve(talk := talk.replace(alpha=2)).to_dict()
    monkeypatch.setitem(call.OPTIONS, "no_such_option", 1)
    verdict = fairopt.verify(talk, saved).verdict
    assert verdict.startswith("Could not be checked.")
    assert "refused the option" in verdict and "time" not in verdict


def test_row_numbers_of_an_indexed_parquet_file_have_an_upgrade_step(run):
    shutil.copytree(ROOT / "tests" / "stored" / "parquet", ".", dirs_exist_ok=True)
    frame = pd.DataFrame({"benefit": [9, 5, 5, 5, 1]}, list("vwxyz"))
    frame.to_parquet(path := "indexed.parquet")
    message = run("verify", "indexed.yaml", "indexed.json", code=2).stderr
    assert "frame.reset_index().to_parquet(path, index=False)" in message
    frame.reset_index().to_parquet(path, index=False)
    assert run("verify", "indexed.yaml", "indexed.json").stdout.startswith("Verified.")


def test_an_earlier_round_cannot_hide_who_held_a_place():
    rows = [{"id": i, "benefit": b} for i, b in zip("abcd", [9, 8, 7, 6])]
    problem = fairopt.Problem(rows, select=2, alpha=0)
    first = fairopt.solve(problem).to_dict()
    saved = fairopt.refill(problem, first | {"offers": None, "selected": ["a", "d"]}, "a").to_dict()
    saved["rounds"][0] |= {"selected": first["selected"], "offers": {"d": "any"}}
    assert "has offers" in fairopt.verify(problem, saved).verdict


def test_honest_refills_after_a_change_of_rules_are_not_accused():
    rows = [{"id": i, "benefit": 9 - k, "ok": True} for k, i in enumerate("abcde")]
    problem = fairopt.Problem(rows, select=2, alpha=0, eligible="ok", exclude=["c"])
    lifted = problem.replace(exclude=[])
    second = fairopt.refill(lifted, fairopt.solve(problem), "a")
    later = lifted.replace(candidates=[rows[0] | {"ok": False}, *rows[1:]])
    third = fairopt.refill(later, second.to_dict(), "b")
    assert (
        fairopt.verify(lifted, second).status == fairopt.verify(later, third).status == "unproven"
    )


def test_an_earlier_format_is_named_where_it_decides_a_tie(write):
    instance = ROOT / "tests" / "stored" / "spelled.yaml"
    problem = fairopt.load(instance)
    for format in (2, 3):
        verdict = fairopt.verify(problem, instance.with_name(f"spelled-{format}.json")).verdict
        assert ("as an earlier format drew them" in verdict) == (format == 2)


def test_a_large_figure_hides_no_false_one_beside_it():
    frame = pd.DataFrame({"benefit": [3e12, 2e12, 1, 1], "group": list("aabb")})
    problem = fairopt.Problem(frame, select=2, alpha=0, group="group")
    saved = fairopt.solve(problem).to_dict()
    saved["by_group"][0]["selection_rate"] = 0.5
    assert fairopt.verify(problem, saved).status == "wrong"


@pytest.mark.parametrize("format, status", [(2, "unproven"), (3, "verified")])
def test_labels_that_another_file_spells_otherwise(format, status):
    frame = pd.DataFrame({"benefit": [4, 3, 2, 1], "group": ["1,50", "1,50", "10", "2"]})
    problem = fairopt.Problem(frame, select=2, alpha=0, group="group", seed=1)
    saved = fairopt.solve(as_read_in(problem, format)).to_dict() | {"format": format}
    typed = problem.replace(candidates=frame.assign(group=[1.5, 1.5, 10, 2]))
    assert fairopt.verify(typed, saved).status == status


def test_a_refill_of_format_1_does_not_hide_whose_tickets_it_used():
    problem = fairopt.load(ROOT / "tests" / "stored" / "unnamed.yaml")
    kept = json.loads((ROOT / "tests" / "stored" / "unnamed-1.json").read_text())
    pinned = as_read_in(problem, 1).replace(seed=0, include=kept["selected"])
    forged = {key: value for key, value in fairopt.solve(pinned).to_dict().items() if key in kept}
    forged |= {"format": 1, "overrides": ["include", "exclude"]}
    assert "as an earlier format drew them" in fairopt.verify(problem, forged).verdict


def test_a_finer_gap_is_named_too(talk):
    assert "a gap of 0 in place" in fairopt.verify(talk, fairopt.solve(talk, gap=0)).verdict


def test_a_refill_verifies_where_its_offers_are_spelled_otherwise():
    frame = pd.DataFrame({"id": list("aabbcc"), "o": [0.5, 1.5] * 3, "benefit": range(6)})
    problem = fairopt.Problem(frame, offer="o", select=2, alpha=0)
    saved = fairopt.refill(problem, fairopt.solve(problem), "c").to_dict()
    assert fairopt.verify(problem.replace(candidates=frame.assign(o=["0,5", "1,5"] * 3)), saved)


@pytest.mark.parametrize("seed", [None, 3])
def test_an_unused_column_of_a_table_without_ids_accuses_nobody(write, seed):
    def problem(minutes):
        path = write("t.csv", "benefit,time\n" + "".join(f"1,{h}:{minutes}\n" for h in range(12)))
        return fairopt.Problem(fairopt.read_table(path), select=4, alpha=0, seed=seed)

    saved = fairopt.solve(problem("10")).to_dict()
    second = fairopt.refill(problem("10"), saved, saved["selected"][:2]).to_dict()
    for record in saved, second:
        verification = fairopt.verify(problem("10:00"), record)
        assert verification.status == "unproven" and "original file" in verification.verdict


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_digits_that_a_workbook_drops_accuse_nobody(tmp_path, kind):
    last = 0.1 + 0.2 if kind == "xlsx" else 1 / 7
    frame = pd.DataFrame({"id": range(1004), "benefit": [*[0.01] * 1000, 3, 2, 1, last]})
    getattr(frame, "to_excel" if kind == "xlsx" else "to_csv")(
        path := tmp_path / f"t.{kind}", index=False, float_format="%.15g"
    )
    saved = fairopt.solve(fairopt.Problem(frame, select=4, alpha=0))
    again = fairopt.Problem(fairopt.read_table(path), select=4, alpha=0)
    assert fairopt.verify(again, saved).status == "unproven"


@pytest.mark.parametrize("yes, no", [("t", "f"), ("Y", "N"), (1, 0)])
def test_a_result_verifies_however_yes_and_no_are_spelled(yes, no):
    def problem(yes, no):
        rows = {"benefit": [5, 4, 3, 1], "held": [yes, yes, no, no]}
        quotas = pd.DataFrame({"feature": "held", "value": [yes, no], "max": [1, 2]})
        return fairopt.Problem(pd.DataFrame(rows), select=2, alpha=0, group="held", quotas=quotas)

    assert fairopt.verify(problem(True, False), fairopt.solve(problem(yes, no))).verified


def test_a_refill_is_not_accused_once_a_leaver_is_marked_ineligible():
    table = pd.DataFrame({"benefit": range(7, 0, -1), "enrolled": 1})
    problem = fairopt.Problem(table, select=3, alpha=0, eligible="enrolled")
    third = fairopt.refill(problem, fairopt.refill(problem, fairopt.solve(problem), [0]), [1])
    later = problem.replace(candidates=table.assign(enrolled=1 * (table.index != 1)))
    assert fairopt.verify(later, fairopt.refill(later, third, [2])).status == "unproven"


def test_an_empty_refill_does_not_launder_another_alpha(talk):
    wrapped = fairopt.refill(talk, fairopt.solve(talk.replace(alpha=20))).to_dict()
    assert fairopt.verify(talk, wrapped, overrides=True).status == "unproven"
    wrapped["rounds"][0]["overrides"] = ["alpha"]
    assert fairopt.verify(talk, wrapped).status == "unproven"
    assert "used alpha 20" in fairopt.verify(talk, wrapped, overrides=True).verdict


def test_a_lottery_of_format_2_at_alpha_0_says_by_which_rule_it_passes():
    folder = ROOT / "tests" / "stored" / "draws"
    verification = fairopt.verify(fairopt.load(folder / "tied.yaml"), folder / "tied.json")
    assert verification.verified and "as in format 2" in verification.verdict


@pytest.mark.parametrize("decide", [fairopt.solve, lambda p: fairopt.lottery(p).draw(1)])
def test_only_long_numbers_excuse_a_workbook_that_gives_another_list(tmp_path, decide):
    def verdict(cost, copied):
        frame = pd.DataFrame({"id": list("abcd"), "benefit": [9, 8, 2, 1], "cost": 0.3})
        frame.assign(cost=[copied, 0.3, 0.3, 0.1]).to_excel(tmp_path / "t.xlsx", index=False)
        keys = {"select": 2, "alpha": 0, "constraints": {"sum": "cost", "max": 0.6}}
        saved = decide(fairopt.Problem(frame.assign(cost=[cost, 0.3, 0.3, 0.1]), **keys))
        assert "d" in saved.selected
        copy = fairopt.Problem(fairopt.read_table(tmp_path / "t.xlsx"), **keys)
        return fairopt.verify(copy, saved.to_dict()).status

    assert verdict(0.1 + 0.2, copied=0.3) == "unproven"
    assert verdict(0.31, copied=0.3) == "wrong"


def test_an_unused_column_of_a_table_without_ids_accuses_no_draw(write):
    def problem(minutes):
        rows = "".join(f"{1 + h % 3},{h}:{minutes}\n" for h in range(12))
        table = fairopt.read_table(write("t.csv", "benefit,time\n" + rows))
        return fairopt.Problem(table, select=2, alpha=0)

    first = fairopt.lottery(problem("10")).draw(1)
    second = fairopt.lottery(problem("10"), keep=first.to_dict(), withdraw=first.selected[:1])
    for drawn in first, second.draw(2):
        assert fairopt.verify(problem("10"), drawn.to_dict()).verified
        assert fairopt.verify(problem("10:00"), drawn.to_dict()).status == "unproven"
        assert fairopt.verify(problem("10:00"), drawn.to_dict() | {"gain": 99}).status == "wrong"


def test_a_vast_gap_is_not_false_for_its_last_digit():
    problem = fairopt.Problem(pd.DataFrame({"benefit": [1e15, 1e-3]}), select=1, alpha=0)
    worse = fairopt.audit(problem, fairopt.solve(problem.replace(exclude=[0]))).result.to_dict()
    for gap, status in (1e18 * (1 - 1e-14), "unproven"), (0.999e18, "wrong"):
        assert fairopt.verify(problem, worse | {"status": "stopped", "gap": gap}).status == status


def test_long_numbers_are_recorded_truly_and_excuse_either_copy(tmp_path):
    def problem(chance, cost):
        columns = {"benefit": [9, 8, 1], "q": [chance, 0, 1], "cost": [cost, 0.3, 0.1]}
        pd.DataFrame(columns).to_csv(path := tmp_path / "t.csv", index_label="id")
        keys = {"qualified": "q", "constraints": {"sum": "cost", "max": 0.6}}
        return fairopt.Problem(fairopt.read_table(path), select=2, alpha=0, **keys)

    assert fairopt.solve(problem(0.1 + 0.2, 0.3)).to_dict()["long_numbers"]
    saved = fairopt.solve(short := problem(0.3, 0.3)).to_dict()
    assert fairopt.verify(short, saved | {"long_numbers": True}).status == "wrong"
    assert fairopt.verify(problem(0.3, 0.1 + 0.2), saved).status == "unproven"
