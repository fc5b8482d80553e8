"""Publishing a lottery, drawing from it, and verifying both."""

import copy
import hashlib
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from draws import forged, public_draw
from support import INSTANCES, ROOT, people

import fairopt


@pytest.fixture(scope="module")
def saved():
    frame = pd.DataFrame({"benefit": [9, 1, 2, 3, 3, 4], "id": list("abcdef")})
    rule = {"where": {"id": ["b", "c"]}, "max": 1}
    problem = fairopt.Problem(frame, base=0.5, alpha=1, select=3, constraints=[rule])
    return problem, json.loads(json.dumps(fairopt.lottery(problem).draw("7 12").to_dict()))


@pytest.fixture(scope="module")
def found():
    """It has sure winners, several lists, hats, and people who are alike."""
    frame = people(40, 2).assign(id=[f"person {k}" for k in range(40)], site=[0] * 30 + [1, 2] * 5)
    frame.loc[30:, ["benefit", "base"]], frame.loc[0, "benefit"] = 1, 900
    keys = {"base": 0, "alpha": 0.5, "select": 9, "constraints": {"per": "site", "max": 8}}
    found = fairopt.lottery(fairopt.Problem(frame, **keys))
    assert (
        all(map(found.to_dict().get, ["on_every_list", "hats", "alike"])) and found.urn.weights[1]
    )
    return found


def test_a_draw_and_its_waiting_list_follow_the_stated_method(found, tmp_path):
    found.publish(path := tmp_path / "public.json")
    for seed in range(40):
        table = found.draw(seed).table
        waiting = table.dropna(subset="waitlist").sort_values("waitlist").code.tolist()
        assert public_draw(path, str(seed)) == (set(table.code[table.selected]), waiting)


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_manual_s_program_repeats_a_draw(found, write):
    (program,) = re.findall("```js(.*?)```", (ROOT / "docs" / "draws.md").read_text("utf-8"), re.S)
    found.publish(path := write("public.json", ""))
    for seed in ("7 12 31", "é", "0"):
        printed = subprocess.check_output(
            ["node", write("draw.js", program), path, seed], text=True
        )
        assert printed.split() == sorted(found.draw(seed).table.query("selected").code)


def test_the_public_file_names_nobody_and_commits_to_the_codes(found, tmp_path):
    fingerprint, saved = found.publish(path := tmp_path / "public.json"), found.to_dict()
    assert fingerprint == saved["fingerprint"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert "person" not in (text := path.read_text()) and saved["salt"] not in text
    lines = [saved["salt"], *sorted(f"{code} {i}" for i, code in saved["codes"].items())]
    assert json.loads(text)["commitment"] == hashlib.sha256("\n".join(lines).encode()).hexdigest()
    other = fairopt.lottery(found.problem.replace(seed=1)).table.code
    assert not set(other) & set(found.table.code)


def test_a_report_does_not_give_away_the_key_to_the_codes(found, tmp_path):
    secret = fairopt.lottery(found.problem.replace(seed=918273645546))
    assert "918273645546" not in fairopt.report(secret, tmp_path / "a.html").read_text("utf-8")
    saved = found.to_dict()
    guess = f"salt:None:{saved['inputs_sha256']}"
    assert hashlib.sha256(guess.encode()).hexdigest() != saved["salt"]


def test_a_panel_is_shown_without_merit_and_its_draw_verifies(run, write):
    panel = INSTANCES / "panel.yaml"
    assert "fairopt lottery" in run("solve", panel).output
    write("lottery.json", run("lottery", panel, "--out", "codes.csv", "--json").stdout)
    drawing = "lottery", panel, "--keep", "lottery.json", "--draw", "5"
    shown = run(*drawing, "--out", "list.csv").output
    assert re.search(r"female +9 +11 +9", shown) and not re.search("merit|utility|rank", shown)
    own, drawn = pd.read_csv(INSTANCES / "panel.csv"), pd.read_csv("list.csv")
    assert drawn[own.columns].equals(own) and drawn.code.equals(pd.read_csv("codes.csv").code)
    assert drawn.selected.sum() == 20 and drawn.lottery.equals(drawn.chance < 1)
    run("verify", panel, write("draw.json", run(*drawing, "--json").stdout))


def test_a_seed_must_be_printable(found):
    with pytest.raises(fairopt.InputError, match="cannot be printed"):
        found.draw("a\udcffb")


def test_the_time_limit_holds_for_the_report_on_a_lottery(run):
    run("report", INSTANCES / "talk.yaml", "--lottery", "--time-limit", "0", code=4)


def test_a_lottery_and_its_draw_verify(saved):
    problem, drawn = saved
    assert fairopt.verify(problem, drawn["lottery"]).verdict == "Verified."
    assert fairopt.verify(problem, drawn).verdict.startswith("Verified. It takes it as given")


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda d: d.update(selected=["a", "b", "c"]), "The draw"),
        (lambda d: d["lottery"].update(alike=[["b", "f"]]), "Those who are alike"),
        (lambda d: d["lottery"]["lists"][0].update(chance=1.0), "The chances add up"),
        (lambda d: d["lottery"]["lists"][0].update(others=["b", "c"], hats=[]), "Every list"),
        (lambda d: d["lottery"]["chances"].update(b=0.9), "The urn"),
    ],
)
def test_forgeries_fail(saved, forge, fault):
    problem, drawn = saved[0], copy.deepcopy(saved[1])
    forge(drawn)
    verification = fairopt.verify(problem, drawn)
    assert not verification and fault in verification.verdict


