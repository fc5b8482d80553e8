"""The command line, and what it writes."""

import csv
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest
from support import INSTANCES, ROOT, TALK

from fairopt.cli import app

HOSTILE = (
    'id,benefit,note,selected\n=1+1,3,@SUM(A1),old\n"[bold]\x1b[2Jx",-2,-5,old\n007,1,+cmd|x,old\n'
)


@pytest.fixture
def hostile(write):
    write("t.csv", HOSTILE)
    return write("i.yaml", "{candidates: t.csv, select: 3, alpha: 0, group: id}")


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("alpha", ["0.7", "inf", "5000"])
@pytest.mark.parametrize(
    "command", [["solve"], ["compare"], ["audit"], ["explain", "M7"], ["frontier"], ["check"]]
)
def test_text_and_valid_json(run, command, alpha):
    arguments = command[0], TALK, *command[1:], "--alpha", alpha
    assert strict(run(*arguments, "--json").stdout)
    assert run(*arguments).stdout.strip()


def test_solve_json(run):
    saved = strict(run("solve", TALK, "--json", "--alpha", "2", "--select", "40%").stdout)
    assert (saved["status"], saved["gap"], saved["selected"]) == (
        "optimal",
        0,
        ["M1", "M2", "M3", "M4", "P1", "P2"],
    )
    assert saved["price_of_parity"]["moved_in"] == ["M3", "M4"]
    assert saved["gain"] - saved["welfare"] == pytest.approx(10 / 2 + 5 / 1)


def test_exit_codes(run):
    assert "no such file" in run("solve", "absent.yaml", code=2).stderr
    assert "fairopt init" in run("solve", "people.xlsx", code=2).stderr
    assert "alpha: expected a number" in run("solve", TALK, "--alpha", "high", code=2).stderr
    assert "tolerance: 0.1" in run("solve", TALK, "--select", 8, code=3).stderr
    assert (
        strict(run("solve", TALK, "--select", 8, "--json", code=3).stdout)["status"] == "infeasible"
    )
    assert "there may be one" in run("solve", TALK, "--alpha", 2, "--time-limit", 0, code=4).stderr


def test_every_help_has_an_example(run):
    for command in app.registered_commands:
        name = command.callback.__name__.replace("_", "-")
        assert f"    fairopt {name}" in run(name, "--help").stdout


def test_users_text_stays_text(run, hostile):
    shown = run("solve", hostile, "--out", "out.csv").stdout
    assert "\x1b" not in shown and r"[bold]\x1b[2Jx" in shown and "harms 1" in shown
    with open("out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["note"] for row in rows] == ["'@SUM(A1)", "-5", "'+cmd|x"]
    assert (rows[0]["id"], rows[0]["selected"], rows[0]["fairopt_selected"]) == (
        "'=1+1",
        "old",
        "True",
    )
    run("solve", hostile, "--out", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type, sheet["A4"].value, sheet["B3"].value) == (
        "=1+1",
        "s",
        "007",
        -2,
    )


def test_an_output_never_replaces_an_input(run, hostile):
    os.symlink("t.csv", "link.csv")
    for name in ("t.csv", "link.csv", hostile):
        assert "is an input" in run("solve", hostile, "--out", name, code=2).stderr
    assert Path("t.csv").read_text() == HOSTILE


def test_a_failed_write_leaves_the_old_file(run, write, monkeypatch):
    def fail(frame, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    old = write("out.csv", "old")
    monkeypatch.setattr("fairopt.files.output._write_text", fail)
    assert "No space left" in run("solve", TALK, "--out", old, code=2).stderr
    assert old.read_text() == "old" and os.listdir() == ["out.csv"]


def test_from_a_table_to_a_decision(run):
    shutil.copy(INSTANCES / "scholarships.csv", "people: 2027.csv")
    run("init", "people: 2027.csv")
    assert "400 candidates" in run("check", "people: 2027.yaml").stdout
    settings = strict(run("solve", "people: 2027.yaml", "--json").stdout)["settings"]
    assert (settings["id"], settings["benefit"], settings["base"]) == (
        "applicant",
        "gain",
        "income",
    )
    assert "exists already" in run("init", "people: 2027.csv", code=2).stderr


def test_the_packaged_example_is_the_talk(run):
    run("example")
    assert Path("talk.yaml").read_text() == TALK.read_text()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, source):
    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "-q"], check=True)

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
        (package,) = tmp_path.glob("*.whl")
        assert "fairopt/display/report.html" in zipfile.ZipFile(package).namelist()
    pip("install", package, "--target", site := tmp_path / "site")
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {
        "bin",
        "fairopt",
    }
    for arguments in (["example"], ["solve", "talk.yaml", "--alpha", "2"]):
        done = subprocess.run(
            [sys.executable, "-m", "fairopt", *arguments], cwd=site, check=True, capture_output=True
        )
    assert b"4.6014%" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full is Linux's")
@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize("cause", ["No space left on device", "Broken pipe"])
def test_output_that_cannot_be_written(cause, options):
    if cause == "Broken pipe":
        reading, output = os.pipe()
        os.close(reading)
    else:
        output = os.open("/dev/full", os.O_WRONLY)
    command = [sys.executable, "-m", "fairopt", "solve", TALK, *options]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    os.close(output)
    assert (done.returncode, done.stderr) == (5, f"Error: could not finish: {cause}\n")


def test_memory_that_runs_out(run, monkeypatch):
    monkeypatch.setattr("fairopt.files.instance.Problem", lambda *_, **__: bytearray(1 << 60))
    assert run("solve", TALK, code=5).stderr == "Error: could not finish: out of memory\n"
