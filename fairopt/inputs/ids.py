"""Who is who: the ids of a table's rows, and which of the rows are one person's."""

import re
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairopt.errors import InputError, some
from fairopt.inputs.cells import ERROR_CELL, UNCALCULATED, text_of
from fairopt.inputs.table import Table
from fairopt.maths.numbers import Ints, Mask

ROUNDED = "an id that has lost digits by being stored as a number: {}; store ids as text"
ID_TWINS = "These ids differ only in case, and are different people"
EMAIL = r"[^@\s]+@[^@\s]+"


def id_column(table: Table, name: Any) -> Any:
    """The column `name`; by default the column "id", or None."""
    return (
        table.header("id" if name is None else name)
        if name is not None or table.has("id")
        else None
    )


def names_rows(table: Table, name: Any) -> bool:
    """Whether `ids_of` gives more than the numbers of the rows."""
    return table.indexed or name is not None or table.has("id")


def ids_of(table: Table, name: Any) -> pd.Index:
    """An id a row: from `id_column`, or else the index or the row number."""
    if (header := id_column(table, name)) is None:
        index = table.frame.index.to_flat_index()
        if index.hasnans:
            raise bad_index(table, index.isna())
        return index.rename(index.name or "id")
    column = table.frame[header]
    if column.dtype.kind == "f":
        table.refuse(header, (column.abs().fillna(0) >= 1e15, ROUNDED))
    if column.dtype.kind == "f" and not column.hasnans and (column % 1 == 0).all():
        column = column.astype("int64")
    elif column.dtype.kind not in "iu" or column.hasnans:
        column = text_of(column)
    ids = pd.Index(column, name=header)
    if ids.dtype == "str":
        # Blanks, a spreadsheet's errors, and long numbers as it shortens them: 1.23457E+17.
        pattern = rf"^($|{UNCALCULATED}|{ERROR_CELL}$|\d[.,]\d+[eE]\+\d\d$)"
        if (odd := np.asarray(pc.match_substring_regex(pa.array(column), pattern))).any():
            table.refuse_unusable(header, odd, (True, ROUNDED))
    return ids


def bad_index(table: Table, rows: Mask) -> InputError:
    advice = "name an id column, or call reset_index()"
    return InputError(
        f"{table.place(np.flatnonzero(rows))}: the index is repeated or missing; {advice}"
    )


def person_of(id: str) -> str:
    """One text for every spelling of an id: an email address is the same in any case."""
    return id.lower() if "@" in id and re.fullmatch(EMAIL, id) else id


class Owners(NamedTuple):
    """Row r belongs to the person `of_row[r]`. They are numbered as they first appear."""

    of_row: Ints
    notes: list[str]


def owners(ids: pd.Index) -> Owners:
    """An email address is one id in any case. Other ids that differ only in case get a note."""
    if ids.dtype != "str":
        return Owners(np.arange(len(ids)) if ids.is_unique else ids.factorize()[0], [])
    text = pa.array(ids)
    if not pc.all(pc.string_is_ascii(text)).as_py():  # an accent may be encoded in two ways
        text = pa.array([normalize("NFC", i) for i in ids], text.type)
    lower = pc.utf8_lower(text)
    if (distinct := len(pc.unique(lower))) == len(ids):
        return Owners(np.arange(len(ids)), [])
    keys = pc.if_else(pc.match_substring_regex(text, f"^{EMAIL}$"), lower, text)
    of_row, people = pd.factorize(keys.to_pandas())
    if len(people) == distinct:
        return Owners(of_row, [])
    twins = sorted(people[people.str.lower().duplicated(keep=False)])
    return Owners(of_row, [f"{ID_TWINS}: {some(twins)}."])
