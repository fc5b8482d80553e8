"""Whether a figure or a setting that was saved is the one at hand."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from fairopt.files.decisions import PINS
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import person_of
from fairopt.inputs.spec import several
from fairopt.inputs.spellings import YES_NO, meanings, with_true_and_false
from fairopt.problem.problem import Problem
from fairopt.problem.record import as_keys
from fairopt.summary import plain

ROUNDING = 1e-12  # of a sum's terms, by which releases and processors may differ in it


def same(ours: Any, theirs: Any, doubt: Mapping[str, float] = {}, within: float = 0) -> bool:
    """Whether two pieces of JSON agree, but for rounding, order, and the type of the table's file.

    `doubt` says how far apart the figures under some keys may be, and `within` how far these may.
    """
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if isinstance(value := ours.get("value"), float):  # a slack is a bound less this
            doubt = {**doubt, "slack": ROUNDING * abs(value)}
        return ours.keys() == theirs.keys() and all(
            same(ours[k], theirs[k], doubt, doubt.get(k, 0)) for k in ours
        )
    if isinstance(ours, list) and isinstance(theirs, list) and ours != theirs:
        if all(isinstance(item, str) for item in ours + theirs):
            return sorted(ours) == sorted(theirs)  # ids, which have one spelling
        if ours and all(isinstance(row, dict) for row in ours + theirs):
            ours, theirs = (list(map(_with_folded_keys, rows)) for rows in (ours, theirs))
            ours, theirs = (_by_label(rows, list(ours[0])) for rows in (ours, theirs))
        return len(ours) == len(theirs) and all(same(*pair, doubt) for pair in zip(ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=within)
    if ours == theirs or not all(isinstance(value, str | int | float) for value in (ours, theirs)):
        return ours == theirs
    return _words(ours) == _words(theirs)


def same_texts(ours: list[str], theirs: list[Any]) -> bool:
    """For sentences, which may name labels."""
    return len(ours) == len(theirs) and all(map(same, ours, theirs))


def _with_folded_keys(row: dict) -> dict:
    """A header in another case is the same column."""
    folded = {fold(key).replace(" ", "_"): value for key, value in row.items()}
    return folded if len(folded) == len(row) else row


def _by_label(rows: list[dict], columns: list[str]) -> list[dict]:
    """The rows of a table, whose first columns name them, in an order that no file shapes."""
    texts = {key: [str(row.get(key)) for row in rows] for key in columns}
    cells = pd.DataFrame({key: with_true_and_false(text) for key, text in texts.items()})
    return [rows[i] for i in cells.sort_values(columns).index]


def _words(value: Any) -> list[str | float]:
    """Those of a label, or of a sentence that names some, or a column."""
    return [YES_NO.get(word, word) for word in meanings(re.split("([,:]? )", fold(value)))]


def settings_of(problem: Problem) -> dict[str, Any]:
    return plain(as_keys(problem.settings))


def differing_keys(one: dict[str, Any], other: dict[str, Any]) -> set[str]:
    """But for `words`, which decide nothing, and the keys that belong to one file.

    The hash covers the numbers and the dates that those gave.
    """

    def value(settings: dict[str, Any], key: str) -> Any:
        given = settings.get(key)
        if key in PINS and isinstance(given, list | dict):
            return _as_pins(given)
        return _in_one_form(given, key == "quotas")

    keys = (one.keys() | other.keys()) - {"decimal", "dates", "words"}
    return {key for key in keys if value(one, key) != value(other, key)}


def _as_pins(given: list[Any] | dict[str, Any]) -> dict[str, set[str]]:
    """For each person, the offers that are named. Their order means nothing."""
    pairs = given.items() if isinstance(given, dict) else ((i, None) for i in given)
    return {person_of(str(i)): set(map(str, several(offers))) for i, offers in pairs}


def _in_one_form(value: Any, from_a_table: bool) -> Any:
    """`is` changes no match, and each type of file spells the labels of quotas in its own way."""
    if isinstance(value, list):
        return [_in_one_form(item, from_a_table) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"is"} and isinstance(value["is"], list):
        return value["is"]
    keys = with_true_and_false(list(value)) if from_a_table else list(value)
    items = [_in_one_form(item, from_a_table) for item in value.values()]
    return dict(zip(keys, items)) if len(set(keys)) == len(value) else value
