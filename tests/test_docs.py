"""The manual's examples run, and print what they say."""

import glob
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import INSTANCES, ROOT

import fairopt
from fairopt.cli import app
from fairopt.maths.rates import METRICS, RATES
from fairopt.problem.settings import Settings

PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|yaml|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def manual(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples(page, run, write, capsys):
    shutil.copytree(INSTANCES, "instances")
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", code, re.M)
        elif language == "yaml":
            assert fairopt.solve(fairopt.load(write("example.yaml", code))).status == "optimal"
        else:
            for step in code.split("$ fairopt ")[1:]:
                line, *shown = step.splitlines()
                command, _, target = line.partition(" > ")
                words = shlex.split(command, comments=True)
                words = [found for word in words for found in sorted(glob.glob(word)) or [word]]
                result = run(*words, code=3 if "# exit 3" in line else 0)
                assert set(shown) <= set(result.output.splitlines())
                if target:
                    Path(target).write_text(result.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8")):
        assert (page.parent / link.partition("#")[0]).exists()


def test_the_manual_lists_every_name():
    commands = [c.callback.__name__.replace("_", "-") for c in app.registered_commands]
    for page, names in {
        "reference.md": [*fairopt.__all__, *(f"fairopt {name}" for name in commands)],
        "instances.md": Settings.model_fields,
        "constraints.md": fairopt.Limit.model_fields,
        "parity.md": [*METRICS, *fairopt.Parity.model_fields],
    }.items():
        assert [name for name in names if f"`{name}" not in manual(page)] == []
    assert all(
        f"`{name}` | {rate.formula} |" in manual("parity.md") for name, rate in RATES.items()
    )
