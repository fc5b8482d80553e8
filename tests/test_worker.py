"""HiGHS in a child process, and how commands end."""

import _thread
import os
import subprocess
import sys
import threading

import pytest
from support import TALK, dp, people

import fairopt
from fairopt.solving import highs, watch, worker


@pytest.fixture
def children(monkeypatch):
    """Every model goes to a child process; these are the children that were started."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(highs, "SMALL_MODEL", -1)
    monkeypatch.setattr(worker.subprocess, "Popen", start)
    return started


def test_a_child_gives_the_same_list(talk, children):
    result = fairopt.solve(talk.replace(alpha=2))
    assert list(result.selected) == ["M1", "M2", "M3", "M4", "M5", "M6", "P1", "P2", "P3"]
    assert children and all(child.poll() is not None for child in children)


def test_a_run_that_proves_long_starts_afresh(monkeypatch):
    problem = fairopt.Problem(people(40), select=9, alpha=1, group="group", parity=dp(0.1))
    expected = fairopt.solve(problem).selected
    monkeypatch.setattr(highs, "SHORT_RUN", 0.0)
    assert fairopt.solve(problem).selected.equals(expected)


@pytest.mark.parametrize("stop", ["time", "ctrl-c", "error"])
def test_no_work_outlives_the_call(hard, children, stop, monkeypatch):
    monkeypatch.setattr(watch, "INTERVAL", 0)
    threads = threading.active_count()

    def progress(update):
        if update.gain and children[-1].poll() is None and stop != "time":
            _thread.interrupt_main() if stop == "ctrl-c" else 1 / 0

    if stop == "error":
        with pytest.raises(ZeroDivisionError):
            fairopt.solve(hard, progress=progress)
    else:
        limit = 6 if stop == "time" else None
        assert fairopt.solve(hard, time_limit=limit, progress=progress).status == "stopped"
    assert all(child.poll() is not None for child in children)
    assert threading.active_count() == threads


def test_a_child_that_dies_is_an_error_and_no_hang(hard, children):
    with pytest.raises(fairopt.StoppedError, match="ended early"):
        fairopt.solve(hard, progress=lambda _: children and children[-1].kill())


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
