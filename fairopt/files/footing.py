"""Rows that are no candidates, although they lie under the header: totals, footnotes, a header."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from fairopt.errors import InputError, some
from fairopt.files.heading import SAMPLE_ROWS, Likeness, Rows
from fairopt.inputs.cells import text_of

LAST_ROWS = 5
QUICK_ROWS = 10_000  # whose sum shows that most cells are no totals
TOTAL = r"(grand |sub[- ]?)?totals?"
SUMMARY = rf"{TOTAL}\b.*|(sum|all|overall|average|mean|count):?"


def check_rows(frame: pd.DataFrame, path: Path, lines: np.ndarray) -> None:
    start = max(len(frame) - LAST_ROWS, 1)
    people = _texts(frame.head(SAMPLE_ROWS))
    for row, cells in enumerate(_texts(frame.iloc[start:]), start):
        apart = lines[row] > lines[row - 1] + 1
        if kind := _kind(frame.iloc[: row + 1], cells, people[:row], apart, row == len(frame) - 1):
            raise InputError(
                f"{path}, row {lines[row]}: {kind} is no candidate; remove it, or move it to the "
                "top if it is one"
            )
    if len(again := _header_again(frame)):
        raise InputError(f"{path}, row {some(lines[again])}: the header again; remove it")


def _texts(frame: pd.DataFrame) -> list[list[str]]:
    cells = frame.to_numpy(object)
    return [["" if pd.isna(c) is True else str(c).strip() for c in row] for row in cells]


def _kind(frame: pd.DataFrame, row: list[str], people: Rows, apart: bool, last: bool) -> str | None:
    """What the frame's last `row` is. Total Care may be a firm, so a word is seldom enough."""
    label = next(filter(None, row), "")
    named = re.fullmatch(SUMMARY, label.lower()) and not any(label in cells for cells in people)
    gap = any(not cell and all(column) for cell, column in zip(row, zip(*people)))
    if last and re.fullmatch(f"{TOTAL}:?", label.lower()) or named and gap:
        return "a row of totals"
    if (named or gap) and any(_adds_up(column) for _, column in frame.items()):
        return "a row of totals"
    if gap and not (others := Likeness(people)).resemble(row, apart=False):
        return "a footnote" if apart or ":" in label and not others.matching(row) else None
    return None


def _adds_up(column: pd.Series) -> bool:
    """Whether its last cell is the sum of several above it."""

    def numbers(cells: pd.Series) -> np.ndarray:
        return np.nan_to_num(pd.to_numeric(text_of(cells), errors="coerce").to_numpy(float))

    last = numbers(column.iloc[-1:])[0]
    if last <= 0 or numbers(column.iloc[:-1].head(QUICK_ROWS)).sum() > 2 * last:
        return False
    above = numbers(column.iloc[:-1])
    several = np.count_nonzero(above) > 4 and last > above.max()
    return bool(several) and math.isclose(last, above.sum())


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
