import json

from support import INSTANCES, dp, people

import fairopt
from fairopt.problem.record import as_keys
from fairopt.solving import solve as solving
from fairopt.solving.memory import remembering


def questions(monkeypatch):
    """The settings of each problem that reaches the solver."""
    asked, recalled = [], solving.recalled

    def noting(problem, gap, solve):
        def noted():
            asked.append(json.dumps(as_keys(problem.settings), default=str))
            return solve()

        return recalled(problem, gap, noted)

    monkeypatch.setattr(solving, "recalled", noting)
    return asked


def test_a_report_solves_no_problem_twice(monkeypatch, tmp_path):
    asked = questions(monkeypatch)
    fairopt.report(fairopt.load(INSTANCES / "talk.yaml", alpha=2), tmp_path / "report.html")
    assert len(asked) == len(set(asked)) > 10


def test_only_the_same_problem_is_recalled(monkeypatch):
    asked, keys = questions(monkeypatch), {"select": 10, "alpha": 1, "group": "group"}
    problem = fairopt.Problem(people(40), parity=[dp(0.15)], **keys)
    first, last = (fairopt.solve(problem).selected[i] for i in (0, -1))
    others = [
        problem.replace(constraints=[lambda x, _: x[first] == 0]),
        problem.replace(constraints=[lambda x, _: x[last] == 0]),
        fairopt.Problem(people(40, seed=1), parity=[dp(0.15)], **keys),
        problem.replace(alpha=0),
    ]
    alone = [list(fairopt.solve(other).selected) for other in others]
    asked.clear()
    with remembering():
        assert [list(fairopt.solve(other).selected) for other in others * 2] == alone * 2
    assert len(asked) == len(others)
