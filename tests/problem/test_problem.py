"""A Problem as Python and its tools see it."""

import inspect
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from support import ROOT, people

import fairopt
from fairopt import InputError
from fairopt.problem.settings import Settings


def test_a_problem_cannot_change():
    frame = people(10)
    problem = fairopt.Problem(frame, select=3, alpha=1)
    before = list(fairopt.solve(problem).selected)
    frame.loc[before, "benefit"] = 0.0
    assert list(fairopt.solve(problem.replace(seed=1)).selected) == before
    with pytest.raises(AttributeError, match="replace"):
        problem.alpha = 2


def test_a_faulty_rule_has_its_columns_checked_too():
    rules = {"constraints": {"sum": "cots", "mxa": 1}, "parity": {"by": "sx", "tolerence": 0}}
    with pytest.raises(InputError) as caught:
        fairopt.Problem(people(5), select=1, alpha=0, **rules)
    for word in ("max", "cost", "tolerance", "sex"):
        assert f"did you mean '{word}'" in str(caught.value)


def test_nothing_read_from_a_problem_can_change_it():
    limit = {"where": {"sex": "f"}, "sum": "cost", "max": 900}
    keys = {"select": {"max": 4}, "group": "group", "constraints": limit, "include": [0]}
    problem = fairopt.Problem(people(10), alpha=1, **keys)
    before = fairopt.solve(problem).to_dict()
    for change in [
        lambda: problem.select.update(max=1),
        lambda: problem.constraints[0].where.clear(),
        lambda: problem.utilities.benefit.fill(0),
        lambda: problem.objective.key.fill(0),
        lambda: problem.groups.codes.fill(0),
        lambda: problem.pins(True).fill(5),
        lambda: problem.ids.values.fill(0),
        lambda: setattr(problem.ids, "name", "other"),
        lambda: problem.candidates.insert(0, "id", 7),
        lambda: problem.table.frame.insert(0, "id", 7),
        lambda: delattr(problem, "alpha"),
    ]:
        with suppress(TypeError, ValueError, AttributeError):
            change()
    assert problem.ids.name == "id"
    assert fairopt.solve(problem).to_dict() == fairopt.solve(problem.replace()).to_dict() == before


def test_signatures_and_attributes_name_every_key(talk):
    keys = set(Settings.model_fields)
    assert (talk.alpha, talk.offers, talk.quotas) == (talk.settings.alpha, {}, ())
    assert all(hasattr(talk, key) and key in dir(talk) for key in keys)
    for function in (fairopt.Problem, fairopt.load, talk.replace):
        assert keys <= set(inspect.signature(function).parameters)


def test_a_type_checker_sees_the_api(tmp_path):
    """In a process of its own, since mypy raises the recursion limit for good."""
    pytest.importorskip("mypy")
    lines = [
        "import fairopt",
        "rule = fairopt.Parity('demographic_parity', tolerance=0.1)",
        "problem = fairopt.load('i.yaml', parity=[rule], constraints=fairopt.Limit(max=3))",
        "reveal_type(fairopt.solve(problem.replace(alpha=2)).gain)",
        "problem.replace(alhpa=2)",
        "fairopt.Limit(mxa=3)",
        "fairopt.slove",
    ]
    options = [
        "--cache-dir",
        str(ROOT / ".mypy_cache"),
        "--config-file",
        "",
        "--follow-imports=silent",
    ]
    command = [sys.executable, "-m", "mypy", *options, "-c", "\n".join(lines)]
    report = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert re.findall(r":(\d+): error", report) == ["5", "6", "7"]
    assert re.search(r'Revealed type is "(builtins.)?float"', report)
