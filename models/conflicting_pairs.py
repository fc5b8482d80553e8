"""Pairs who cannot both be selected, as a Python rule: xᵢ + xⱼ ≤ 1."""

from pathlib import Path

import pandas as pd

import fairopt

PAIRS = [("M1", "M2"), ("M3", "P1")]


def conflicting_pairs(x: pd.Series, candidates: pd.DataFrame) -> list:
    return [x[i] + x[j] <= 1 for i, j in PAIRS]


problem = fairopt.load(Path(__file__).parents[1] / "instances" / "talk.yaml")
result = fairopt.solve(problem.replace(constraints=[conflicting_pairs]))
print(result.headline(), *result.selected)
