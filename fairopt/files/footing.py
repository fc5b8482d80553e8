"""Rows that are no candidates, although they lie under the header: totals, footnotes, a header."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.inputs.cells import fold, text_of

LAST_ROWS = 5
TOTAL = r"(grand |sub[- ]?)?totals?"
SUMMARY = rf"{TOTAL}\b.*|(sum|average|mean|count):?"


def check_rows(frame: pd.DataFrame, path: Path, lines: np.ndarray) -> None:
    for row in range(max(len(frame) - LAST_ROWS, 0), len(frame)):
        if _is_summary(frame, row):
            raise InputError(
                f"{path}, row {lines[row]}: a row of totals is no candidate; remove it, or move it "
                "to the top if it is one"
            )
        apart = row and lines[row] > lines[row - 1] + 1 and frame.shape[1] > 2
        if apart and (text_of(frame.iloc[row]) != "").sum() == 1:
            raise InputError(f"{path}, row {lines[row]}: a footnote is no candidate; remove it")
    if len(again := _header_again(frame)):
        raise InputError(f"{path}, row {some(lines[again])}: the header again; remove it")


def _is_summary(frame: pd.DataFrame, row: int) -> bool:
    """Sum may be a name, and Total Care a firm, so such a row must have a blank too."""
    cells = text_of(frame.iloc[row]).tolist()
    label = fold(next(filter(None, cells), ""))
    if re.fullmatch(f"{TOTAL}:?", label):
        return True
    if row == 0 or all(cells):
        return False
    return bool(re.fullmatch(SUMMARY, label)) or not cells[0] and _adds_up(frame.iloc[: row + 1])


def _adds_up(frame: pd.DataFrame) -> bool:
    """Whether the last row has the sum of several numbers in some column."""
    for _, column in frame.items():
        values = pd.to_numeric(text_of(column), errors="coerce").to_numpy(float)
        above, last = np.nan_to_num(values[:-1]), values[-1]
        if np.count_nonzero(above) > 4 and last > above.max() and np.isclose(last, above.sum()):
            return True
    return False


def _header_again(frame: pd.DataFrame) -> np.ndarray:
    """The rows that repeat it, as they do where several files were pasted together."""
    rows = np.arange(len(frame) if frame.shape[1] else 0)
    for name, column in frame.items():
        cells = column if len(rows) == len(frame) else column.iloc[rows]
        if column.dtype not in ("str", object):
            return rows[:0]
        cases = name, name.lower(), name.upper(), name.title()
        spellings = [start + case for start in ("", " ", "\ufeff") for case in cases]
        rows = rows[cells.astype("str").isin(spellings).to_numpy()]
    return rows
