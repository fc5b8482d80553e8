"""What a saved result records, so that it can be checked later."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Spec
from fairopt.maths.numbers import Ints, renumber
from fairopt.problem.problem import Problem
from fairopt.rules.rule import Rule

FORMAT = 3
# What a refill keeps of each earlier round.
DECISION = (
    *("format", "status", "selected", "offers", "settings", "overrides"),
    *("seed", "requested_gap", "inputs_sha256", "versions"),
)
LIBRARIES = ("fairopt", "pyomo", "highspy", "numpy", "pandas")


def record(problem: Problem) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "settings": as_keys(problem.settings),
        "seed": problem.seed,
        "inputs_sha256": inputs_hash(problem),
        "versions": versions(),
    }


@cache
def versions() -> dict[str, str]:
    machine = {"python": platform.python_version(), "machine": platform.machine()}
    return machine | {name: version(name) for name in LIBRARIES}


def as_keys(value: Any) -> Any:
    """Settings as an instance file would give them. A rule in Python is only named."""
    if isinstance(value, Spec):
        fields = type(value).model_fields
        return {
            key: as_keys(item)
            for key, item in value
            if item != fields[key].get_default(call_default_factory=True)
        }
    if isinstance(value, dict):
        return {key: as_keys(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(as_keys, value))
    if callable(value) or isinstance(value, Rule):
        return {"python": getattr(value, "__name__", "model")}
    return value


def inputs_hash(problem: Problem) -> str:
    """SHA-256 of the ids and the columns in use, whatever the row order or the file's format."""

    def lines(texts: pd.Index | list[str]) -> bytes:
        return "\0".join(texts if isinstance(texts, list) else texts.tolist()).encode()

    roster = problem.roster
    ids = roster.everyone.astype(str)
    by_id = ids.argsort()
    digest, place = hashlib.sha256(lines(ids[by_id])), np.empty(len(ids), np.intp)
    place[by_id] = np.arange(len(ids))
    order = place[roster.owner]
    if offers := roster.offer_of_row:
        order = order * len(offers) + _places(roster.table.spelling(offers.text))[offers.codes]
        digest.update(np.sort(order).astype("<i8").tobytes())
    for table, rows in ((roster.table, order), (problem.table, order[roster.rows])):
        rows = _argsort_distinct(rows) if table.used else rows
        for name, column in sorted(table.used.items()):
            if isinstance(column, Labels):
                text = table.spelling(column.text)
                digest.update(lines(sorted(text)))
                values = _places(text)[column.codes]
            else:
                values = column.values
            digest.update(name.encode() + (values[rows] + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _places(text: pd.Series) -> Ints:
    """That of each label, in the order of their text."""
    return np.argsort(np.argsort(text.tolist(), kind="stable"))


def _argsort_distinct(codes: Ints) -> Ints:
    order = np.empty(len(codes), np.intp)
    order[renumber(codes)[1]] = np.arange(len(codes))
    return order
