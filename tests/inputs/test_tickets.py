"""The lottery's seed and tickets."""

import hashlib

import pandas as pd
import pytest

import fairopt
from fairopt import Problem


def test_the_default_seed_comes_from_all_the_ids():
    ids = [f"p{i}" for i in range(40)]
    problem = Problem(pd.DataFrame({"benefit": 1}, ids), select=10, alpha=0)
    seed = int(hashlib.sha256("\n".join(sorted(ids)).encode()).hexdigest()[:12], 16)
    result = fairopt.solve(problem)
    assert problem.seed == result.to_dict()["seed"] == seed and f"seed {seed}" in str(result)
    assert result.selected.equals(fairopt.solve(problem.replace(seed=seed)).selected)
    assert problem.replace(candidates=pd.DataFrame({"benefit": 1}, ids[1:])).seed != seed


@pytest.mark.parametrize("seed", [{}, {"seed": 3}])
def test_without_ids_the_values_decide(write, tmp_path, seed):
    frame = pd.DataFrame({"name": [*"abcdefghijkl", "a"], "benefit": 5.0})
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled[["benefit", "name"]].to_excel(tmp_path / "t.xlsx", index=False)
    tables = [
        fairopt.read_table(write("t.csv", frame.to_csv(index=False))),
        fairopt.read_table(tmp_path / "t.xlsx"),
        shuffled[::-1].to_dict("records"),
    ]
    results = [fairopt.solve(Problem(table, select=6, alpha=0, **seed)) for table in tables]
    assert len({tuple(sorted(r.problem.candidates.name[r.selected])) for r in results}) == 1


def test_no_ticket_depends_on_whether_a_date_comes_first():
    rows = [{"remark": remark} for remark in ("2027-01-05", "50%", "two\r\nlines")]
    one, other = (
        fairopt.Problem(table, benefit=1, select=1, alpha=0).lottery.names
        for table in (rows, rows[::-1])
    )
    assert list(one) == list(other[::-1]) == ["2027-01-05", "0.5", "two\nlines"]
