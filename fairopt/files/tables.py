"""Read CSV, TSV, xlsx and Parquet tables. Text stays as typed until a rule needs a number."""

import csv
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_string_dtype
lazy from pyarrow.parquet import ParquetFile

from fairopt.errors import InputError
from fairopt.files.delimited import read_delimited
from fairopt.files.disk import read_bytes
from fairopt.files.footing import check_rows
from fairopt.files.grid import MOST_BYTES, check_size, tidy
from fairopt.inputs.cells import fold
from fairopt.inputs.table import Table
lazy from fairopt.files.workbook import read_workbook


def read_table(
    path: str | os.PathLike, sheet: str | None = None, columns: Iterable[Any] = ()
) -> Table:
    """The candidates in a file, for `Problem`. Naming some `columns` helps to find the header."""
    return read_file(Path(path), sheet, set(map(fold, columns)))


def read_file(path: Path, sheet: str | None, wanted: set[str] | None) -> Table:
    """With None for the `wanted` columns, the first full row is taken whatever it holds."""
    table = read_rows(path, sheet, wanted)
    check_rows(table.frame.reset_index(drop=True), path, np.asarray(table.lines))
    return table


def read_rows(path: Path, sheet: str | None, wanted: set[str] | None) -> Table:
    """Every row under the header, whether or not it looks like a person."""
    kind = path.suffix.lower()
    if kind in (".xlsx", ".xlsm", ".xls", ".ods"):
        return read_workbook(path, sheet, wanted)
    if sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    try:
        return _read_parquet(path) if kind == ".parquet" else read_delimited(path, wanted)
    except (pa.ArrowException, csv.Error, OSError) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error):.200}") from None


def _read_parquet(path: Path) -> Table:
    """An index that tells the rows apart gives the ids, as in the DataFrame that was saved."""
    file = ParquetFile(pa.BufferReader(read_bytes(path, MOST_BYTES)))
    check_size(path, file.metadata.num_rows, file.metadata.num_columns)
    stored = file.read()
    columns = list(map(_without_raw_bytes, stored.columns))
    try:
        frame = pa.table(columns, stored.column_names, metadata=stored.schema.metadata).to_pandas()
    except TypeError as error:  # pandas can write a type that it cannot read back
        raise InputError(f"{path}: {str(error):.200}; save that column as plain text") from None
    frame = frame.astype({name: "str" for name, column in frame.items() if _is_text(column)})
    index, named = frame.index, any(frame.index.names)
    frame = frame.reset_index(drop=not named, allow_duplicates=True)
    table = tidy(frame, path, np.arange(len(frame)) + 1)
    if not index.is_unique or index.hasnans or isinstance(index, pd.RangeIndex) and not named:
        return table
    return table.indexed_by(index[np.asarray(table.lines) - 1])


def _is_text(column: pd.Series) -> bool:
    """In any of the types that pandas has for it. The checks on rows know only one."""
    kind = column.dtype
    kind = kind.categories.dtype if isinstance(kind, pd.CategoricalDtype) else kind
    return kind != np.dtype(object) and is_string_dtype(kind)


def _without_raw_bytes(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As text. Bytes that are no printable text, such as those of a UUID, are in hexadecimal."""
    if "binary" not in str(column.type) or pa.types.is_nested(column.type):
        return column
    with suppress(pa.ArrowInvalid):
        text = column.cast(pa.large_string())
        if not pc.any(pc.match_substring_regex(text, r"[\x00-\x08\x0e-\x1f]")).as_py():
            return text
    return pa.chunked_array([[cell and cell.hex() or None for cell in column.to_pylist()]])
