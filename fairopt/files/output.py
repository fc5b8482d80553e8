"""Write a table as CSV or xlsx, so that a spreadsheet shows text as text."""

from pathlib import Path
from typing import Any

import pandas as pd

from fairopt.errors import InputError
from fairopt.files.disk import replacing
from fairopt.problem.result import Result
from fairopt.problem.table import fold

SHEET_ROWS, CELL_LENGTH = 1_048_575, 32_767


def write_result(result: Result, path: Path, **more: Any) -> None:
    """The user's own columns, then each person's outcome under names that they do not use."""
    problem, workbook = result.problem, path.suffix.lower() == ".xlsx"
    frame = (problem.candidates if workbook else problem.table.frame).reset_index(drop=True)
    if not problem.table.has(problem.ids.name):
        frame.insert(0, problem.ids.name, problem.ids)
    outcomes = result.table[["selected", "rank", "differential", "utility", "lottery"]]
    for name, column in outcomes.assign(**more).items():
        header = name
        while fold(header) in map(fold, frame.columns):
            header = f"fairopt_{header}"
        frame[header] = column.to_numpy()
    with replacing(path) as draft:
        (_write_workbook if workbook else _write_text)(frame, draft)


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
    from xlsxwriter import Workbook

    if len(frame) > SHEET_ROWS:
        raise InputError(f"a sheet holds {SHEET_ROWS:,} rows, not {len(frame):,}; write a .csv")
    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("selection")
        sheet.freeze_panes(1, 0)
        for i, row in enumerate([tuple(frame.columns), *frame.itertuples(index=False)]):
            for j, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(i, j, value)
                elif isinstance(value, int | float) and abs(value) < (
                    1e15 if isinstance(value, int) else 1e308
                ):
                    sheet.write_number(i, j, value)
                elif len(text := "" if pd.isna(value) is True else str(value)) > CELL_LENGTH:
                    raise InputError(f"row {i + 1} has a cell too long for a sheet; write a .csv")
                elif text:
                    sheet.write_string(i, j, text)
