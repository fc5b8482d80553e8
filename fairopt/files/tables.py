"""Read CSV, TSV, xlsx and Parquet tables. Text stays as typed until a rule needs a number."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairopt.errors import InputError, nearest, some
from fairopt.files.disk import read_bytes, read_text
from fairopt.problem.table import MOST_ROWS, Table, fold

MOST_BYTES = 2_000_000_000
MOST_COLUMNS = 5_000
TITLE_ROWS = 100
SEPARATORS = ",;\t|"


def read_table(
    path: str | os.PathLike, sheet: str | None = None, columns: Iterable[Any] = ()
) -> Table:
    """The candidates in a file, for `Problem`. Naming some `columns` helps to find the header."""
    path, wanted = Path(path), set(map(fold, columns))
    kind = path.suffix.lower()
    if kind in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _workbook(path, sheet, wanted)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    try:
        return _parquet(path) if kind == ".parquet" else _delimited(path, wanted)
    except (pa.ArrowException, csv.Error, OSError) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error):.200}") from None


def _parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(read_bytes(path, MOST_BYTES)))
    _check_size(path, file.metadata.num_rows, file.metadata.num_columns)
    frame = file.read().to_pandas()
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    return _table(frame, path, np.arange(len(frame)) + 1)


def _check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS + TITLE_ROWS or columns > MOST_COLUMNS:
        limit = f"{MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns"
        raise InputError(f"{path} has {rows:,} rows and {columns:,} columns; the limit is {limit}")


def _header_score(rows: Sequence[Sequence[Any]], row: int, wanted: set[str]) -> tuple:
    """The header names the most wanted columns; failing that, it is the first full row."""
    filled = [cell for cell in rows[row] if str(cell).strip()]
    named = len(wanted.intersection(map(fold, filled)))
    below = [len(cells) for cells in rows[row : row + 20] if any(cells)]
    return named, len(filled) * (2 * below.count(len(rows[row])) > len(below)), -row


def _delimited(path: Path, wanted: set[str]) -> Table:
    text = read_text(path, MOST_BYTES)
    declared = re.match(r'"?sep=(.)"?[,;\t]*\s', text, re.IGNORECASE)
    start = text[:100_000]
    heads = {
        separator: list(
            islice(csv.reader(io.StringIO(start, newline=""), delimiter=separator), TITLE_ROWS)
        )
        for separator in (declared[1] if declared and declared[1] in SEPARATORS else SEPARATORS)
    }
    options = [(s, row) for s, rows in heads.items() for row in range(bool(declared), len(rows))]
    if not options:
        raise InputError(f"{path} is empty")
    separator, row = max(
        options, key=lambda option: _header_score(heads[option[0]], option[1], wanted)
    )
    header = heads[separator][row]
    data = (text if text.endswith("\n") else text + "\n").encode()
    _check_size(path, data.count(b"\n"), len(header))

    ragged: dict[int, str] = {}
    names = list(map(str, range(len(header))))
    frame = pyarrow.csv.read_csv(
        pa.BufferReader(data + separator.join(["end"] * len(header)).encode()),
        # Only a single thread knows the number of a row.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda bad: ragged.update({bad.number: bad.text}) or "skip",
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    last = len(frame) + len(ragged)
    frame.index = np.delete(np.arange(1, last + 1), np.array(list(ragged), int) - 1)
    # A quote that never closes would silently swallow every row after it, and our last row too.
    if last in ragged or (frame.iloc[-1] != "end").any():
        raise InputError(f"{path}, row {last}: a quotation mark opens here and never closes")
    frame = frame.loc[row + 2 : last - 1]
    if ragged := {number: line for number, line in ragged.items() if number > row + 1}:
        frame = pd.concat([frame, _evened(path, ragged, separator, names)]).sort_index()
    return _table(frame.set_axis(header, axis=1), path, frame.index.to_numpy(), separator)


def _evened(path: Path, ragged: dict[int, str], separator: str, names: list[str]) -> pd.DataFrame:
    """Rows with too few cells, or with empty ones to spare, at the width of the header."""
    rows = dict(zip(ragged, csv.reader(ragged.values(), delimiter=separator)))
    if long := [number for number, row in rows.items() if "".join(row[len(names) :]).strip()]:
        raise InputError(
            f"{path}, row {some(long)}: more cells than the header's {len(names)}; "
            f"put a value that contains {separator!r} in quotation marks"
        )
    even = [(row + [""] * len(names))[: len(names)] for row in rows.values()]
    return pd.DataFrame(even, list(rows), names, "str")


def _workbook(path: Path, sheet: str | None, wanted: set[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    data = io.BytesIO(read_bytes(path, MOST_BYTES))
    try:
        parts = zipfile.ZipFile(data).infolist() if zipfile.is_zipfile(data) else []
        if sum(part.file_size for part in parts) > MOST_BYTES:
            raise InputError(f"{path} unpacks to more than {MOST_BYTES / 1e6:,.0f} MB")
        data.seek(0)
        book = CalamineWorkbook.from_filelike(data)
        names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}{nearest(sheet, book.sheet_names)}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    scores = {
        name: max(_header_score(rows, row, wanted) for row in range(min(len(rows), TITLE_ROWS)))
        for name, rows in sheets.items()
        if rows
    }
    if not scores:
        raise InputError(f"{path} is empty")
    name, *others = [name for name in scores if scores[name][0] == max(scores.values())[0]]
    if others:
        choices = some([repr(n) for n in (name, *others)])
        raise InputError(f"{path} has several sheets ({choices}); name one with sheet")
    header, *rows = sheets[name][-scores[name][2] :]
    _check_size(path, len(rows), len(header))
    frame = pd.DataFrame({i: _column([row[i] for row in rows]) for i in range(len(header))})
    lines = np.arange(len(rows)) - scores[name][2] + 2
    return _table(frame.set_axis(list(map(_text, header)), axis=1), path, lines)


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(cells: list[Any]) -> pd.Series:
    """Numbers if the workbook holds nothing else in the column, and otherwise text."""
    if set(map(type, filter(lambda cell: cell != "", cells))) in ({float}, {int}, {int, float}):
        return pd.Series(
            [None if cell == "" else cell for cell in cells], dtype=float
        ).convert_dtypes()
    return pd.Series(list(map(_text, cells)), dtype="str")


def _table(
    frame: pd.DataFrame, path: Path, lines: np.ndarray, separator: str | None = None
) -> Table:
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
    return Table(
        frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), str(path), lines, separator, (path,)
    )
