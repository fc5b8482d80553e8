"""What every kind of table file shares: limits, and dropping empty rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.files.heading import TITLE_ROWS
from fairopt.inputs.table import MOST_ROWS, Table

MOST_BYTES = 2_000_000_000
MOST_COLUMNS = 5_000


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS + TITLE_ROWS or columns > MOST_COLUMNS:
        limit = f"{MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns"
        raise InputError(f"{path} has {rows:,} rows and {columns:,} columns; the limit is {limit}")


def tidy(frame: pd.DataFrame, path: Path, lines: np.ndarray, **origin: Any) -> Table:
    """The table without its empty rows and its empty, nameless columns."""
    empty = blank_rows(frame)
    if len(empty):
        kept = np.delete(np.arange(len(frame)), empty)
        frame, lines = frame.iloc[kept], lines[kept]
    frame = frame.rename(columns=lambda name: str(name).strip())
    used = [i for i, (name, column) in enumerate(frame.items()) if name or not _blank(column).all()]
    frame = frame if len(used) == frame.shape[1] else frame.iloc[:, used]
    return Table.numbered(frame, source=str(path), lines=lines, files=(path,), **origin)


def blank_rows(frame: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(frame))
    for _, column in frame.items():
        rows = rows[_blank(column if len(rows) == len(frame) else column.iloc[rows])]
    return rows


def _blank(column: pd.Series) -> np.ndarray:
    is_text = column.dtype == "str"
    return np.array(column.isna() | (is_text and (column == "") | column.str.isspace()))