def test_the_command_draws_only_from_a_lottery_of_its_instance(run, write):
    talk = INSTANCES / "talk.yaml"
    write(
        "lottery.json", run("lottery", talk, "--json", "--plot", "a.png", "--out", "a.csv").stdout
    )
    fresh = run("lottery", talk, "--draw", "5", "--json").stdout
    assert run("lottery", talk, "--keep", "lottery.json", "--draw", "5", "--json").stdout == fresh
    run("lottery", INSTANCES / "panel.yaml", "--keep", "lottery.json", "--draw", "5", code=2)
    assert "selected nobody yet" in run("solve", talk, "--keep", "lottery.json", code=2).output


@pytest.mark.parametrize("alpha", [4, "inf"])
def test_one_very_poor_person_hides_no_hand_picked_lottery(alpha):
    frame = pd.DataFrame({"base": [1, 9e3, 9.1e3, 9.2e3, 5e5, 9e5], "benefit": 500})
    problem = fairopt.Problem(frame, select=3, alpha=alpha, seed=1)
    fake = forged(fairopt.lottery(problem), [[0, 4, 5]])
    assert fairopt.verify(problem, fake).status == "wrong"
    assert fairopt.verify(problem, replace(fake, status="stopped", gap=9.0)).status == "unproven"


def test_an_id_with_a_space_cannot_escape_the_shuffle():
    problem = fairopt.Problem(pd.DataFrame({"benefit": [1] * 10}), select=2, alpha=0)
    saved = fairopt.lottery(problem).to_dict() | {"on_every_list": [" 7", " 9"]}
    assert fairopt.verify(problem, saved).status == "wrong"


@pytest.mark.parametrize("alpha", [0.5, "inf"])
def test_small_chances_cannot_be_taken_away(alpha):
    frame = pd.DataFrame({"half": [0, 1] * 120})
    rule = {"per": "half", "max": 2}
    problem = fairopt.Problem(frame, benefit=1, base=0, select=3, alpha=alpha, constraints=rule)
    assert fairopt.verify(problem, forged(fairopt.lottery(problem), [[0, 1, 2]])).status == "wrong"


def test_a_winner_cannot_give_way_to_a_like_id():
    frame = pd.DataFrame({"id": ["1.1", "1.10"], "benefit": [2, 1]})
    problem = fairopt.Problem(frame, select=1, alpha=0)
    saved = fairopt.lottery(problem).draw(1).to_dict()
    assert fairopt.verify(problem, saved | {"selected": ["1.10"]}).status == "wrong"


def test_no_list_can_contradict_what_is_on_every_list():
    frame = pd.DataFrame({"id": "a", "award": ["half", "full"], "benefit": [2, 1]})
    problem = fairopt.Problem(frame, offer="award", select=1, alpha=0)
    saved = fairopt.lottery(problem).to_dict()
    saved["lists"][0]["others"], saved["on_every_list"] = saved["on_every_list"], {"a": "full"}
    assert fairopt.verify(problem, saved).failures == ["no id repeated: no"]
