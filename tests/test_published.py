"""Optima that others have published."""

import numpy as np
import pandas as pd
import pytest

import fairopt


def test_mknap1(data):
    numbers = iter(map(float, (data / "mknap1.txt").read_text().split()))
    gains = []
    for _ in range(int(next(numbers))):
        items, rows, _ = (int(next(numbers)) for _ in range(3))
        table = np.fromiter(numbers, float, items * (rows + 1)).reshape(rows + 1, items)
        frame = pd.DataFrame(table.T, columns=["benefit", *(f"r{row}" for row in range(rows))])
        limits = [fairopt.Limit(sum=column, max=next(numbers)) for column in frame.columns[1:]]
        gains.append(
            fairopt.solve(fairopt.Problem(frame, select={}, alpha=0, constraints=limits)).gain
        )
    assert gains == pytest.approx([3800, 8706.1, 4015, 6120, 12400, 10618, 16537], rel=1e-12)


def test_toulouse(data, write):
    instance = f"""
        candidates: {data / "toulouse_2022_projects.csv"}
        id: project_id
        benefit: votes
        alpha: 0
        select: {{min: 0}}
        constraints: [{{sum: cost, max: 8000000}}]
    """
    assert fairopt.solve(fairopt.load(write("toulouse.yaml", instance))).gain == 9984


def test_the_ties_of_compas(data):
    """The benefit is a proxy: the risk score, reversed. 1,440 people share the best score."""
    frame = pd.read_csv(data / "compas.csv").eval("benefit = 11 - decile_score")
    assert len(fairopt.solve(fairopt.Problem(frame, select=1000, alpha=0)).ties) == 1440
