"""Plots, notebooks and the report."""

import os
import re
import shutil
import subprocess

import pytest
from matplotlib.figure import Figure
from support import TALK, dp, people

import fairopt

SCRIPT = "<script>document.title='hacked'</script>$x^$"


@pytest.mark.parametrize("groups", [2, 12, 30])
def test_every_plot_draws_on_the_axes_given(groups):
    frame = people(3000, groups=groups).replace({"g00": SCRIPT})
    problem = fairopt.Problem(
        frame, select="25%", alpha=1, group="group", qualified="qualified", parity=dp(0.1)
    )
    price = fairopt.price_of_parity(problem)
    results = [
        price,
        price.constrained,
        fairopt.audit(problem, price.constrained),
        fairopt.alpha_path(problem, points=3),
    ]
    for result in results + [fairopt.frontier(problem, points=3)] * (groups == 2):
        ax = Figure().subplots()
        assert fairopt.plot(result, ax=ax) is ax
        ax.figure.draw_without_rendering()
        assert ax.has_data() and sum(len(line.get_xdata()) for line in ax.lines) < 4000
        assert ("largest of 30" in ax.get_title("left")) == (groups > 12)
        assert "<table" in (page := result._repr_html_()) and "<script>" not in page


def test_the_report_names_people_only_on_request(run, tmp_path, talk):
    run("report", TALK, "named.html", "--names")
    page = fairopt.report(
        talk.replace(alpha=2, include=["M1"], exclude=["P5"]), tmp_path / "r.html"
    ).read_text("utf-8")
    words = re.sub(r'src="data:[^"]*"', "", page)
    assert not re.search(r"\b[MP]\d+\b|https?:|src=|href=", words)
    assert "Parity costs 4.60% of the gain" in words
    assert "<td>M1</td>" in (tmp_path / "named.html").read_text("utf-8")


def test_a_report_needs_neither_groups_nor_bases(tmp_path):
    problem = fairopt.Problem([{"benefit": b} for b in (1, 1, -1)], select=1, alpha=0)
    page = fairopt.report(problem, tmp_path / "r.html").read_text("utf-8")
    assert "2 people were tied" in page and "cannot be shown" in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_opens_in_chromium(tmp_path):
    frame = people(60, groups=2).replace({"g00": SCRIPT}).rename(columns={"group": SCRIPT})
    problem = fairopt.Problem(frame, select=20, alpha=1, group=SCRIPT, parity=dp(0.1, name=SCRIPT))
    path = fairopt.report(problem, tmp_path / "r.html", names=True)
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        path.as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout
    assert "<title>Selection report</title>" in page and "<script" not in page
    assert page.count("<img") == 5 and "&lt;script&gt;" in page
