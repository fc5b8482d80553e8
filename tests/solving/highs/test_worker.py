"""HiGHS in a child process."""

import _thread
import signal
import subprocess
import threading

import pytest
from support import dp, people

import fairopt
from fairopt import tuning
from fairopt.solving.highs import worker


@pytest.fixture
def children(monkeypatch):
    """Every model goes to a child process; these are the children that were started."""
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(tuning, "SMALL_MODEL", -1)
    monkeypatch.setattr(worker.subprocess, "Popen", start)
    return started


def test_a_child_gives_the_same_list(talk, children):
    result = fairopt.solve(talk.replace(alpha=2))
    assert list(result.selected) == ["M1", "M2", "M3", "M4", "M5", "M6", "P1", "P2", "P3"]
    assert children and all(child.poll() is not None for child in children)


def test_a_run_that_proves_long_starts_afresh(monkeypatch):
    problem = fairopt.Problem(people(40), select=9, alpha=1, group="group", parity=dp(0.1))
    expected = fairopt.solve(problem).selected
    monkeypatch.setattr(tuning, "SHORT_RUN", 0.0)
    monkeypatch.setattr(tuning, "TINY_MODEL", 0)
    assert fairopt.solve(problem).selected.equals(expected)


@pytest.mark.parametrize("stop", ["time", "ctrl-c", "error"])
def test_no_work_outlives_the_call(hard, children, stop, monkeypatch):
    monkeypatch.setattr(tuning, "PROGRESS_INTERVAL", 0)
    threads = threading.active_count()

    def progress(update):
        if update.gain and children[-1].poll() is None and stop != "time":
            raise KeyboardInterrupt if stop == "ctrl-c" else ZeroDivisionError

    if stop == "error":
        with pytest.raises(ZeroDivisionError):
            fairopt.solve(hard, progress=progress)
    else:
        limit = 4 if stop == "time" else None
        assert fairopt.solve(hard, time_limit=limit, progress=progress).status == "stopped"
    assert all(child.poll() is not None for child in children)
    assert threading.active_count() == threads


def test_a_child_that_dies_is_an_error_and_no_hang(hard, children):
    with pytest.raises(fairopt.StoppedError, match="ended early"):
        fairopt.solve(hard, progress=lambda _: children and children[-1].kill())


@pytest.fixture
def ctrl_c():
    """A background job starts with SIGINT ignored, and `interrupt_main` then does nothing."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_tiny_model_in_this_process(hard, monkeypatch, ctrl_c):
    monkeypatch.setattr(tuning, "SHORT_RUN", 0.0)
    monkeypatch.setattr(worker.subprocess, "Popen", None)
    threads, signal_soon = threading.active_count(), threading.Timer(0.2, _thread.interrupt_main)

    def progress(update):
        if update.gain and signal_soon.ident is None:
            signal_soon.start()

    result = fairopt.solve(hard, reduce=False, progress=progress)
    signal_soon.join()
    assert result.status == "stopped" and result.gain > 0 and threading.active_count() == threads


def test_what_python_prints_as_it_starts_does_no_harm(talk, children, write, monkeypatch):
    noise = "import os; print('held back', end=''); os.write(1, b'welcome\\n\\x80 and more')"
    monkeypatch.syspath_prepend(write("sitecustomize.py", noise).parent)
    assert len(fairopt.solve(talk.replace(alpha=2)).selected) == 9 and children


def test_without_an_executable_highs_stays_in_this_process(talk, hard, children, monkeypatch):
    monkeypatch.setattr("sys.executable", "")
    assert fairopt.solve(talk.replace(alpha=2)).status == "optimal"
    assert fairopt.solve(hard, time_limit=1).status == "stopped" and not children
