"""The audit, against fairlearn and scipy."""

import fairlearn.metrics as fair
import numpy as np
import oracle
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, precision_score
from support import TALK, dp, people

import fairopt

METRICS = {
    "selection_rate": fair.selection_rate,
    "true_positive_rate": fair.true_positive_rate,
    "false_positive_rate": fair.false_positive_rate,
    "false_negative_rate": fair.false_negative_rate,
    "true_negative_rate": fair.true_negative_rate,
    "accuracy": accuracy_score,
    "positive_predictive_value": precision_score,
}


@pytest.mark.parametrize("columns", [["group"], ["sex"], ["sex", "young"]])
def test_agrees_with_fairlearn(columns):
    frame = people(2000, groups=5).assign(
        released=lambda f: f.benefit > 0.7, young=lambda f: f.age < 30
    )
    problem = fairopt.Problem(frame, select=10, alpha=0, group="group", qualified="qualified")
    ours = fairopt.audit(problem, "released", by=["sex", "young"]).breakdowns[" × ".join(columns)]
    theirs = fair.MetricFrame(
        metrics=METRICS,
        y_true=frame.qualified,
        y_pred=frame.released.astype(int),
        sensitive_features=frame[columns],
    )
    np.testing.assert_allclose(ours.by_group[list(METRICS)], theirs.by_group)
    np.testing.assert_allclose(ours.gaps.gap[list(METRICS)], theirs.difference())
    np.testing.assert_allclose(ours.gaps.ratio[list(METRICS)], theirs.ratio())


def test_every_rate_and_its_interval():
    problem = fairopt.Problem(people(200), select=80, alpha=1, group="group", qualified="qualified")
    audit = fairopt.audit(problem, fairopt.greedy(problem))
    for group, row in audit.by_group.iterrows():
        for name, sums in oracle.RATES.items():
            above, below = map(int, sums(row.TP, row.FP, row.FN, row.TN))
            interval = binomtest(above, below).proportion_ci(method="wilson")
            expected = above / below, interval.low, interval.high
            assert tuple(
                audit.intervals.loc[(name, group), ["value", "low", "high"]]
            ) == pytest.approx(expected, abs=1e-12)


def test_marks_what_is_small_undefined_expected_or_broken():
    frame = people(100)
    frame.loc[0, "group"] = "alone"
    problem = fairopt.Problem(
        frame, select=30, alpha=1, group="group", qualified="chance", parity=[dp(0.4)]
    )
    audit = fairopt.audit(problem, range(1, 32))
    assert audit.by_group.small["alone"] and not audit.by_group.small["g00"]
    assert audit.gaps.undefined_for["positive_predictive_value"] == "alone"
    assert "select" in audit.broken and "expected values" in str(audit)
    assert audit.forgone.gain_lost == pytest.approx(fairopt.solve(problem).gain - audit.result.gain)


def test_every_way_to_name_a_selection(talk, run, write):
    result = fairopt.solve(talk)
    run("solve", TALK, "--out", "out.xlsx")
    files = [
        write("result.json", run("solve", TALK, "--json").stdout),
        write("ids.txt", "\r\n".join(result.selected)),
        write("ids.csv", "\n".join(["id", *result.selected])),
        write("bare.csv", "\n".join(result.selected)),
    ]
    for selected in (
        result,
        result.selected,
        result.mask,
        result.mask.astype(int),
        result.table.selected[::-1],
        *files,
        files[0].with_name("out.xlsx"),
    ):
        assert list(fairopt.audit(talk, selected).result.selected) == list(result.selected)
    assert "It meets every rule" in run("audit", TALK, "ids.txt").stdout
    with pytest.raises(fairopt.InputError, match="more than once: M1"):
        fairopt.audit(talk, ["M1", "M1"])
