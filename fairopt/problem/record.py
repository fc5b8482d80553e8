"""What a saved result records, so that it can be checked later."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from fairopt.inputs.cells import fold
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Spec
from fairopt.inputs.spellings import with_true_and_false
from fairopt.inputs.table import Table
from fairopt.inputs.where import OneOf
from fairopt.maths.numbers import Floats, Ints, Numbers, in_steps, renumber
from fairopt.problem.problem import Problem
from fairopt.rules.rule import Rule

type Record = dict[str, Any]  # of a decision, as JSON
FORMAT = 3
OF_THE_PROBLEM = "format", "settings", "seed", "inputs_sha256", "versions"
# What it takes to find a list or a draw again, and so what a later round keeps of it.
DECISION = (
    *("status", "selected", "offers", "overrides", "requested_gap", "draw_seed", "lottery"),
    "long_numbers",
    *OF_THE_PROBLEM,
)
LIBRARIES = ("fairopt", "pyomo", "highspy", "numpy", "pandas")


def record(problem: Problem) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "settings": as_keys(problem.settings),
        "seed": problem.seed,
        "inputs_sha256": inputs_hash(problem),
        "versions": versions(),
    } | ({"long_numbers": True} if has_long_numbers(problem) else {})


def has_long_numbers(problem: Problem) -> bool:
    """Whether some column in use spans more digits than a workbook keeps."""
    given = problem.roster.given
    used = given.used | problem.roster.table.used | problem.table.used
    columns = (used.get(f"{k} {fold(h)}") for k in ("numbers", "chances") for h in given.frame)
    values = (column.values for column in columns if isinstance(column, Numbers))
    return any(each.any() and in_steps(each) is None for each in values)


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
    if isinstance(value, OneOf):
        return {value.how: list(value.values)} if value.how else list(value.values)
    if isinstance(value, dict):
        return {key: as_keys(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(as_keys, value))
    if callable(value) or isinstance(value, Rule):
        return {"python": getattr(value, "__name__", "model")}
    return value


def inputs_hash(problem: Problem, prefix: bytes = b"") -> str:
    """SHA-256 of the ids and the columns in use, whatever the row order or the file's format."""

    def lines(texts: pd.Index | list[str]) -> bytes:
        return "\0".join(texts if isinstance(texts, list) else texts.tolist()).encode()

    roster = problem.roster
    ids = roster.as_text
    by_id = ids.argsort()
    digest, place = hashlib.sha256(prefix + lines(ids[by_id])), np.empty(len(ids), np.intp)
    place[by_id] = np.arange(len(ids))
    order = place[roster.owner]
    if offers := roster.offer_of_row:
        order = order * len(offers) + _places(roster.table.spelling(offers.text))[offers.codes]
    if offers or len(order) > len(ids):
        digest.update(np.sort(order).astype("<i8").tobytes())
    tables = [(roster.table, order), (problem.table, order[roster.rows])]
    if problem.offers:  # their formulas read the table as it was given
        tables.append((roster.given, order[:: roster.table.copies]))
    for table, rows in tables:
        columns = {name: _hashed(table, column) for name, column in sorted(table.used.items())}
        rows = _in_order(rows, [values for _, values in columns.values()])
        for name, (labels, values) in columns.items():
            digest.update(b"" if labels is None else lines(labels))
            digest.update(name.encode() + (values[rows] + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()


def _places(text: pd.Series) -> Ints:
    """That of each label, in the order of their text."""
    return np.argsort(np.argsort(text.tolist(), kind="stable"))


def _hashed(table: Table, column: Labels | Numbers) -> tuple[list[str] | None, Floats]:
    if not isinstance(column, Labels):
        return None, column.values
    text = (table.spelling if table.before_format_3 else with_true_and_false)(column.text)
    return sorted(text), _places(text)[column.codes]


def _in_order(codes: Ints, columns: list[Floats]) -> Ints:
    """The rows by their codes. Those with a repeated id go by their values."""
    if not columns:
        return codes
    distinct, place = renumber(codes)
    if len(distinct) < len(codes):
        return np.lexsort([*columns, codes])
    order = np.empty(len(codes), np.intp)
    order[place] = np.arange(len(codes))
    return order
