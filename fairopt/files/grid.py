"""What every kind of table file shares: limits, and dropping empty rows."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.files.heading import TITLE_ROWS
from fairopt.inputs.table import MOST_ROWS, Table, fold

MOST_BYTES = 2_000_000_000
MOST_COLUMNS = 5_000


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS + TITLE_ROWS or columns > MOST_COLUMNS:
        limit = f"{MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns"
        raise InputError(f"{path} has {rows:,} rows and {columns:,} columns; the limit is {limit}")


def tidy(frame: pd.DataFrame, path: Path, lines: np.ndarray, **origin: Any) -> Table:
    """The table without its empty rows and its empty, nameless columns."""

    def blank(column: pd.Series) -> np.ndarray:
        return np.array(column.str.strip() == "" if column.dtype == "str" else column.isna())

    empty = np.arange(len(frame))
    for _, column in frame.items():
        empty = empty[blank(column if len(empty) == len(frame) else column.iloc[empty])]
    if len(empty):
        kept = np.delete(np.arange(len(frame)), empty)
        frame, lines = frame.iloc[kept], lines[kept]
    frame = frame.rename(columns=lambda name: str(name).strip())
    used = [i for i, (name, column) in enumerate(frame.items()) if name or not blank(column).all()]
    frame = frame if len(used) == frame.shape[1] else frame.iloc[:, used]
    if len(frame) and used and re.fullmatch(r"(grand )?totals?:?", fold(frame.iloc[-1, 0])):
        raise InputError(f"{path}, row {lines[-1]}: a row of totals is no candidate; remove it")
    if len(again := _header_again(frame)):
        raise InputError(f"{path}, row {some(lines[again])}: the header again; remove it")
    return Table.numbered(frame, source=str(path), lines=lines, files=(path,), **origin)


def _header_again(frame: pd.DataFrame) -> np.ndarray:
    """The rows that repeat it, as they do where several files were pasted together."""
    rows = np.arange(len(frame) if frame.shape[1] else 0)
    for name, column in frame.items():
        cells = column if len(rows) == len(frame) else column.iloc[rows]
        rows = rows[(cells == name).to_numpy() if column.dtype in ("str", object) else []]
    return rows
