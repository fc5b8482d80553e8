from support import INSTANCES

import fairopt


def test_a_later_report_keeps_what_parity_cost_in_the_first_round(tmp_path):
    problem = fairopt.load(INSTANCES / "talk.yaml", alpha=2)
    first = fairopt.solve(problem)
    second = fairopt.refill(problem, first, first.selected[:1])
    page = fairopt.report(problem, tmp_path / "a.html", keep=second.to_dict()).read_text("utf-8")
    assert "In the first round, parity cost 4.60% of the gain" in page
    assert "change nothing" not in page
