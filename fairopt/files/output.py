"""Write a table as CSV or xlsx, so that a spreadsheet shows text as text."""

import datetime
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from xlsxwriter import Workbook

from fairopt.errors import InputError
from fairopt.files.disk import replacing
from fairopt.inputs.cells import fold, text_of
from fairopt.maths.numbers import Ints, Mask, marking
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result

SHEET_ROWS, CELL_LENGTH = 1_048_575, 32_767
TIMES = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_result(result: Result, path: Path, **more: Mask) -> None:
    """The user's own rows, then each one's outcome under names that the user does not use.

    With `offer`, `selected` marks the row chosen. `more` has further selections.
    """
    problem, roster = result.problem, result.problem.roster
    rows, every = _rows_shown(result), np.arange(len(roster.table))
    people = _by_row(problem, rows, result.table)
    differential = pd.Series(problem.objective.values(), roster.rows).reindex(every)
    outcomes = {
        "selected": _marked(problem, result.selection),
        "rank": people["rank"],
        "differential": differential.to_numpy()[rows],
        **people.filter(["utility", "lottery", "waitlist", "chance", "code"]),
        **{name: _marked(problem, selection) for name, selection in more.items()},
    }
    if result.status == "drawn" and problem.equal_claims:
        del outcomes["rank"], outcomes["differential"], outcomes["utility"]
    _write_beside_the_rows(result, rows, outcomes, path)


def write_people(problem: Problem, table: pd.DataFrame, path: Path) -> None:
    """The user's own rows, then what a `table` with a row for everyone says of each."""
    nobody = Result(problem, problem.selection(np.arange(0)), "given")
    rows = _rows_shown(nobody)
    _write_beside_the_rows(nobody, rows, dict(_by_row(problem, rows, table).items()), path)


def _marked(problem: Problem, selection: Mask) -> Mask:
    """The user's rows that hold these choices."""
    roster = problem.roster
    return marking(roster.source_row[roster.rows[selection]], len(roster.source))


def _by_row(problem: Problem, rows: Ints, table: pd.DataFrame) -> pd.DataFrame:
    """An ineligible repeat of an id has no outcome."""
    roster = problem.roster
    people = table.take(roster.owner[rows]).reset_index(drop=True)
    if problem.offer is not None and not problem.offers:
        return people
    repeat = ~roster.eligibility.fit[rows]
    for name, column in people.items():
        nothing = False if column.dtype == bool else 0 if name == "chance" else None
        people[name] = column.mask(repeat) if nothing is None else column.mask(repeat, nothing)
    return people


def _write_beside_the_rows(result: Result, rows: Ints, outcomes: dict, path: Path) -> None:
    problem, roster = result.problem, result.problem.roster
    frame = _cells(problem) if path.suffix.lower() == ".xlsx" else roster.table.frame
    frame = frame.iloc[rows].reset_index(drop=True)
    if problem.offers:
        _blank_the_offers(frame, problem, ~_marked(problem, result.selection))
    if not roster.table.has(problem.ids.name):
        frame.insert(0, problem.ids.name, roster.everyone[roster.owner[rows]])
    if problem.eligible is not None:
        outcomes["ineligible"] = roster.eligibility.failed(rows).array
    for name, column in outcomes.items():
        header = name
        while fold(header) in map(fold, frame.columns):
            header = f"fairopt_{header}"
        frame[header] = column
    write_table(frame, path)


def _rows_shown(result: Result) -> Ints:
    """For each of the user's rows, its copy with the offer that was got, or else with the best."""
    roster, copies = result.problem.roster, result.problem.roster.table.copies
    misses = roster.eligibility.misses(np.arange(len(roster.table)))[0]
    misses[roster.rows[result.shown]] = -1
    return copies * np.arange(len(roster.source)) + misses.reshape(-1, copies).argmin(axis=1)


def _blank_the_offers(frame: pd.DataFrame, problem: Problem, without: Mask) -> None:
    """Those `without` an offer keep only the computed cells that would be the same under any."""
    roster, table = problem.roster, problem.roster.table
    of_offers = {problem.offer, *next(iter(problem.offers.values()))}
    for name in (problem.offer, *roster.computed):
        values = table.frame[name]
        first = values.iloc[:: table.copies].repeat(table.copies)
        varies = name in of_offers or not values.equals(first)
        frame[name] = frame[name].astype(object).mask(without & varies)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        (_write_workbook if path.suffix.lower() == ".xlsx" else _write_text)(frame, draft)


def _cells(problem: Problem) -> pd.DataFrame:
    """The user's cells for a sheet. Text from a CSV becomes a number if it was used as one, or
    if the number shows the same text: 12.5 does, and the codes 1.10 and 1E5 do not."""
    table, frame = problem.roster.table.view(), problem.roster.table.frame
    if table.separator is None and table.files[0].suffix.lower() not in (".yaml", ".yml"):
        return frame
    used = problem.roster.given.used | problem.roster.table.used | problem.table.used
    for i, (header, column) in enumerate(table.frame.items()):
        if column.dtype == "str" and fold(header) != fold(problem.ids.name):
            with suppress(InputError):
                numbers = pd.Series(table.numbers(header, needed=False).values, column.index)
                text, readable = text_of(column), table.has_number(header)
                same = numbers.astype("str").str.removesuffix(".0") == text
                if f"numbers {fold(header)}" in used or (same | (text == "")).all():
                    frame.isetitem(i, numbers.astype(object).where(readable, column))
    return frame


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
