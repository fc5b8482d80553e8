"""Plots, notebooks and the report."""

import datetime
import html
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import TALK, dp, people

import fairopt
from fairopt.display.tables import columns_of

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
    assert "decided among 2 people who were tied" in page and "cannot be shown" in page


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


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.read_text("utf-8"))).split())


def test_the_first_lines_name_a_group_that_gets_nothing(tmp_path):
    frame = people(1000).assign(group=["many"] * 800 + ["few"] * 200)
    frame.loc[800:, "benefit"] = 0.01
    problem = fairopt.Problem(frame, select=30, alpha=0, group="group", parity=dp(0.05))
    start = text_of(fairopt.report(problem, tmp_path / "r.html", title="Grants")).split(
        "The rules"
    )[0]
    assert (
        "nobody is selected from “few” (200 candidates)" in start and "costs nothing" not in start
    )
    assert re.search(rf"Grants \d+ \w+ {datetime.date.today().year}", start)


def test_the_report_speaks_in_words_of_the_rule_that_binds(tmp_path):
    rules = {
        "columns": {"score": "2 * benefit"},
        "parity": [dp(1), dp(0.01, by="sex")],
        "constraints": {"where": {"age": {"max": 30}}, "min": 30},
    }
    problem = fairopt.Problem(
        people(200), benefit="score", select=60, alpha=0, group="group", **rules
    )
    price = fairopt.price_of_parity(problem)
    assert "by sex" in fairopt.plot(price, Figure().subplots()).get_title("left")
    body, appendix = text_of(fairopt.report(problem, tmp_path / "r.html")).split("Appendix")
    women = (price.constrained.mask * 1 - price.unconstrained.mask)[people(200).sex == "f"].sum()
    assert f"By sex, “f” gains {women} places; “m” loses {women} places." in body
    assert "The number selected whose age is at most 30 is at least 30." in body
    assert (
        not re.search("[≤≥_]|TP", body) and "score = 2 * benefit" in appendix and "TP" in appendix
    )


def test_a_column_of_the_report_has_one_format():
    frame = pd.DataFrame(
        {"benefit": [12.5, 3, 0.25], "change": [1200, 0, -3], "ratio": [1, 0.5, None]}
    )
    cells = [column.cells for column in columns_of(frame)]
    assert cells == [["12.50", "3.00", "0.25"], ["+1,200", "0", "−3"], ["100.0%", "50.0%", "–"]]


def test_a_table_keeps_the_cents_of_large_amounts():
    frame = pd.DataFrame({"spent": [1000.5, 18_252.25], "mean": [1000.123, 2.5]})
    assert [c.cells for c in columns_of(frame)] == [["1,000.50", "18,252.25"], ["1,000", "2"]]


def test_the_table_of_gaps_names_groups_in_words(tmp_path):
    words = {"f": "women", "m": "men"}
    problem = fairopt.Problem(people(60), select=20, alpha=0, group="sex", words=words)
    fairopt.report(problem, tmp_path / "r.html", names=True)
    gaps = (tmp_path / "r.html").read_text("utf-8").partition(">highest<")[2]
    cells = gaps.partition("</table>")[0]
    assert "<td>women</td>" in cells and "<td>f</td>" not in cells
