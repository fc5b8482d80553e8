"""Refilling places."""

import json

from support import TALK

import fairopt


def test_refilling_twice_revokes_no_offer(run, write):
    offers = set()
    keep = []
    for withdrawn in ([], ["M1", "P1"], ["M7"]):
        options = [*keep, "--withdraw", *withdrawn] if keep else ["--alpha", "2"]
        path = write("result.json", run("solve", TALK, "--json", *options).stdout)
        selected = set(json.loads(path.read_text())["selected"])
        assert offers - set(withdrawn) <= selected
        offers, keep = selected, ["--keep", path]
        verdict = run("verify", TALK, path).stdout.splitlines()[0]
        assert "alpha 2.0 in place of the instance's 0.7" in verdict
        assert all(person in verdict for person in withdrawn)
    assert offers == {"M2", "M3", "M4", "M5", "M6", "M8", "P2", "P3", "P4"}
    run("solve", TALK, "--keep", path, "--withdraw", "P2", "P3", code=3)


def test_kept_offers_are_no_part_of_a_lottery():
    problem = fairopt.Problem([{"benefit": 1}] * 9, select=4, alpha=0)
    first = fairopt.solve(problem)
    assert len(first.ties) == 9 and fairopt.refill(problem, first).ties.empty
    assert len(fairopt.refill(problem, first, first.selected[0]).ties) == 5


def test_a_refill_keeps_the_seed_when_someone_applies_late():
    rows = [{"id": i, "benefit": 1} for i in range(30)]
    first = fairopt.solve(fairopt.Problem(rows[:29], select=5, alpha=0))
    later = first.problem.replace(candidates=rows)
    assert later.seed != first.problem.seed
    for kept in (first, first.to_dict()):
        assert fairopt.refill(later, kept, first.selected[0]).problem.seed == first.problem.seed
