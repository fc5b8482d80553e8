from concurrent.futures import ThreadPoolExecutor
from statistics import NormalDist

import pandas as pd
import pytest
from support import INSTANCES, dp, people

import fairopt


def test_normal_errors_give_the_closed_form():
    frame = pd.DataFrame({"benefit": [10, 9], "se": [0.6, 0.8]})
    found = fairopt.stability(fairopt.Problem(frame, alpha=0, select=1), "se", 1500)
    assert found.table.share_selected[0] == pytest.approx(NormalDist().cdf(1), abs=0.03)


def test_each_sample_is_solved_under_the_rules():
    frame, keys = people(40), {"select": 11, "alpha": 1, "group": "group", "parity": [dp(0.15)]}
    samples = pd.DataFrame({k: frame.benefit * people(40, k).benefit for k in (1, 2, 3)})
    found = fairopt.stability(fairopt.Problem(frame, **keys), samples=samples[::-1])
    prices = [
        fairopt.price_of_parity(fairopt.Problem(frame.assign(benefit=samples[k]), **keys))
        for k in samples
    ]
    shares = sum(price.constrained.table.selected.astype(int) for price in prices) / 3
    assert found.table.share_selected.tolist() == shares.tolist()
    expected = sorted(price.share_of_gain for price in prices)
    assert expected[-1] > 0 and found.intervals.loc["price_of_parity"].tolist() == expected


def test_a_utility_out_of_range_is_raised_and_counted():
    problem = fairopt.Problem(pd.DataFrame({"benefit": [2, 1]}), base=1, alpha=1, select=1)
    found = fairopt.stability(problem, samples=pd.DataFrame({"a": [-5, 1], "b": [2, 1]}))
    assert found.adjusted == 1 and found.table.share_selected.tolist() == [0.5, 0.5]


def test_neither_row_order_nor_an_executor_matters():
    frame = people(30)
    one = fairopt.stability(fairopt.Problem(frame, select=8, alpha=1), 0.2, 20)
    with ThreadPoolExecutor(2) as pool:
        problem = fairopt.Problem(frame[::-1], select=8, alpha=1)
        other = fairopt.stability(problem, 0.2, 20, executor=pool)
    assert one.table.share_selected.equals(other.table.share_selected.sort_index())
    assert one.table.share_selected.between(0, 1, "neither").any()


def test_samples_from_a_file(run, write):
    talk = INSTANCES / "talk.yaml"
    rows = [f"{i},{k},{15 - k}" for k, i in enumerate(fairopt.load(talk).ids)]
    whole = write("whole.csv", "\n".join(["id,a,b", *rows]))
    assert "Over 2 samples" in run("stability", talk, "--samples", whole, "--plot", "a.png").output
    short = write("short.csv", "\n".join(["id,a,b", *rows[1:]]))
    assert "no row for M1" in run("stability", talk, "--samples", short, code=2).output
    assert "0 or more" in run("stability", talk, "--se", "-1", code=2).output
