"""Write a table as CSV or xlsx, so that a spreadsheet shows text as text."""

import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from xlsxwriter import Workbook

from fairopt.errors import InputError
from fairopt.files.disk import replacing

SHEET_ROWS, CELL_LENGTH = 1_048_575, 32_767
TIMES = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        (_write_workbook if path.suffix.lower() == ".xlsx" else _write_text)(frame, draft)


def _defused(column: pd.Series) -> pd.Series:
    """An apostrophe before what a spreadsheet would run. Signed numbers are harmless."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("str")
    runs = text.str.match(r"\s*[=+\-@]|[\t\r]") & ~text.str.fullmatch(
        r"\s*[-+][\d.,%$€£ ]*([eE][-+]?\d+)?"
    )
    return text.mask(runs, "'" + text) if runs.any() else text


def _write_text(frame: pd.DataFrame, path: Path) -> None:
    safe = pd.concat([_defused(column) for _, column in frame.items()], axis=1)
    header = _defused(frame.columns.to_series().astype(str)).tolist()
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    safe.to_csv(path, sep=separator, header=header, index=False, lineterminator="\r\n")


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) > SHEET_ROWS:
        raise InputError(f"a sheet holds {SHEET_ROWS:,} rows, not {len(frame):,}; write a .csv")
    options = {"constant_memory": True, "remove_timezone": True}
    with path.open("wb") as file, Workbook(file, options) as book:
        sheet = book.add_worksheet("selection")
        sheet.freeze_panes(1, 0)
        formats = {kind: book.add_format({"num_format": text}) for kind, text in TIMES.items()}
        for i, row in enumerate([tuple(frame.columns), *frame.itertuples(index=False)]):
            for j, value in enumerate(row):
                if pd.isna(value) is not True:
                    _write_cell(sheet, (i, j), value, formats)


def _write_cell(sheet: Any, at: tuple[int, int], value: Any, formats: dict[type, Any]) -> None:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        sheet.write_boolean(*at, value)
    elif isinstance(value, int | float) and abs(value) < (1e15 if type(value) is int else 1e308):
        sheet.write_number(*at, value)
    elif kinds := [kind for kind in TIMES if isinstance(value, kind)]:
        sheet.write_datetime(*at, value, formats[kinds[0]])
    elif len((text := str(value)).encode("utf-16-le", "replace")) > 2 * CELL_LENGTH:
        raise InputError(
            f"row {at[0] + 1}, column {at[1] + 1} would be too long for a sheet, which holds "
            f"{CELL_LENGTH:,} characters and counts an emoji as two; write a .csv"
        )
    elif text:
        sheet.write_string(*at, text)
