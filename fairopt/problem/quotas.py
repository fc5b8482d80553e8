"""A table with a row for each bound, as a limit for each of its features."""

import re
from collections import defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import Faults, InputError
from fairopt.inputs.cells import fold, text_of
from fairopt.inputs.spec import amount
from fairopt.inputs.spellings import meanings, respelled
from fairopt.inputs.table import Table
from fairopt.problem.candidates import as_table
from fairopt.rules.limit import Limit

LAYOUTS = ("feature", "value"), ("category", "name")
ENDS = "min", "max"
SYNONYMS = {"min": r"\b(min(imum)?s?|least|lower)\b", "max": r"\b(max(imum)?s?|most|upper)\b"}
QUOTA_COLUMNS = *LAYOUTS[0], *LAYOUTS[1], *ENDS


def as_limits(quotas: Any) -> tuple[Limit, ...]:
    """In an order that owes nothing to that of the rows."""
    if (
        quotas is None
        or isinstance(quotas, list | tuple)
        and all(isinstance(q, Limit) for q in quotas)
    ):
        return tuple(quotas or ())
    table = as_table(quotas, "the quotas").view()
    layout = next((pair for pair in LAYOUTS if all(map(table.has, pair))), None)
    if layout is None or not any(map(table.has, ENDS)):
        raise InputError(
            f"{table.source} needs the columns feature, value, min and max, or category, name, "
            "min and max"
        )
    _check_ends(table)
    for name in layout:
        table.refuse_unusable(table.header(name), np.ones(len(table), bool))
    columns = dict(zip(("feature", "value"), layout)) | {end: end for end in ENDS if table.has(end)}
    rows = pd.DataFrame({key: _cells(table, name) for key, name in columns.items()})
    rows = rows.assign(column=rows.feature.map(fold), meaning=meanings(rows.value))
    twice = rows.duplicated(["column", "meaning"], keep=False)
    table.refuse(table.header(layout[1]), (twice, "more than one row for {}"))
    rows = rows.assign(order=respelled(rows.value)).sort_values(["column", "order"])
    faults = Faults()
    limits = [_limit(table, of_feature, faults) for _, of_feature in rows.groupby("column")]
    faults.raise_any()
    return tuple(filter(None, limits))


def _check_ends(table: Table) -> None:
    """Other columns are ignored, but not one that seems meant for a missing min or max."""
    others = [name for name in map(fold, table.frame.columns) if name not in QUOTA_COLUMNS]
    for name in others:
        slips = get_close_matches(name, ENDS, 1, 0.65) if len(name) <= len("min") else []
        lacking = (end for end in ENDS if not table.has(end))
        for end in (*slips, *(end for end in lacking if re.search(SYNONYMS[end], name))):
            raise InputError(f"{table.source}: call the column {name!r} {end}, or remove it")


def _cells(table: Table, name: str) -> list[str]:
    column = table.frame[table.header(name)]
    text = text_of(column)
    return (text.str.removesuffix(".0") if column.dtype.kind == "f" else text).tolist()


def _limit(table: Table, rows: pd.DataFrame, faults: Faults) -> Limit | None:
    """A row with neither bound still names its value."""
    bounds: dict[str, Any] = defaultdict(dict)
    for position, row in zip(rows.index, rows.to_dict("records")):
        try:
            ends = _ends(row, table.decimal_comma)
        except ValueError as error:
            faults += InputError(f"{table.place(np.array([position]))}: {error}").faults
            continue
        for end, bound in (ends or {"max": None}).items():
            bounds[end][row["value"]] = bound
    if all(bound is None for mapping in bounds.values() for bound in mapping.values()):
        return None
    return Limit(per=rows.feature.min(), **bounds)


def _ends(row: Mapping[Any, str], decimal_comma: bool) -> dict[str, Any]:
    ends: dict[str, Any] = {end: row[end] for end in ENDS if row.get(end)}
    for end, text in ends.items():
        if decimal_comma and re.search(r"[.,]\d{3}$", text):
            raise ValueError(f"thousands or decimals? Write {text} in digits alone")
        ends[end] = amount(text.replace(",", ".") if decimal_comma else text)
    if ends:
        Limit(per=row["feature"], **ends)
    return ends
